"""The stationary bootstrap, for statistics that are functions of sums over time."""

from functools import lru_cache

import numpy as np

from barwise.arrays import AnyArray, Floats

RESAMPLES = 2_000
MOST_STRETCHES = 3_000


def stretch_sums(values: Floats) -> Floats:
    """A long series summed over consecutive stretches, so that tests on it take a fixed time.

    Every bar still counts, and so does any dependence between bars.
    """
    length = -(-len(values) // MOST_STRETCHES)
    return np.add.reduceat(values, np.arange(0, len(values), length))


def memory(count: int) -> int:
    """Over how many rows of `count` dependence is allowed for: the block length, or the lags."""
    return int(np.ceil(count ** (1 / 3)))


def resampled_sums(table: Floats, resamples: int, seed: int) -> Floats:
    """The column sums of each resample. Rows are drawn whole, which keeps the columns paired."""
    draws = _draws(len(table), resamples, seed)
    return np.vstack(
        [part.astype(float) @ table for part in np.array_split(draws, resamples // 200)]
    )


@lru_cache(maxsize=2)
def _draws(count: int, resamples: int, seed: int) -> AnyArray:
    """How often each resample draws each row."""
    from arch.bootstrap import StationaryBootstrap

    bootstrap = StationaryBootstrap(memory(count), np.arange(count), seed=seed)
    draws = np.empty((resamples, count), np.uint8)
    for row in draws:
        row[:] = np.bincount(bootstrap.update_indices(), minlength=count)
    return draws
