"""Cutting the bars into the stretches of a walk forward, each with the past that chooses for it."""

from typing import Any, NamedTuple

import numpy as np

from barwise.bars import Bars
from barwise.errors import SettingError
from barwise.runfile.sweep_settings import WalkForward
from barwise.sweeps.space import MOST_TRIALS


class Stretch(NamedTuple):
    """Positions of bars. Each `stop` is the one after the last."""

    train_first: int
    train_stop: int
    first: int
    stop: int


def cut_stretches(bars: Bars, first: int, plan: WalkForward) -> list[Stretch]:
    """From `first`, or from the earliest bar that has a whole training window behind it."""
    first = max(first, _later(bars, _later(bars, 0, plan.train), plan.gap))
    if first >= len(bars):
        raise SettingError(
            ("sweep", "walk_forward", "train"),
            f"training takes all of the {len(bars):,} bars, and leaves none to trade. "
            "Shorten it, or give more data.",
        )
    stretches: list[Stretch] = []
    begun, steps = first, 0
    while first < len(bars) and len(stretches) <= MOST_TRIALS:
        steps += 1
        # Counted from the first stretch, so that weekends do not push the later ones on.
        stop = min(_later(bars, begun, plan.test, steps), len(bars))
        if stop > first:
            train_stop = max(_later(bars, first, plan.gap, -1), 1)
            train_first = _later(bars, train_stop, plan.train, -1)
            train_first = 0 if plan.window == "expanding" else min(train_first, train_stop - 1)
            stretches.append(Stretch(train_first, train_stop, first, stop))
            first = stop
    return stretches


def moments(bars: Bars, positions: list[int]) -> list[str]:
    """Bars' times as `start` and `end` take them, each meaning that bar and no other."""
    days = bars.local_time.astype("datetime64[D]")
    if (days == bars.local_time).all():
        return [str(day) for day in days[positions]]
    zone = "Z" if bars.timezone else ""
    return [f"{time}".removesuffix(".000000") + zone for time in bars.time[positions]]


def _later(bars: Bars, bar: int, length: int | str, times: int = 1) -> int:
    """The first bar that is at least `times` lengths after `bar`. Negative goes back."""
    if isinstance(length, int) or bar >= len(bars):
        return max(bar + times * length, 0) if isinstance(length, int) else bar
    import pandas as pd

    count, unit = length.split()
    offset: Any = {unit: times * int(count)}
    try:
        moment = pd.Timestamp(bars.local_time[bar]) + pd.DateOffset(**offset)
    except (ValueError, OverflowError):  # beyond the calendar
        return len(bars) if times > 0 else 0
    return int(bars.local_time.searchsorted(np.datetime64(moment, "us")))
