"""Refusing coarse bars among finer ones, where their prices would be out of time.

A bar dated at its start shows its close early, and one dated at its end has a stale open. So only
closes that are dated at the end of their period may lie among finer bars.
"""

from collections.abc import Iterator

import numpy as np

from barwise.core.arrays import Indices
from barwise.core.bars import Bars
from barwise.core.calendar import DAY, PERIODS, period_numbers, period_of, show_time
from barwise.core.errors import DataError
from barwise.core.resampling import Periods

MIN_REGULAR_BARS = 8
MIN_BARS = 3  # fewer show no rhythm
MIN_INTRADAY_BARS = 6  # since a thinly traded symbol keeps one briefly by chance


def refuse_mixed_frequencies(bars: Bars, stamped: str, resample: str | None = None) -> None:
    """With `resample`, the coarse bars that fit into its periods are let through."""
    for column, rows, period in _coarse_symbols(bars):
        are_at_ends = stamped == "end" or _are_at_ends(bars, rows, period)
        has_opens = (bars.open[rows, column] != bars.close[rows, column]).any()
        if are_at_ends and not has_opens:
            continue
        if resample and _fit(bars, rows, are_at_ends, Periods(bars, resample, stamped)):
            continue
        harm = "opens would be traded late" if are_at_ends else "closes would be seen early"
        hint = " If each close was known at the time beside it, set `stamped: end`."
        raise DataError(
            f"{bars.symbols[column]} has {period} bars, and other symbols have bars within them, "
            f"so its {harm}. Load bars of one frequency, or set `resample` to a period that "
            f"holds each of them whole.{'' if has_opens else hint}"
        )


def refuse_stray_bars(bars: Bars) -> None:
    """A second bar within a period of regular bars may come after that period's close was shown.

    The newest bar is let through, since vendors append the latest price.
    """
    days = np.diff(bars.time[:-1]) / DAY
    if len(days) < MIN_REGULAR_BARS or not (period := period_of(step := np.median(days))):
        return
    numbers = period_numbers(bars.local_time[:-1], period)
    is_stray = (days < 0.7 * step) & (numbers[1:] == numbers[:-1])
    is_regular = np.mean(days >= 0.7 * step) > 0.8
    # Two markets may end the same month on different days, so only a symbol's own bars count.
    is_priced = ~np.isnan(bars.close[:-1])
    if is_regular and (wrong := is_stray[:, np.newaxis] & is_priced[1:] & is_priced[:-1]).any():
        row, column = np.argwhere(wrong)[0]
        first, second = map(show_time, bars.local_time[row : row + 2])
        raise DataError(
            f"{bars.symbols[column]} has {period} bars, but two in one period: {first} and "
            f"{second}. Remove the stray row. If each close was known at the time beside it, "
            f"set `resample: {period}`."
        )


def _coarse_symbols(bars: Bars) -> Iterator[tuple[int, Indices, str]]:
    """The column, rows and period of each symbol with regular bars that have others within."""
    is_priced = ~np.isnan(bars.close)
    adjacent = np.count_nonzero(is_priced[1:] & is_priced[:-1], axis=0)
    counts = np.count_nonzero(is_priced, axis=0)
    is_broken_up = 2 * adjacent < counts
    if (np.diff(bars.time) < DAY).any():  # two markets' sessions may overlap for an hour only
        is_broken_up |= counts - adjacent > MIN_INTRADAY_BARS
    for column in np.flatnonzero((counts >= MIN_BARS) & is_broken_up).tolist():
        rows = np.flatnonzero(is_priced[:, column])
        days = np.diff(bars.time[rows]) / DAY
        step = np.median(days)
        is_regular = abs(days / step - 1) < 0.15
        with_others_within = np.count_nonzero(is_regular & (np.diff(rows) > 1))
        is_offset = step < 1 and is_regular.mean() > 0.5 and with_others_within >= MIN_INTRADAY_BARS
        if with_others_within <= len(days) / 2 and not is_offset:
            continue
        if step < 1 and len(rows) >= MIN_INTRADAY_BARS:
            yield column, rows, f"{step * 1440:g}-minute"
        if step > 4 and (period := period_of(step)):
            yield column, rows, period


def _are_at_ends(bars: Bars, rows: Indices, period: str) -> bool:
    dates = bars.index[rows]
    if period == "weekly":  # a Sunday ends the week for some vendors, and starts it for others
        return bool(np.median(dates.day_of_week) in (4, 5))
    return period in PERIODS and bool(np.median(dates.day) > 25)


def _fit(bars: Bars, rows: Indices, are_at_ends: bool, periods: Periods) -> bool:
    """Whether each of the bars at `rows` lies within one of the periods."""
    time = bars.time[rows]
    reach = np.median(np.diff(time)) * 0.6  # from Monday to Friday, and short of any next month
    if are_at_ends:
        others = bars.time.searchsorted(time - reach)
    else:
        others = bars.time.searchsorted(time + reach, side="right") - 1
    own, other = periods.starts.searchsorted([rows, others], side="right")
    return bool((own == other).all())
