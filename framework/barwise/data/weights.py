"""A table of target weights by date, read as a side file is."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from barwise.config.parameters import build
from barwise.config.validation import under
from barwise.core.arrays import Floats
from barwise.core.bars import Bars
from barwise.core.errors import DataError, SettingError, suggest
from barwise.data.options import Join

if TYPE_CHECKING:
    import pandas as pd

_KEYS = ("lag", "columns", "where", "timezone", "date_format", "decimal", "encoding", "sheet")


class WeightTable:
    """Weights from a file or a DataFrame: a column for each symbol, or date, symbol and weight.

    The weights of one date are a whole portfolio, so a symbol that has none is at zero. Keywords
    are those of a side file that say how to read it, such as `lag` and `date_format`.

    >>> import pandas as pd
    >>> bw.WeightTable(pd.DataFrame({"B": 0.5}, index=week[[1]])).on(bars)[:3]
    array([[nan, nan],
           [0. , 0.5],
           [nan, nan]])
    """

    MAX_GROSS: ClassVar[float] = 50.0  # from here on, weights are percentages or shares

    def __init__(self, source: str | Path | pd.DataFrame, **options: Any) -> None:
        import pandas as pd

        from barwise.data.joins import join_sheet
        from barwise.data.side_files import side_table

        given = {"path": source} if isinstance(source, str | Path) else {"frame": source}
        with under("read"):
            for key in options.keys() - _KEYS:
                raise SettingError((key,), f"unknown key. {suggest(key, _KEYS)}")
            self._join = build(Join, options | given, Path())
        notes: list[str] = []
        sheet = join_sheet(self._join, "The frame of weights")
        self._table = table = side_table(sheet, self._join, notes)
        if table.stamps is None:
            raise DataError(f"{sheet.source} has no dates. Give each row the date it was made on.")
        # What a side file leaves out with a note would be a silent sale here.
        for problem in [*notes, *(f"The column {name!r} holds text." for name in table.labels)]:
            raise DataError(
                f"{sheet.source} must hold dates and weights alone. Correct or remove what reading "
                f"it would lose. {problem}"
            )
        for cells in (each for each in sheet.columns if each.dtype.kind == "f"):
            if len(rows := np.flatnonzero(table.is_data & np.isinf(cells.to_numpy(float)))):
                raise sheet.error(int(rows[0]), "a weight is infinite. Correct it.")
        if table.symbols is not None and len(table.values) > 1:
            raise DataError(
                f"{sheet.source} has a column of symbols and several of numbers: "
                f"{', '.join(table.values)}. Keep only that of the weights."
            )
        values = np.column_stack(list(table.values.values()))
        self._rows, columns = np.nonzero(table.is_data[:, np.newaxis] & ~np.isnan(values))
        self._weights = values[self._rows, columns]
        names = np.array(list(table.values), dtype=object)[columns]
        self._codes, symbols = pd.factorize(
            names if table.symbols is None else table.symbols[self._rows]
        )
        self._symbols = list(symbols)
        if not len(self._rows):
            raise DataError(f"{sheet.source} has no weights. Check where it came from.")
        self._refuse_nonsense(table.stamps.local if table.stamps.offset is None else _utc(table))

    def on(self, bars: Bars) -> Floats:
        """Time x symbol: each row at the first close at or after its date, and NaN elsewhere."""
        from barwise.data.joins import join_spans
        from barwise.data.membership import symbol_columns

        spans = join_spans(bars, self._table, self._join, "start")
        time, first = spans.time[self._rows].view(np.int64), spans.first[self._rows]
        # Of several dates that one close meets, the latest counts. A spare row takes later ones.
        latest = np.full(len(bars) + 1, np.iinfo(np.int64).min)
        np.maximum.at(latest, first, time)
        counts = (first < len(bars)) & (time == latest[first])
        columns = symbol_columns(bars, self._symbols)[self._codes]
        is_held = counts & (self._weights != 0)
        if len(unknown := np.flatnonzero(is_held & (columns < 0))):
            name = self._symbols[self._codes[unknown[0]]]
            problem = f"there is no symbol {name!r} in the data. {suggest(name, bars.symbols)}"
            raise self._table.sheet.error(int(self._rows[unknown[0]]), problem)
        weights = np.full(bars.shape, np.nan)
        weights[first[counts]] = 0
        np.add.at(weights, (first[is_held], columns[is_held]), self._weights[is_held])
        return weights

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # it never changes, and a strategy is copied dozens of times

    def _refuse_nonsense(self, times: Any) -> None:
        sheet, dates = self._table.sheet, np.unique(times[self._rows], return_inverse=True)[1]
        cells = dates * len(self._symbols) + self._codes
        order = np.argsort(cells, kind="stable")
        if len(repeats := order[1:][np.diff(cells[order]) == 0]):
            name = self._symbols[self._codes[repeats[0]]]
            problem = f"this is a second weight of {name} on that date. Keep one."
            raise sheet.error(int(self._rows[repeats[0]]), problem)
        gross = np.bincount(dates, np.abs(self._weights))[dates]
        if len(large := np.flatnonzero(gross >= self.MAX_GROSS)):
            problem = f"that date's weights add up to {gross[large[0]]:g}. Write 0.6 or 60%."
            raise sheet.error(int(self._rows[large[0]]), problem)


def _utc(table: Any) -> Any:
    local, offset = table.stamps.local, table.stamps.offset
    return np.where(np.isnat(offset), local, local - offset)
