"""The sheet of an Excel workbook that holds prices."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from barwise.core.errors import DataError, SettingError, suggest
from barwise.core.memory import require_memory
from barwise.data.options import ReadOptions
from barwise.data.tables.header import HEAD_ROWS, find_header, padded
from barwise.data.tables.sheet import Sheet, cell_text


def workbook_sheet(path: Path, options: ReadOptions) -> Sheet:
    tabs = _read_tabs(path)
    if options.sheet is not None and options.sheet not in tabs:
        raise SettingError(("sheet",), f"{path} has no such sheet. {suggest(options.sheet, tabs)}")
    headers = {}
    for name in tabs if options.sheet is None else [options.sheet]:
        head = [[cell_text(cell) for cell in row] for row in tabs[name][:HEAD_ROWS]]
        if header := find_header(head, options):
            headers[name] = header
    if len(headers) != 1:
        names = ", ".join(map(repr, headers or tabs))
        count = len(headers) or "none"
        raise DataError(f"{path} has prices on {count} of its sheets ({names}). Set `sheet`.")
    ((name, header),) = headers.items()
    rows = tabs[name][header.body :]
    width = max(map(len, [header.names, *rows]))
    what = f"{path}, with {len(rows):,} rows of {width:,} cells,"
    require_memory(16 * len(rows) * width, what, "Delete any stray cells far from the table.")
    cells = [row + (None,) * (width - len(row)) for row in rows]
    frame = pd.DataFrame(cells, columns=range(width), dtype=object).infer_objects()
    return Sheet(
        str(path),
        padded(header.names, width),
        [column for _, column in frame.items()],
        header.tickers and padded(header.tickers, width),
        first_row=header.body + 1,
        facts={"sheet": repr(name)},
    )


def _read_tabs(path: Path) -> dict[str, list[tuple[Any, ...]]]:
    """The rows of each sheet, with the values of any formulas."""
    import openpyxl

    tabs = {}
    try:
        # openpyxl warns of styles and extensions that it drops, which do not matter here.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            for tab in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                tab.reset_dimensions()  # some programs write a wrong size, which would cut rows off
                tabs[tab.title] = [tuple(row) for row in tab.values]
    except Exception as error:  # a damaged workbook fails in many ways
        raise DataError(f"{path} cannot be read as a workbook: {error}. Save it again.") from None
    return tabs
