"""How often the verdict finds an edge that is not there, and one that is.

    uv run python benchmarks/calibration.py [--markets 100] [TABLE ...] [--prices FILE:START ...]

Prints the tables in docs/verdict.md. Every market goes through `bw.compare`, as a user's does.
Trading is free, since costs would only make false claims rarer.
"""

import argparse
import contextlib
import itertools
import os
import tempfile
from collections import defaultdict
from functools import cache, partial

import numpy as np
from joblib import Parallel, delayed

import barwise as bw
from rules import NO_SKILL, Insider, Momentum, Trend

YEAR = 252
VOLATILITY = 0.01
WARM_UP = 120  # bars before the first scored one
EDGE = 1.5


def random_walk(rng, count):
    return rng.normal(0, VOLATILITY, (count, 1))


def fat_tails(rng, count):
    """GARCH(1, 1) with Student's t shocks of four degrees of freedom."""
    returns, variance = [], VOLATILITY**2
    for shock in (rng.standard_t(4, count) / 2**0.5).tolist():
        returns.append(np.clip(shock * variance**0.5, -0.3, 0.3))
        variance = 0.02 * VOLATILITY**2 + 0.08 * returns[-1] ** 2 + 0.9 * variance
    return np.array(returns)[:, np.newaxis]


def correlated_stocks(rng, count):
    """Eight stocks with a correlation of 0.5, each rising 8% a year."""
    return 0.08 / YEAR + random_walk(rng, count) + rng.normal(0, VOLATILITY, (count, 8))


def stocks(rng, count, symbols, drift):
    """Stocks of unlike betas and volatilities on a fat-tailed market, which rises by `drift`."""
    market = (fat_tails(rng, count) + drift / YEAR) * rng.uniform(0.5, 1.5, symbols)
    own = rng.normal(0, VOLATILITY, (count, symbols)) * rng.uniform(0.5, 3, symbols)
    return market + own * (symbols > 1)


def survivors(rng, count, symbols):
    """The better half of twice as many. A third of them are listed late."""
    returns = stocks(rng, count, 2 * symbols, 0.05)
    returns = returns[:, np.sort(np.log1p(returns).sum(axis=0).argsort()[symbols:])]
    listed = rng.integers(count // 2, size=symbols) * (np.arange(symbols) % 3 == 2)
    return np.where(np.arange(count)[:, np.newaxis] < listed, np.nan, returns)


MARKETS = {
    "flat": partial(stocks, drift=0),
    "rising": partial(stocks, drift=0.15),
    "falling": partial(stocks, drift=-0.3),
    "survivors": survivors,
}
# Symbols and years, taken in turn.
SIZES = [(1, 1), (1, 5), (2, 3), (8, 5), (8, 1), (30, 10), (30, 2), (100, 5), (100, 1), (500, 2)]


def compare(returns, strategies, seed, journal=False, **extras):
    growth = np.vstack([np.ones_like(returns[:1]), 1 + np.nan_to_num(returns)])
    prices = 100 * np.cumprod(growth, axis=0)
    time = np.busday_offset("2000-01-03", np.arange(len(returns)))
    symbols = [f"S{column}" for column in range(returns.shape[1])]
    bars = bw.Bars(time, symbols, prices[1:] + 0 * returns, open=prices[:-1], extras=extras)
    labelled = {str(number): each for number, each in enumerate(strategies)}
    settings = {"start": str(time[WARM_UP]), "seed": seed, "journal": journal}
    return list(bw.compare(labelled, bars, **settings).verdicts.values())


def ten_rules(schedule):
    kinds = [(1, False), (-1, True)], [(1, True), (-1, False)]
    return [
        Trend(lookback, side, long_short, schedule)
        for number, lookback in enumerate((5, 10, 20, 60, 120))
        for side, long_short in kinds[number % 2]
    ]


def claims(verdict):
    """Whether it passed the test of its lead, and whether it was then said to beat naive."""
    return bool(verdict.challenges), bool(verdict.beats_naive)


def no_skill(rule, market, seed):
    symbols, years = SIZES[seed % len(SIZES)]
    returns = market(np.random.default_rng([seed, 1]), WARM_UP + years * YEAR, symbols)
    return claims(compare(returns, [rule()], seed)[0])


@cache
def real_bars(path):
    return bw.read_bars(path, tolerance=1)


def no_skill_on_real_prices(rule, path, start, seed):
    """From `start` to the end for one seed in four, and else over two to ten years within that."""
    bars, rng = real_bars(path), np.random.default_rng([seed, 1])
    time = bars.time[bars.time >= np.datetime64(start)]
    length = len(time) if seed % 4 == 0 else min(rng.integers(2, 11) * YEAR, len(time))
    first = rng.integers(len(time) - length + 1)
    span = {"start": time[first], "end": time[first + length - 1]}
    return claims(bw.compare({"0": rule()}, bars, seed=seed, journal=False, **span).verdicts["0"])


def false_claims(market, years, seed):
    """Beats naive, alone and as any of ten. Then, alone: forecasts and direction."""
    returns = market(np.random.default_rng([seed, 1]), WARM_UP + years * YEAR)
    rules = ten_rules("weekly" if returns.shape[1] == 1 else "monthly")
    (alone,) = compare(returns, [rules[seed % 10]], seed)
    return (
        bool(alone.beats_naive),
        any(verdict.beats_naive for verdict in compare(returns, rules, seed)),
        (alone.forecasts.p_value or 1) < 0.05,
        (alone.forecasts.direction_p_value or 1) < 0.05,
    )


def timing_edge(long_short, rng, count):
    sign = rng.choice([-1.0, 1.0], (count, 1)).repeat(5, axis=0)[: count + 1]
    # Naive's Sharpe ratio is 0. Long only, the insider is in the market half of the time.
    drift = EDGE / YEAR**0.5 * VOLATILITY * (1 if long_short else 2**0.5)
    return Insider(long_short), random_walk(rng, count) + drift * sign[:-1], {"tip": sign[1:]}


def tipped_stocks(rng, count):
    """Each month, half of 30 stocks drift up and half down."""
    sign = rng.choice([-1.0, 1.0], (count, 30)).repeat(21, axis=0)[: count + 1]
    returns = stocks(rng, count, 30, 0.08) + 0.0005 * sign[:-1]
    return Insider(long_short=False), returns, {"tip": sign[1:]}


def lasting_winners(rng, count):
    """Each of 50 stocks has a drift of its own for two years, which only its price gives away."""
    drifts = rng.normal(0, 0.0015, (count // YEAR, 50)).repeat(2 * YEAR, axis=0)[:count]
    return Momentum(), stocks(rng, count, 50, 0.08) + drifts - drifts.mean(axis=1)[:, None], {}


EDGES = {
    "timing, long only": partial(timing_edge, False),
    "timing, long and short": partial(timing_edge, True),
    "picking, from a tip": tipped_stocks,
    "picking, by momentum": lasting_winners,
}


def true_claims(edge, rivals, seed):
    """The lead, and whether it beats naive alone and among `rivals` other rules."""
    strategy, returns, extras = edge(np.random.default_rng([seed, 1]), WARM_UP + 10 * YEAR)
    (alone,) = among = compare(returns, [strategy], seed, **extras)
    if rivals:
        among = compare(returns, [strategy, *ten_rules("monthly")[:rivals]], seed, **extras)
    return alone.lead.value, alone.beats_naive, among[0].beats_naive


def by_hand(returns, tries, seed, last=None, **extras):
    """Tries rules in a folder of their own, and then `last` or else the best of them again."""
    rng = np.random.default_rng([seed, 2])
    rules = [
        Trend(int(rng.integers(2, WARM_UP)), *rng.choice([-1, 1], 1), rng.random() < 0.5, "monthly")
        for _ in range(tries)
    ]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        # Ten to a run fills the journal as single runs would, in less time.
        tried = [
            v
            for some in itertools.batched(rules, 10, strict=False)
            for v in compare(returns, some, seed, True, **extras)
        ]
        best = rules[np.argmax([each.lead.value if each.lead else -9 for each in tried])]
        (alone,), (counted,) = (
            compare(returns, [last or best], seed, j, **extras) for j in (False, True)
        )
    return bool(alone.beats_naive), bool(counted.beats_naive)


def noise_by_hand(tries, seed):
    return by_hand(random_walk(np.random.default_rng([seed, 1]), WARM_UP + 3 * YEAR), tries, seed)


def edge_by_hand(edge, seed):
    strategy, returns, extras = edge(np.random.default_rng([seed, 1]), WARM_UP + 10 * YEAR)
    return by_hand(returns, 20, seed, strategy, **extras)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("tables", nargs="*", help="of no-skill, trends, edges, journal")
    parser.add_argument("--prices", nargs="+", default=[], help="real panels, as FILE:START")
    parser.add_argument("--markets", type=int, default=100, help="markets for each cell")
    parser.add_argument("--workers", type=int, default=-1, help="by default, all cores")
    options = parser.parse_args()
    tables = options.tables or (
        [] if options.prices else ["no-skill", "trends", "edges", "journal"]
    )
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # the markets take the cores, and not their challenges
    workers = options.workers if options.workers > 0 else os.cpu_count()

    cells = defaultdict(itertools.count)

    def means(trial, *arguments):
        # No two cells of a table share a market, whichever other tables are made.
        first = 10_000 * next(cells[trial])
        jobs = [delayed(trial)(*arguments, first + each) for each in range(options.markets)]
        return np.mean(Parallel(workers)(jobs), axis=0)

    def show(*texts, head=False):
        print(
            "\n" * head + "|",
            " | ".join(texts),
            "|" + head * ("\n|" + "---|" * len(texts)),
            flush=True,
        )

    def by_rule(trial, columns):
        show("no skill", *columns, head=True)
        for name, rule in NO_SKILL.items():
            shares = [means(trial, rule, *arguments) for arguments in columns.values()]
            show(name, *(f"{won:.1%} ({passed:.0%})" for passed, won in shares))

    if "no-skill" in tables:
        by_rule(no_skill, {name: [market] for name, market in MARKETS.items()})
    if panels := [each.rsplit(":", 1) for each in options.prices]:
        by_rule(no_skill_on_real_prices, {path.split("/")[-1]: [path, at] for path, at in panels})
    if "trends" in tables:
        show(
            "trend rules",
            "years",
            "one strategy",
            "any of ten",
            "forecasts",
            "direction",
            head=True,
        )
        for market in (random_walk, fat_tails, correlated_stocks):
            for years in (1, 10):
                shares = [f"{share:.1%}" for share in means(false_claims, market, years)]
                show(market.__name__.replace("_", " "), str(years), *shares)
    if "edges" in tables:
        show("an edge, ten years", "mean lead", "one strategy", "one among ten", head=True)
        for name, edge in EDGES.items():
            lead, alone, among_ten = means(true_claims, edge, 9)
            show(name, f"{lead:.2f}", f"{alone:.1%}", f"{among_ten:.1%}")
    if "journal" in tables:
        show("tried by hand", "without the journal", "with it", head=True)
        rows = {f"noise, the best of {tries}": (noise_by_hand, tries) for tries in (16, 100)}
        rows |= {
            f"{name}, after 20 idle tries": (edge_by_hand, EDGES[name]) for name in list(EDGES)[:2]
        }
        for name, arguments in rows.items():
            show(name, *(f"{share:.1%}" for share in means(*arguments)))


if __name__ == "__main__":
    main()
