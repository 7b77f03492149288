"""Tables as Parquet, or as CSV in which text cannot turn into a spreadsheet formula."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

_CELLS = 500_000  # that one thread turns into text at a time
_THREADS = 4


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write the columns, without the index. Text is quoted, and an unknown value is empty."""
    write_parts([table], path)


def write_parts(parts: Iterable[pd.DataFrame], path: Path, times: pd.Series | None = None) -> None:
    """Write tables with the same columns one below the other, as the path's suffix says.

    `times`, all that can occur, give them one format in CSV.
    """
    if path.suffix == ".parquet":
        _write_parquet(iter(parts), path)
        return
    with path.open("wb") as file, ThreadPoolExecutor(min(pa.cpu_count(), _THREADS)) as threads:
        for part in parts:
            columns = [
                _times(own, own if times is None else times)
                if own.dtype.kind == "M"
                else _column(own, as_text)
                for _, own in part.infer_objects().items()
            ]
            table = pa.table(columns, names=[as_text(str(name)) for name in part.columns])
            if not file.tell():
                csv.write_csv(table.slice(0, 0), file)
            batches = table.to_batches(max(_CELLS // max(len(columns), 1), 1))
            file.writelines(threads.map(_csv_rows, batches, buffersize=2 * _THREADS))


def _csv_rows(batch: pa.RecordBatch) -> pa.Buffer:
    text = pa.BufferOutputStream()
    csv.write_csv(batch, text, csv.WriteOptions(include_header=False))
    return text.getvalue()


def _write_parquet(parts: Iterator[pd.DataFrame], path: Path) -> None:
    from pyarrow.parquet import ParquetWriter

    tables = (
        pa.table([_column(own, str) for _, own in part.infer_objects().items()], _distinct(part))
        for part in parts
    )
    first = next(tables)
    # Prices and amounts seldom repeat, and looking for repeats takes as long as writing them.
    repeating = [each.name for each in first.schema if not pa.types.is_floating(each.type)]
    with path.open("wb") as file, ParquetWriter(file, first.schema, use_dictionary=repeating) as to:
        for table in chain([first], tables):
            to.write_table(table)


def _distinct(names: Iterable[object]) -> list[str]:
    """A symbol may be called `time`. It gets the name under which pandas would read it from CSV."""
    found: dict[str, None] = {}
    for name in map(str, names):
        while name in found:
            name += ".1"
        found[name] = None
    return list(found)


def _column(values: pd.Series, written: Callable[[str], str]) -> pa.Array:
    if values.dtype.kind in "biufM":
        return pa.array(values)
    if pd.api.types.infer_dtype(values) != "string":  # values of several types, or lists
        return pa.array([_cell(value, written) for value in values], pa.large_string())
    cells = pa.array(values, pa.large_string(), from_pandas=True)
    texts = cells.unique().drop_null().to_pylist()  # a few symbols fill millions of rows
    if all(written(text) == text for text in texts):
        return cells
    return pa.array(values.map(written, na_action="ignore"), pa.large_string(), from_pandas=True)


def _times(values: pd.Series, possible: pd.Series) -> pa.Array:
    """Dates, or times to the second, unless that would lose something."""
    known, times = possible.dropna().dt.tz_localize(None), pa.array(values)
    if (known == known.dt.normalize()).all():
        return pa.array(values.dt.tz_localize(None)).cast(pa.date32())
    if (known == known.dt.floor("s")).all():
        return times.cast(pa.timestamp("s", times.type.tz))
    return times


def _cell(value: Any, written: Callable[[str], str]) -> str | None:
    if isinstance(value, np.ndarray):
        value = value.tolist()  # NumPy would print it rounded and shortened
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    return str(value) if isinstance(value, Real) else written(str(value))


def as_text(text: str) -> str:
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return f"'{text}" if is_formula else text
