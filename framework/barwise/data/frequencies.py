"""Refusing coarse bars among finer ones, where their prices would be out of time."""

import numpy as np

from barwise.arrays import Indices
from barwise.bars import Bars
from barwise.errors import DataError

_DAY = np.timedelta64(1, "D")
_CALENDAR = {7: "weekly", 30: "monthly", 91: "quarterly", 365: "yearly"}
LEAST_BARS = 3  # fewer show no rhythm
LEAST_INTRADAY_BARS = 6  # since a thinly traded symbol keeps one briefly by chance


def refuse_mixed_frequencies(bars: Bars, stamped: str) -> None:
    """A bar dated at its start shows its close early, and one dated at its end has a stale open.

    So only closes that are dated at the end of their period may lie among finer bars.
    """
    is_priced = ~np.isnan(bars.close)
    adjacent = np.count_nonzero(is_priced[1:] & is_priced[:-1], axis=0)
    counts = np.count_nonzero(is_priced, axis=0)
    for column in np.flatnonzero((counts >= LEAST_BARS) & (2 * adjacent < counts)):
        rows = np.flatnonzero(is_priced[:, column])
        if not (period := _period_spanning_others(bars, rows)):
            continue
        what = f"{bars.symbols[column]} has {period} bars, and other symbols have bars within them"
        remedy = "Load bars of one frequency, or set `resample` to a period that holds them all."
        if (bars.open[rows, column] != bars.close[rows, column]).any():
            raise DataError(
                f"{what}, so its closes would be seen early or its opens traded late. {remedy}"
            )
        if stamped != "end" and not _are_at_ends(bars, rows, period):
            raise DataError(
                f"{what}, so its closes would be seen early. {remedy} "
                "If each close was known at the time beside it, set `stamped: end`."
            )


def _period_spanning_others(bars: Bars, rows: Indices) -> str | None:
    """The period of the bars at `rows`, if they are regular and most have other bars within."""
    days = np.diff(bars.time[rows]) / _DAY
    step = np.median(days)
    if np.mean((abs(days / step - 1) < 0.15) & (np.diff(rows) > 1)) <= 0.5:
        return None
    if step < 1:
        return f"{step * 1440:g}-minute" if len(rows) >= LEAST_INTRADAY_BARS else None
    return next((name for size, name in _CALENDAR.items() if abs(step / size - 1) < 0.15), None)


def _are_at_ends(bars: Bars, rows: Indices, period: str) -> bool:
    dates = bars.index[rows]
    if period == "weekly":  # a Sunday ends the week for some vendors, and starts it for others
        return bool(np.median(dates.day_of_week) in (4, 5))
    return period in _CALENDAR.values() and bool(np.median(dates.day) > 25)
