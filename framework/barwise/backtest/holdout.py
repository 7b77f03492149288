"""Sealing the last stretch of the data, until it is revealed."""

import re
from collections import Counter

import numpy as np

from barwise.backtest.window import scored_range
from barwise.config.runfile import RunSettings
from barwise.core.bars import Bars
from barwise.core.calendar import bar_after, show_time
from barwise.core.errors import SettingError


def holdout_start(bars: Bars, holdout: int | str) -> int:
    """The first sealed bar. A length counts back from the newest one."""
    time = bars.local_time
    if isinstance(holdout, int):
        first = len(bars) - holdout
    elif " " in holdout:
        first = bar_after(time, len(bars) - 1, holdout, -1)
    else:
        first = _first_from(bars, holdout)
    if first < 2:
        span = f"{show_time(time[0])} to {show_time(time[-1])}"
        problem = f"it would seal all of the data, which runs from {span}."
        raise SettingError(
            ("holdout",), f"{problem} Give a later date, or a length such as 2 years or 500 bars."
        )
    return first


def sealed(bars: Bars, settings: RunSettings) -> Bars:
    """The bars before the hold-out, without any note that tells of later ones."""
    if settings.holdout is None or (first := holdout_start(bars, settings.holdout)) == len(bars):
        return bars
    begins = show_time(bars.local_time[first])
    if settings.start and first <= _first_from(bars, settings.start) < len(bars):
        problem = (
            f"it lies in the hold-out, which begins on {begins}. Start earlier, or use --reveal."
        )
        raise SettingError(("start",), problem)
    seen = _without_later_names(bars.head(first))
    dates = (re.findall(r"\d{4}-\d\d-\d\d(?: \d\d:\d\d)?", note) for note in bars.notes)
    notes = [
        note for note, own in zip(bars.notes, dates, strict=True) if all(d < begins for d in own)
    ]
    seen.notes = (*notes, f"The hold-out is sealed: no figure uses the bars from {begins} on.")
    return seen


def earlier_looks(looks: Counter[str]) -> tuple[str, ...]:
    """What has spent some of the hold-out's worth, in words."""
    texts = {
        "the hold-out has been revealed before": looks["reveal"],
        "earlier runs or sweeps have seen the hold-out": looks["run"] + looks["sweep"],
        "factor analysis has seen the hold-out": looks["factors"],
        "signals have used the hold-out for the newest bar": looks["signals"],
    }
    return tuple(
        f"{text} ({count:,} time{'s' * (count > 1)})" for text, count in texts.items() if count
    )


def _without_later_names(bars: Bars) -> Bars:
    """Without the symbols and the groups that these bars have not seen yet."""
    if not (is_listed := ~np.isnan(bars.close).all(axis=0)).all():
        bars = bars.taken(np.arange(len(bars)), np.flatnonzero(is_listed))
    extras, labels = dict(bars.extras), {}
    for name, texts in bars.labels.items():
        codes = np.unique(extras[name][~np.isnan(extras[name])]).astype(int)
        labels[name] = [texts[code] for code in codes]
        extras[name] = extras[name] * 0 + codes.searchsorted(extras[name])
    return bars.replace(extras=extras, labels=labels) if labels else bars


def _first_from(bars: Bars, moment: str) -> int:
    try:
        return scored_range(bars, moment, None)[0]
    except SettingError:  # the data ends before it
        return len(bars)
