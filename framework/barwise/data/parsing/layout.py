"""Which column of a sheet holds what."""

import re
from dataclasses import dataclass

import pandas as pd

from barwise.core.errors import DataError, SettingError, suggest
from barwise.data.options import ReadOptions
from barwise.data.parsing.cells import are_amounts, first_cells, is_numeric, spellings
from barwise.data.parsing.column_inference import (
    MAX_FIELDS,
    are_in_another_order,
    form_bars,
    volume_among,
)
from barwise.data.parsing.series import Series, find_series, no_close, quoted
from barwise.data.parsing.times import is_clock
from barwise.data.tables.header import is_date
from barwise.data.tables.names import ROLE_OF, ROLES, find_column, plain, role_of
from barwise.data.tables.sheet import Sheet

_INITIALS = {"t": "time", "o": "open", "h": "high", "l": "low", "c": "close", "v": "volume"}
_ALSO_TICKERS = ("NAV", "MAX", "MIN", "TIC")
_FIELD = r"open|high|low|close|volume|adjusted|adj[._ ]*close"


@dataclass
class Layout:
    time: int
    clock: int | None
    symbol: int | None
    series: list[Series]


def find_layout(sheet: Sheet, options: ReadOptions) -> Layout:
    _name_columns(sheet, options)
    chosen = _chosen(sheet, options)
    time, clock = _time_columns(sheet, chosen, options)
    rest = [c for c, name in enumerate(sheet.headers) if c not in (time, clock) and is_named(name)]
    headers, tickers = sheet.headers, sheet.tickers
    if not tickers and not chosen.get("close") and (joined := _split_joined(headers, rest)):
        headers, tickers = joined
    if tickers:
        by_ticker: dict[str, list[int]] = {}
        for column in rest:
            by_ticker.setdefault(tickers[column], []).append(column)
        if len(by_ticker) > 1:  # a column of no symbol, such as one of remarks
            by_ticker = {
                ticker: own
                for ticker, own in by_ticker.items()
                if any(role_of(headers[c]) or headers[c] in chosen.values() for c in own)
            }
        series = [find_series(sheet, headers, own, chosen, name) for name, own in by_ticker.items()]
        _refuse_other_dates(sheet, time, options, is_wide=len(series) > 1)
        return Layout(time, clock, None, series)

    symbol = _symbol_column(sheet, chosen, (time, clock))
    is_wide = not chosen.get("close") and _are_symbols(headers, rest, symbol)
    _refuse_other_dates(sheet, time, options, is_wide)
    if is_wide:
        if not options.symbols and form_bars(sheet, rest):
            raise DataError(
                f"{sheet.source} seems to hold an open, a high, a low and a close among "
                f"{quoted(headers)}. Name each, as `columns: {{open: ..., close: ...}}`. "
                "If the columns are symbols, list them under `symbols`."
            )
        if not options.symbols and (volume := volume_among(sheet, rest)) is not None:
            raise DataError(
                f"{sheet.source}: {sheet.label(volume)} moves like a volume, so the columns seem "
                "to be the fields of one symbol. Name them, as `columns: {close: ...}`. "
                "If they are symbols, list them under `symbols`."
            )
        return Layout(time, clock, None, _closes_by_symbol(sheet, rest))
    rest = [column for column in rest if column != symbol]
    return Layout(time, clock, symbol, [find_series(sheet, headers, rest, chosen)])


def _refuse_other_dates(sheet: Sheet, time: int, options: ReadOptions, is_wide: bool) -> None:
    """Series that were pasted side by side, each with its own dates, do not share their rows."""
    for column, cells in enumerate(sheet.columns):
        is_namesake = sheet.headers[column].removesuffix(".1") == sheet.headers[time]
        may_be_dates = is_namesake or (is_wide and not is_numeric(cells))
        if column > time + 1 and may_be_dates and _holds_dates(cells, options):
            if not is_namesake and are_amounts(cells):
                continue  # large numbers, which only look like epochs
            own, first = (spellings(sheet.columns[c]) for c in (column, time))
            differs = own.by_row() != first.by_row()
            if (differs := differs & ~own.are_missing()[own.codes]).any():
                raise sheet.error(
                    int(differs.argmax()),
                    f"columns {time + 1} and {column + 1} hold different dates. "
                    "Give all series one column of dates, or each a file of its own.",
                )


def _are_symbols(headers: list[str], columns: list[int], symbol: int | None) -> bool:
    """Whether the columns are named after symbols, and not after fields."""
    if sum(not role_of(headers[column]) for column in columns) * 2 > len(columns):
        columns = [column for column in columns if headers[column] not in _ALSO_TICKERS]
        symbol = None if symbol is not None and headers[symbol] in _ALSO_TICKERS else symbol
    names = {plain(headers[column]) for column in columns}
    roles = {ROLE_OF.get(name) for name in names}
    has_fields = roles & {"close", "adj_close"} or roles >= {"high", "low"} or "volume" in names
    return symbol is None and not has_fields


def is_named(header: str) -> bool:
    """Whether a column has a name of its own, and is not the row number that pandas writes."""
    return not re.fullmatch(r"|index|#|Unnamed: \d+", header)


def _name_columns(sheet: Sheet, options: ReadOptions) -> None:
    """Give names to columns that have none, or only initials."""
    count = len(sheet.headers)
    if isinstance(options.columns, list):
        if len(options.columns) > count:
            problem = f"{len(options.columns)} names, but {sheet.source} has {count} columns."
            raise SettingError(("columns",), f"{problem} Give a name per column, in order.")
        sheet.headers = [*options.columns] + ["#"] * (count - len(options.columns))
    elif not any(sheet.headers):
        sheet.headers = _usual_order(sheet, options)
    elif count <= MAX_FIELDS and {"o", "h", "l", "c"} <= {name.lower() for name in sheet.headers}:
        given = (options.columns or {}).values()
        sheet.headers = [n if n in given else _INITIALS.get(n.lower(), n) for n in sheet.headers]


def _usual_order(sheet: Sheet, options: ReadOptions) -> list[str]:
    """With no header: a date, perhaps a clock and a symbol, then a close or the usual five."""
    samples = [first_cells(column) for column in sheet.columns]
    names = ["#"] * len(samples)
    numbers: list[int] = []
    for column, cells in enumerate(samples):
        if "date" not in names and _holds_dates(sheet.columns[column], options):
            names[column] = "date"
        elif names[column - 1] == "date" and _all_match(r"\d\d?:\d\d.*", cells):
            names[column] = "time"
        elif "symbol" not in names and not numbers and _all_match(r"\^?[A-Za-z][^\s$]*", cells):
            names[column] = "symbol"
        elif "date" in names and any(samples[column:]):
            numbers.append(column)
    if len(numbers) in (0, 2, 3) or (len(numbers) > 3 and are_in_another_order(sheet, numbers)):
        raise DataError(
            f"{sheet.source} has no header, and its columns are not clearly open, high, low, "
            "close and volume. Name them in order, as `columns: [date, close, volume]`."
        )
    fields = ["close"] if len(numbers) == 1 else ["open", "high", "low", "close", "volume"]
    fields += [f"column {column + 1}" for column in numbers[len(fields) :]]
    for column, name in zip(numbers, fields, strict=False):
        names[column] = name
    return names


def _all_match(pattern: str, cells: list[str]) -> bool:
    return bool(cells) and all(re.fullmatch(pattern, cell) for cell in cells)


def _chosen(sheet: Sheet, options: ReadOptions) -> dict[str, str | None]:
    """The header that `columns` gives for each role. None means to do without."""
    chosen = {}
    for key, name in (options.columns if isinstance(options.columns, dict) else {}).items():
        role = key if key in (*ROLES, "clock") else role_of(key)
        if role is None:
            remedy = f"{suggest(key, [*ROLES, 'clock'])} Write role: column, as close: Last."
            raise SettingError(("columns", key), f"there is no such role. {remedy}")
        if name is not None and name not in sheet.headers:
            alike = [header for header in sheet.headers if header.lower() == name.lower()]
            if not alike:
                remedy = suggest(name, filter(None, sheet.headers))
                raise SettingError(("columns", key), f"{sheet.source} has no {name!r}. {remedy}")
            name = alike[0]
        chosen[role] = name
    return chosen


def _time_columns(
    sheet: Sheet, chosen: dict[str, str | None], options: ReadOptions
) -> tuple[int, int | None]:
    headers, columns = sheet.headers, sheet.columns
    time = find_column(headers, ROLES["time"])
    if name := chosen.get("time"):
        time = headers.index(name)
    elif time is None or not _holds_dates(columns[time], options):
        # A large number is more likely a volume than an epoch, unless it comes first.
        dated = (
            column
            for column, cells in enumerate(columns)
            if role_of(headers[column]) == "time"
            or (not role_of(headers[column]) and (column == 0 or not is_numeric(cells)))
            if _holds_dates(cells, options)
        )
        time = next(dated, time)
    if time is None:
        raise DataError(
            f"{sheet.source} has no column of dates among {quoted(headers)}. "
            "Name it, as `columns: {time: Day}`."
        )
    if "clock" in chosen:
        return time, headers.index(name) if (name := chosen["clock"]) else None
    for column, header in enumerate(headers):
        is_time = plain(header) in ("time", "zeit", "uhrzeit", "heure", "hora")
        if is_time and column != time and is_clock(columns[column]):
            return time, column
    return time, None


def _holds_dates(column: pd.Series, options: ReadOptions) -> bool:
    return any(is_date(cell, options.date_format) for cell in first_cells(column)[:5])


def _symbol_column(
    sheet: Sheet, chosen: dict[str, str | None], taken: tuple[int | None, ...]
) -> int | None:
    if "symbol" in chosen:
        return sheet.headers.index(name) if (name := chosen["symbol"]) else None
    for column, cells in enumerate(sheet.columns[:2]):  # an unnamed level of a frame's index
        is_unnamed = column not in taken and not sheet.headers[column] and not is_numeric(cells)
        if is_unnamed and any(cell[0].isalpha() for cell in first_cells(cells)[:1]):
            return column
    return find_column(sheet.headers, ROLES["symbol"])


def _split_joined(headers: list[str], columns: list[int]) -> tuple[list[str], list[str]] | None:
    """The fields and symbols of headers such as AAPL.Close or Close_AAPL, if all are so."""
    for pattern in (
        rf"(?P<field>{_FIELD})[._ -]+(?P<symbol>.+)",
        rf"\('(?P<field>{_FIELD})', '(?P<symbol>.+)'\)",
        rf"(?P<symbol>.+?)[._ -]+(?P<field>{_FIELD})",
    ):
        found = {c: re.fullmatch(pattern, headers[c], re.IGNORECASE) for c in columns}
        if found and all(found.values()) and not any(role_of(headers[c]) for c in columns):
            parts = [found.get(column) for column in range(len(headers))]
            fields, symbols = ([p[key] if p else "" for p in parts] for key in ("field", "symbol"))
            return fields, symbols
    return None


def _closes_by_symbol(sheet: Sheet, columns: list[int]) -> list[Series]:
    names = [sheet.headers[column] for column in columns]
    if not names or any(re.search(r"close|^(bid|ask)\b", name.lower()) for name in names):
        raise no_close(sheet)
    return [Series({"close": column}, symbol=sheet.headers[column]) for column in columns]
