"""The bars on which a strategy is called."""

from collections.abc import Mapping

import numpy as np

from barwise.core.arrays import AnyArray, Times
from barwise.core.calendar import PERIODS, period_ends
from barwise.core.errors import BarwiseError, suggest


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
