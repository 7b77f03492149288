"""Array types, and the few array operations that every layer needs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]
Times = NDArray[np.datetime64]
AnyArray = NDArray[Any]

WIDE = 200  # columns, from which going row by row beats building a table of indices


def read_only(array: AnyArray) -> AnyArray:
    """A view that cannot be written through. The caller's array stays writable."""
    view = array.view()
    view.flags.writeable = False
    return view


def forward_filled(values: Floats) -> Floats:
    """Each NaN replaced by the last value above it. Leading NaNs stay."""
    missing = np.isnan(values)
    if not missing.any():
        return values
    if values.ndim == 2 and values.shape[1] >= WIDE:
        filled = values.copy()
        for row in (np.flatnonzero(missing[1:].any(axis=1)) + 1).tolist():
            np.copyto(filled[row], filled[row - 1], where=missing[row])
        return filled
    rows = np.arange(len(values), dtype=np.int32).reshape(-1, *[1] * (values.ndim - 1))
    latest = np.where(missing, 0, rows)
    np.maximum.accumulate(latest, axis=0, out=latest)
    return np.take_along_axis(values, latest, axis=0)


def previous(values: Floats) -> Floats:
    """The latest value above each row that is not NaN."""
    return np.concatenate([np.full_like(values[:1], np.nan), forward_filled(values)[:-1]])


def backward_filled(values: Floats) -> Floats:
    """Each NaN replaced by the next value below it. That is look-ahead, outside of reading data."""
    return forward_filled(values[::-1])[::-1]
