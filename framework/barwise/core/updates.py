"""The values of an extra column as they were given, before any was carried forward or merged.

A strategy wants the latest value at each bar. The account needs more: a deposit counts once, a
quote or an exchange rate goes stale, and a funding rate belongs to one payment.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from barwise.core.arrays import AnyArray, Floats, Indices, Times


class Updates(NamedTuple):
    """By time and name, not by position, so that they outlast a choice of bars or symbols.

    Attributes:
        time: When each value became known.
        seen: The time of the first bar that could see it.
        codes: Each value's place in `symbols`.
        symbols: None if every value is for all of them.
    """

    time: Times
    seen: Times
    values: Floats
    codes: Indices
    symbols: Sequence[str] | None

    @classmethod
    def of(cls, table: Floats, time: Times, symbols: Sequence[str]) -> Updates:
        """Those of a table in which each value stands once, on its own row."""
        is_shared = not table.strides[1]
        rows, codes = np.nonzero(~np.isnan(table[:, :1] if is_shared else table))
        known = time[rows]
        return cls(known, known, table[rows, codes], codes, None if is_shared else symbols)

    def chosen(self, which: AnyArray) -> Updates:
        time, seen, values, codes, symbols = self
        return Updates(time[which], seen[which], values[which], codes[which], symbols)

    def moved(self, old: Times, new: Times) -> Updates:
        """For bars whose times are put on another clock."""
        shift = (new - old)[old.searchsorted(self.seen).clip(max=len(old) - 1)]
        return self._replace(time=self.time + shift, seen=self.seen + shift)

    def columns(self, symbols: Sequence[str]) -> Indices:
        """Each value's place among these symbols: -1 if it has none, and 0 if it is for all."""
        places = {symbol: column for column, symbol in enumerate(symbols)}
        own = [0] if self.symbols is None else [places.get(each, -1) for each in self.symbols]
        columns: Indices = np.array(own)[self.codes]
        return columns

    def totals(self, time: Times, symbols: Sequence[str]) -> Floats:
        """The sum of the values that each bar is the first to see. NaN where there are none."""
        rows, columns = time.searchsorted(self.seen), self.columns(symbols)
        kept = (rows < len(time)) & (columns >= 0)
        totals = np.full((len(time), 1 if self.symbols is None else len(symbols)), np.nan)
        totals[rows[kept], columns[kept]] = 0.0
        np.add.at(totals, (rows[kept], columns[kept]), self.values[kept])
        return np.broadcast_to(totals, (len(time), len(symbols)))
