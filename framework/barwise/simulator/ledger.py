"""The books: a portfolio, and a log of typed events with every change to it."""

import struct
from array import array
from bisect import bisect_right
from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np

from barwise.core.bars import Bars
from barwise.simulator.events import FIELDS, Events, Part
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
ROUNDING = 1e-22  # the square of the cash, relative to a payment, that spending it all may leave
_pack = struct.Struct("=2i2q7d").pack


class Ledger(Portfolio):
    """Books fills and charges. All that a result says of money is read from its log.

    Attributes:
        count: How many events there are.
        leveraged: The held columns whose margin needs watching, as a set in a repeatable order.
    """

    def __init__(self, bars: Bars, instruments: Instruments, cash: float, kinds: int) -> None:
        super().__init__(bars, instruments, cash)
        self.count = 0
        self._log = bytearray()  # the single events since the last basket: bytes are quick to add
        self._parts: list[Part] = []  # those before
        self._ends = [0]
        self.opens: Any = bars.open.data
        self.highs: Any = bars.high.data
        self.lows: Any = bars.low.data
        self.leveraged: dict[int, None] = {}
        self._positions: Any = self.positions.data
        self._no_slippage = array("d", [0.0] * kinds)
        # A long position that is paid in full and cannot fall below zero needs no watching.
        can_be_negative = np.logical_or.reduce(bars.low < 0, axis=0)
        is_margined = (np.array(instruments.margin) != 1) | instruments.is_future
        self._is_leveraged = can_be_negative | is_margined
        self._always_leveraged = self._is_leveraged.tolist()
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
        if cash * cash < ROUNDING * paid * paid:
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
        self.count += 1
        log = self._log
        log += _pack(kind, column, bar, order, units, price, value, fee, slippage, position, cash)
        if self._no_slippage:
            log += array("d", parts) if parts else self._no_slippage

    def charge(self, bar: int, kind: Event, amount: float) -> None:
        """Enter a cost of the account as a whole. Interest earned is a negative one."""
        if amount:
            self.cash -= amount
            self._enter(bar, kind, 0.0, amount)

    def deposit(self, bar: int, amount: float) -> None:
        """Enter money paid in, or taken out if negative."""
        self.cash = self.cash + amount if abs(self.cash + amount) > -1e-11 * amount else 0.0
        self._enter(bar, Event.DEPOSIT, -amount, 0.0)

    def events_on(self, bar: int) -> Events:
        """The events of the newest bar."""
        count = 1
        while count < self.count and self.events(self.count - count)["bar"][0] == bar:
            count *= 8
        events = self.events(max(self.count - count, 0))
        return events[events["bar"] == bar]

    def events(self, since: int = 0) -> Events:
        """The events from the time when `count` was `since`."""
        skipped = max(since - self._ends[-1], 0)
        newest = np.frombuffer(self._log[skipped * self._record.itemsize :], self._record)
        if since >= self._ends[-1]:
            return Events([newest], [len(newest)], self._record)
        first = bisect_right(self._ends, since) - 1
        start = self._ends[first]
        ends = [end - start for end in (*self._ends[first + 1 :], self.count)]
        events = Events([*self._parts[first:], newest], ends, self._record)
        return events[since - start :] if since > start else events

    def opening_price(self, bar: int, column: int) -> float:
        """What a symbol is worth as the bar opens: its last close, if it has no bar."""
        price: float = self.opens[bar, column]
        return price if price == price else self.marks[bar, column]

    def least_equity(self, bar: int) -> float:
        """With each position at its worst price of the bar."""
        least, value = self.cash, self.instruments.value
        for column, units in self.held.items():
            price = (self.lows if units > 0.0 else self.highs)[bar, column]
            least += value(bar, column, units, price if price == price else self.marks[bar, column])
        return least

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

    def _enter(self, bar: int, kind: Event, value: float, fee: float) -> None:
        """An event of the account as a whole."""
        self.count += 1
        self._log += _pack(kind, -1, bar, -1, 0, 0, value, fee, 0, 0, self.cash)
        self._log += self._no_slippage
