"""How often factor analysis calls anything significant: the table in docs/factors.md.

uv run python benchmarks/factor_calibration.py [MARKETS]
"""

import sys

import numpy as np

import barwise as bw

SYMBOLS = 40


class Signals(bw.Strategy):
    def features(self, bars):
        return {
            "slow": bars["slow"],
            "fixed": bars["fixed"],
            "momentum": bw.change(bars.close, 60),
            "reversal": -bw.change(bars.close, 5),
            "calm": -bw.volatility(bars.close, 20),
        }


def market(seed, days, is_mixed, edge):
    """Every expected return is zero, but for `edge` deviations for each one of `slow`."""
    rng, shape = np.random.default_rng(seed), (days, SYMBOLS)
    slow = np.nan_to_num(bw.rolling_sum(rng.normal(size=shape), 40)) / np.sqrt(40)
    shocks, volatility = rng.normal(size=shape), 0.02
    if is_mixed:
        regime = np.exp(0.5 * np.sin(np.arange(days) / 50 + rng.uniform(0, 7)))[:, np.newaxis]
        volatility = rng.uniform(0.005, 0.03, SYMBOLS) * regime
        shocks = rng.standard_t(4, shape) / np.sqrt(2)
        shocks += rng.normal(size=(days, 1)) * rng.uniform(0, 1, SYMBOLS)
    shocks[1:] += edge * slow[:-1]
    close = 100 * np.cumprod(1 + np.clip(volatility * shocks, -0.9, 0.9), axis=0)
    time = np.busday_offset("2001-01-01", np.arange(days))
    extras = {"slow": slow, "fixed": np.broadcast_to(rng.normal(size=SYMBOLS), shape)}
    return bw.Bars(time, [f"S{number}" for number in range(SYMBOLS)], close, extras=extras)


def main(markets=300):
    print("| market | years | anything significant |\n|---|---:|---:|")
    for row, (title, years, is_mixed, edge) in enumerate(
        [
            ("random walks", 1, False, 0),
            ("random walks", 4, False, 0),
            ("fat tails, unequal and changing volatility, unequal betas", 1, True, 0),
            ("fat tails, unequal and changing volatility, unequal betas", 4, True, 0),
            ("random walks, and one feature with a daily IC of 0.025", 4, False, 0.025),
        ]
    ):
        drawn = (market([row, seed], 252 * years, is_mixed, edge) for seed in range(int(markets)))
        found = [
            bw.factors(Signals(), bars, journal=False).summary["significant"] for bars in drawn
        ]
        share = np.mean([(each["slow"] if edge else each).any() for each in found])
        print(f"| {title} | {years} | {share:.1%} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
