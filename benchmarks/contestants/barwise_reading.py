"""A gzipped file of daily bars, symbol after symbol, as stock panels come."""

from pathlib import Path

import numpy as np
import pandas as pd

import barwise as bw
from workloads import daily_closes


def _price_file(days, symbols):
    path = Path(__file__).parents[2] / "build" / "benchmarks" / f"{days}x{symbols}.csv.gz"
    if not path.exists():
        time, names, close = daily_closes(days, symbols)
        close = close.T.ravel() + 10
        prices = {"Open": 1.005, "High": 1.01, "Low": 0.99, "Close": 1, "Adj Close": 0.5}
        pd.DataFrame(
            {"Date": np.tile(time, symbols), "Symbol": np.repeat(names, days)}
            | {name: (close * factor).round(2) for name, factor in prices.items()}
            | {"Volume": np.random.default_rng(0).integers(1, 10**5, len(close)) * 100}
        ).to_csv(path, index=False)
    return path


def read(days, symbols, with_pandas=False):
    path = _price_file(days, symbols)

    def by_pandas():
        adjusted = pd.read_csv(path).pivot(index="Date", columns="Symbol")
        return adjusted["Adj Close"].to_numpy()

    def growth():
        # Not the level: barwise adjusts forward from the first bar, and the file backward.
        close = by_pandas() if with_pandas else bw.read_bars(path).close
        return close[-1, -1] / close[0, -1]

    return growth
