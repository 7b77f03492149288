"""A sheet's time columns as moments: dates, clocks, offsets and epochs."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from barwise.core.arrays import AnyArray, Floats, Times
from barwise.core.errors import SettingError
from barwise.data.parsing.cells import Spellings, first_cells, flags, is_numeric, spellings
from barwise.data.parsing.dates import UnclearOrder, read_dates, read_formatted
from barwise.data.tables.sheet import Sheet

NO_TIME = np.timedelta64("NaT", "us")

_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s*[AaPp]\.?[Mm]\.?)?"
_ZONE = r"(?:GMT|UTC)?\s?[+-](?:1[0-4]|0?\d)(?::?[0-5]\d)?|[A-Z]{1,4}|[A-Za-z]+/[A-Za-z_/]+"
_STAMP = rf"^(?P<date>.*?)(?:,?[T\s_]+(?:at )?(?P<clock>{_CLOCK}|\d{{6}})\s*(?P<zone>{_ZONE})?)?$"
_OFFSET_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "EST": -5, "EDT": -4, "CET": 1, "CEST": 2, "JST": 9}


class Stamps(NamedTuple):
    """Times as written, NaT where there is none.

    Attributes:
        offset: How far each is ahead of UTC, where the table says so.
        zone: The name of the time zone, which only frames and Parquet files have.
    """

    local: Times
    offset: AnyArray | None = None
    zone: str | None = None


def is_clock(column: pd.Series) -> bool:
    """Whether a column holds times of day with no date."""
    cells = first_cells(column)
    pattern = rf"{_CLOCK}\s*({_ZONE})?|\d{{1,6}}(\.0)?"
    return sum(bool(re.fullmatch(pattern, cell)) for cell in cells) * 2 > len(cells)


def read_times(sheet: Sheet, column: int, clock: int | None, date_format: str | None) -> Stamps:
    stamps = _read_column(sheet, column, date_format)
    if clock is not None:
        stamps = _with_clock(stamps, spellings(sheet.columns[clock]))
    headers = " ".join(sheet.headers[c] for c in (column, clock) if c is not None)
    is_utc = re.search(r"(utc|gmt)(?! ?[+-])", headers.lower())
    if stamps.offset is None and is_utc:
        return Stamps(stamps.local, np.zeros(len(stamps.local), "timedelta64[us]"))
    return stamps


def _read_column(sheet: Sheet, column: int, date_format: str | None) -> Stamps:
    cells = sheet.columns[column]
    if isinstance(cells.dtype, pd.PeriodDtype):
        starts, last_days = cells.dt.start_time, cells.dt.end_time.dt.normalize()
        cells = last_days.where(last_days > starts, starts)
    if cells.dtype.kind == "M":
        index = pd.DatetimeIndex(cells).as_unit("us")
        local = index.tz_localize(None).to_numpy()
        if index.tz is None:
            return Stamps(local)
        zone = getattr(index.tz, "key", None) or getattr(index.tz, "zone", None)
        return Stamps(local, local - index.tz_convert(None).to_numpy(), zone)
    if not date_format and (counts := _counts(cells)) is not None:
        is_serial = np.nanmax(counts) < 1e5
        sheet.facts["dates"] = "spreadsheet day numbers" if is_serial else "since 1970, in UTC"
        # A spreadsheet saves 1705017600000 as 1.70502E+12, which is hours off.
        known = counts[counts > 1e11]
        if len(known) > 2 and all(float(f"{count:.6g}") == count for count in known[:50]):
            problem = "the times have been rounded to six digits, as a spreadsheet does."
            raise sheet.error(0, f"{problem} Use the file as it was downloaded.")
        return _from_day_numbers(counts, sheet.day_zero) if is_serial else _from_epochs(counts)
    texts, codes = spellings(cells)
    try:
        local, offset = _from_text(sheet, texts, date_format)
    except UnclearOrder as unclear:
        row = int(flags(pc.starts_with(texts, unclear.args[0]))[codes].argmax())
        raise sheet.error(
            row,
            f"the order of day, month and year in {unclear.args[0]!r} is unclear, and no other "
            "date settles it. Set `date_format`, as '%d/%m/%Y' or '%m/%d/%Y'.",
        ) from None
    return Stamps(local[codes], None if np.isnat(offset).all() else offset[codes])


def _counts(cells: pd.Series) -> Floats | None:
    """The column as numbers, if they count time and do not spell it as 20240131 does."""
    if not is_numeric(cells):
        first = first_cells(cells)
        if sum(bool(re.fullmatch(r"-?[\d.]+", cell)) for cell in first) * 2 <= len(first):
            return None
        cells = pd.to_numeric(cells.astype(object), errors="coerce")
    counts: Floats = cells.to_numpy(np.float64, na_value=np.nan)
    known = counts[np.isfinite(counts)]
    if not len(known):
        return None
    least, most = known.min(), known.max()
    spells_dates = any(least > 1.8 * 10**n and most < 2.11 * 10**n for n in (11, 13))
    is_day_number = least > 10_000 and most < 80_000
    return counts if is_day_number or (abs(known).max() > 1e8 and not spells_dates) else None


def _from_day_numbers(days: Floats, zero: str) -> Stamps:
    return Stamps(np.datetime64(zero, "us") + np.round(days * 86_400).astype("m8[s]"))


def _from_epochs(counts: Floats) -> Stamps:
    """Seconds, milliseconds, microseconds or nanoseconds, told apart by their size."""
    per_second = 1000.0 ** np.searchsorted([2e10, 2e13, 2e16], abs(counts))
    seconds = counts / per_second
    # Units may change within a file. But a small count may also be a time near 1970.
    if np.nanmin(seconds) < 3e8 or np.nanmax(seconds) > 4e9:
        per_second = per_second[~np.isnan(counts)].max(keepdims=True)
    micros = np.round(counts * (1e6 / per_second))
    micros[~(abs(micros) < 1e16)] = np.nan
    return Stamps(np.datetime64(0, "us") + micros.astype("m8[us]"), np.zeros(len(counts), "m8[us]"))


def _from_text(sheet: Sheet, texts: pa.Array, date_format: str | None) -> tuple[Times, AnyArray]:
    def read(dates: list[str]) -> Times:
        if not date_format:
            found, sheet.facts["dates"] = read_dates(dates)
            return found
        sheet.facts["dates"] = date_format
        try:
            # A clock that was split off is read without the format.
            is_split = flags(pc.not_equal(clocks, "")).any()
            without_clock = re.sub(r",?[T\s_]*%[HI].*", "", date_format)
            return read_formatted(dates, without_clock if is_split else date_format)
        except (ValueError, re.error) as error:
            raise SettingError(("date_format",), f"{error}. Write it as '%d/%m/%Y'.") from None

    if not date_format:
        texts = pc.replace_substring_regex(texts, r"^(\d{8})[T ]?(\d\d)(\d\d)$", r"\1 \2:\3")
        texts = pc.replace_substring_regex(texts, r"^(\d{8})(\d{6})$", r"\1 \2")
    dates, clocks, zones = _fields(texts, _STAMP)
    local = _by_distinct(dates, read) + _by_distinct(clocks, _read_clocks)
    return local, _by_distinct(zones, _read_offsets)


def _with_clock(stamps: Stamps, written: Spellings) -> Stamps:
    texts = written.texts
    # As numbers, 09:30 and 09:30:00 have lost their leading zeros: 930 and 93000. 9 is an hour.
    is_number = pc.utf8_is_digit(texts)
    longest = pc.max(pc.utf8_length(texts.filter(is_number))).as_py() or 0
    padded = pc.utf8_rpad(pc.utf8_lpad(texts, longest + longest % 2, "0"), 6, "0")
    pattern = rf"^(?P<clock>.*?)\s*(?P<zone>[+-](?:1[0-4]|0\d):?\d\d|{'|'.join(_OFFSET_HOURS)})?$"
    clocks, zones = _fields(pc.if_else(is_number, padded, texts), pattern)
    clock = np.where(written.are_missing(), NO_TIME, _by_distinct(clocks, _read_clocks))
    clock = clock[written.codes]
    offset = _by_distinct(zones, _read_offsets)
    days = stamps.local.astype("datetime64[D]")
    return Stamps(days + clock, stamps.offset if np.isnat(offset).all() else offset[written.codes])


def _fields(texts: pa.Array, pattern: str) -> list[pa.Array]:
    return [field.fill_null("") for field in pc.extract_regex(texts, pattern).flatten()]


def _by_distinct(texts: pa.Array, read: Callable[[list[str]], Any]) -> AnyArray:
    encoded = texts.dictionary_encode()
    values: AnyArray = np.asarray(read(encoded.dictionary.to_pylist()))[encoded.indices.to_numpy()]
    return values


def _read_clocks(texts: list[str]) -> AnyArray:
    return np.array([_read_clock(text) for text in texts], dtype="timedelta64[us]")


def _read_clock(text: str) -> np.timedelta64:
    pattern = r"(\d\d?):?(\d\d)(?::?(\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?"
    if not (found := re.fullmatch(pattern, text.lower() or "00:00")):
        return NO_TIME
    hour, minute, second = (float((part or "0").replace(",", ".")) for part in found.groups()[:3])
    if hour > (12 if found[4] else 24) or minute >= 60 or second >= 60:
        return NO_TIME
    if found[4]:
        hour = hour % 12 + 12 * (found[4] == "p")
    return np.timedelta64(round(((hour * 60 + minute) * 60 + second) * 1e6), "us")


def _read_offsets(texts: list[str]) -> AnyArray:
    """NaT for none, and for an abbreviation such as ET or IST that stands for several."""
    minutes: list[int | None] = []
    for text in texts:
        if found := re.search(r"([+-])(\d\d??):?(\d\d)?$", text):
            minutes.append(int(f"{found[1]}1") * (int(found[2]) * 60 + int(found[3] or 0)))
        else:
            minutes.append(_OFFSET_HOURS[text] * 60 if text in _OFFSET_HOURS else None)
    return np.array(minutes, dtype="timedelta64[m]").astype("timedelta64[us]")
