"""Bars against the clock: which have closed, and when the next one begins. `now` is in UTC."""

from typing import Any

import numpy as np

from barwise.core.arrays import Times
from barwise.core.bars import Bars
from barwise.core.calendar import (
    DAY,
    PERIODS,
    period_numbers,
    period_of,
    recent_step,
    show_time,
)
from barwise.core.resampling import Periods

HOUR = np.timedelta64(1, "h")
LATEST_ZONE = 12 * HOUR  # no clock is further behind UTC


def closing_times(bars: Bars, time: Times) -> Times:
    """When bars at these times are surely over. Without a calendar a day ends at midnight UTC."""
    if bars.sessions:
        return bars.sessions.closing_times(time)
    step = recent_step(bars.local_time)
    if step < DAY and not bars.timezone:
        step += LATEST_ZONE
    elif step >= DAY and not bars.timezone and (period := period_of(step / DAY)):
        # A week's bar may carry its first date or its last, so wait for the next week.
        days = time.astype("M8[D]")[:, np.newaxis] + np.arange(int(PERIODS[period][0]) + 3) * DAY
        numbers = period_numbers(days, period)
        time, step = days[:, 0].astype(time.dtype), (numbers == numbers[:, :1]).sum(axis=1) * DAY
    closes: Times = time + step
    return closes


def closed_count(bars: Bars, now: np.datetime64) -> int:
    """How many of the bars have closed."""
    count = int(bars.time.searchsorted(now + DAY))
    while count and closing_times(bars, bars.time[count - 1 : count])[0] > now:
        count -= 1
    return count


def forming_note(bars: Bars) -> str:
    newest = show_time(bars.local_time[-1])
    closes = show_time(closing_times(bars, bars.time[-1:])[0])
    if bars.sessions:
        return f"The bar of {newest} is still forming: {bars.sessions.name} ends it {closes} UTC."
    return (
        f"The bar of {newest} may still be forming, until {closes} UTC. "
        "Set `calendar` under `data` to go by the exchange's hours."
    )


def stale_note(bars: Bars, now: np.datetime64) -> str | None:
    """Given if a further bar should have been complete by now."""
    if bars.sessions:
        due = bars.sessions.closing_times(np.array([bars.next_time]))[0]
    else:
        step = recent_step(bars.local_time)
        due = bars.next_time + step + LATEST_ZONE * bool(step < DAY and not bars.timezone)
    if now <= due:
        return None
    age = now - bars.time[-1]
    count, unit = (age // DAY, "day") if age >= 2 * DAY else (age / HOUR, "hour")
    return (
        f"The data is stale: its newest bar, {show_time(bars.local_time[-1])}, is {count:,.0f} "
        f"{unit}s old. Unless the market has been closed since, update the data before acting "
        "on this."
    )


def ends_period(bars: Bars, period: str) -> bool:
    """Whether the newest bar does: by the calendar, or else by the weekdays of recent weeks."""
    return bool(Periods(bars, period, "start").is_closing[-1])


def time_after(bars: Bars, count: int) -> Any:
    """The time of the bar that is `count` after the newest. None if the calendar cannot tell."""
    time = bars.time[-1]
    if not bars.sessions:
        return None
    try:
        for _ in range(count):
            time = bars.sessions.next_time(time)
    except IndexError:  # the sessions reach only a few weeks ahead
        return None
    return time


def is_shut(bars: Bars, now: np.datetime64) -> bool:
    """Whether the calendar shows that nothing can have traded since the newest bar."""
    sessions = bars.sessions
    return bool(sessions and now < sessions.opens[sessions.numbers(bars.next_time)])


def is_in_time(bars: Bars, now: np.datetime64) -> bool:
    """Whether a decision on the newest bar comes before the next one could be known.

    That is before the next session opens, with a tenth of a bar's grace for markets that never
    close. Without a calendar it is half a bar after the next one's time.
    """
    close, due = closing_times(bars, bars.time[-1:])[0], bars.next_time
    step = min(recent_step(bars.local_time), DAY).astype("m8[us]")
    if sessions := bars.sessions:
        begins = due - step * (sessions.stamped == "end")
        begins = sessions.opens[sessions.numbers(due)] if sessions.step == DAY else begins
        return bool(now < max(begins, close + step / 10))
    if recent_step(bars.local_time) > 4 * DAY:  # such a bar's date may be its last day
        due = close
    return bool(now < max(due, close) + step / 2 and (step == DAY or bars.timezone))
