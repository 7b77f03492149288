"""The bars on which a strategy is called."""

from collections.abc import Mapping

import numpy as np

from barwise.arrays import AnyArray, Flags, Times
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
