"""From one sheet to rows, refusing the cells that make no sense."""

import re
import unicodedata

import numpy as np
import pandas as pd

from barwise.core.arrays import AnyArray, Flags, Floats, Times
from barwise.core.errors import DataError
from barwise.data.options import ReadOptions
from barwise.data.parsing.cells import first_cells, groups, spellings
from barwise.data.parsing.layout import Layout, find_layout
from barwise.data.parsing.numbers import Numbers, read_numbers, read_splits
from barwise.data.parsing.rows import Rows, counted, joined, stacked
from barwise.data.parsing.times import read_times
from barwise.data.tables.header import is_date
from barwise.data.tables.names import UNSIGNED, plain
from barwise.data.tables.sheet import EmptyTable, Sheet

MAX_GROUPS = 1000


def sheet_rows(sheet: Sheet, options: ReadOptions, notes: list[str]) -> Rows:
    if not sheet.columns or not len(sheet.columns[0]):
        raise EmptyTable(f"{sheet.source} has no rows of prices. Check where it came from.")
    layout = find_layout(sheet, options)
    local, offset, zone = read_times(sheet, layout.time, layout.clock, options.date_format)
    numbers, is_data = _checked_numbers(sheet, layout, local, options, notes)
    if not is_data.any():
        raise DataError(f"{sheet.source} has no row with a date. Set `date_format` or `columns`.")
    symbols, code = _symbols(sheet, layout, is_data, options.symbol or sheet.symbol)
    labels = _read_groups(sheet, layout, numbers)
    _describe(sheet, layout, set(numbers))

    # Where each symbol has columns of its own, these are put end to end.
    def repeated(values: AnyArray) -> AnyArray:
        return joined([values] * len(layout.series))

    def gathered(columns: list[dict[str, int]]) -> dict[str, Floats]:
        named = [{name: numbers[c] for name, c in own.items() if c in numbers} for own in columns]
        return stacked(named, [len(local)] * len(named))

    split = layout.series[0].fields.get("split")
    is_yfinance = split is not None and plain(sheet.headers[split]) == "stocksplits"
    rows = Rows(
        time=repeated(local),
        offset=None if offset is None else repeated(offset),
        code=code,
        origin=repeated(np.arange(sheet.first_row, sheet.first_row + len(local))),
        fields=gathered([series.fields for series in layout.series]),
        extras=gathered([series.extras for series in layout.series]),
        symbols=symbols,
        places=[sheet.place],
        zone=zone,
        headers={role: sheet.headers[c] for role, c in layout.series[0].fields.items()},
        labels=labels,
        from_yfinance=set(symbols) if is_yfinance else set(),
    )
    keep = repeated(is_data)
    if options.wanted is not None:
        keep = keep & np.isin(symbols, options.wanted)[code]
    return _without_blanks(rows, keep, notes)


def _checked_numbers(
    sheet: Sheet, layout: Layout, local: Times, options: ReadOptions, notes: list[str]
) -> tuple[dict[int, Floats], Flags]:
    """The columns that hold numbers, and which rows are data."""
    needed = [column for series in layout.series for column in series.fields.values()]
    extras = [column for series in layout.series for column in series.extras.values()]
    # These may hold codes in place of numbers, as further columns may.
    optional = [c for c in needed if c in extras]
    needed = [c for c in needed if c not in extras] if optional else needed
    numbers = read_numbers(sheet, needed, extras, options.decimal)
    for series in layout.series:
        if (column := series.fields.get("split")) is not None:
            numbers[column] = read_splits(sheet, column, numbers[column])
    for column in needed:
        if plain(sheet.headers[column]) in UNSIGNED:
            numbers[column] = numbers[column]._replace(values=abs(numbers[column].values))
    is_data = _data_rows(sheet, layout, local, [numbers[column] for column in needed], options)
    refuse_stray_cells(sheet, is_data)
    for column in needed:
        # Among a column for each symbol, one of remarks is only a symbol with no prices.
        if len(layout.series) == 1 or not np.isnan(numbers[column].values).all():
            _refuse_unreadable(sheet, column, numbers[column], is_data)
    usable = [c for c in extras if _is_usable(sheet, c, numbers[c], is_data, notes)]
    return {column: numbers[column].values for column in needed + optional + usable}, is_data


def _read_groups(sheet: Sheet, layout: Layout, numbers: dict[int, Floats]) -> dict[str, list[str]]:
    """Add the further columns of text to `numbers`, and return their labels."""
    labels = {}
    for name, column in layout.series[0].extras.items() if len(layout.series) == 1 else ():
        if column not in numbers and not any(map(is_date, first_cells(sheet.columns[column])[:5])):
            codes, texts = groups(sheet.columns[column])
            # One text on every row says nothing, and a new one on every row is a remark.
            if 0 < len(texts) <= MAX_GROUPS and (len(texts) > 1 or np.isnan(codes).mean() > 0.5):
                numbers[column], labels[name] = codes, texts
    return labels


def _without_blanks(rows: Rows, keep: Flags, notes: list[str]) -> Rows:
    """Those of the rows to keep that have a close, an action or a further value."""
    has_content = ~np.isnan(rows.fields["close"])
    if "open" in rows.fields and (cut := keep & ~has_content & (rows.fields["open"] > 0)).any():
        notes.append(counted("Rows with an open but no close were left out", rows, cut))
    for role, nothing in (("dividend", 0), ("split", 1), ("roll_gap", 0)):
        if role in rows.fields:
            has_content |= (abs(rows.fields[role]) > 0) & (rows.fields[role] != nothing)
    for values in rows.extras.values():
        has_content |= np.isfinite(values)
    return rows.kept(keep & has_content)


def _symbols(sheet: Sheet, layout: Layout, is_data: Flags, name: str) -> tuple[list[str], AnyArray]:
    """The symbols, and each row's position among them. `name` is for a table that has none."""
    if layout.symbol is None:
        symbols = [series.symbol or name for series in layout.series]
        code = np.repeat(np.arange(len(symbols), dtype=np.int32), len(is_data))
    else:
        symbols, code = _read_symbols(sheet, layout.symbol, is_data)
    symbols = [unicodedata.normalize("NFKC", symbol) for symbol in symbols]
    for symbol in symbols:
        if not symbol.isprintable():
            raise DataError(f"{sheet.source}: the symbol {symbol!r:.60} is not plain. Correct it.")
    return symbols, code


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


def refuse_stray_cells(sheet: Sheet, is_data: Flags) -> None:
    """A cell beyond the header means that the others may have shifted."""
    named = [column for column, header in enumerate(sheet.headers) if header]
    for column in range(named[-1] + 1, len(sheet.columns)) if sheet.separator else ():
        written = spellings(sheet.columns[column])
        if (stray := ~written.are_missing()[written.codes] & is_data).any():
            raise sheet.error(
                int(stray.argmax()),
                "it has more cells than the header. Put quotes around any cell that contains "
                f"{sheet.separator!r}, or name every column in the header.",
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
    is_used[pd.unique(codes if is_data.all() else codes[is_data])] = True
    is_blank = np.array([not symbol for symbol in symbols])
    if (is_blank & is_used).any():
        raise sheet.error(
            int((is_blank[codes] & is_data).argmax()),
            f"{sheet.label(column)} is empty. Fill in the symbol. "
            "(pandas reads the symbol NA as empty, unless given keep_default_na=False.)",
        )
    position = np.maximum(np.cumsum(is_used, dtype=np.int32) - 1, 0)
    return [s for s, used in zip(symbols, is_used, strict=True) if used], position.take(codes)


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
    used = {layout.time, layout.clock, layout.symbol, *usable}
    if ignored := [
        sheet.label(c) for c, name in enumerate(sheet.headers) if name and c not in used
    ]:
        sheet.facts["ignored columns"] = ", ".join(ignored)
