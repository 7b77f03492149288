"""Cash and positions, and what they are worth at a close."""

from functools import cached_property
from typing import Any

import numpy as np

from barwise.core.arrays import Floats, Indices
from barwise.core.bars import Bars
from barwise.trading.instruments import Instruments


class Portfolio:
    """A future is carried as if paid for in full, and `settled_cash` adds its value back.

    That equals settling it on every bar, without visiting the bars.

    Attributes:
        held: Units by column, without zeros.
        positions: The same as an array.
        marks: The last close at `[bar, column]`.
    """

    def __init__(self, bars: Bars, instruments: Instruments, cash: float) -> None:
        self.bars = bars
        self.instruments = instruments
        self.cash = cash
        self.held: dict[int, float] = {}
        self.positions = np.zeros(len(bars.symbols))
        # Indexing a memoryview gives a Python float in a third of NumPy's time.
        self.marks: Any = bars.last_close.data

    def held_by_name(self) -> dict[int, float]:
        columns, units = self.holdings()
        return dict(zip(columns.tolist(), units.tolist(), strict=True))

    @cached_property
    def by_name(self) -> Indices:
        """The columns in the order of their symbols, so that the data's order changes nothing."""
        return np.array(sorted(range(len(self.positions)), key=self.bars.symbols.__getitem__))

    def holdings(self) -> tuple[Indices, Floats]:
        """The columns that are held, by name, and their units."""
        units = self.positions[self.by_name]
        rows = units.nonzero()[0]
        return self.by_name[rows], units[rows]

    def value(self, bar: int, column: int) -> float:
        """The signed worth of a held position."""
        return self.instruments.value(bar, column, self.held[column], self.marks[bar, column])

    def notional(self, bar: int, column: int) -> float:
        """The signed size of a held position, in money."""
        return self.instruments.notional(bar, column, self.held[column], self.marks[bar, column])

    def equity(self, bar: int) -> float:
        return self.instruments.equity(bar, self.cash, self.held, self.marks)

    def notionals(self, bar: int) -> Floats:
        """`notional` for all columns."""
        sizes = np.zeros(len(self.positions))
        for column in self.held:
            sizes[column] = self.notional(bar, column)
        return sizes

    def settled_cash(self, bar: int) -> float:
        if not self.instruments.has_futures:
            return self.cash
        futures = (column for column in self.held if self.instruments.is_future[column])
        return self.cash + sum(self.value(bar, column) for column in futures)
