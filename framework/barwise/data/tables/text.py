"""Delimited text: its separator, its header and its cells."""

import csv
import io
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from barwise.core.errors import DataError, SettingError
from barwise.core.memory import require_room_for_table
from barwise.data.options import EveryRow, Format, Join
from barwise.data.tables.header import (
    HEAD_ROWS,
    find_header,
    is_data,
    is_date,
    is_remark,
    names_roles,
    padded,
)
from barwise.data.tables.names import role_of
from barwise.data.tables.sheet import EmptyTable, Sheet

LONGEST_LINE = 2_000_000
BLOCK = 2_000_000
SPARE_CELLS = 8
FOOTER_LINES = 30
SEPARATORS = {";": "semicolon", "\t": "tab", "|": "bar", ",": "comma", " ": "spaces"}

_BLANKS = ["", "null", "NULL", "NaN", "nan", "NA", "N/A"]
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?")
_TEXT = pa.dictionary(pa.int32(), pa.string())


def text_sheet(file: IO[bytes], source: str, options: Format) -> Sheet:
    try:
        text = io.TextIOWrapper(file, options.encoding)
    except LookupError:
        problem = f"there is no encoding {options.encoding!r}. Give one such as cp1252 or utf-16."
        raise SettingError(("encoding",), problem) from None
    try:
        with text:
            return _read(text, source, options)
    except UnicodeError:
        raise DataError(
            f"{source} is not {options.encoding} text. "
            "Set `encoding`, for example to cp1252 or utf-16."
        ) from None


def _read(text: IO[str], source: str, options: Format) -> Sheet:
    lines = [_line(text, source).removeprefix("\ufeff") for _ in range(HEAD_ROWS)]
    if not (head := "".join(lines)).strip():
        raise EmptyTable(f"{source} is empty. Check where it came from.")
    splits = {each: _split(lines, each) for each in SEPARATORS if each in head or each == ","}
    separator = max(splits, key=lambda each: _fit(splits[each][0], each, options))
    rows, line_ends = splits[separator]
    header = find_header(rows, options)
    if header is None:
        raise DataError(
            f"{source} has no row with a date and a price in its first {HEAD_ROWS} lines. "
            "If it is a table of prices, set `date_format`, as '%d/%m/%Y', or `encoding`."
        )
    skipped = line_ends[header.body - 1] if header.body else 0
    sample = [row for row in rows[header.body :] if is_data(row, options.date_format)]
    width = max(map(len, [header.names, *sample]))
    tickers = header.tickers and padded(header.tickers, width)
    sheet = Sheet(source, padded(header.names, width), [], tickers, skipped + 1, separator)
    sheet.facts["separator"] = SEPARATORS[separator]
    sheet.facts["header"] = f"ends on line {skipped}" if header.names else "none"

    start = "".join(lines[skipped:])
    try:
        is_mostly_text = 2 * len(sample) < sum(map(any, rows[header.body :]))
        if isinstance(options, EveryRow) or (isinstance(options, Join) and is_mostly_text):
            raise pa.ArrowInvalid("rows of text alone would be taken for remarks")
        types = _types(sheet, sample, options)
        sheet.columns = _read_regular(_blocks(start, text, sheet), separator, types, options)
    except pa.ArrowInvalid:
        text.seek(0)
        for _ in range(skipped):
            text.readline()
        sheet.columns = _read_ragged(_blocks("", text, sheet), sheet)
    return sheet


def _line(text: IO[str], source: str) -> str:
    if len(line := text.readline(LONGEST_LINE)) == LONGEST_LINE:
        raise DataError(
            f"{source} has a line of over {LONGEST_LINE:,} characters. Is it a table of prices?"
        )
    return line


def _blocks(start: str, text: IO[str], sheet: Sheet) -> Iterator[bytes]:
    """Whole lines, a few megabytes at a time, for as long as their cells would fit in memory."""
    size = 0
    while block := start + text.read(BLOCK) + _line(text, sheet.source):
        start = ""
        size += len(block)
        if len(sheet.headers) > 100:  # short rows are padded, and then far outgrow their text
            size += block.count("\n") * len(sheet.headers) * 2
        require_room_for_table(size, sheet.source)
        yield block.removeprefix("\ufeff").encode()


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


def _fit(rows: list[list[str]], separator: str, options: Format) -> tuple[bool, int]:
    """How well a separator explains the first rows. Spaces, found in any title, come last."""
    count = sum(is_data(row, options.date_format) for row in rows)
    count += any(names_roles(row, options) for row in rows[:20])
    if isinstance(options, Join):  # which may have neither dates nor numbers
        count = max(count, sum(len(row) > 1 for row in rows) - 1) if separator != " " else count
    return (separator != " " and count > 1, count)


def _types(sheet: Sheet, sample: list[list[str]], options: Format) -> list[Any]:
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


def _read_regular(
    blocks: Iterator[bytes], separator: str, types: list[Any], options: Format
) -> list[pd.Series]:
    """The fast path. Raises `ArrowInvalid` unless every row is like the first ones."""
    if separator == " ":
        raise pa.ArrowInvalid("runs of spaces are one separator, which Arrow cannot express")
    typed = {str(number): each for number, each in enumerate(types)}

    def parse(block: bytes) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(column_names=[*typed], use_threads=False, block_size=4 * BLOCK),
            # Empty lines are kept, so that a row's position gives its line.
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=typed, null_values=_BLANKS, check_utf8=False),
        )

    def parse_evened(block: bytes) -> pa.Table:
        try:
            return parse(block)
        except pa.ArrowInvalid:
            return parse(_evened(block, separator, len(types), options.date_format))

    # Blocks are parsed while the next ones are still being unpacked.
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        tables = list(pool.map(parse_evened, blocks))
    if not tables:
        return []
    table = pa.concat_tables(tables)
    del tables  # so that each column's memory is free for the next as soon as it is converted
    frame = table.to_pandas(split_blocks=True, self_destruct=True)
    return [column for _, column in frame.items()]


def _evened(block: bytes, separator: str, width: int, date_format: str | None) -> bytes:
    """The block with short rows padded, and remarks such as a footer made empty."""
    lines = block.decode().split("\n")
    for number, line in enumerate(lines):
        if line and (line.count(separator) != width - 1 or number >= len(lines) - FOOTER_LINES):
            rows, _ = _split([line], separator)
            if not rows or line.count('"') % 2:  # an enormous cell, or one of several lines
                return block
            padding = separator * (width - len(rows[0]))
            lines[number] = "" if is_remark(rows[0], date_format) else line + padding
    return "\n".join(lines).encode()


def _read_ragged(blocks: Iterator[bytes], sheet: Sheet) -> list[pd.Series]:
    """Every cell as text, from rows of any length up to a little over the header's."""
    width = len(sheet.headers)
    # A first row of full width keeps pandas from taking leading cells for an index.
    first_row = str(sheet.separator).join("x" * (width + SPARE_CELLS)) + "\n"
    try:
        frame = pd.read_csv(
            io.BytesIO(b"".join([first_row.encode(), *blocks])),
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
