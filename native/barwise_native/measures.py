"""The measures, for one pair of series and for all pairs.

A series is (length,) or (length, channels). X and Y are (count, length), (count, length, channels)
or lists of series of any lengths; without Y, X is compared with itself. `band` is the largest
|i - j| at which points may be paired. `threads=None` uses the free cores if the job is large.
"""

import math
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from barwise.core.arrays import Floats
from barwise_native import inputs
from barwise_native.inputs import AlignmentError, ManySeries, as_series
from barwise_native.library import chosen, ffi, lib
from barwise_native.matrices import all_pairs

Cost = Literal["squared", "absolute"]

_COSTS = {"squared": lib.DTW_SQUARED, "absolute": lib.DTW_ABSOLUTE}
_DOUBLES = ffi.typeof("double[]")


def dtw(x: ArrayLike, y: ArrayLike, band: int | None = None, cost: Cost = "squared") -> float:
    """The dynamic time warping distance.

    It is the root of the least sum of squared distances along a warping path, or with
    `cost="absolute"` the least sum of distances. A difference in length widens the band.

    >>> dtw([0, 1, 5], [0, 0, 1, 2])
    3.0
    """
    return _one_pair(_dtw(band, cost), x, y)


def dtw_path(
    x: ArrayLike, y: ArrayLike, band: int | None = None, cost: Cost = "squared"
) -> tuple[list[tuple[int, int]], float]:
    """The cheapest warping path, as (i, j) from (0, 0) to the last points, and its distance.

    >>> dtw_path([0, 1], [0, 0, 1])
    ([(0, 0), (0, 1), (1, 2)], 0.0)
    """
    measure = _dtw(band, cost)
    xs, n, ys, m, channels = _pair(x, y)
    inputs.require_memory(
        lib.bw_path_bytes(measure, n, m), f"A path through {n:,} x {m:,} points", "Set a band."
    )
    steps = np.full((n + m - 1, 2), -1, dtype=np.int64)
    distance = lib.bw_path(measure, xs, n, ys, m, channels, ffi.from_buffer("int64_t[]", steps))
    if math.isnan(distance):
        raise inputs.out_of_memory()
    if math.isinf(distance):
        raise AlignmentError("The cost of every path overflows. Scale x and y down.")
    return [(i, j) for i, j in steps[::-1].tolist() if i >= 0], distance


def dtw_matrix(
    X: ManySeries,
    Y: ManySeries | None = None,
    band: int | None = None,
    threads: int | None = None,
    cost: Cost = "squared",
) -> Floats:
    """`dtw` of each series of X (rows) with each of Y (columns).

    >>> dtw_matrix([[0, 1, 5], [0, 1, 2]]).tolist()
    [[0.0, 3.0], [3.0, 0.0]]
    """
    return all_pairs(_dtw(band, cost), X, Y, threads)


def lcss(
    x: ArrayLike, y: ArrayLike, epsilon: float, band: int | None = None, local: bool = False
) -> float:
    """The longest common subsequence, as a share of the shorter series: 0 to 1.

    Points match if at most `epsilon` apart. With `local`, only the best-matching stretch counts,
    and each mismatch or skipped point inside it cancels a match.

    >>> lcss([1, 2, 3, 4], [1, 9, 3, 4], epsilon=0.5)
    0.75
    """
    return _one_pair(_lcss(epsilon, band, local), x, y)


def lcss_matrix(
    X: ManySeries,
    Y: ManySeries | None = None,
    *,
    epsilon: float,
    band: int | None = None,
    local: bool = False,
    threads: int | None = None,
) -> Floats:
    """`lcss` of each series of X (rows) with each of Y (columns).

    >>> lcss_matrix([[1, 2], [1, 9]], epsilon=0.5).tolist()
    [[1.0, 0.5], [0.5, 1.0]]
    """
    return all_pairs(_lcss(epsilon, band, local), X, Y, threads)


def gak(x: ArrayLike, y: ArrayLike, sigma: float, band: int | None = None) -> float:
    """Cuturi's global alignment kernel, normalised: 0 to 1.

    A band gives his triangular kernel, whose weights fall to 0 just outside the band. That keeps
    it positive semi-definite. Series whose lengths differ by more than the band score 0.

    >>> round(gak([1, 2, 3], [1, 2, 3], sigma=1), 9)
    1.0
    """
    return _one_pair(_gak(sigma, band), x, y)


def gak_matrix(
    X: ManySeries,
    Y: ManySeries | None = None,
    *,
    sigma: float,
    band: int | None = None,
    threads: int | None = None,
) -> Floats:
    """`gak` of each series of X (rows) with each of Y (columns).

    >>> gak_matrix([[0, 1], [50, 60]], sigma=1).round(9).tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """
    return all_pairs(_gak(sigma, band), X, Y, threads)


def _dtw(band: int | None, cost: Cost) -> Any:
    if cost not in _COSTS:
        raise AlignmentError(f"cost is {cost!r}. Choose from: {', '.join(_COSTS)}.")
    return _measure(_COSTS[cost], 0.0, band)


def _lcss(epsilon: float, band: int | None, local: bool) -> Any:
    kind = lib.LCSS_LOCAL if local else lib.LCSS_GLOBAL
    return _measure(kind, inputs.scale("epsilon", epsilon, least=0), band)


def _gak(sigma: float, band: int | None) -> Any:
    return _measure(lib.GAK, inputs.scale("sigma", sigma, least=1e-150), band)


def _measure(kind: int, parameter: float, band: int | None) -> Any:
    width = -1 if band is None else min(inputs.whole_number("band", band, least=0), 2**62)
    return _struct(chosen.get(), kind, parameter, width)


@lru_cache  # building it takes as long as aligning a short pair
def _struct(*fields: float) -> Any:
    return ffi.new("Measure *", fields)


def _pair(x: ArrayLike, y: ArrayLike) -> tuple[Any, int, Any, int, int]:
    x, y = as_series("x", x), as_series("y", y)
    n, m = len(x), len(y)
    channels = x.size // n
    if y.size != channels * m:
        raise inputs.unlike_channels("x", channels, "y", y.size // m)
    return ffi.from_buffer(_DOUBLES, x), n, ffi.from_buffer(_DOUBLES, y), m, channels


def _one_pair(measure: Any, x: ArrayLike, y: ArrayLike) -> float:
    score: float = lib.bw_pair(measure, *_pair(x, y))
    if math.isnan(score):
        raise inputs.out_of_memory()
    return score
