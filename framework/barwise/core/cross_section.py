"""Comparing symbols with each other, bar by bar.

Each function takes time x symbol values, or one bar's as a 1-D array. NaN is left out, and stays.
`groups` holds a number for each symbol, or for each bar and symbol, as `bars["Sector"]` does.
Symbols of no known group form one more: dropping them would often drop the firms that failed.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from barwise.core.arrays import Flags, Floats, Indices
from barwise.core.errors import BarwiseError

_NOISE = 1e-12  # of a bar's largest value: a smaller difference is rounding, and must not be ranked


def rank(values: ArrayLike, groups: ArrayLike | None = None) -> Floats:
    """Each symbol's place among those with a value on that bar, 1 for the lowest.

    Ties share the mean of their places. `rank(-values) <= 5` picks the five highest.

    >>> bw.rank([[30, 10, np.nan, 20]])
    array([[ 3.,  1., nan,  2.]])
    >>> bw.rank([30, 10, 5, 20], groups=[0, 0, 1, 1])
    array([2., 1., 1., 2.])
    """
    return _within(groups, _ranks, np.asarray(values, dtype=np.float64))


def standardize(values: ArrayLike, groups: ArrayLike | None = None) -> Floats:
    """The z-score across symbols, by the sample standard deviation. 0 where all are alike.

    >>> bw.standardize([[1, 3, np.nan, 5]])
    array([[-1.,  0., nan,  1.]])
    """

    def compute(x: Floats) -> Floats:
        deviations = _without_noise(_demeaned(x), x)
        count = np.count_nonzero(~np.isnan(x), axis=1, keepdims=True)
        variance = np.nansum(deviations**2, axis=1, keepdims=True) / np.maximum(count - 1, 1)
        return deviations / np.where(variance > 0, np.sqrt(variance), np.inf)

    return _within(groups, compute, _finite(values))


def winsorize(values: ArrayLike, share: float = 0.01, groups: ArrayLike | None = None) -> Floats:
    """Values pulled in to their bar's quantiles at `share` and 1 - `share`, which interpolate.

    >>> bw.winsorize([[1, 2, 3, 4, 100]], 0.25)
    array([[2., 2., 3., 4., 4.]])
    """
    if not isinstance(share, int | float) or not 0 <= share < 0.5:
        raise BarwiseError(
            f"the share is {share!r:.40}. Give that of each tail, below 0.5: 0.01 is 1%."
        )

    def compute(x: Floats) -> Floats:
        # np.nanquantile would go through the bars one at a time, in Python.
        ordered = np.sort(x, axis=1)
        last = np.maximum(np.count_nonzero(~np.isnan(x), axis=1, keepdims=True) - 1, 0)
        places = last * np.array([share, 1 - share])
        below = np.take_along_axis(ordered, np.floor(places).astype(np.intp), 1)
        above = np.take_along_axis(ordered, np.ceil(places).astype(np.intp), 1)
        limits = below + (above - below) * (places % 1)
        return np.clip(x, limits[:, :1], limits[:, 1:])

    return _within(groups, compute, _finite(values))


def neutralize(values: ArrayLike, *exposures: ArrayLike, groups: ArrayLike | None = None) -> Floats:
    """What is left of each bar's values after least squares on the exposures and on the groups.

    With neither, that is the value less the bar's mean. It is NaN where an exposure is.

    >>> bw.neutralize([1, 3, 10, 20], groups=[0, 0, 1, 1])
    array([-1.,  1., -5.,  5.])
    >>> bw.neutralize([1, 5, 3], [1, 2, 3]).round(9)
    array([-1.,  2., -1.])
    """
    given = _finite(values)
    tables = [given, *(_finite(_shaped_like(given, each, "an exposure")) for each in exposures)]
    unknown = np.isnan(np.stack(tables)).any(axis=0)
    tables = [np.where(unknown, np.nan, each) for each in tables]
    # Frisch-Waugh: taking out each group's mean is the same as a dummy for each group.
    left, *columns = (_without_noise(_within(groups, _demeaned, each), each) for each in tables)
    if columns:
        x = np.nan_to_num(np.stack(columns, axis=-1))
        x /= np.maximum(np.abs(x).max(axis=-2, keepdims=True), 1e-300)  # so units do not matter
        slopes = np.linalg.pinv(x, rcond=1e-10) @ np.nan_to_num(left)[..., np.newaxis]
        left = _without_noise(left - (x @ slopes)[..., 0], tables[0])
    return left


def members_by_group(groups: Floats) -> Iterator[tuple[float, Indices, Flags]]:
    """Each group's number, the columns that ever belong to it, and on which bars they do.

    The unknown group comes last, as infinity.
    """
    codes = np.where(np.isnan(groups), np.inf, groups)
    changes = codes[np.append(True, (codes[1:] != codes[:-1]).any(axis=1))]
    for code in np.unique(changes).tolist():
        columns = np.flatnonzero((changes == code).any(axis=0))
        yield code, columns, codes[:, columns] == code


def _within(groups: ArrayLike | None, compute: Callable[[Floats], Floats], x: Floats) -> Floats:
    if not x.ndim:
        raise BarwiseError("symbols are compared in time x symbol values, not in one number.")
    if not x.size:
        return x.copy()
    table = x.reshape(-1, x.shape[-1])
    if groups is None:
        return compute(table).reshape(x.shape)
    codes = _shaped_like(x, groups, "`groups`").reshape(table.shape)
    if (codes[np.isfinite(codes)] % 1).any():
        raise BarwiseError("`groups` has fractions. Give each group a whole number.")
    result = np.full(table.shape, np.nan)
    for _, columns, inside in members_by_group(codes):
        own = compute(np.where(inside, table[:, columns], np.nan))
        result[:, columns] = np.where(inside, own, result[:, columns])
    return result.reshape(x.shape)


def _ranks(x: Floats) -> Floats:
    import bottleneck

    places: Floats = bottleneck.nanrankdata(x, axis=1)
    return places


def _demeaned(x: Floats) -> Floats:
    count = np.count_nonzero(~np.isnan(x), axis=1, keepdims=True)
    deviations: Floats = x - np.nansum(x, axis=1, keepdims=True) / np.maximum(count, 1)
    return deviations


def _without_noise(left: Floats, given: Floats) -> Floats:
    """Zeros for the bars of which nothing but rounding is left."""
    sizes = [np.fmax.reduce(np.abs(x), axis=-1, keepdims=True, initial=0) for x in (left, given)]
    return np.where((sizes[0] <= _NOISE * sizes[1]) & ~np.isnan(left), 0.0, left)


def _finite(values: ArrayLike) -> Floats:
    array = np.asarray(values, dtype=np.float64)
    return np.where(np.isfinite(array), array, np.nan)


def _shaped_like(values: Floats, other: ArrayLike, what: str) -> Floats:
    try:
        return np.broadcast_to(np.asarray(other, dtype=np.float64), values.shape)
    except TypeError, ValueError:
        raise BarwiseError(
            f"{what} does not fit values of shape {values.shape}. Give a number for each symbol, "
            "or for each bar and symbol, as bars['Sector'] has."
        ) from None
