"""Coarser bars from finer ones."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from barwise.core.arrays import Flags, Floats, Indices, Times, forward_filled
from barwise.core.calendar import DAY, DAY_MICROS, PERIODS, on_clock, period_numbers
from barwise.core.errors import DataError

if TYPE_CHECKING:
    from barwise.core.bars import Bars

_UNITS = {"s": 10**6, "min": 60 * 10**6, "h": 3600 * 10**6}
_ALIASES = {"hourly": "1h", "1d": "daily", "1w": "weekly", "1wk": "weekly", "1mo": "monthly"}


class Periods:
    """Bars grouped into periods: by their sessions, or else on the market's own clock.

    Attributes:
        starts: The first bar of each period.
        time: The time of each coarser bar.
        is_closing: Where a bar ends its period, since the next one falls in another.
    """

    def __init__(self, bars: Bars, period: str, stamped: str) -> None:
        if stamped not in ("start", "end"):
            raise DataError(f"stamped is {stamped!r}. It must be 'start' or 'end'.")
        self.name = _ALIASES.get(str(period).lower(), str(period).lower())
        self.step = _step(self.name, period)
        sessions, time = bars.sessions, np.append(bars.time, bars.next_time).astype("M8[us]")
        local = on_clock(time, bars.timezone).view(np.int64)
        is_intraday = bool(bars.timezone or (local[:-1] % DAY_MICROS).any())
        # A bar stamped 10:00 at its end belongs to the hour before.
        back = int((sessions.stamped if sessions else stamped) == "end" and is_intraday)
        if self.step:
            # In UTC, so that an hour which the clocks repeat is two periods.
            utc = time.view(np.int64) - back
            since_start = local - back
            if sessions:
                opens = sessions.opens[sessions.numbers(time)].view(np.int64)
                utc = np.maximum(utc, opens)
                since_start = utc - opens
            numbers = np.maximum.accumulate(utc - since_start % self.step)
            stamps = numbers + back * self.step
            if sessions:
                stamps = np.minimum(stamps, sessions.closes[sessions.numbers(time)].view(np.int64))
        else:
            stamps = (local - back) // DAY_MICROS * DAY_MICROS
            if sessions:
                stamps = sessions.days[sessions.numbers(time)].view(np.int64)
            numbers = period_numbers(stamps.view("datetime64[us]"), self.name)
        self.is_closing: Flags = numbers[1:] != numbers[:-1]
        self.starts: Indices = np.flatnonzero(np.append(True, self.is_closing[:-1]))
        self.lasts = np.append(self.starts[1:], len(bars)) - 1
        self.time: Times = stamps[self.lasts].view("datetime64[us]")

    def first(self, values: Floats) -> Floats:
        """The first value in each period that is not NaN."""
        rows = np.where(np.isnan(values), len(values), np.arange(len(values))[:, np.newaxis])
        return _taken(values, np.minimum.reduceat(rows, self.starts))

    def last(self, values: Floats) -> Floats:
        rows = np.where(np.isnan(values), -1, np.arange(len(values))[:, np.newaxis])
        return _taken(values, np.maximum.reduceat(rows, self.starts))

    def bars(self, fine: Bars) -> Bars:
        has_volume = np.logical_or.reduceat(~np.isnan(fine.volume), self.starts)
        volume = np.add.reduceat(np.nan_to_num(fine.volume), self.starts)
        sessions = None
        if fine.sessions and (self.step or self.name == "daily"):
            sessions = replace(fine.sessions, step=np.timedelta64(self.step, "us") or DAY)
        # A close that stood in for the open would give limit orders a gap that never was.
        opens = self.first(np.where(fine.opened | np.isnan(fine.close), fine.open, np.inf))
        # Orders fill at the open, so membership and the share factor are those of the open.
        return fine.replace(
            time=self.time,
            timezone=fine.timezone if self.step else None,
            sessions=sessions,
            open=np.where(np.isinf(opens), np.nan, opens),
            high=np.fmax.reduceat(fine.high, self.starts),
            low=np.fmin.reduceat(fine.low, self.starts),
            close=self.last(fine.close),
            volume=np.where(has_volume, volume, np.nan),
            members=None if fine.members is None else fine.members[self.starts],
            share_factor=None if fine.share_factor is None else self.first(fine.share_factor),
            extras={name: self.last(values) for name, values in fine.extras.items()},
        )


def resample(bars: Bars, period: str, stamped: str) -> Bars:
    periods = Periods(bars, period, stamped)
    if periods.step and len(bars) > 1 and np.diff(bars.time.view(np.int64)).min() > periods.step:
        raise DataError(f"The bars are already coarser than {period}. Choose a longer period.")
    updates = {}
    for name in bars.extras:
        given = bars.given(name)
        given = given.chosen(given.seen <= bars.time[-1])
        seen = periods.lasts.searchsorted(bars.time.searchsorted(given.seen))
        updates[name] = given._replace(seen=periods.time[seen])
    return periods.bars(bars).replace(updates=updates)


def completed(
    bars: Bars, period: str, compute: Callable[[Bars], Any] | None, stamped: str
) -> Floats:
    periods = Periods(bars, period, stamped)
    coarse = periods.bars(bars)
    values = np.asarray(compute(coarse) if compute else forward_filled(coarse.close), np.float64)
    if values.shape[:1] != (len(coarse),):
        raise DataError(
            f"The function given to completed() returned shape {values.shape}. "
            f"It must return a row for each of the {len(coarse):,} coarser bars."
        )
    own = periods.starts.searchsorted(np.arange(len(bars)), side="right") - 1
    unknown = np.full_like(values[:1], np.nan)
    known: Floats = np.concatenate([unknown, values])[own + periods.is_closing]
    return known


def _step(name: str, period: str) -> int:
    """The length in microseconds of a period within a day, or 0 for one of the calendar."""
    if name in PERIODS:
        return 0
    if found := re.fullmatch(r"([1-9]\d{0,4}) ?(s|min|h)", name):
        step = int(found[1]) * _UNITS[found[2]]
        if DAY_MICROS % step == 0:
            return step
    raise DataError(
        f"{period!r} is not a period. Give daily, weekly, monthly, quarterly or yearly, "
        "or an even part of a day such as 30s, 5min or 4h."
    )


def _taken(values: Floats, rows: Indices) -> Floats:
    """`values` at `rows`, and NaN where a row is outside the table."""
    inside = rows.clip(0, len(values) - 1)
    return np.where(rows == inside, np.take_along_axis(values, inside, axis=0), np.nan)
