"""Telling a changed value from rounding noise."""

import numpy as np

from barwise.core.arrays import AnyArray, Flags


def first_difference(one: AnyArray, other: AnyArray, rows: int) -> tuple[int, ...] | None:
    """The earliest place in the first `rows` rows where two arrays differ."""
    unequal = one[:rows] != other[:rows]
    if not np.count_nonzero(unequal):
        return None
    # NaN is unequal to itself. It mostly fills the warm-up alone, so look no further than that.
    rows = unequal.tobytes().rindex(1) // unequal[0].size + 1
    differs = differences(one, other[:rows])
    if not np.count_nonzero(differs):
        return None
    return tuple(map(int, np.unravel_index(differs.argmax(), differs.shape)))


def differences(whole: AnyArray, other: AnyArray) -> Flags:
    """Where `other` departs from the first rows of `whole`, on the scale of all of its rows."""
    mine = whole[: len(other)]
    differs: Flags = (mine != other) & ((mine == mine) | (other == other))
    if mine.dtype.kind == other.dtype.kind == "f" and np.count_nonzero(differs):
        precision = max(np.finfo(mine.dtype).eps, np.finfo(other.dtype).eps)
        finite = np.where(np.isfinite(whole), whole, np.nan)
        spread = np.nan_to_num(np.nanmean(np.abs(finite - np.nanmean(finite, axis=0)), axis=0))
        noise = precision**0.5 * spread + precision**0.7 * np.abs(finite[: len(other)])
        differs &= ~(np.abs(mine - other) <= noise)
    return differs
