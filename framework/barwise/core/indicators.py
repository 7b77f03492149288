"""Causal indicators over time x symbol arrays, or over one series.

Windows count a symbol's own bars, so a late listing or another market's calendar changes nothing.
A result is NaN where the symbol has no bar, and until the window is full.
"""

from collections.abc import Callable
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from barwise.core.arrays import Flags, Floats, forward_filled
from barwise.core.errors import BarwiseError
from barwise.core.moving import moving, moving_mean, moving_stdev

# Lines this close, relatively, are level: the rest is the rounding noise of running sums.
_LEVEL = 1e-11


def sma(values: ArrayLike, window: int) -> Floats:
    """The mean of the last `window` values.

    >>> bw.sma([1, 2, 6, 4], 2)
    array([nan, 1.5, 4. , 5. ])
    """
    return _over_own_bars(moving_mean, window, values)


def ema(values: ArrayLike, window: int) -> Floats:
    """The exponential mean with weight 2 / (window + 1), begun at the first simple mean.

    >>> bw.ema([1, 2, 6, 5], 3)
    array([nan, nan,  3.,  4.])
    """
    return _over_own_bars(lambda x, n: _smoothed(x, n, 2 / (n + 1)), window, values)


def lag(values: ArrayLike, bars: int = 1) -> Floats:
    """The value `bars` bars ago.

    >>> bw.lag([1, 2, np.nan, 4])
    array([nan,  1., nan,  2.])
    """
    return _over_own_bars(_lag, bars, values)


def change(values: ArrayLike, bars: int = 1) -> Floats:
    """The change over `bars` bars, as a fraction of the earlier value's size.

    >>> bw.change([100, 110, 55])
    array([ nan,  0.1, -0.5])
    """
    return _over_own_bars(_change, bars, values)


def stdev(values: ArrayLike, window: int) -> Floats:
    """The sample standard deviation of the last `window` values.

    >>> bw.stdev([1, 3, 5], 3)
    array([nan, nan,  2.])
    """
    return _over_own_bars(moving_stdev, window, values, least=2)


def volatility(prices: ArrayLike, window: int) -> Floats:
    """The sample standard deviation of the last `window` one-bar changes. Not annualised.

    >>> bw.volatility([100, 90, 90, 99], 3)
    array([nan, nan, nan, 0.1])
    """
    return stdev(change(prices), window)


def zscore(values: ArrayLike, window: int) -> Floats:
    """How many standard deviations a value lies above the mean of its window. 0 if that is flat.

    >>> bw.zscore([1, 3, 5], 3)
    array([nan, nan,  1.])
    """

    def compute(x: Floats, n: int) -> Floats:
        spread = moving_stdev(x, n)
        return (x - moving_mean(x, n)) / np.where(spread == 0, np.inf, spread)

    return _over_own_bars(compute, window, values, least=2)


def highest(values: ArrayLike, window: int) -> Floats:
    """The largest of the last `window` values, this one included.

    >>> bw.highest([3, 1, 2], 2)
    array([nan,  3.,  2.])
    """
    return _over_own_bars(lambda x, n: moving("max", x, n), window, values)


def lowest(values: ArrayLike, window: int) -> Floats:
    """The smallest of the last `window` values, this one included.

    >>> bw.lowest([3, 1, 2], 2)
    array([nan,  1.,  1.])
    """
    return _over_own_bars(lambda x, n: moving("min", x, n), window, values)


def rsi(prices: ArrayLike, window: int = 14) -> Floats:
    """Wilder's relative strength index, from 0 to 100. 50 if the price has never moved.

    >>> bw.rsi([10, 13, 12], 2)
    array([nan, nan, 75.])
    """

    def compute(x: Floats, n: int) -> Floats:
        move = x - _lag(x, 1)
        net, total = _smoothed(move, n, 1 / n), _smoothed(np.abs(move), n, 1 / n)
        return 50 + 50 * net / np.where(total == 0, np.inf, total)

    return _over_own_bars(compute, window, prices)


def atr(high: ArrayLike, low: ArrayLike, close: ArrayLike, window: int = 14) -> Floats:
    """Wilder's average true range, in price.

    >>> bw.atr(high=[11, 12, 16], low=[9, 10, 14], close=[10, 12, 15], window=2)
    array([nan, nan,  3.])
    """
    before, high, low = lag(close), np.asarray(high), np.asarray(low)
    true_range = np.maximum(high, before) - np.minimum(low, before)
    return _over_own_bars(lambda x, n: _smoothed(x, n, 1 / n), window, true_range)


def carried(values: ArrayLike) -> Floats:
    """The last known value in place of each NaN, so that a holiday does not look like an exit.

    >>> bw.carried([np.nan, 1, np.nan, 3])
    array([nan,  1.,  1.,  3.])
    """
    return forward_filled(np.asarray(values, dtype=np.float64))


def crosses(line: ArrayLike, other: ArrayLike) -> Flags:
    """Where `line` has just passed `other`, either way. A touch is not a crossing.

    >>> bw.crosses([1, 3, 2, 1], 2)
    array([False,  True, False,  True])
    """
    return _crossings(line, other)[0]


def crosses_above(line: ArrayLike, other: ArrayLike) -> Flags:
    """Where `line` has just passed `other`, a line or a number, upwards.

    >>> bw.crosses_above([1, 3, 2, 1], 2)
    array([False,  True, False, False])
    """
    crossed, above = _crossings(line, other)
    return crossed & above


def crosses_below(line: ArrayLike, other: ArrayLike) -> Flags:
    """Where `line` has just passed `other`, a line or a number, downwards.

    >>> bw.crosses_below([1, 3, 2, 1], 2)
    array([False, False, False,  True])
    """
    crossed, above = _crossings(line, other)
    return crossed & ~above


def _crossings(line: ArrayLike, other: ArrayLike) -> tuple[Flags, Flags]:
    """Where the lines cross, and where `line` is above."""
    line, other = np.asarray(line, dtype=np.float64), np.asarray(other, dtype=np.float64)
    if line.ndim + other.ndim == 3:  # one series against every symbol
        line, other = line.reshape(len(line), -1), other.reshape(len(other), -1)
    gap = line - other
    noise = np.abs(np.atleast_1d(other))
    noise *= _LEVEL  # in place, since fresh memory costs more than the arithmetic
    above = gap > noise
    noise *= -1
    below = gap < noise
    apart = above | below
    crossed = np.zeros_like(above)
    crossed[1:] = (above[1:] & below[:-1]) | (below[1:] & above[:-1])

    # After a touch or a missing bar, the side to compare with is the last one that was clear.
    resumed = apart[1:] & ~apart[:-1]
    if resumed.any():
        end = np.flatnonzero(resumed)[-1] // resumed[0].size + 1
        side = np.where(apart[:end], np.sign(gap[:end]), np.nan)
        has_begun = np.logical_or.accumulate(~np.isnan(gap[:end]))
        turned = forward_filled(side) != np.sign(gap[1 : end + 1])
        crossed[1 : end + 1] |= resumed[:end] & has_begun & turned
    return crossed, above


def _over_own_bars(
    compute: Callable[[Floats, int], Floats], window: int, values: ArrayLike, least: int = 1
) -> Floats:
    """Apply `compute`, which copes with NaN at either end, as if there were no gaps between."""
    if not isinstance(window, Integral) or window < least:
        raise BarwiseError(f"the window is {window!r}. Give a whole number of bars, from {least}.")
    array = np.asarray(values, dtype=np.float64)
    if array.ndim not in (1, 2):
        raise BarwiseError(f"an indicator needs time x symbol values, not shape {array.shape}.")
    if window > len(array):
        return np.full(array.shape, np.nan)
    table = array.reshape(len(array), -1)
    present = np.isfinite(table)
    if np.count_nonzero(present) == present.size:
        return compute(table, int(window)).reshape(array.shape)

    table = np.where(present, table, np.nan)
    result = compute(table, int(window))
    gapped = np.flatnonzero(present[0] + (present[1:] > present[:-1]).sum(axis=0) > 1)
    if len(gapped):
        own = present.T[gapped]
        front = np.arange(len(table)) < own.sum(axis=1, keepdims=True)
        rows, packed = table.T[gapped], np.full(own.shape, np.nan)
        packed[front] = rows[own]
        rows[own] = compute(packed.T, int(window)).T[front]
        result[:, gapped] = rows.T
    result[~present] = np.nan
    return result.reshape(array.shape)


def _lag(x: Floats, bars: int) -> Floats:
    return np.concatenate([np.full_like(x[:bars], np.nan), x[:-bars]])


def _change(x: Floats, bars: int) -> Floats:
    changes = np.empty_like(x)
    changes[:bars] = np.nan
    size = x[:-bars]
    np.subtract(x[bars:], size, out=changes[bars:])
    if (size <= 0).any():
        size = np.where(size == 0, np.nan, np.abs(size))
    changes[bars:] /= size
    return changes


def _smoothed(x: Floats, window: int, weight: float) -> Floats:
    """Exponential smoothing that starts from the first full window's mean, as TA-Lib's does."""
    import pandas as pd

    means = moving_mean(x, window)
    seeded = np.where(np.isnan(_lag(means, 1)), means, x)
    smooth: Floats = pd.DataFrame(seeded).ewm(alpha=weight, adjust=False).mean().to_numpy(copy=True)
    return smooth
