"""Cutting the bars into the folds of a walk forward, each with the past that chooses for it."""

from typing import NamedTuple

from barwise.config.sweep_settings import WalkForward
from barwise.core.bars import Bars
from barwise.core.calendar import bar_after
from barwise.core.errors import SettingError
from barwise.sweeps.space import MAX_TRIALS


class Fold(NamedTuple):
    """Positions of bars. Each `stop` is the one after the last."""

    train_first: int
    train_stop: int
    first: int
    stop: int


def cut_folds(bars: Bars, first: int, plan: WalkForward) -> list[Fold]:
    """From `first`, or from the earliest bar that has a whole training window behind it."""
    time = bars.local_time
    first = max(first, bar_after(time, bar_after(time, 0, plan.train), plan.gap))
    if first >= len(bars):
        raise SettingError(
            ("sweep", "walk_forward", "train"),
            f"training takes all of the {len(bars):,} bars, and leaves none to trade. "
            "Shorten it, or give more data.",
        )
    folds: list[Fold] = []
    begun, steps = first, 0
    while first < len(bars) and len(folds) <= MAX_TRIALS:
        steps += 1
        # Counted from the first fold, so that weekends do not push the later ones on.
        stop = min(bar_after(time, begun, plan.test, steps), len(bars))
        if stop > first:
            train_stop = max(bar_after(time, first, plan.gap, -1), 1)
            train_first = bar_after(time, train_stop, plan.train, -1)
            train_first = 0 if plan.window == "expanding" else min(train_first, train_stop - 1)
            folds.append(Fold(train_first, train_stop, first, stop))
            first = stop
    return folds
