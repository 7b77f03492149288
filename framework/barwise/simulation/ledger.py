"""The books: cash, positions, and a log of every change to them."""

import struct
from collections import defaultdict
from typing import Any

import numpy as np

from barwise.bars import Bars
from barwise.simulation.orders import Order
from barwise.simulation.terms import Instrument, Terms

# One entry per fill or charge. Position and cash are those after it.
ENTRY = np.dtype(
    [(name, np.int64) for name in ("bar", "column", "order")]
    + [(name, np.float64) for name in ("units", "price", "fee", "slippage", "position", "cash")]
)
NO_COLUMN = -1  # marks a financing charge
_pack = struct.Struct("=3q6d").pack


class Ledger:
    """Books fills and charges, and values what is held.

    A future is booked as if paid for in full, like a stock, and `settled_cash` adds its value
    back. That equals settling it on every bar, without visiting the bars.
    """

    def __init__(self, bars: Bars, terms: Terms) -> None:
        self.cash = terms.cash
        self.held: dict[int, float] = {}  # units by column, without zeros
        self.positions = np.zeros(len(bars.symbols))  # the same, for strategies
        self._positions: Any = self.positions.data
        self.log = bytearray()
        self.costs: defaultdict[str, float] = defaultdict(float)  # by kind, except commission
        # Indexing a memoryview gives a Python float in a third of NumPy's time.
        self.opens: Any = bars.open.data
        self.marks: Any = bars.last_close.data

        stock = Instrument()
        specs = [terms.instruments.get(symbol, stock) for symbol in bars.symbols]
        self.multiplier = [spec.multiplier for spec in specs]
        self.is_future = [spec.is_future for spec in specs]
        # A position ties up `margin` of its value, plus `margin_per_unit` for each unit.
        self.margin_per_unit = [spec.margin_per_unit or 0.0 for spec in specs]
        self.margin = [
            0.0 if spec.margin_per_unit else spec.margin or 1 / terms.leverage for spec in specs
        ]
        # A long position that is paid in full and cannot fall below zero needs no watching.
        can_be_negative = np.logical_or.reduce(bars.low < 0, axis=0).tolist()
        self._always_geared = [
            margin != 1 or negative
            for margin, negative in zip(self.margin, can_be_negative, strict=True)
        ]
        self.geared: dict[int, None] = {}  # the other held columns; a set in a repeatable order

    def book(
        self,
        bar: int,
        column: int,
        order: int,
        units: float,
        price: float,
        fee: float,
        slippage: float,
    ) -> None:
        """Enter a fill."""
        held = self.held
        position = held.get(column, 0.0) + units
        paid = units * price * self.multiplier[column] + fee
        cash = self.cash - paid
        if abs(cash) < 1e-11 * paid:  # rounding after spending everything
            cash = 0.0
        self.cash = cash
        self._positions[column] = position
        if position:
            held[column] = position
        else:
            del held[column]
        if position < 0.0 or (position and self._always_geared[column]):
            self.geared[column] = None
        elif self.geared:
            self.geared.pop(column, None)
        self.log += _pack(bar, column, order, units, price, fee, slippage, position, cash)

    def charge(self, bar: int, kind: str, amount: float) -> None:
        """Enter a financing cost. Interest earned is a negative one."""
        if amount:
            self.cash -= amount
            self.costs[kind] += amount
            self.log += _pack(bar, NO_COLUMN, -1, 0, 0, amount, 0, 0, self.cash)

    def value(self, bar: int, column: int) -> float:
        """The signed worth of a held position at a bar's close."""
        value: float = self.held[column] * self.marks[bar, column] * self.multiplier[column]
        return value

    def equity(self, bar: int) -> float:
        equity, marks, multiplier = self.cash, self.marks, self.multiplier
        for column, units in self.held.items():
            equity += units * marks[bar, column] * multiplier[column]
        return equity

    def settled_cash(self, bar: int) -> float:
        futures = (column for column in self.held if self.is_future[column])
        return self.cash + sum(self.value(bar, column) for column in futures)

    def opening_price(self, bar: int, column: int) -> float:
        """What a symbol is worth as the bar opens: its last close, if it has no bar."""
        price: float = self.opens[bar, column]
        return price if price == price else self.marks[bar, column]

    def margin_for(self, column: int, price: float) -> float:
        """The equity that one unit ties up."""
        rate = self.margin[column] * self.multiplier[column]
        return rate * abs(price) + self.margin_per_unit[column]

    def free_equity(self, bar: int, trading: list[tuple[Order, float]], at_close: bool) -> float:
        """Equity less the margin in use, at the bar's open or close.

        The symbols of the orders in `trading` are valued at the prices given with them.
        """
        prices = {order.column: price for order, price in trading}
        free = self.cash
        for column in self.geared:
            units, price = self.held[column], prices.get(column)
            if price is None:
                price = self.marks[bar, column] if at_close else self.opening_price(bar, column)
            free += units * price * self.multiplier[column]
            free -= abs(units) * self.margin_for(column, price)
        return free
