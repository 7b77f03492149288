"""A table as it was written, whatever kind of file held it."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from barwise.core.errors import DataError
from barwise.data.tables.header import fields_and_tickers


class EmptyTable(DataError):
    """A table has no rows, which is no reason to refuse the other files of its folder."""


@dataclass
class Sheet:
    """Columns of cells under their headers.

    Attributes:
        source: How messages name the table.
        headers: The name of each column, empty where it has none.
        tickers: The symbol of each column, where the header has a row for them.
        first_row: The number that the user sees beside the first row of cells.
        separator: What divides the cells of a text file.
        symbol: What to call the series if the table names none.
        day_zero: The date from which a spreadsheet counts its days.
        facts: How the table was read, for `barwise data`.
    """

    source: str
    headers: list[str]
    columns: list[pd.Series]
    tickers: list[str] | None = None
    first_row: int = 0
    separator: str | None = None
    symbol: str = "asset"
    day_zero: str = "1899-12-30"
    facts: dict[str, str] = field(default_factory=dict)

    @property
    def place(self) -> str:
        """What goes before a row's number in a message."""
        return f"{self.source}, {'line' if self.separator else 'row'}"

    def cell(self, column: int, row: int) -> str:
        value = self.columns[column].iloc[row]
        if pd.isna(value):
            return ""
        return f"{value:.15g}" if isinstance(value, float) else str(value).strip()

    def label(self, column: int) -> str:
        return repr(self.headers[column]) if self.headers[column] else f"column {column + 1}"

    def error(self, row: int, problem: str) -> DataError:
        return DataError(f"{self.place} {self.first_row + row}: {problem}")


def frame_sheet(frame: Any, source: str) -> Sheet:
    """A frame's index and columns. The frame is not changed."""
    if isinstance(frame, pd.Series):
        frame = frame.to_frame("close" if frame.name is None else frame.name)
    if not isinstance(frame, pd.DataFrame):
        raise DataError(f"Bars are made from a pandas DataFrame, not {type(frame).__name__}.")
    index = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    index = [level for level in index if level.name is not None or level.dtype.kind not in "iu"]
    columns = [pd.Series(level) for level in index] + [column for _, column in frame.items()]
    levels = [
        [cell_text(level.name) for level in index]
        + [cell_text(name) for name in frame.columns.get_level_values(number)]
        for number in range(frame.columns.nlevels)
    ]
    if len(levels) == 1:
        return Sheet(source, levels[0], columns)
    if len(levels) > 2 or not (both := fields_and_tickers(*levels)):
        raise DataError(
            f"{source} has columns in {len(levels)} levels. Give one level, or two: "
            "a field, such as Close, and a symbol."
        )
    return Sheet(source, both[0], columns, both[1])


def cell_text(name: Any) -> str:
    return "" if name is None else str(name).strip()
