"""The books: a portfolio, and a log of typed events with every change to it."""

import struct
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np

from barwise.core.arrays import AnyArray
from barwise.core.bars import Bars
from barwise.trading.instruments import Instruments
from barwise.trading.orders import Order
from barwise.trading.portfolio import Portfolio


class Event(IntEnum):
    """What changed the books. Results list a charge's cost under its name."""

    FILL = 0
    OPENING = 1  # a position that the account brings along, as if bought for free at that close
    INTEREST = 2
    BORROW = 3
    SHORT_REBATE = 4
    FUNDING = 5
    SWAP = 6
    ROLL = 7
    HOLDING = 8
    DEPOSIT = 9  # its value is the money taken out


FILL = Event.FILL
CHARGES = {kind.name.lower(): kind for kind in Event if Event.INTEREST <= kind <= Event.HOLDING}
# An event takes `value` and `fee` out of the cash; a charge is all fee. `slippage` is part of
# the value. Position and cash are those after the event. A column or order that does not apply
# is -1. Each record ends with `slippage_parts`, a share for each kind of slippage.
FIELDS = [("kind", "i4"), ("column", "i4"), ("bar", "i8"), ("order", "i8")] + [
    (name, "f8") for name in ("units", "price", "value", "fee", "slippage", "position", "cash")
]
_pack = struct.Struct("=2i2q7d").pack


class Ledger(Portfolio):
    """Books fills and charges. All that a result says of money is read from its log.

    Attributes:
        log: The events as bytes, which are quick to append. `events` reads them.
        leveraged: The held columns whose margin needs watching, as a set in a repeatable order.
    """

    def __init__(self, bars: Bars, instruments: Instruments, cash: float, kinds: int) -> None:
        super().__init__(bars, instruments, cash)
        self.log = bytearray()
        self.opens: Any = bars.open.data
        self.highs: Any = bars.high.data
        self.lows: Any = bars.low.data
        self.leveraged: dict[int, None] = {}
        self._positions: Any = self.positions.data
        self._no_slippage = array("d", [0.0] * kinds)
        # A long position that is paid in full and cannot fall below zero needs no watching.
        can_be_negative = np.logical_or.reduce(bars.low < 0, axis=0)
        is_margined = (np.array(instruments.margin) != 1) | instruments.is_future
        self._always_leveraged = (can_be_negative | is_margined).tolist()
        self._record = np.dtype([*FIELDS, ("slippage_parts", "f8", (kinds,))])

    def book(
        self,
        bar: int,
        column: int,
        order: int,
        units: float,
        price: float,
        fee: float = 0.0,
        slippage: float = 0.0,
        parts: Sequence[float] | None = None,
        kind: Event = FILL,
    ) -> None:
        """Enter a change of position."""
        held = self.held
        position = held.get(column, 0.0) + units
        value = self.instruments.value(bar, column, units, price)
        paid = value + fee
        cash = self.cash - paid
        if cash * cash < 1e-22 * paid * paid:  # rounding, after spending or losing everything
            cash = 0.0
        self.cash = cash
        self._positions[column] = position
        if position:
            held[column] = position
        else:
            del held[column]
        if position < 0.0 or (position and self._always_leveraged[column]):
            self.leveraged[column] = None
        elif self.leveraged:
            self.leveraged.pop(column, None)
        log = self.log
        log += _pack(kind, column, bar, order, units, price, value, fee, slippage, position, cash)
        if self._no_slippage:
            log += array("d", parts) if parts else self._no_slippage

    def charge(self, bar: int, kind: Event, amount: float) -> None:
        """Enter a cost of the account as a whole. Interest earned is a negative one."""
        if amount:
            self.cash -= amount
            self.log += _pack(kind, -1, bar, -1, 0, 0, 0, amount, 0, 0, self.cash)
            self.log += self._no_slippage

    def deposit(self, bar: int, amount: float) -> None:
        """Enter money paid in, or taken out if negative."""
        self.cash = self.cash + amount if abs(self.cash + amount) > -1e-11 * amount else 0.0
        self.log += _pack(Event.DEPOSIT, -1, bar, -1, 0, 0, -amount, 0, 0, 0, self.cash)
        self.log += self._no_slippage

    def events_on(self, bar: int) -> AnyArray:
        """The events of the newest bar."""
        first = bisect_left(np.frombuffer(self.log, dtype=self._record)["bar"], bar)
        return self.events(first * self._record.itemsize)

    def events(self, since: int = 0) -> AnyArray:
        """The events from the time when `log` had this length, as a structured array."""
        return np.frombuffer(self.log[since:], dtype=self._record)

    def opening_price(self, bar: int, column: int) -> float:
        """What a symbol is worth as the bar opens: its last close, if it has no bar."""
        price: float = self.opens[bar, column]
        return price if price == price else self.marks[bar, column]

    def closing_price(self, bar: int, column: int) -> float:
        price: float = self.marks[bar, column]
        return price

    def free_equity(self, bar: int, trading: list[tuple[Order, float]], at_close: bool) -> float:
        """Equity less the margin in use, at the bar's open or close.

        The symbols of the orders in `trading` are valued at the prices given with them.
        """
        prices = {order.column: price for order, price in trading}
        free, instruments = self.cash, self.instruments
        for column in self.leveraged:
            units, price = self.held[column], prices.get(column)
            if price is None:
                price = self.marks[bar, column] if at_close else self.opening_price(bar, column)
            free += instruments.value(bar, column, units, price)
            free -= abs(units) * instruments.margin_for(bar, column, price)
        return free
