"""Rolling sums, and rolling statistics of two series. Windows count bars as `indicators` do."""

import numpy as np
from numpy.typing import ArrayLike

from barwise.core.arrays import Floats
from barwise.core.errors import BarwiseError
from barwise.core.indicators import sma, stdev


def rolling_sum(values: ArrayLike, window: int) -> Floats:
    """The sum of the last `window` values.

    >>> bw.rolling_sum([1, 2, 6, 4], 2)
    array([nan,  3.,  8., 10.])
    """
    return sma(values, window) * window


def correlation(values: ArrayLike, other: ArrayLike, window: int) -> Floats:
    """Pearson's, over the last `window` bars on which both have a value. NaN if either is flat.

    `other` may be one series for all symbols.

    >>> bw.correlation([1, 2, 3], [1, 3, 2], 3).round(9)
    array([nan, nan, 0.5])
    """
    covariance, own_spread, other_spread = _moments(values, other, window)
    spreads = own_spread * other_spread
    return np.clip(covariance / np.where(spreads > 0, spreads, np.nan), -1, 1)


def beta(returns: ArrayLike, market: ArrayLike, window: int) -> Floats:
    """The slope of `returns` on the `market`'s, over the last `window` bars that both have.

    Give returns, not prices. `market` may be one series for all symbols.

    >>> bw.beta([0.02, -0.02, 0.06], [0.01, -0.01, 0.03], 3).round(9)
    array([nan, nan,  2.])
    """
    covariance, _, spread = _moments(returns, market, window)
    return covariance / np.where(spread > 0, spread, np.nan) ** 2


def _moments(one: ArrayLike, other: ArrayLike, window: int) -> tuple[Floats, Floats, Floats]:
    """The sample covariance, and both standard deviations."""
    x, y = np.asarray(one, dtype=np.float64), np.asarray(other, dtype=np.float64)
    shapes = f"{x.shape} and {y.shape}"
    if {x.ndim, y.ndim} == {1, 2}:  # one series against every symbol
        x, y = x.reshape(len(x), -1), y.reshape(len(y), -1)
    is_alike = x.shape == y.shape or (x.ndim == y.ndim == 2 and 1 in (x.shape[1], y.shape[1]))
    if not (is_alike and x.ndim and len(x) == len(y)):
        raise BarwiseError(
            f"the shapes {shapes} do not match. Give time x symbol values, or one series, with a "
            "row for each bar."
        )
    both = np.isfinite(x) & np.isfinite(y)
    x, y = np.where(both, x, np.nan), np.where(both, y, np.nan)
    spreads = stdev(x, window), stdev(y, window)
    if len(x):  # measured from the first value, so that a high level does not cancel the digits
        first = both.argmax(axis=0, keepdims=True)
        x, y = x - np.take_along_axis(x, first, 0), y - np.take_along_axis(y, first, 0)
    covariance = (sma(x * y, window) - sma(x, window) * sma(y, window)) * window / (window - 1)
    return covariance, *spreads
