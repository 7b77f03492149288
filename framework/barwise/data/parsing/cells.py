"""Cells as text. Each distinct spelling is parsed once, however many rows have it."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from barwise.core.arrays import AnyArray, Flags, Floats, Indices

_MISSING = ["", "null", "nan", "na", "n/a", "#n/a", "#n/a n/a", "none", "nat", "nd", "n.a.", "."]
_MISSING += ["-", "--", "\u2013", "\u2014", "\\n"]
_COMPACT_DATE = r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\.0)?"


class Spellings(NamedTuple):
    """The cell of row `i` is `texts[codes[i]]`."""

    texts: pa.Array
    codes: Indices

    def by_row(self) -> AnyArray:
        cells: AnyArray = self.texts.to_numpy(zero_copy_only=False)[self.codes]
        return cells

    def are_missing(self) -> Flags:
        """For each text, whether it is a way to write that there is no value."""
        return flags(pc.is_in(pc.utf8_lower(self.texts), pa.array(_MISSING)))


def spellings(column: pd.Series) -> Spellings:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, distinct = column.cat.codes.to_numpy(), column.cat.categories
    else:
        # A frame's cells can be any object, such as a list, which cannot be hashed.
        codes, distinct = pd.factorize(
            column.map(str, na_action="ignore") if column.dtype == object else column
        )
    if distinct.dtype.kind == "f" and (distinct % 1 == 0).all() and (abs(distinct) < 1e18).all():
        distinct = distinct.astype(np.int64)
    texts = pa.array(distinct.astype(str).to_numpy(object), pa.string())
    # An empty cell has the code -1, and so gets the text added here.
    texts = pa.concat_arrays([texts, pa.array([""])])
    return Spellings(pc.utf8_trim(texts, ' \t\r\n\xa0\u200b\ufeff"'), codes)


def groups(column: pd.Series) -> tuple[Floats, list[str]]:
    """Each cell's position among the column's texts in order, or NaN, and those texts."""
    written = spellings(column)
    texts = written.texts.to_numpy(zero_copy_only=False)
    codes, labels = pd.factorize(np.where(written.are_missing(), None, texts), sort=True)
    return np.where(codes < 0, np.nan, codes)[written.codes], list(labels)


def flags(array: pa.Array) -> Flags:
    return np.asarray(array.to_numpy(zero_copy_only=False), dtype=np.bool_)


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iufb"


def first_cells(column: pd.Series) -> list[str]:
    """The first few cells that hold something."""
    cells = (str(cell).strip() for cell in column.iloc[:100].dropna())
    return [cell for cell in cells if cell.lower() not in _MISSING]


def are_amounts(column: pd.Series) -> bool:
    """Whether the first cells are plain numbers, and not all of them dates such as 20240131."""
    cells = first_cells(column)
    are_numbers = all(re.fullmatch(r"-?\d+(\.\d*)?([eE][-+]?\d+)?", cell) for cell in cells)
    return are_numbers and not all(re.fullmatch(_COMPACT_DATE, cell) for cell in cells)
