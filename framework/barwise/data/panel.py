"""From rows to arrays, time x symbol."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from barwise.core.arrays import AnyArray, Flags, Floats, Indices, Times, previous
from barwise.core.calendar import show_time
from barwise.core.errors import DataError
from barwise.core.memory import require_memory
from barwise.core.updates import Updates
from barwise.data.parsing.rows import Rows, counted

WORKING_ARRAYS = 6  # beyond one for each column, for adjusting and checking


@dataclass
class Panel:
    """The columns of `rows` as tables. Adjusting changes them in place."""

    time: Times
    symbols: list[str]
    fields: dict[str, Floats]
    extras: dict[str, Floats]
    rows: Rows
    row_at: AnyArray  # the row behind each cell, or -1
    updates: dict[str, Updates] = field(default_factory=dict)

    def refuse(self, wrong: AnyArray, problem: str) -> None:
        if wrong.any():
            raise self.rows.error(self.row_at[wrong][0], problem)

    def counted(self, what: str, which: Flags) -> str:
        """A note that says how many cells something was done to, and where to find one."""
        first = self.rows.where(self.row_at.flat[which.argmax()])
        return f"{what}: {np.count_nonzero(which):,}, the first at {first}."


def carry_extras_to_bars(panel: Panel) -> None:
    """A value dated where its symbol has no bar, as on a weekend, goes to the next bar."""
    is_priced = ~np.isnan(panel.fields["close"])
    for name, table in panel.extras.items():
        columns = np.flatnonzero((~is_priced & ~np.isnan(table)).any(axis=0))
        if len(columns):
            panel.updates[name] = Updates.of(table, panel.time, panel.symbols)
        own, priced = table[:, columns], is_priced[:, columns]
        # Each bar ends the wait of the values before it.
        waiting = previous(np.where(priced, np.inf, own))
        own = np.where(np.isnan(own) & np.isfinite(waiting), waiting, own)
        table[:, columns] = np.where(priced, own, np.nan)


def make_panel(rows: Rows, notes: list[str]) -> Panel:
    time, cell = _time_axis(rows.time)
    is_present = np.bincount(rows.code, minlength=len(rows.symbols)) > 0
    symbols = [symbol for symbol, kept in zip(rows.symbols, is_present, strict=True) if kept]
    shape = len(time), len(symbols)
    require_memory(
        8 * shape[0] * shape[1] * (len(rows.fields) + len(rows.extras) + WORKING_ARRAYS),
        f"{shape[0]:,} times by {shape[1]:,} symbols",
        "Choose fewer `symbols`, or a shorter file.",
    )
    cell *= shape[1]
    cell += rows.code if is_present.all() else (np.cumsum(is_present) - 1)[rows.code]
    row_at = np.full(shape, -1)
    row_at.put(cell, np.arange(len(rows)))
    is_empty = row_at < 0
    if is_empty.size - np.count_nonzero(is_empty) < len(rows):
        _check_repeats(rows, row_at.take(cell), notes)

    def table(values: Floats) -> Floats:
        gathered: Floats = values.take(row_at, mode="wrap")
        np.copyto(gathered, np.nan, where=is_empty)
        return gathered

    with ThreadPoolExecutor(2) as pool:  # more would only queue for memory
        fields, extras = (
            dict(zip(columns, pool.map(table, columns.values()), strict=True))
            for columns in (rows.fields, rows.extras)
        )
    for values in extras.values():
        values[np.isinf(values)] = np.nan
    return Panel(time, symbols, fields, extras, rows, row_at)


def _time_axis(times: Times) -> tuple[Times, Indices]:
    """The distinct times in order, and each row's position among them."""
    if (times[1:] > times[:-1]).all():
        return times.copy(), np.arange(len(times))
    # Without a hint, pandas makes its table as large as the rows, and slow to search.
    positions, distinct = pd.factorize(times.view(np.int64), sort=True, size_hint=1 << 14)
    return distinct.view(times.dtype), positions


def _check_repeats(rows: Rows, kept: Indices, notes: list[str]) -> None:
    """`kept` is, for each row, the one that stands for its time and symbol."""
    for name, values in (rows.fields | rows.extras).items():
        others = values[kept]
        differs = (values != others) & ~(np.isnan(values) & np.isnan(others))
        if differs.any():
            row = differs.argmax()
            raise DataError(
                f"{rows.where(row)} and {rows.where(kept[row])} are both "
                f"{rows.symbols[rows.code[row]]} on {show_time(rows.time[row])}, but differ in "
                f"{name!r}: {values[row]:.10g} and {others[row]:.10g}. Keep one. If another column "
                "tells them apart, name it, as `columns: {symbol: ...}` or `columns: {time: ...}`."
            )
    notes.append(counted("Repeated rows were dropped", rows, kept != np.arange(len(rows))))
