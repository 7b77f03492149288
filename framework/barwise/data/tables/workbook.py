"""The sheet of an Excel workbook that holds prices."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from barwise.core.errors import DataError, SettingError, suggest
from barwise.core.memory import require_memory
from barwise.data.options import Format
from barwise.data.tables.header import HEAD_ROWS, Header, find_header, padded
from barwise.data.tables.sheet import Sheet, cell_text


def workbook_sheet(path: Path, options: Format) -> Sheet:
    tabs, day_zero = _read_tabs(path)
    if options.sheet is not None and options.sheet not in tabs:
        raise SettingError(("sheet",), f"{path} has no such sheet. {suggest(options.sheet, tabs)}")
    headers = {}
    for name in tabs if options.sheet is None else [options.sheet]:
        head = [[cell_text(cell) for cell in row] for row in tabs[name][:HEAD_ROWS]]
        if header := find_header(head, options):
            headers[name] = header
    if not headers:
        names = ", ".join(map(repr, tabs if options.sheet is None else [options.sheet]))
        raise DataError(
            f"{path} has no row with a date and a price in the first {HEAD_ROWS} rows of {names}. "
            "Add a column of dates, headed Date."
        )
    if len(headers) > 1:
        names = ", ".join(map(repr, headers))
        raise DataError(
            f"{path} has prices on {len(headers)} of its sheets ({names}). Set `sheet`."
        )
    ((name, header),) = headers.items()
    rows = tabs[name][header.body :]
    width = max(map(len, [header.names, *rows]))
    what = f"{path}, with {len(rows):,} rows of {width:,} cells,"
    require_memory(16 * len(rows) * width, what, "Delete any stray cells far from the table.")
    cells = [row + (None,) * (width - len(row)) for row in rows]
    frame = pd.DataFrame(cells, columns=range(width), dtype=object).infer_objects()
    if empty := [c for c, title in enumerate(header.names) if title and frame[c].isna().all()]:
        _refuse_formulas(path, name, header, empty)
    return Sheet(
        str(path),
        padded(header.names, width),
        [column for _, column in frame.items()],
        header.tickers and padded(header.tickers, width),
        first_row=header.body + 1,
        day_zero=day_zero,
        facts={"sheet": repr(name)},
    )


def _refuse_formulas(path: Path, name: str, header: Header, empty: list[int]) -> None:
    """A program that writes formulas does not work them out, so they read as empty cells."""
    rows = _read_tabs(path, data_only=False)[0][name][header.body :]
    for column in empty:
        if any(str(row[column]).startswith("=") for row in rows if column < len(row)):
            raise DataError(
                f"{path}: {header.names[column]!r} holds formulas whose values are not stored. "
                "Open the workbook in a spreadsheet program and save it, or delete the column."
            )


def _read_tabs(path: Path, data_only: bool = True) -> tuple[dict[str, list[tuple[Any, ...]]], str]:
    """The rows of each sheet, with the values of any formulas, and the date of day 0."""
    import openpyxl

    tabs = {}
    try:
        # openpyxl warns of styles and extensions that it drops, which do not matter here.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=data_only)
            for tab in book.worksheets:
                tab.reset_dimensions()  # some programs write a wrong size, which would cut rows off
                tabs[tab.title] = _trimmed(tuple(_trimmed(row)) for row in tab.values)
    except Exception as error:  # a damaged workbook fails in many ways
        raise DataError(f"{path} cannot be read as a workbook: {error}. Save it again.") from None
    return tabs, f"{book.epoch:%F}"


def _trimmed(items: Iterable[Any]) -> list[Any]:
    """Without the empty cells or rows at the end, which formatting alone can create."""
    kept = list(items)
    while kept and kept[-1] in (None, ()):
        kept.pop()
    return kept
