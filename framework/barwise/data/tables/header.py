"""Finding the header among a table's first rows, below any titles."""

import re
from dataclasses import dataclass
from datetime import datetime

from barwise.data.options import Format, Join
from barwise.data.tables.names import MEMBERSHIP_ROLES, plain, role_of

HEAD_ROWS = 100  # the header and the first prices must be among these

_DATE = re.compile(
    r"([^\W\d]{2,9}\.?,? )?"  # a weekday
    r"(\d{1,4}([-/. ] ?|年|月)\d\d?([-/. ] ?|月)\d{1,4}[.日]?"
    r"|\d\d?(st|nd|rd|th)?[-/. ]{0,2}[^\W\d]{3,9}[-/., ]{0,2}\d{2,4}"
    r"|[^\W\d]{3,9}[-/. ]{1,2}(\d\d?(st|nd|rd|th)?[-/., ]{1,2})?\d{2,4}"
    r"|\d{4}[-/]([^\W\d]{3,9}[-/])?\d\d"
    r"|((1[89]|2[01])\d{6}|-?\d{9,19})(\.0+)?)"
    r"(,?[T _]+(at )?\d[\d:.]*[\w :/+-]*)?"
)
_NUMBER = re.compile(r"[^\d;|\t]{0,5}\d[\d.,'\s]*([eE][-+]?\d+)?[^\d;|\t]{0,5}")


@dataclass(frozen=True)
class Header:
    """`names` is empty if there is no header. `body` counts the rows above the data."""

    names: list[str]
    body: int
    tickers: list[str] | None = None


def is_date(cell: str, date_format: str | None = None) -> bool:
    """Whether a cell has the look of a date. Parsing it is a later step."""
    if len(cell) < 60 and _DATE.fullmatch(cell):
        return True
    try:
        return bool(date_format and datetime.strptime(cell, date_format))
    except ValueError, re.error:
        return False


def is_data(row: list[str], date_format: str | None) -> bool:
    """Whether a row has a date, and a number beside it."""
    dated = next((i for i, cell in enumerate(row[:20]) if is_date(cell, date_format)), None)
    others = (cell for i, cell in enumerate(row) if i != dated and len(cell) < 60)
    return dated is not None and any(map(_NUMBER.fullmatch, others))


def is_remark(row: list[str], date_format: str | None) -> bool:
    """Whether a row has neither a date nor a number."""
    return not any(is_date(cell, date_format) or _NUMBER.fullmatch(cell[:60]) for cell in row)


def names_roles(row: list[str], options: Format) -> bool:
    """Whether a row names columns of at least two roles, which no title does."""
    given = options.columns if isinstance(options.columns, dict) else {}
    roles = {role_of(cell) for cell in row} | {role for role in given if given[role] in row}
    is_membership = any(plain(cell) in MEMBERSHIP_ROLES["start"] for cell in row[:20])
    # A side file may have no role but its dates or its symbols.
    is_side = isinstance(options, Join) and sum(map(bool, row)) > 1
    return len(roles - {None}) + (is_membership or is_side) > 1 and not is_data(
        row, options.date_format
    )


def find_header(rows: list[list[str]], options: Format) -> Header | None:
    """None if the rows have neither a header nor data."""
    data = [i for i, row in enumerate(rows) if is_data(row, options.date_format)]
    above = range(data[0] if data else len(rows))
    if two_rows := _two_row_header(rows[: len(above)]):
        return two_rows
    named = [i for i in above if names_roles(rows[i], options)]
    if not named and data:  # a title with a date and a number in it is narrower than the header
        later = (i for i in range(data[0], data[-1]) if _width(rows[i]) > _width(rows[data[0]]))
        named = [i for i in later if names_roles(rows[i], options)][:1]
    if named:
        best = max(named, key=lambda i: (_width(rows[i]), i))
        return Header(rows[best], best + 1)
    # What is left is a row of symbols over their closes, or no header at all.
    least = _width(rows[data[0]]) if data else 2
    wide = [i for i in above if _width(rows[i]) >= least]
    if dated := [i for i in wide if "time" in (role_of(rows[i][0]), role_of(rows[i][-1]))]:
        return Header(rows[dated[-1]], dated[-1] + 1)
    if not data:
        return Header(rows[wide[0]], wide[0] + 1) if wide and isinstance(options, Join) else None
    for i in reversed(wide):
        if all(re.fullmatch(r"\d+[.,]\d+", cell) for cell in rows[i][1:3]):
            return Header([], i)  # prices whose date is damaged, to be reported as such
        if not is_date(rows[i][0], options.date_format):
            return Header(rows[i], i + 1)
    return Header([], data[0])


def fields_and_tickers(first: list[str], second: list[str]) -> tuple[list[str], list[str]] | None:
    """Two levels of column names, in that order. None if neither is a level of fields."""
    for fields, tickers in ((first, second), (second, first)):
        if any(role_of(name) in ("close", "adj_close") for name in fields[1:]):
            return fields, tickers
    return None


def _two_row_header(rows: list[list[str]]) -> Header | None:
    """A row of fields and a row of symbols, and perhaps a third that names the dates."""
    filled = [i for i, row in enumerate(rows) if _width(row) > 1 and row[1]][-3:]
    if len(filled) == 3 and all("close" in map(role_of, rows[i]) for i in filled[1:]):
        del filled[1]  # the fields in words, above their codes
    if len(filled := filled[-2:]) < 2:
        return None
    width = max(len(rows[i]) for i in filled)
    upper, lower = (padded(rows[i], width) for i in filled)
    below = [i for i in range(filled[1] + 1, len(rows)) if "time" in map(role_of, rows[i])]
    closes = [name for name in lower if role_of(name) == "close"]
    if below or len(set(closes)) < len(closes):  # a workbook may have merged the cells that repeat
        for column in range(1, width):
            upper[column] = upper[column] or (lower[column] and upper[column - 1])
    if not (both := fields_and_tickers(upper, lower)):
        return None
    fields, tickers = both
    index = next((c for c in (0, width - 1) if role_of(tickers[c]) == "symbol"), 0)
    prices = [c for c, name in enumerate(fields) if c != index and role_of(name)]
    # Without one of these marks, the second row may as well be one of units.
    is_marked = (
        below
        or role_of(tickers[index]) == "symbol"
        or len({fields[column] for column in prices}) < len(prices)
        or not (fields[index] or tickers[index])
    )
    if not is_marked or not all(tickers[column] for column in prices):
        return None
    if plain(fields[index]) in ("", "price", "attributes"):  # what pandas calls the level
        fields[index] = "Date"
    return Header(fields, max(filled + below) + 1, tickers)


def padded(names: list[str], width: int) -> list[str]:
    return names + [""] * (width - len(names))


def _width(row: list[str]) -> int:
    return max((i + 1 for i, cell in enumerate(row) if cell), default=0)
