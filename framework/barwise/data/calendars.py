"""The `calendar` key: bars are put on an exchange's sessions, and held to them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from barwise.core.arrays import Flags, Times
from barwise.core.bars import Bars
from barwise.core.calendar import DAY, bar_length, show_time, weekdays
from barwise.core.errors import SettingError, suggest
from barwise.core.sessions import Sessions
from barwise.core.wording import listed

FX_ZONE, FX_CLOSE = "America/New_York", pd.Timedelta(hours=17)
MARGIN = 14 * DAY  # longer than any holiday, so that a session follows the newest bar
MAX_STRAY_DAYS = 0.02
HOUR = np.timedelta64(1, "h")


def with_sessions(bars: Bars, name: str, stamped: str) -> Bars:
    """The bars that lie in the calendar's sessions. Times with no zone are on its clock."""
    sessions = _sessions(name, bars.time[0] - 2 * DAY, bars.time[-1] + MARGIN)
    step = bar_length(bars.local_time)
    if step > DAY:
        problem = "it needs daily or finer bars, and these are coarser. Remove the key."
        raise SettingError(("calendar",), problem)
    if step < DAY:
        time = _in_utc(bars, sessions.timezone)
        updates = {name: own.moved(bars.time, time) for name, own in bars.updates.items()}
        bars = bars.replace(time=time, timezone=sessions.timezone, updates=updates)
    sessions = replace(sessions, step=step, stamped=stamped)
    is_inside = sessions.hold(bars.time)
    notes = list(bars.notes)
    if not is_inside.all():
        (_check_hours if step < DAY else _check_days)(bars, sessions, is_inside)
        first = show_time(bars.local_time[is_inside.argmin()])
        count = np.count_nonzero(~is_inside)
        notes.append(f"Times when {name} was closed were left out: {count:,}, the first {first}.")
        updates = {name: bars.given(name) for name in bars.extras}  # a deposit is paid even so
        bars = bars.taken(np.flatnonzero(is_inside)).replace(updates=updates)
    own = sessions.numbers(bars.time)
    if len(missing := np.setdiff1d(np.arange(own[0], own[-1]), own)):
        days = listed([show_time(day) for day in sessions.days[missing]])
        notes.append(f"Sessions of {name} with no bar: {days}.")
    return bars.replace(sessions=sessions, notes=notes)


def _sessions(name: str, start: Any, end: Any) -> Sessions:
    start, end = (pd.Timestamp(time).normalize() for time in (start, end))
    if name.upper() == "FX":
        days = pd.bdate_range(start, end)
        closes = _times((days + FX_CLOSE).tz_localize(FX_ZONE))
        opens = _times((days + FX_CLOSE - DAY).tz_localize(FX_ZONE))
        return Sessions(name, FX_ZONE, _times(days), opens, closes, closes, closes)

    import exchange_calendars

    names = {each.upper(): each for each in exchange_calendars.get_calendar_names()}
    if name.upper() not in names:
        remedy = suggest(name, [*names.values(), "FX"])
        raise SettingError(("calendar",), f"there is no calendar {name!r}. {remedy}")
    try:
        # Its default span is the last 20 years.
        calendar = exchange_calendars.get_calendar(names[name.upper()], start=start, end=end)
    except ValueError as error:
        problem = f"{error} Load only bars within its years, or remove the key."
        raise SettingError(("calendar",), problem) from None
    table = calendar.schedule
    opens, pauses, resumes, closes = (
        _times(table[edge].fillna(table["close"]))
        for edge in ("open", "break_start", "break_end", "close")
    )
    return Sessions(name, str(calendar.tz), _times(table.index), opens, pauses, resumes, closes)


def _times(values: Any) -> Times:
    times: Times = pd.DatetimeIndex(values).to_numpy("datetime64[us]")
    return times


def _in_utc(bars: Bars, zone: str) -> Times:
    if bars.timezone:
        return bars.time
    index = bars.index.tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
    if index.hasnans:
        raise SettingError(
            ("calendar",),
            f"the clocks of {zone} skip or repeat {show_time(bars.time[index.isna().argmax()])}. "
            "Set `timezone` to the one that the times are written in, such as UTC.",
        )
    return _times(index)


def _check_days(bars: Bars, sessions: Sessions, is_inside: Flags) -> None:
    """A few stray days are filler. So are the hours of Sunday, for a market that opens then."""
    weekday = weekdays(bars.time.astype("datetime64[D]").view(np.int64))
    has_evenings = (sessions.opens < sessions.days).all() and (weekday == 4).any()
    is_stray = ~is_inside & ~((weekday == 6) & has_evenings)
    if is_stray.sum() > max(MAX_STRAY_DAYS * len(bars), 1) or not is_inside.any():
        days = listed([show_time(day) for day in bars.time[is_stray]])
        raise SettingError(
            ("calendar",),
            f"there are bars on days when {sessions.name} was closed: {days}. "
            "Choose the calendar of these symbols, or remove the key.",
        )


def _check_hours(bars: Bars, sessions: Sessions, is_inside: Flags) -> None:
    """Extended hours lie around whole sessions. Bars on another clock miss one end of them."""
    time = bars.time[is_inside]
    own = sessions.numbers(time)
    firsts = np.flatnonzero(np.diff(own, prepend=-1))
    late = early = np.inf
    if len(time):
        late = np.median(sessions.bars_since_open(time[firsts]))
        early = np.median(sessions.bars_to_close(time[np.append(firsts[1:], 0) - 1]))
    other = "end" if sessions.stamped == "start" else "start"
    if late + early == 1 and replace(sessions, stamped=other).hold(bars.time).all():
        problem = f"the bars fit {sessions.name} only if each time is the {other} of its bar."
        raise SettingError(("calendar",), f"{problem} Set `stamped: {other}`.")
    stray_days = np.unique(sessions.numbers(bars.time[~is_inside]))
    is_shifted = max(late, early) >= max(HOUR / 2 / sessions.step, 1)
    if is_shifted and len(stray_days) >= len(firsts) / 2:
        raise SettingError(
            ("calendar",),
            f"the bars miss the open or the close of {sessions.name}, and go on while it is "
            f"closed, as on {show_time(bars.local_time[is_inside.argmin()])} in {bars.timezone}. "
            "Set `timezone` to the one that the times are written in, such as UTC.",
        )
