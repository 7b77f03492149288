"""Moving means and standard deviations that stay exact after an outlier or a collapse.

Running sums are fast, but keep the rounding error of the largest values that they ever held.
Where a result is far below an earlier one, it is worked out again from its own window alone.
"""

import numpy as np

from barwise.core.arrays import Flags, Floats

# How far a result may shrink before the error left in the sums could reach 1e-10 of it.
MAX_MEAN_SHRINKAGE = 1e4
MAX_STDEV_SHRINKAGE = 100.0


def moving(statistic: str, x: Floats, window: int, **options: int) -> Floats:
    import bottleneck

    result: Floats = getattr(bottleneck, f"move_{statistic}")(x, window, axis=0, **options)
    return result


def moving_mean(x: Floats, window: int) -> Floats:
    means = moving("mean", x, window)
    largest, least = np.fmax.reduce(means), np.fmin.reduce(means)
    # The mean of a series that changes sign is often near zero by right.
    is_suspect = (largest > MAX_MEAN_SHRINKAGE * least) & (least > -1e-9 * largest)
    for column in is_suspect.nonzero()[0].tolist():
        own = means[:, column]
        if (is_shrunk := np.fmax.accumulate(own) > MAX_MEAN_SHRINKAGE * own).any():
            origin, total, _ = _window_sums(x[:, column], window)
            np.copyto(own[window - 1 :], origin + total / window, where=is_shrunk[window - 1 :])
    if (flat := _flat_windows(x, window)) is not None:
        np.copyto(means[window - 1 :], x[window - 1 :], where=flat)
    return means


def moving_stdev(x: Floats, window: int) -> Floats:
    spreads = moving("std", x, window, ddof=1)
    largest, least = np.fmax.reduce(spreads), np.fmin.reduce(spreads)
    for column in np.flatnonzero(largest > MAX_STDEV_SHRINKAGE * least):
        own = spreads[:, column]
        if (is_shrunk := np.fmax.accumulate(own) > MAX_STDEV_SHRINKAGE * own).any():
            _, total, squares = _window_sums(x[:, column], window)
            exact = np.sqrt(np.maximum(squares - total**2 / window, 0) / (window - 1))
            np.copyto(own[window - 1 :], exact, where=is_shrunk[window - 1 :])
    if (flat := _flat_windows(x, window)) is not None:
        spreads[window - 1 :][flat] = 0
    return spreads


def _window_sums(series: Floats, window: int) -> tuple[Floats, Floats, Floats]:
    """For each full window: one of its values, and the sums of deviations from it and of squares.

    The van Herk method: cut into blocks of that length, a window is the end of one block and the
    start of the next, so that no sum ever holds a value from outside it.
    """
    blocks = np.append(series, np.zeros(window + -len(series) % window)).reshape(-1, window)
    origin = blocks[:-1, -1:]
    ends, starts = blocks[:-1, ::-1] - origin, blocks[1:, :-1] - origin
    count = len(series) - window + 1

    def summed(ends: Floats, starts: Floats) -> Floats:
        sums = np.cumsum(ends, axis=1)[:, ::-1]
        sums[:, 1:] += np.cumsum(starts, axis=1)
        return sums.ravel()[:count]

    return np.repeat(origin, window)[:count], summed(ends, starts), summed(ends**2, starts**2)


def _flat_windows(x: Floats, window: int) -> Flags | None:
    """Which full windows hold one value throughout, if any do. Running sums get those wrong."""
    if window == 1:
        return np.ones(x.shape, dtype=bool)
    flat: Flags = x[1:] == x[:-1]
    covered = 2
    while np.count_nonzero(flat):
        if covered == window:
            return flat
        step = min(covered - 1, window - covered)
        flat = flat[step:] & flat[:-step]
        covered += step
    return None
