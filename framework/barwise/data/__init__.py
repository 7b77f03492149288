"""From files, frames and data sources to `Bars`.

A table passes through these steps, which `reading` puts in order:

    tables/    files and frames become sheets: a header and columns of cells
    parsing/   a sheet becomes rows of time, symbol and numbers
    cleaning   small errors are corrected and contradictions refused
    panel      rows become arrays, time x symbol
    unclaimed  further columns that behave like a role are refused
    stale      bars with no trade and copied opens are taken out
    adjusting/ splits, dividends and roll gaps are taken out of the prices
    anomalies  what still looks wrong is named
    universe   symbols, calendar, membership, coarser bars and `joins`, for every source

They need pandas and pyarrow, so they are imported when used.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from barwise.config.parameters import build
from barwise.core.bars import Bars
from barwise.data.options import ReadOptions
from barwise.data.sources import DataSource, load_data

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["DataSource", "ReadOptions", "bars_from_frame", "load_data", "read_bars"]


def read_bars(path: str | Path, **options: Any) -> Bars:
    """Bars from a file, a folder or a glob. The keywords are the fields of `ReadOptions`.

    >>> bars.to_frame().to_csv("prices.csv", index=False)
    >>> bw.read_bars("prices.csv", symbols=["B"])
    <Bars: 5 bars x 1 symbols, 2024-01-01 to 2024-01-05>
    """
    from barwise.data.reading import read_path

    return read_path(path, build(ReadOptions, options, Path())).bars


def bars_from_frame(frame: pd.DataFrame, **options: Any) -> Bars:
    from barwise.data.reading import read_frame

    return read_frame(frame, build(ReadOptions, options, Path())).bars
