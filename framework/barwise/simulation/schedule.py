"""On which bars things happen: a strategy's schedule, delistings, and exits from the universe."""

from collections.abc import Mapping

import numpy as np

from barwise.arrays import AnyArray, Flags, Indices, Times
from barwise.bars import Bars
from barwise.errors import BarwiseError, suggest

PERIODS = ("daily", "weekly", "monthly")


def period_numbers(time: Times, period: str) -> AnyArray:
    """The day, week (Monday to Sunday) or month that each time falls in, as a rising number."""
    if period == "monthly":
        return time.astype("datetime64[M]").view(np.int64)
    days = time.astype("datetime64[D]").view(np.int64)
    return days if period == "daily" else (days + 3) // 7  # day 0 was a Thursday


def period_ends(time: Times, period: str) -> Flags:
    """Whether each bar is the last of its period. The newest bar counts as one."""
    numbers = period_numbers(time, period)
    return np.append(numbers[1:] != numbers[:-1], True)


def scheduled_bars(
    schedule: str, calendar: Times, features: Mapping[str, AnyArray], first: int, stop: int
) -> range | list[int]:
    """The bars from `first` up to `stop` on which `on_bar` is called.

    `calendar` may run on past `stop`, so that a run cut off on a Wednesday has no week end there.
    """
    if schedule == "bar" or first == stop:
        return range(first, stop)
    if schedule in PERIODS:
        due = period_ends(calendar[first : stop + 1], schedule)[: stop - first]
    elif schedule not in features:
        remedy = suggest(schedule, ["bar", *PERIODS, *features])
        raise BarwiseError(f"schedule '{schedule}' is neither a period nor a feature. {remedy}")
    elif features[schedule].dtype != np.bool_:
        raise BarwiseError(
            f"schedule '{schedule}' names a feature of type {features[schedule].dtype}. "
            "Make it boolean, for example with `> 0`."
        )
    else:
        due = np.logical_or.reduce(features[schedule][first:stop].reshape(stop - first, -1), 1)
    bars: list[int] = (np.flatnonzero(due) + first).tolist()
    return bars


def delisting_bars(bars: Bars) -> Indices:
    """For each symbol the bar after its last price, or `len(bars)` if it is listed to the end.

    A closing silence no longer than one of the symbol's earlier gaps is taken for another gap,
    as when a stock's data ends on Friday and a coin's on Sunday.
    """
    delisted = np.full(len(bars.symbols), len(bars), dtype=np.intp)
    for column in np.flatnonzero(np.isnan(bars.close[-1])):
        priced = np.flatnonzero(~np.isnan(bars.close[:, column]))
        if len(priced) and len(bars) - priced[-1] > np.diff(priced).max(initial=1):
            delisted[column] = priced[-1] + 1
    return delisted


def membership_exits(bars: Bars) -> list[tuple[int, int]]:
    """Each (bar, column) on which a symbol has just left the universe."""
    if bars.members is None:
        return []
    left = np.argwhere(bars.members[:-1] & ~bars.members[1:])
    return [(row + 1, column) for row, column in left.tolist()]
