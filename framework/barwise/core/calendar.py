"""Days, periods and years: all that barwise infers from the times of bars.

Times are on the market's own clock, as `Bars.local_time` has them.
"""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from barwise.core.arrays import AnyArray, Flags, Times
from barwise.core.errors import BarwiseError, suggest

DAY = np.timedelta64(1, "D")
DAY_MICROS = 86_400 * 10**6
YEAR = np.timedelta64(36525 * 864, "s")  # 365.25 days
# Each period's usual length in days, and the conventional number of its bars in a year.
PERIODS = {
    "daily": (1.0, 252.0),
    "weekly": (7.0, 52.0),
    "monthly": (30.4, 12.0),
    "quarterly": (91.3, 4.0),
    "yearly": (365.25, 1.0),
}


def show_time(time: np.datetime64) -> str:
    """A bar's time for a message: the date, and the clock unless it is midnight."""
    return str(np.datetime_as_string(time, unit="auto")).replace("T", " ")


def weekdays(days: AnyArray) -> AnyArray:
    """0 for Monday to 6 for Sunday, of days counted from 1970, which began on a Thursday."""
    numbers: AnyArray = (days + 3) % 7
    return numbers


def period_numbers(time: ArrayLike, period: str) -> AnyArray:
    """The day, week, month, quarter or year that each time falls in, as a rising number.

    `period` is "daily", "weekly", "monthly", "quarterly" or "yearly". Weeks run from Monday to
    Sunday, as those of a strategy's `schedule` do.

    >>> friday_to_monday = np.arange("2024-01-05", "2024-01-09", dtype="datetime64[D]")
    >>> np.diff(bw.period_numbers(friday_to_monday, "weekly"))
    array([0, 0, 1])
    """
    if period not in PERIODS:
        raise BarwiseError(f"{period!r} is not a period. {suggest(period, PERIODS)}")
    time = _as_times(time)
    if period in ("daily", "weekly"):
        days = time.astype("datetime64[D]").view(np.int64)
        return days if period == "daily" else (days + 3) // 7
    return time.astype("datetime64[M]").view(np.int64) // int(12 / PERIODS[period][1])


def period_ends(time: Times, period: str) -> Flags:
    """Whether each bar is the last of its period. The newest bar counts as one."""
    numbers = period_numbers(time, period)
    return np.append(numbers[1:] != numbers[:-1], True)


def period_of(days: float, tolerance: float = 0.15) -> str | None:
    """The period whose bars lie about this many days apart, if there is one."""
    fits = (name for name, (usual, _) in PERIODS.items() if abs(days / usual - 1) < tolerance)
    return next(fits, None)


def years_spanned(time: ArrayLike) -> float:
    """The years from the first time to the last, at 365.25 days each.

    >>> bw.years_spanned(np.array(["2020-01-01", "2024-01-01"], "datetime64[D]"))
    4.0
    """
    time = _as_times(time)
    return float((time[-1] - time[0]) / YEAR) if len(time) else 0.0


def _as_times(time: Any) -> Times:
    """Dates in any form. Those of a pandas index or Series stay on the clock of their zone."""
    if getattr(dates := getattr(time, "dt", time), "tz", None):
        time = dates.tz_localize(None)
    given = np.asarray(time)
    with suppress(TypeError, ValueError):
        if given.dtype.kind in "MOU" or not given.size:
            return given.astype("datetime64[us]", copy=False)
    raise BarwiseError(f"the times are of type {given.dtype}. Give dates, such as bars.time.")


def periods_per_year(time: Times) -> float | None:
    """The conventional count (252 or 365 days, 52 weeks...), unless the dates contradict it."""
    if len(time) < 2:
        return None
    days = time.view(np.int64) // DAY_MICROS
    starts = np.flatnonzero(days[1:] != days[:-1]) + 1
    dates = days[np.append(0, starts)]
    spacing = float(np.median(np.diff(dates))) if len(dates) > 1 else 1.0
    if spacing > 4:
        conventional = PERIODS[period][1] if (period := period_of(spacing)) else 365.25 / spacing
    else:
        counts = np.bincount(weekdays(dates), minlength=7)
        # Every day is open if both weekend days are, and no day in between was skipped as a rule.
        is_daily = counts[5] and counts[6] and len(dates) > 0.9 * (dates[-1] - dates[0] + 1)
        conventional = 365.0 if is_daily else 252.0
        bars_per_day = np.diff(np.concatenate([[0], starts, [len(time)]]))
        whole_days = bars_per_day[1:-1] if len(bars_per_day) > 2 else [bars_per_day.max()]
        conventional *= float(np.median(whole_days))
    years = years_spanned(time)
    measured = (len(time) - 1) / years
    # Short samples and holidays move the measured count by a few percent.
    is_contradicted = years > 0.25 and len(time) > 20 and abs(measured / conventional - 1) > 0.1
    return measured if is_contradicted else conventional


def bar_length(time: Times) -> Any:
    """`DAY` for daily bars, and else the usual time from one bar to the next."""
    steps = np.diff(time)
    if not len(steps):
        return DAY
    if not (time.view(np.int64) % DAY_MICROS).any():
        return DAY if steps.min() <= 4 * DAY else np.median(steps)
    # The commonest step, since nights and bars with no trade make longer ones.
    lengths, counts = np.unique(steps[steps > np.timedelta64(0, "us")], return_counts=True)
    return min(lengths[counts.argmax()], DAY)


def on_clock(time: Times, timezone: str | None) -> Times:
    """Times in UTC as the clocks of a zone show them."""
    if timezone in (None, "UTC"):
        return time
    import pandas as pd

    index = pd.DatetimeIndex(time, tz="UTC").tz_convert(timezone)
    local: Times = index.tz_localize(None).to_numpy()
    return local


def recent_step(time: Times) -> Any:
    """The median time from one bar to the next, lately."""
    return np.median(np.diff(time[-100:])) if len(time) > 1 else DAY


def next_time(time: Times) -> Any:
    """When the next bar is due, going by the weekdays and hours of recent weeks."""
    step = recent_step(time)
    if step > 4 * DAY:
        return time[-1] + np.diff(time[-13:]).max()
    recent = time[time.searchsorted(time[-1] - 28 * DAY) :]
    days = recent.astype("datetime64[D]")
    clock = recent - days
    if step < DAY and days[0] == days[-1]:  # no day has been seen to end
        return time[-1] + step
    if step < DAY and (later := clock[clock > clock[-1]]).size:
        return days[-1] + later.min()
    trades_on = np.bincount(weekdays(days.view(np.int64)), minlength=7) > 0
    if days[-1] - days[0] < 6 * DAY:  # too little to learn the week from
        trades_on[:5] = True
    return np.busday_offset(days[-1], 1, weekmask=trades_on.tolist()) + clock.min()


def bar_after(time: Times, bar: int, length: int | str, times: int = 1) -> int:
    """The first bar that is at least `times` lengths after `bar`. Negative goes back.

    A length is a number of bars, or a count and a unit such as "6 months".
    """
    if isinstance(length, int) or bar >= len(time):
        return max(bar + times * length, 0) if isinstance(length, int) else bar
    import pandas as pd

    count, unit = length.split()
    try:
        moment = pd.Timestamp(time[bar]) + pd.DateOffset(**{unit: times * int(count)})
    except ValueError, OverflowError:  # beyond the calendar
        return len(time) if times > 0 else 0
    return int(time.searchsorted(np.datetime64(moment, "us")))
