"""Checks on what callers pass, and its conversion to what the C code reads."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

import barwise
from barwise.core.arrays import Floats, Indices
from barwise.core.errors import BarwiseError

ManySeries = ArrayLike | Sequence[ArrayLike]

_FLOAT64 = np.dtype(np.float64)
_SURELY_FREE_BYTES = 2**26


class AlignmentError(BarwiseError, ValueError):
    """Series cannot be aligned as asked.

    >>> from barwise_native import dtw
    >>> dtw([], [1])
    Traceback (most recent call last):
    barwise_native.inputs.AlignmentError: ...
    """


class Batch(NamedTuple):
    """Series laid end to end, shortest first so that those of one length are neighbours."""

    values: Floats
    starts: NDArray[np.int64]
    size: int
    channels: int
    places: Indices | None  # where each of the caller's series went, if any moved


def as_series(name: str, given: ArrayLike) -> Floats:
    series = _as_floats(name, given)
    if not 1 <= series.ndim <= 2:
        raise AlignmentError(
            f"{name} has shape {series.shape}. Pass one series: (length,) or (length, channels)."
        )
    return series


def as_batch(name: str, given: ManySeries) -> Batch:
    try:
        stacked = np.asarray(given)
    except ValueError:  # NumPy's answer to unequal lengths
        return _as_ragged_batch(name, given)
    if stacked.dtype == object and stacked.ndim == 1:
        return _as_ragged_batch(name, stacked)
    values = _as_floats(name, stacked)
    if not 2 <= values.ndim <= 3:
        raise AlignmentError(
            f"{name} has shape {values.shape}. Pass several series: (count, length), "
            "(count, length, channels) or a list."
        )
    count, length = values.shape[:2]
    starts = np.arange(0, count * length + 1, length, dtype=np.int64)
    return Batch(values, starts, count, values.size // (count * length), None)


def _as_ragged_batch(name: str, given: Any) -> Batch:
    every = [as_series(f"{name}[{index}]", series) for index, series in enumerate(given)]
    if not every:
        raise _empty(name)
    channels = every[0].size // len(every[0])
    for index, series in enumerate(every):
        if series.size != channels * len(series):
            raise unlike_channels(
                f"{name}[0]", channels, f"{name}[{index}]", series.size // len(series)
            )
    lengths = np.array([len(series) for series in every], dtype=np.int64)
    order = np.argsort(lengths, kind="stable")
    values = np.concatenate([every[index].ravel() for index in order])
    return Batch(
        values, np.append(0, lengths[order].cumsum()), len(every), channels, order.argsort()
    )


def _as_floats(name: str, given: Any) -> Floats:
    try:
        values = np.asarray(given, order="C")
        if values.dtype is not _FLOAT64:
            # Objects are tried one by one; text, dates and complex numbers are refused.
            values = values.astype(
                _FLOAT64, casting="unsafe" if values.dtype == object else "same_kind"
            )
    except (TypeError, ValueError, OverflowError) as error:
        raise AlignmentError(f"{name} must be an array of real numbers: {error}") from None
    if not values.size:
        raise _empty(name)
    if 0 in np.isfinite(values).tobytes():  # on short series, much quicker than .all()
        place = tuple(np.argwhere(~np.isfinite(values))[0].tolist())
        raise AlignmentError(
            f"{name}{list(place)} is {values[place]}. Drop or fill such values first."
        )
    return values


def _empty(name: str) -> AlignmentError:
    return AlignmentError(f"{name} is empty. Pass at least one point.")


def unlike_channels(name: str, channels: int, other: str, other_channels: int) -> AlignmentError:
    return AlignmentError(
        f"{name} has {channels} channel(s) and {other} has {other_channels}. "
        "Give all series the same channels, along the last axis."
    )


def whole_number(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise AlignmentError(f"{name} is {value!r}. Pass None or a whole number from {least} up.")
    return int(value)


def scale(name: str, value: float, least: float) -> float:
    """Epsilon or sigma, within limits that keep its square in the range of a float."""
    if not isinstance(value, Real) or not least <= float(value) <= 1e150:
        raise AlignmentError(f"{name} is {value!r}. Pass a number from {least:g} to 1e150.")
    return float(value)


def require_memory(size: float, what: str, remedy: str) -> None:
    """Refuse now what the system would grant, and then kill the process for using."""
    if size > _SURELY_FREE_BYTES:
        try:
            barwise.require_memory(size, what, remedy)
        except barwise.DataError as error:
            raise AlignmentError(str(error)) from None


def out_of_memory() -> AlignmentError:
    return AlignmentError("Memory ran out while aligning. Pass shorter series.")
