"""The stationary bootstrap of Politis and Romano, for statistics that are functions of sums."""

from functools import lru_cache

import numpy as np

from barwise.core.arrays import AnyArray, Floats

RESAMPLES = 2_000
MAX_ROWS = 3_000
_CHUNK = 50  # resamples worked on at once, which fit into the processor's cache


def in_rows(values: Floats) -> Floats:
    """A long series summed over runs of bars, so that tests on it take a fixed time.

    Every bar still counts, and so does any dependence between bars.
    """
    length = -(-len(values) // MAX_ROWS)
    return np.add.reduceat(values, np.arange(0, len(values), length))


def block_length(count: int) -> int:
    """Over how many of `count` rows dependence is allowed for. Also the lags of Newey-West."""
    return int(np.ceil(count ** (1 / 3)))


def resampled_sums(table: Floats, resamples: int, seed: int) -> Floats:
    """The column sums of each resample. Rows are drawn whole, which keeps the columns paired."""
    counts = draw_counts(len(table), block_length(len(table)), resamples, seed)
    parts = np.array_split(counts, resamples // _CHUNK)
    return np.vstack([part.astype(float) @ table for part in parts])


@lru_cache(maxsize=4)
def draw_counts(rows: int, block: float, resamples: int, seed: int) -> AnyArray:
    """Resample x row: how often the row is drawn, in blocks of mean length `block` that wrap.

    The draws are those of arch's `StationaryBootstrap`, which takes a second to import.
    """
    rng = np.random.default_rng(seed)
    counts = np.empty((resamples, rows), np.uint8)
    for chunk in np.array_split(counts, resamples // _CHUNK):
        starts, chances = np.empty(chunk.shape, np.int64), np.empty(chunk.shape)
        for number in range(len(chunk)):
            starts[number] = rng.integers(rows, size=rows)
            rng.random(out=chances[number])
        chances[:, 0] = 0
        begins = np.flatnonzero(chances <= 1 / block)
        lengths, first = np.diff(begins, append=chunk.size), starts.ravel()[begins]
        # Each block steps the count up at its first row and down after its last. One that wraps
        # round also covers the rows from the top.
        top, last = begins - begins % rows, first + lengths
        steps = np.bincount(np.append(top + first, top[last >= rows]), minlength=chunk.size)
        steps -= np.bincount(top + last % rows, minlength=chunk.size)
        chunk[:] = steps.reshape(chunk.shape).cumsum(axis=1)
    return counts
