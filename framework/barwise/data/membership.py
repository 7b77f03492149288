"""A membership file: when each symbol entered and left the universe."""

import re
import unicodedata
from pathlib import Path

import numpy as np

from barwise.core.arrays import Indices, Times
from barwise.core.bars import Bars
from barwise.core.errors import DataError
from barwise.core.wording import listed
from barwise.data.options import Join
from barwise.data.parsing.cells import spellings
from barwise.data.parsing.times import read_times
from barwise.data.tables.files import file_sheet
from barwise.data.tables.names import MEMBERSHIP_ROLES, find_column
from barwise.data.tables.sheet import Sheet


def with_members(bars: Bars, path: Path) -> Bars:
    """A symbol is a member from its start day until the day before its end."""
    names, starts, ends = _read_spells(_sheet(path))
    time = bars.trading_day.astype("datetime64[D]")
    firsts = np.where(np.isnat(starts), 0, time.searchsorted(starts))
    stops = np.where(np.isnat(ends), len(time), time.searchsorted(ends))
    members = np.zeros(bars.shape, np.bool_)
    unpriced = set()
    columns = symbol_columns(bars, names)
    for name, column, first, stop in zip(names, columns, firsts, stops, strict=True):
        if column >= 0:
            members[first:stop, column] = True
        elif first < stop and name:
            unpriced.add(name)
    if not members.any():
        raise DataError(
            f"{path} makes none of the symbols ({listed(list(bars.symbols))}) a member on any of "
            "their days. Check its spellings and dates."
        )
    notes = list(bars.notes)
    if first := int(members.any(axis=1).argmax()):
        notes.append(f"Nothing is a member before {time[first]}. Consider starting there.")
    if outsiders := [bars.symbols[column] for column in np.flatnonzero(~members.any(axis=0))]:
        notes.append(f"Never members, and so never held: {listed(outsiders)}.")
    if unpriced:
        notes.append(
            f"Members with no prices: {listed(sorted(unpriced))}. "
            "If they are the ones that failed, the results flatter any buyer."
        )
    members = members if bars.members is None else members & bars.members
    return bars.replace(members=members, notes=notes)


def symbol_columns(bars: Bars, names: list[str]) -> Indices:
    """The column of each name's symbol, or -1."""
    loose = {_loosely(symbol): column for column, symbol in enumerate(bars.symbols)}
    exact = {symbol: column for column, symbol in enumerate(bars.symbols)}
    return np.array([exact.get(name, loose.get(_loosely(name), -1)) for name in names], np.intp)


def _loosely(symbol: str) -> str:
    """BRK.B, BRK-B and brk/b are one symbol."""
    return re.sub(r"[-/_ ]", ".", unicodedata.normalize("NFKC", symbol).upper()).rstrip(".")


def _sheet(path: Path) -> Sheet:
    try:
        return file_sheet(path, Join(path=path))
    except DataError as error:
        # The keys that the reader advises are those of the prices, and would not help here.
        remedy = "Save it as a CSV file in UTF-8, with the header symbol,start,end."
        raise DataError(
            re.sub(r"(If it is a table of prices, s|S)et `.*", remedy, str(error))
        ) from None


def _read_spells(sheet: Sheet) -> tuple[list[str], Times, Times]:
    symbol, start, end = (find_column(sheet.headers, names) for names in MEMBERSHIP_ROLES.values())
    if symbol is None or start is None or end is None:
        raise DataError(f"{sheet.source} needs the columns symbol, start and end. Name them so.")
    if not sheet.columns or not len(sheet.columns[0]):
        raise DataError(f"{sheet.source} has no rows. Add one for each time a symbol was a member.")
    starts, ends = _read_days(sheet, start), _read_days(sheet, end)
    if (backwards := ends < starts).any():
        raise sheet.error(int(backwards.argmax()), "the end is before the start. Correct it.")
    return spellings(sheet.columns[symbol]).by_row().tolist(), starts, ends


def _read_days(sheet: Sheet, column: int) -> Times:
    """NaT where the cell is empty."""
    remedy = "Write the dates of a membership file as 2024-01-31."
    try:
        days = read_times(sheet, column, None, None).local.astype("datetime64[D]")
    except DataError:
        raise DataError(
            f"{sheet.source}: the order of day and month is unclear. {remedy}"
        ) from None
    written = spellings(sheet.columns[column])
    if (wrong := np.isnat(days) & ~written.are_missing()[written.codes]).any():
        row = int(wrong.argmax())
        raise sheet.error(row, f"{sheet.cell(column, row)!r:.60} is not a date. {remedy}")
    return days
