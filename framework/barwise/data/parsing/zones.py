"""Settling times: daily bars keep their local date, and intraday bars with a zone become UTC."""

from dataclasses import replace

import numpy as np
import pandas as pd

from barwise.core.arrays import AnyArray, Flags, Times
from barwise.core.calendar import DAY, DAY_MICROS, on_clock, show_time, weekdays
from barwise.core.errors import SettingError
from barwise.data.parsing.rows import Rows, counted
from barwise.data.parsing.times import NO_TIME

_HOUR = np.timedelta64(1, "h")
_QUARTER_DAY = np.timedelta64(6, "h")
# Tried in turn on offsets that change with the season.
_MARKET_ZONES = ["America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"]
_MARKET_ZONES += ["Europe/London", "Europe/Berlin", "Europe/Athens", "Asia/Jerusalem"]
_MARKET_ZONES += ["Australia/Sydney", "Pacific/Auckland", "America/Sao_Paulo"]


def settle_times(
    rows: Rows, timezone: str | None, written_in: str | None, notes: list[str]
) -> Rows:
    """The rows with their final times, and with `zone` set if those are UTC."""
    check_zone("timezone", timezone)
    check_zone("written_in", written_in)
    is_midnight = rows.time.view(np.int64) % DAY_MICROS == 0
    if is_midnight.all():
        return replace(rows, offset=None, zone=None)
    if written_in:
        rows, timezone = _with_offsets(rows, written_in), timezone or written_in
    local, offset = rows.time, rows.offset
    if offset is not None and timezone:
        local = np.where(np.isnat(offset), local, on_clock(local - offset, timezone))
    # Midnight as written is a date, whatever the zone.
    days = np.where(is_midnight, rows.time, local).astype("datetime64[D]").astype(local.dtype)
    # Two bars, one of them in the morning, may as well be intraday ones with a night between.
    is_unsure = np.bincount(rows.code).max() < 3 and ((local - days) // _QUARTER_DAY == 1).any()
    if not is_unsure and _is_daily(rows, days):
        if offset is not None and not timezone:
            _check_utc_dates(rows, offset, notes)
        if (is_eve := _open_next_day(rows, days, local - days)).any():
            what = "Daily bars stamped on the evenings of Sunday to Thursday were dated a day later"
            notes.append(counted(what, rows, is_eve))
            days[is_eve] += DAY
        return replace(rows, time=days, offset=None, zone=None)

    if rows.extras and (is_dated := is_midnight & np.isnan(rows.fields["close"])).any():
        # A further value with only a date may have come out at any hour of that day.
        rows = replace(rows, time=rows.time + is_dated * (DAY - np.timedelta64(1, "us")))
    count = len(rows.symbols)
    is_daily = np.bincount(rows.code[~is_midnight], minlength=count) == 0
    if (is_daily := is_daily & (np.bincount(rows.code, minlength=count) > 1)).any():
        raise rows.error(
            is_daily[rows.code].argmax(),
            f"{rows.symbols[is_daily.argmax()]} has daily bars among intraday ones, so its closes "
            "would be seen a day early. Load bars of one frequency.",
        )
    if offset is None:
        return replace(rows, time=_in_utc(rows, timezone), zone=timezone) if timezone else rows
    utc = rows.time - offset
    if (is_bare := np.isnat(offset)).any():
        if not timezone:
            problem = "this time has no offset from UTC, while others have. Set `timezone`."
            raise rows.error(is_bare.argmax(), problem)
        utc[is_bare] = _in_utc(rows.kept(is_bare), timezone)
    zone = timezone or rows.zone or _zone_of(utc, offset, notes)
    return replace(rows, time=utc, offset=None, zone=zone)


def check_zone(key: str, timezone: str | None) -> None:
    try:
        pd.Timestamp(0, tz=timezone)
    except KeyError, ValueError, OSError, IndexError:
        problem = f"there is no time zone {timezone!r}. Give one such as America/New_York or UTC."
        raise SettingError((key,), problem) from None


def _with_offsets(rows: Rows, zone: str) -> Rows:
    offset = np.full(len(rows), NO_TIME) if rows.offset is None else rows.offset.copy()
    bare = rows.kept(np.isnat(offset))
    offset[np.isnat(offset)] = bare.time - _in_utc(bare, zone)
    return replace(rows, offset=offset)


def _in_utc(rows: Rows, zone: str) -> Times:
    index = pd.DatetimeIndex(rows.time).tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
    if index.hasnans:
        row = index.isna().argmax()
        raise rows.error(
            row,
            f"the clocks of {zone} skip or repeat {show_time(rows.time[row])}. Check `timezone`, "
            "give a fixed one such as UTC-05:00, or write the times with their offsets.",
        )
    utc: Times = index.tz_convert(None).to_numpy()
    return utc


def _is_daily(rows: Rows, days: Times) -> bool:
    """Whether no symbol has two times on one day, and some symbol has two days."""
    table = pd.DataFrame({"code": rows.code, "day": days, "time": rows.time}, copy=False)
    for part in (table.iloc[:1000], table):  # the first rows give most intraday tables away
        if part.drop_duplicates().duplicated(["code", "day"]).any():
            return False
    return bool(table.duplicated("code").any())


def _open_next_day(rows: Rows, days: Times, clock: AnyArray) -> Flags:
    """The rows of symbols whose week runs from Sunday evening: their stamps open the next day."""
    weekday = weekdays(days.astype("datetime64[D]").view(np.int64))
    # Markets that do trade on Sundays have closed by then, or close off the hour.
    is_evening = (clock >= 17 * _HOUR) & (clock % _HOUR == 0 * _HOUR)
    fits = is_evening & (weekday != 4) & (weekday != 5)
    has_week = np.isin(rows.code, rows.code[weekday == 6]) & np.isin(
        rows.code, rows.code[weekday < 4]
    )
    return has_week & ~np.isin(rows.code, rows.code[~fits])


def _check_utc_dates(rows: Rows, offset: AnyArray, notes: list[str]) -> None:
    """Midnight in Tokyo is 15:00 UTC of the day before, which is also a morning in New York."""
    day, clock = np.divmod(rows.time.view(np.int64), DAY_MICROS)
    is_unsure = (offset == np.timedelta64(0, "s")) & (clock >= DAY_MICROS // 2)
    if not is_unsure.any():
        return
    remedy = "Set `timezone` to the market's, as Asia/Tokyo."
    weekday = weekdays(day)
    is_sunday = is_unsure & (weekday == 6)
    if is_sunday.any() and not (is_unsure & (weekday == 5)).any():
        problem = "this daily bar falls on a Sunday in UTC, so its market's date must differ."
        raise rows.error(is_sunday.argmax(), f"{problem} {remedy}")
    notes.append(f"Daily bars were dated by their day in UTC, which may be a day early. {remedy}")


def _zone_of(utc: Times, offset: AnyArray, notes: list[str]) -> str:
    """A zone whose clock shows the times as they were written."""
    if (offset == offset[0]).all():
        minutes = int(offset[0] / np.timedelta64(1, "m"))
        hours = f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
        return f"UTC{hours}" if minutes else "UTC"
    for zone in _MARKET_ZONES:
        if all((on_clock(utc[:n], zone) - utc[:n] == offset[:n]).all() for n in (1, None)):
            return zone
    notes.append("The offsets fit no one market, so days end at midnight UTC. Set `timezone`.")
    return "UTC"
