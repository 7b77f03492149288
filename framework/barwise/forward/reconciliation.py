"""A broker that matches no orders, but books what a real broker's statement says."""

import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from barwise.core.bars import Bars
from barwise.core.calendar import DAY, recent_step, show_time
from barwise.core.errors import DataError, suggest
from barwise.data.membership import symbol_columns
from barwise.forward.broker_terms import BrokerTerms
from barwise.forward.clock import closing_times
from barwise.simulator.broker import SimulatedBroker
from barwise.simulator.ledger import FILL, Event
from barwise.simulator.listings import membership_exits
from barwise.trading.orders import AT_MARKET, EXPIRED, MARKET, OPEN, SHRUNK, Order
from barwise.trading.statement import ReportedFill, Statement

MAX_UNEXPLAINED = 0.02  # of the equity; more is no fee or interest, but money moved


class Simulated(NamedTuple):
    """How the simulator would have filled an order. Costs are per unit."""

    paid: float
    market: float
    fee: float
    cost: float


class StatementBroker(SimulatedBroker):
    """Call `expect` before the run.

    Attributes:
        differences: Where the statement departs from the simulator's account.
        costs_by_bar: The real and the simulated costs of the fills that have both.
        unexplained: Money that came in, or went out, with no deposit reported.
    """

    def expect(self, statement: Statement, expected: SimulatedBroker, first: int) -> None:
        """`expected` has run from the close of `first` on, with no strategy."""
        bars, last = self.bars, len(self.bars) - 1
        self.differences: list[dict[str, Any]] = []
        self.costs_by_bar: defaultdict[int, list[float]] = defaultdict(lambda: [0.0, 0.0])
        self.unexplained = 0.0
        self._first, self._statement, self._expected = first, statement, expected
        self._ticketed = set(self.orders)
        self._simulated = _simulated_fills(expected)
        self._shares: defaultdict[int, float] = defaultdict(float)
        for symbol, shares in statement.positions.items():
            self._shares[_column_of(bars, symbol)] += shares
        self._fills: defaultdict[int, list[ReportedFill]] = defaultdict(list)
        for fill in sorted(statement.fills, key=lambda fill: fill.time):
            # A roll's two trades leave the position as it is, and their cost is in the cash.
            if fill.units and not fill.order.startswith("roll"):
                self._fills[_bar_of(bars, fill.time)].append(fill)
        self.deposits = defaultdict(float)
        for time, amount in statement.deposits:
            self.deposits[_bar_of(bars, time)] += amount
        self.resting.use()
        self.due = min(first + 1, last)

    def step(self, bar: int) -> None:
        if bar > self._first:
            for fill in self._fills[bar]:
                self._book_reported(bar, fill)
            if amount := self.deposits.get(bar):
                self.ledger.deposit(bar, amount)
        if bar == len(self.bars) - 1:
            self._reconcile(bar)
        self.due = bar + 1

    def _book_reported(self, bar: int, fill: ReportedFill) -> None:
        column, instruments = _column_of(self.bars, fill.symbol), self.ledger.instruments
        factor = float(instruments.shares(bar, column))
        units, price = fill.units / factor, fill.price * factor + instruments.shift(bar, column)
        close = (self.ledger.marks[bar, column] - instruments.shift(bar, column)) / factor
        named = self.orders.get(int(fill.order)) if fill.order.isdecimal() else None
        what = f"The fill of {fill.symbol} on {show_time(fill.time)}"
        if named and named.id in self._ticketed and named.column != column:
            raise DataError(f"{what} names order {named.id}, for {named.symbol}. Correct it.")
        if close > 0 and not 0.2 < fill.price / close < 5:
            raise DataError(f"{what} is at {fill.price:g}, and the close at {close:g}. Correct it.")

        def distance(order: Order) -> float:
            level = order.limit or self.stop_level(order, bar)
            return -1.0 if order is named else abs(level - price) if level else 0.0

        orders = self._waiting(column, units)
        order = min(orders, key=distance) if orders else self.new_order(bar, column, units, MARKET)
        self._book(bar, order, units, price, fill.fee)
        if orders and order.id in self._ticketed and (simulated := self._simulated.get(order.id)):
            slippage = units * (price - simulated.market) * instruments.point_value(bar, column)
            self.costs_by_bar[bar][0] += slippage + fill.fee
            self.costs_by_bar[bar][1] += simulated.cost * abs(units)

    def _waiting(self, column: int, units: float) -> list[Order]:
        """The orders on this side that the real broker has: those of a ticket, and brackets."""
        return [
            order
            for order in self.working_orders(column)
            if order.units * units > 0 and (order.id in self._ticketed or order.parent is not None)
        ]

    def _book(self, bar: int, order: Order, units: float, price: float, fee: float) -> None:
        position = self.ledger.held.get(order.column, 0.0)
        units = -position if math.isclose(units, -position) else units
        self.executor.fill(bar, order, units, price, (price, fee, 0.0))
        terms, left = BrokerTerms(self, bar, order.column), order.units - order.filled
        is_closed = order.reduce_only and order.column not in self.ledger.held
        if left / order.units > 1e-3 and terms.whole(left * terms.factor) and not is_closed:
            order.status = OPEN
        self.resting.open_brackets_after(bar)

    def _reconcile(self, bar: int) -> None:
        ledger, statement = self.ledger, self._statement
        columns = self._shares.keys() | ledger.held.keys() | self._expected.ledger.held.keys()
        for column in sorted(columns):
            expected = BrokerTerms(self._expected, bar, column)
            self._compare(self.bars.symbols[column], expected.held, self._shares[column], 1e-6)
            units = self._shares[column] / expected.factor
            self._infer_fills(bar, column, units)
            self._set_position(bar, column, units)
        self._compare("cash", self._expected.ledger.settled_cash(bar), statement.cash, 0.005)
        surplus = statement.cash - ledger.settled_cash(bar)
        ledger.charge(bar, Event.HOLDING, -surplus)
        if abs(surplus) > MAX_UNEXPLAINED * abs(ledger.equity(bar)):
            self.unexplained = surplus
        self._end_orders(bar)

    def _compare(self, what: str, expected: float, actual: float, tolerance: float) -> None:
        if abs(expected - actual) > tolerance:
            self.differences.append({"what": what, "expected": expected, "actual": actual})

    def _infer_fills(self, bar: int, column: int, units: float) -> None:
        """Put a change of position down to the orders that explain it, at the simulator's price."""
        held, close = self.ledger.held, self.ledger.marks[bar, column]
        orders = self._waiting(column, units - held.get(column, 0.0))
        for order in sorted(orders, key=lambda order: order.id not in self._simulated):
            change, left = units - held.get(column, 0.0), order.units - order.filled
            simulated = self._simulated.get(order.id) if order.id in self._ticketed else None
            is_likely = simulated or order.kind in AT_MARKET or abs(change / left - 1) < 0.02
            if order.status is OPEN and change / left > 1e-6 and is_likely:
                size = change if change / left < 1.02 else left
                price = simulated.paid if simulated else order.limit or order.stop or close
                self._book(bar, order, size, price, simulated.fee * abs(size) if simulated else 0.0)

    def _set_position(self, bar: int, column: int, units: float) -> None:
        """With no fill, since the strategy did not trade."""
        ledger, entries = self.ledger, self.entries
        position, close = ledger.held.get(column, 0.0), ledger.marks[bar, column]
        if math.isclose(units, position):
            return
        entry, entered, profit = bar, close, 0.0
        if position * units > 0:
            entry, entered = entries.of(column).bar, entries.of(column).price
            profit = entries.profit(bar, column)
        entries.catch_up()
        ledger.book(bar, column, -1, units - position, close, kind=Event.OPENING)
        if units:
            entries.take_up(bar, column, entry, entered, profit)
        else:
            entries.forget(column)

        def is_adjusted(order: Order) -> bool:
            """An exit for all of a position that a roll or a dividend left a little other."""
            is_whole = math.isclose(order.filled - order.units, position)
            return is_whole and math.isclose(units, position, rel_tol=0.1)

        for order in self.working_orders(column):
            if order.reduce_only and order.units * position < 0 <= order.units * units:
                self.cancel(order, bar, "the position was closed")
            elif order.reduce_only and (order.covers_position or is_adjusted(order)):
                order.quantity = order.filled - units

    def _end_orders(self, bar: int) -> None:
        for order in self.working_orders():
            had_a_bar = not np.isnan(self.bars.close[self._first + 1 :, order.column]).all()
            if order.last_bar is not None and order.last_bar <= bar:
                order.end(EXPIRED, "not filled in time")
            elif self._delisted[order.column] <= bar:
                self.cancel(order, bar, "the symbol was delisted")
            elif order.kind in AT_MARKET and order.id in self._ticketed and had_a_bar:
                if order.filled:
                    order.end(SHRUNK, "the holdings show only a part of it")
                self.cancel(order, bar, "the holdings do not show it as filled")
        self.market_orders = [order for order in self.market_orders if order.status is OPEN]
        for column in sorted({c for row, c in membership_exits(self.bars) if row > self._first}):
            self._leave_universe(column, bar)


def _simulated_fills(broker: SimulatedBroker) -> dict[int, Simulated]:
    """By order, of its first fill."""
    found = {}
    for kind, column, bar, order, units, paid, _, fee, slippage, *_ in reversed(
        broker.ledger.events().tolist()
    ):
        if kind == FILL:
            market = paid - slippage / units / broker.ledger.instruments.point_value(bar, column)
            found[order] = Simulated(paid, market, fee / abs(units), (fee + slippage) / abs(units))
    return found


def _column_of(bars: Bars, symbol: str) -> int:
    is_exact = symbol in bars.symbols
    column = bars.symbols.index(symbol) if is_exact else int(symbol_columns(bars, [symbol])[0])
    if column < 0 or np.isnan(bars.last_close[-1, column]):
        raise DataError(
            f"The holdings have {symbol!r}, for which the data has no price. Add its prices, or "
            f"leave it out of the holdings. {suggest(symbol, bars.symbols)}"
        )
    return column


def _bar_of(bars: Bars, time: np.datetime64) -> int:
    """The bar in which something happened."""
    step, day = recent_step(bars.local_time), time.astype("M8[D]")
    if step < DAY:
        if time == day:
            raise DataError(f"The holdings have a row of {day} with no time of day. Add it.")
        is_end = bool(bars.sessions and bars.sessions.stamped == "end")
        bar = int((bars.local_time + step * (not is_end)).searchsorted(time, "right"))
    elif step < 2 * DAY:
        bar = int(bars.trading_day.searchsorted(day))
    else:
        bar = int(closing_times(bars, bars.time).searchsorted(day, "right"))
    if bar == len(bars):
        raise DataError(
            f"The holdings have a row of {show_time(time)}, after the newest bar that has closed. "
            "Update the data, or give the holdings as they were at that close."
        )
    return bar
