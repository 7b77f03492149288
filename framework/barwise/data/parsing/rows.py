"""Rows of time, symbol and numbers, which remember where they were written."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from barwise.arrays import AnyArray, Flags, Floats, Times
from barwise.data.options import ReadOptions
from barwise.data.parsing.cells import spellings
from barwise.data.parsing.layout import Layout, find_layout
from barwise.data.parsing.numbers import Numbers, read_numbers, read_splits
from barwise.data.parsing.times import NO_TIME, read_times
from barwise.data.tables.header import is_date
from barwise.data.tables.names import plain
from barwise.data.tables.sheet import Sheet
from barwise.errors import DataError

_ROWS_PER_SHEET = 1 << 40


@dataclass
class Rows:
    """One entry per row in each array.

    Attributes:
        time: As written, until `zones` has settled it.
        offset: How far each time is ahead of UTC, where that was written.
        code: Each row's position in `symbols`.
        origin: Each row's sheet in `places`, and its number there.
        from_yfinance: The symbols whose actions have the column names of yfinance.
    """

    time: Times
    offset: AnyArray | None
    code: AnyArray
    origin: AnyArray
    fields: dict[str, Floats]
    extras: dict[str, Floats]
    symbols: list[str]
    places: list[str]
    zone: str | None = None
    from_yfinance: set[str] = field(default_factory=set)

    def __len__(self) -> int:
        return len(self.time)

    def where(self, row: Any) -> str:
        sheet, number = divmod(int(self.origin[row]), _ROWS_PER_SHEET)
        return f"{self.places[sheet]} {number}"

    def error(self, row: Any, problem: str) -> DataError:
        return DataError(f"{self.where(row)}: {problem}")

    def kept(self, keep: Flags) -> Rows:
        if keep.all():
            return self
        return replace(
            self,
            time=self.time[keep],
            offset=None if self.offset is None else self.offset[keep],
            code=self.code[keep],
            origin=self.origin[keep],
            fields={name: values[keep] for name, values in self.fields.items()},
            extras={name: values[keep] for name, values in self.extras.items()},
        )


def sheet_rows(sheet: Sheet, options: ReadOptions, notes: list[str]) -> Rows:
    if not sheet.columns or not len(sheet.columns[0]):
        raise DataError(f"{sheet.source} has no rows of prices.")
    layout = find_layout(sheet, options)
    local, offset, zone = read_times(sheet, layout.time, layout.clock, options.date_format)
    needed = [column for series in layout.series for column in series.fields.values()]
    extras = [column for series in layout.series for column in series.extras.values()]
    numbers = read_numbers(sheet, needed, extras, options.decimal)
    for series in layout.series:
        if (column := series.fields.get("split")) is not None:
            numbers[column] = read_splits(sheet, column, numbers[column])
    is_data = _data_rows(sheet, layout, local, [numbers[column] for column in needed], options)
    _refuse_stray_cells(sheet, is_data)
    for column in needed:
        _refuse_unreadable(sheet, column, numbers[column], is_data)
    usable = {c for c in extras if _is_usable(sheet, c, numbers[c], is_data, notes)}

    if layout.symbol is None:
        symbols = [series.symbol or options.symbol or sheet.symbol for series in layout.series]
        code = np.repeat(np.arange(len(symbols), dtype=np.int32), len(local))
    else:
        symbols, code = _read_symbols(sheet, layout.symbol, is_data)
    for symbol in symbols:
        if not symbol.isprintable():
            raise DataError(f"{sheet.source}: the symbol {symbol!r:.60} is not plain text.")
    _describe(sheet, layout, usable)

    def repeated(values: AnyArray) -> AnyArray:
        return _joined([values] * len(layout.series))

    def stacked(columns: list[dict[str, int]]) -> dict[str, Floats]:
        named = [{name: numbers[column].values for name, column in own.items()} for own in columns]
        return _stacked(named, [len(local)] * len(named))

    split = layout.series[0].fields.get("split")
    is_yfinance = split is not None and plain(sheet.headers[split]) == "stocksplits"
    rows = Rows(
        time=repeated(local),
        offset=None if offset is None else repeated(offset),
        code=code,
        origin=repeated(np.arange(sheet.first_row, sheet.first_row + len(local))),
        fields=stacked([series.fields for series in layout.series]),
        extras=stacked([{n: c for n, c in s.extras.items() if c in usable} for s in layout.series]),
        symbols=symbols,
        places=[sheet.place],
        zone=zone,
        from_yfinance=set(symbols) if is_yfinance else set(),
    )
    keep = ~np.isnan(rows.fields["close"])
    if (
        "open" in rows.fields
        and (cut := ~keep & (rows.fields["open"] > 0) & repeated(is_data)).any()
    ):
        notes.append(counted("Rows with an open but no close were left out", rows, cut))
    for role, nothing in (("dividend", 0), ("split", 1), ("roll_gap", 0)):
        if role in rows.fields:  # an action may fall on a day without a price
            keep |= (abs(rows.fields[role]) > 0) & (rows.fields[role] != nothing)
    if options.wanted is not None:
        keep &= np.isin(symbols, options.wanted)[code]
    return rows.kept(keep & repeated(is_data))


def merged(parts: list[Rows]) -> Rows:
    """The rows of several sheets, with each symbol listed once and in order."""
    symbols = sorted({symbol for part in parts for symbol in part.symbols})
    position = {symbol: number for number, symbol in enumerate(symbols)}
    codes = [np.array([position[s] for s in p.symbols], np.int32)[p.code] for p in parts]
    lengths = [len(part) for part in parts]
    offset = None
    if any(part.offset is not None for part in parts):
        offset = _joined(
            [np.full(len(p), NO_TIME) if p.offset is None else p.offset for p in parts]
        )
    zones = {part.zone for part in parts}
    return Rows(
        time=_joined([part.time for part in parts]),
        offset=offset,
        code=_joined(codes),
        origin=_joined([p.origin + number * _ROWS_PER_SHEET for number, p in enumerate(parts)]),
        fields=_stacked([part.fields for part in parts], lengths),
        extras=_stacked([part.extras for part in parts], lengths),
        symbols=symbols,
        places=[part.places[0] for part in parts],
        zone=zones.pop() if len(zones) == 1 else None,
        from_yfinance={symbol for part in parts for symbol in part.from_yfinance},
    )


def counted(what: str, rows: Rows, which: Flags) -> str:
    """A note that says how many rows something was done to, and where to find one."""
    return f"{what}: {int(which.sum()):,}, the first at {rows.where(which.argmax())}."


def _joined(arrays: list[AnyArray]) -> AnyArray:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _stacked(parts: list[dict[str, Floats]], lengths: list[int]) -> dict[str, Floats]:
    """Each named column of all the parts, NaN for a part that lacks it."""
    return {
        name: _joined(
            [
                part[name] if name in part else np.full(length, np.nan)
                for part, length in zip(parts, lengths, strict=True)
            ]
        )
        for name in dict.fromkeys(name for part in parts for name in part)
    }


def _data_rows(
    sheet: Sheet, layout: Layout, local: Times, numbers: list[Numbers], options: ReadOptions
) -> Flags:
    """Where the rows of data are. The others must be empty, text or a footer."""
    is_data: Flags = ~np.isnat(local)
    if is_data.all():
        return is_data
    has_number = np.logical_or.reduce([~np.isnan(each.values) for each in numbers])
    last = np.flatnonzero(is_data).max(initial=-1)
    for row in np.flatnonzero(has_number & ~is_data).tolist():
        cell = " ".join(sheet.cell(c, row) for c in (layout.time, layout.clock) if c is not None)
        label = cell.strip() or sheet.cell(0, row)
        is_footer = row > last >= 0 and re.match(r"\W*[^\W\d]{3}", label) and not is_date(label)
        if not is_footer:
            form = f"the form {options.date_format!r}" if options.date_format else "a known form"
            raise sheet.error(
                row,
                f"{cell!r:.60} is not a date in {form}. Correct it, or set `date_format`, "
                "as '%d/%m/%Y'.",
            )
    return is_data


def _refuse_stray_cells(sheet: Sheet, is_data: Flags) -> None:
    """A cell beyond the header means that the others may have shifted."""
    named = [column for column, header in enumerate(sheet.headers) if header]
    for column in range(named[-1] + 1, len(sheet.columns)) if sheet.separator else ():
        written = spellings(sheet.columns[column])
        if (stray := ~written.are_missing()[written.codes] & is_data).any():
            raise sheet.error(
                int(stray.argmax()),
                "it has more cells than the header. Put quotes around any cell that contains "
                f"{sheet.separator!r}, or name every column with `columns: [date, ...]`.",
            )


def _refuse_unreadable(sheet: Sheet, column: int, numbers: Numbers, is_data: Flags) -> None:
    wrong = np.isinf(numbers.values)
    if numbers.unreadable is not None:
        wrong |= numbers.unreadable
    if wrong.any() and (wrong := wrong & is_data).any():
        row = int(wrong.argmax())
        raise sheet.error(
            row,
            f"{sheet.cell(column, row)!r:.60} in {sheet.label(column)} is not a number with a "
            f"decimal {sheet.facts['decimal mark']}. Correct it, or set `decimal` or `columns`.",
        )


def _is_usable(
    sheet: Sheet, column: int, numbers: Numbers, is_data: Flags, notes: list[str]
) -> bool:
    """Whether a further column is one of numbers. Text in such a column counts as missing."""
    count = int((np.isfinite(numbers.values) & is_data).sum())
    texts = 0 if numbers.unreadable is None else int((numbers.unreadable & is_data).sum())
    if 0 < texts < count:
        where = f"{sheet.label(column)} of {sheet.source}"
        notes.append(f"Cells in {where} that are not numbers count as missing: {texts:,}.")
    return count > texts


def _read_symbols(sheet: Sheet, column: int, is_data: Flags) -> tuple[list[str], AnyArray]:
    texts, codes = spellings(sheet.columns[column])
    symbols = texts.to_pylist()
    is_used = np.zeros(len(symbols), np.bool_)
    is_used[codes[is_data]] = True
    is_blank = np.array([not symbol for symbol in symbols])
    if (is_blank & is_used).any():
        raise sheet.error(
            int((is_blank[codes] & is_data).argmax()),
            f"{sheet.label(column)} is empty. Fill in the symbol. "
            "(pandas reads the symbol NA as empty, unless given keep_default_na=False.)",
        )
    position = np.maximum(np.cumsum(is_used, dtype=np.int32) - 1, 0)
    return [s for s, used in zip(symbols, is_used, strict=True) if used] or ["?"], position[codes]


def _describe(sheet: Sheet, layout: Layout, usable: set[int]) -> None:
    series = layout.series[0]
    roles = {"time": layout.time, "clock": layout.clock, "symbol": layout.symbol}
    if series.symbol and len(series.fields) == 1 and not sheet.tickers:
        sheet.facts["shape"] = "a column of closes for each symbol"
    else:
        roles |= series.fields
    columns = [f"{role} = {sheet.label(c)}" for role, c in roles.items() if c is not None]
    sheet.facts["columns"] = ", ".join(columns)
    if extras := [repr(name) for name, column in series.extras.items() if column in usable]:
        sheet.facts["extra columns"] = ", ".join(extras)
