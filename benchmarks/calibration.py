"""How often the verdict finds an edge that is not there, and one that is.

    uv run python benchmarks/calibration.py [--markets 400]

Prints the tables in docs/verdict.md. Every market goes through the simulator and the verdict as
a user's run does. Trading is free, since costs would only make false claims rarer.
"""

import argparse
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed

import barwise as bw
from barwise.analysis.judge import Contest, judge
from barwise.analysis.verdict import LEVEL
from barwise.backtest.context import BacktestContext
from barwise.backtest.verdicts import verdicts_on
from barwise.config.registry import Registry
from barwise.config.settings import Settings
from barwise_plugins.naive import Naive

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


@dataclass
class Rule(bw.Strategy):
    """Follows the move over `lookback` bars, or with a `side` of -1 bets against it."""

    lookback: int
    side: int
    long_short: bool
    schedule: str
    forecast_feature = "forecast"

    def features(self, bars):
        earlier = bars.close[np.maximum(np.arange(len(bars)) - self.lookback, 0)]
        call = self.side * np.sign(bars.close - earlier)
        # So small a step leaves the forecast as accurate as naive's: the hardest case to judge.
        return {"call": call, "forecast": bars.close * (1 + 1e-6 * call)}

    def on_bar(self, market, account):
        call = market["call"][-1]
        account.target((call if self.long_short else call > 0) / len(call))


@dataclass
class Insider(bw.Strategy):
    """Knows the sign of the next bar's drift."""

    long_short: bool
    schedule = "changed"

    def features(self, bars):
        return {"changed": np.diff(bars["tip"], axis=0, prepend=0) != 0}

    def on_bar(self, market, account):
        tip = market["tip"][-1]
        account.target(tip if self.long_short else tip > 0)


def ten_rules(schedule):
    kinds = [(1, False), (-1, True)], [(1, True), (-1, False)]
    return [
        Rule(lookback, side, long_short, schedule)
        for number, lookback in enumerate((5, 10, 20, 60, 120))
        for side, long_short in kinds[number % 2]
    ]


def run(returns, strategies, **extras):
    """The results by label, and the baseline's."""
    prices = 100 * np.cumprod(np.vstack([np.ones_like(returns[:1]), 1 + returns]), axis=0)
    time = np.busday_offset("2000-01-03", np.arange(len(returns)))
    symbols = [f"S{column}" for column in range(returns.shape[1])]
    bars = bw.Bars(time, symbols, prices[1:], open=prices[:-1], extras=extras)
    context = BacktestContext(bars, Settings(start=str(time[WARM_UP])), Registry())
    results = {str(n): context.run(each, thorough=False) for n, each in enumerate(strategies)}
    return results, context.run(Naive(), thorough=False)


def judged(results, naive):
    return judge([Contest(label, each.track, naive.track) for label, each in results.items()], 0)


def false_claims(market, years, seed):
    """Beats naive, alone and as any of ten. Then, alone: forecasts, direction, top 5% of luck."""
    returns = market(np.random.default_rng(seed), WARM_UP + years * YEAR)
    results, naive = run(returns, ten_rules("weekly" if returns.shape[1] == 1 else "monthly"))
    label = str(seed % 10)
    alone = verdicts_on({label: results[label]}, naive, seed=0)[label]
    return (
        bool(alone.beats_naive),
        any(verdict.beats_naive for verdict in judged(results, naive)),
        (alone.forecasts.p_value or 1) < LEVEL,
        (alone.forecasts.direction_p_value or 1) < LEVEL,
        alone.luck is not None and alone.luck.rank > 1 - LEVEL,
    )


def true_claims(long_short, rivals, seed):
    """The insider's lead, and whether it beats naive alone and among `rivals` other rules."""
    rng, count = np.random.default_rng(seed), WARM_UP + 10 * YEAR
    sign = rng.choice([-1.0, 1.0], (count, 1)).repeat(5, axis=0)[: count + 1]
    # Naive's Sharpe ratio is 0. Long only, the insider is in the market half of the time.
    drift = EDGE / YEAR**0.5 * VOLATILITY * (1 if long_short else 2**0.5)
    returns = random_walk(rng, count) + drift * sign[:-1]
    strategies = [Insider(long_short), *ten_rules("monthly")[:rivals]]
    results, naive = run(returns, strategies, tip=sign[1:])
    alone = judged({"0": results["0"]}, naive)[0]
    return alone.lead.value, alone.beats_naive, judged(results, naive)[0].beats_naive


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--markets", type=int, default=400, help="markets for each row")
    parser.add_argument("--workers", type=int, default=-1, help="by default, all cores")
    options = parser.parse_args()
    seeds = iter(range(10**9))  # no two rows share a market

    def means(trial, *arguments):
        jobs = [delayed(trial)(*arguments, next(seeds)) for _ in range(options.markets)]
        return np.mean(Parallel(options.workers)(jobs), axis=0)

    def show(*cells):
        print("|", " | ".join(cells), "|", flush=True)

    show("nothing to find", "years", "one strategy", "any of ten", "forecasts", "direction", "luck")
    show(*["---"] * 7)
    for market in (random_walk, fat_tails, correlated_stocks):
        for years in (1, 10):
            shares = [f"{share:.1%}" for share in means(false_claims, market, years)]
            show(market.__name__.replace("_", " "), str(years), *shares)
    print()
    show(f"an edge of {EDGE}, ten years", "mean lead", "one strategy", "one among ten")
    show(*["---"] * 4)
    for name, long_short in (("long only", False), ("long and short", True)):
        lead, alone, among_ten = means(true_claims, long_short, 9)
        show(name, f"{lead:.2f}", f"{alone:.1%}", f"{among_ten:.1%}")


if __name__ == "__main__":
    main()
