"""How often a sweep says that its winner beats naive, on simulated markets.

Run it with `uv run --extra optuna python strategies/sweeps/calibration.py [MARKETS]`.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import barwise as bw

RUN_FILE = Path(__file__).with_name("calibration.yaml")
OPTUNA = {"sweep.search": {"method": "optuna", "budget": 64}}
SCENES = {
    "random walk": {},
    "fat tails, clustered volatility": {"data.wild": True},
    "random walk, Optuna": OPTUNA,
    "planted trends": {"data.trend": 0.002},
}


@dataclass
class Simulated(bw.DataSource):
    """One symbol with no expected return, unless `trend` adds one that turns now and then."""

    seed: int = 0
    bars: int = 2500
    wild: bool = False
    trend: float = 0.0

    def load(self) -> bw.Bars:
        rng = np.random.default_rng(self.seed)
        moves = rng.normal(0, 0.01, self.bars)
        if self.wild:
            mood = np.convolve(rng.normal(size=self.bars + 39), np.ones(40), "valid") / 40**0.5
            moves = 0.006 * rng.standard_t(4, self.bars) * np.exp(0.4 * mood)
        moves += self.trend * np.cumprod(np.where(rng.random(self.bars) < 0.01, -1, 1))
        time = np.busday_offset("2000-01-03", np.arange(self.bars))
        return bw.Bars(time, ["A"], 100 * np.cumprod(1 + moves))


if __name__ == "__main__":
    markets = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    for name, keys in SCENES.items():
        sweeps = (
            bw.sweep(RUN_FILE, workers=1, set=keys | {"data.seed": seed}) for seed in range(markets)
        )
        wins = sum(sweep.winner.beats_naive for sweep in sweeps)
        print(f"{name}: {wins} of {markets}", flush=True)
