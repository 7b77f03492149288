"""Delimited text: its separator, its header and its cells."""

import csv
import io
import re
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from barwise.data.memory import require_room
from barwise.data.options import ReadOptions
from barwise.data.tables.header import HEAD_ROWS, find_header, is_data, is_date, names_roles, padded
from barwise.data.tables.names import role_of
from barwise.data.tables.sheet import EmptyTable, Sheet
from barwise.errors import DataError, SettingError

LONGEST_LINE = 2_000_000
SEPARATORS = {";": "semicolon", "\t": "tab", "|": "bar", ",": "comma", " ": "spaces"}

_BLANKS = ["", "null", "NULL", "NaN", "nan", "NA", "N/A"]
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?")
_TEXT = pa.dictionary(pa.int32(), pa.string())


def text_sheet(content: bytes, source: str, options: ReadOptions) -> Sheet:
    content = _as_utf8(content, source, options.encoding)
    stream = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    lines = list(islice(iter(lambda: stream.readline(LONGEST_LINE), ""), HEAD_ROWS))
    if any(len(line) == LONGEST_LINE for line in lines):
        raise DataError(
            f"{source} has a line of over {LONGEST_LINE:,} characters. Is it a table of prices?"
        )
    if not (head := "".join(lines)).strip():
        raise EmptyTable(f"{source} is empty. Download it again.")
    splits = {each: _split(lines, each) for each in SEPARATORS if each in head or each == ","}
    separator = max(splits, key=lambda each: _fit(splits[each][0], each, options))
    rows, line_ends = splits[separator]
    header = find_header(rows, options)
    if header is None:
        raise DataError(
            f"{source} has no row with a date and a price in its first {HEAD_ROWS} lines. "
            "If it is a table of prices, set `date_format`, as %d/%m/%Y, or `encoding`."
        )
    skipped = line_ends[header.body - 1] if header.body else 0
    body = pa.py_buffer(content)[len("".join(lines[:skipped]).encode()) :]
    sample = [row for row in rows[header.body :] if is_data(row, options.date_format)]
    width = max(map(len, [header.names, *sample]))
    if width > 100:  # short rows are padded, so a wide table can be far larger than its file
        cells = width * content.count(b"\n")
        require_room(16 * cells, f"{source}, with {cells:,} cells,", "Keep fewer columns.")

    tickers = header.tickers and padded(header.tickers, width)
    sheet = Sheet(source, padded(header.names, width), [], tickers, skipped + 1, separator)
    sheet.facts["separator"] = SEPARATORS[separator]
    sheet.facts["header"] = f"ends on line {skipped}" if header.names else "none"
    try:
        sheet.columns = _read_regular(body, separator, _types(sheet, sample, options))
    except pa.ArrowInvalid:
        sheet.columns = _read_ragged(body, sheet)
    return sheet


def _as_utf8(content: bytes, source: str, encoding: str) -> bytes:
    if encoding == "utf-8" and content.isascii():  # spares a large file two copies
        return content
    try:
        return content.decode(encoding).removeprefix("\ufeff").encode()
    except LookupError:
        problem = f"there is no encoding {encoding!r}. Give one such as cp1252 or utf-16."
        raise SettingError(("encoding",), problem) from None
    except UnicodeError as error:
        raise DataError(
            f"{source} is not {encoding} text ({error}). "
            "Set `encoding`, for example to cp1252 or utf-16."
        ) from None


def _split(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows of cells, and the line on which each ends."""
    if separator == " ":
        lines = [line.strip() for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        rows = [([cell.strip() for cell in row], reader.line_num) for row in reader]
    except csv.Error:  # an enormous cell: this is not the separator
        return [], []
    return [row for row, _ in rows], [line for _, line in rows]


def _fit(rows: list[list[str]], separator: str, options: ReadOptions) -> tuple[bool, int]:
    """How well a separator explains the first rows. Spaces, found in any title, come last."""
    count = sum(is_data(row, options.date_format) for row in rows)
    count += any(names_roles(row, options) for row in rows[:20])
    return (separator != " " and count > 1, count)


def _types(sheet: Sheet, sample: list[list[str]], options: ReadOptions) -> list[Any]:
    """For each column, numbers or times if its first cells can be nothing else, or else text."""
    may_have_decimal_commas = options.decimal != "." and (
        options.decimal == ","
        or sheet.separator == ";"
        or any("," in cell for row in sample for cell in row)
    )
    given = options.columns
    names = given if isinstance(given, list) and len(given) == len(sheet.headers) else sheet.headers
    symbol_header = given.get("symbol") if isinstance(given, dict) else None
    types = []
    for column, name in enumerate(names):
        cells = [row[column] for row in sample if column < len(row) and row[column] not in _BLANKS]
        is_symbol = role_of(name) == "symbol" or name.lower() == str(symbol_header).lower()
        is_formatted = options.date_format and cells and is_date(cells[0], options.date_format)
        if is_symbol or is_formatted:
            types.append(_TEXT)
        elif cells and all(map(_ISO_TIME.fullmatch, cells)):
            types.append(pa.timestamp("us"))
        elif not may_have_decimal_commas and all(map(_PLAIN_NUMBER.fullmatch, cells)):
            types.append(pa.float64())
        else:
            types.append(_TEXT)
    return types


def _read_regular(body: pa.Buffer, separator: str, types: list[Any]) -> list[pd.Series]:
    """The fast road. Raises `ArrowInvalid` unless every row is like the first ones."""
    if separator == " ":
        raise pa.ArrowInvalid("runs of spaces are one separator, which Arrow cannot express")
    names = [str(number) for number in range(len(types))]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(body),
        pyarrow.csv.ReadOptions(column_names=names, block_size=max(1 << 20, 4096 * len(types))),
        # Empty lines are kept, so that a row's position gives its line.
        pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types=dict(zip(names, types, strict=True)), null_values=_BLANKS
        ),
    )
    return [column.to_pandas() for column in table.columns]


def _read_ragged(body: pa.Buffer, sheet: Sheet) -> list[pd.Series]:
    """Every cell as text, from rows of any length up to a little over the header's."""
    width, spare = len(sheet.headers), 8
    try:
        frame = pd.read_csv(
            # A first row of full width keeps pandas from taking leading cells for an index.
            io.BytesIO((str(sheet.separator).join("x" * (width + spare)) + "\n").encode() + body),
            sep=r"\s+" if sheet.separator == " " else sheet.separator,
            header=None,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
            problem = f"it has {found[2]} cells, and the header {width}. Correct the line."
            raise sheet.error(int(found[1]) - 2, problem) from None
        found = re.search(r"row (\d+)", str(error))
        row = int(found[1]) - 1 if found else 0
        raise sheet.error(row, "a quote opens here and never closes. Correct the line.") from None
    columns = [frame[number].iloc[1:] for number in frame.columns]
    columns[width:] = [column for column in columns[width:] if column.str.len().any()]
    sheet.headers = padded(sheet.headers, len(columns))
    sheet.tickers = sheet.tickers and padded(sheet.tickers, len(columns))
    return columns
