from dataclasses import dataclass
from pathlib import Path

import numpy as np

import barwise as bw


@dataclass
class Walk(bw.DataSource):
    """A random walk, or else the given closes. Each load leaves a mark in loads.txt."""

    seed: int = 0
    count: int = 300
    trend: float = 0.0
    closes: list[float] | None = None

    def load(self):
        with Path(__file__).with_name("loads.txt").open("a") as marks:
            marks.write(".")
        rng = np.random.default_rng(self.seed)
        tide = self.trend * np.sin(np.arange(self.count) / 15)
        close = self.closes or 100 * np.cumprod(1 + tide + rng.normal(0, 0.01, self.count))
        return bw.Bars(np.busday_offset("2024-01-01", np.arange(len(close))), ["A"], close)
