"""The orders of a wide target, kept as columns. An `Order` is made only of a row that needs one."""

from enum import IntEnum

import numpy as np

from barwise.core.arrays import Flags, Floats, Indices
from barwise.trading.orders import (
    FILLED,
    NO_PRICE,
    NO_ROOM,
    NOT_WORTH_IT,
    OPEN,
    REFUSED,
    SHRUNK,
    TARGET,
    WAS_DELISTED,
    Order,
)

# With fewer symbols, NumPy's cost per call is more than an object for each order.
MIN_BASKET = 24


class Fate(IntEnum):
    """What became of a row. Its status and reason are in `FATES`."""

    OPEN = 0
    FILLED = 1
    SHRUNK = 2
    NO_ROOM = 3
    NO_PRICE = 4
    NOT_WORTH_IT = 5
    DELISTED = 6
    TAKEN = 7  # an Order stands for it


FATES = [
    (OPEN, ""),
    (FILLED, ""),
    (SHRUNK, NO_ROOM),
    *((REFUSED, reason) for reason in (NO_ROOM, NO_PRICE, NOT_WORTH_IT, WAS_DELISTED)),
]


class Basket:
    """Market orders for different symbols, placed at one close. Row `i` has the id `first + i`.

    Attributes:
        is_opened: Whether an `Order` stands for one of its rows.
    """

    def __init__(
        self, bar: int, columns: Indices, units: Floats, reduce_only: Flags, tag: str
    ) -> None:
        self.first = -1  # until the broker has it
        self.bar = bar
        self.columns = columns
        self.units = units
        self.reduce_only = reduce_only
        self.tag = tag
        self.is_opened = False
        self.filled = np.zeros(len(columns))
        self.fates = np.zeros(len(columns), np.int8)

    def take(self, row: int, symbols: tuple[str, ...]) -> Order:
        """The row as an order, which stands for it from now on."""
        column = self.columns.item(row)
        order = Order(
            self.first + row, self.bar, symbols[column], column, self.units.item(row), TARGET
        )
        order.filled, order.reduce_only = self.filled.item(row), self.reduce_only.item(row)
        order.tag = self.tag
        order.status, order.reason = FATES[self.fates.item(row)]
        self.fates[row], self.is_opened = Fate.TAKEN, True
        return order
