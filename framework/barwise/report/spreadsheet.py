"""CSV files in which text cannot turn into a spreadsheet formula."""

from collections.abc import Iterable
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write the columns, without the index. Text is quoted, and an unknown value is empty."""
    write_parts([table], path)


def write_parts(parts: Iterable[pd.DataFrame], path: Path, times: pd.Series | None = None) -> None:
    """Write tables one below the other. `times`, all that can occur, give them one format."""
    with path.open("wb") as file:
        for part in parts:
            columns = [_column(values, times) for _, values in part.items()]
            names = [as_text(str(name)) for name in part.columns]
            options = csv.WriteOptions(include_header=file.tell() == 0)
            csv.write_csv(pa.table(columns, names=names), file, options)


def _column(values: pd.Series, times: pd.Series | None) -> pa.Array:
    values = values.infer_objects()
    if values.dtype.kind in "biuf":
        return pa.array(values)
    if values.dtype.kind == "M":
        return _times(values, values if times is None else times)
    if pd.api.types.infer_dtype(values) != "string":  # values of several types, or lists
        return pa.array([_cell(value) for value in values], pa.string())
    codes, texts = values.factorize()  # a few symbols fill millions of rows
    cells = pa.array([as_text(text) for text in texts], pa.large_string())
    return cells.take(pa.array(codes, mask=codes < 0))


def _times(values: pd.Series, possible: pd.Series) -> pa.Array:
    """Dates, or times to the second, unless that would lose something."""
    known, times = possible.dropna().dt.tz_localize(None), pa.array(values)
    if (known == known.dt.normalize()).all():
        return pa.array(values.dt.tz_localize(None)).cast(pa.date32())
    if (known == known.dt.floor("s")).all():
        return times.cast(pa.timestamp("s", times.type.tz))
    return times


def _cell(value: Any) -> str | None:
    if isinstance(value, np.ndarray):
        value = value.tolist()  # NumPy would print it rounded and shortened
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    return str(value) if isinstance(value, Real) else as_text(str(value))


def as_text(text: str) -> str:
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return f"'{text}" if is_formula else text
