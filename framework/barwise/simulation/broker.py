"""Keeps the working orders, and takes the account through each bar on which something happens."""

import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from operator import attrgetter

import numpy as np

from barwise.arrays import Indices
from barwise.bars import Bars
from barwise.simulation.execution import Executor, Match
from barwise.simulation.ledger import Ledger
from barwise.simulation.listings import membership_exits
from barwise.simulation.margin import MarginWatch, finance
from barwise.simulation.orders import CANCELLED, DUST, EXPIRED, FILLED, OPEN, REFUSED, Order
from barwise.simulation.resting import RestingOrders
from barwise.simulation.schedule import period_ends
from barwise.simulation.tariff import Tariff
from barwise.simulation.terms import Terms

NEVER = sys.maxsize


class Broker:
    """`due` is the next bar that needs `step`. Nothing happens on the bars before it."""

    def __init__(self, bars: Bars, terms: Terms, delisted: Indices, first: int) -> None:
        self.bars = bars
        self.terms = terms
        self.ledger = Ledger(bars, terms)
        self.tariff = Tariff(bars, terms, self.ledger.multiplier)
        self.executor = Executor(bars, self.ledger, self.tariff, self._is_selling)
        self.orders: list[Order] = []  # every order, by id
        self.queue: list[Order] = []  # market orders, waiting for their symbol's next bar
        self.resting = RestingOrders(bars, self.ledger, self.executor, self.new_order)
        self.ruined_at: int | None = None
        self._delisted: list[int] = delisted.tolist()
        self._working: defaultdict[int, list[Order]] = defaultdict(list)  # by column
        self._indexed = 0  # how many of `orders` have been sorted into it
        self._is_called = False  # equity was below maintenance at the last close
        self._margin_watch = MarginWatch(bars, terms, self.ledger)

        # Events known from the start. Sorted latest first, so that the next one pops off the end.
        events: list[tuple[int, str, Callable[[int], None]]] = [
            (bar, bars.symbols[column], partial(self._leave_universe, column))
            for bar, column in membership_exits(bars)
        ]
        events += [
            (int(delisted[column]), bars.symbols[column], partial(self._delist, int(column)))
            for column in np.flatnonzero(delisted < len(bars))
        ]
        if terms.cash_rate or terms.debt_rate or terms.borrow_rate:
            charge = partial(finance, bars, terms, self.ledger)
            mornings = np.flatnonzero(period_ends(bars.local_time, "daily")[:-1]) + 1
            events += [(bar, "", charge) for bar in mornings.tolist()]
        events = [event for event in events if event[0] > first]
        self._events = sorted(events, key=lambda event: event[:2], reverse=True)
        self.due = self._events[-1][0] if events else NEVER

    def new_order(self, bar: int, column: int, units: float, kind: str) -> Order:
        orders = self.orders
        order = Order(len(orders), bar, self.bars.symbols[column], column, units, kind)
        orders.append(order)
        return order

    def submit(self, order: Order) -> None:
        """Put a strategy's order to work from the bar after the one it was placed on."""
        if self._delisted[order.column] <= order.bar:
            order.end(REFUSED, "the symbol was delisted")
        elif order.kind == "target" or order.kind == "market":
            self.queue.append(order)
            self.due = order.bar + 1
        else:
            self.resting.add(order)
            self.due = min(self.due, self.resting.due)

    def step(self, bar: int) -> None:
        """Process one bar: financing and listings, then orders, then the margin."""
        ledger, events, resting = self.ledger, self._events, self.resting
        if self.queue and self.terms.fill_at_close:
            self.fill_at_close(bar - 1)
        if self._is_called:
            self._is_called = False
            self._call_margin(bar - 1)
        while events and events[-1][0] == bar:
            events.pop()[2](bar)
        if (ledger.geared or ledger.cash < 0.0) and self._is_ruined(bar, ledger.opening_price):
            return

        opens = ledger.opens
        matches: list[Match] = []
        for order in self.queue:
            price = opens[bar, order.column]
            if price == price:
                matches.append((order, price))
        if resting.is_in_use:
            resting.trade(bar, matches)
        else:
            self.executor.execute(bar, matches)
        waiting = []
        for order in self.queue:
            if order.status is OPEN:
                if order.last_bar == bar:
                    order.end(EXPIRED, "not filled in time")
                else:
                    waiting.append(order)
        self.queue = waiting

        due = NEVER
        if ledger.geared or ledger.cash < 0.0:
            if self._is_ruined(bar, lambda bar, column: ledger.marks[bar, column]):
                return
            self._is_called, due = self._margin_watch.look(bar)
        if self.queue or self._is_called:
            due = bar + 1
        if events and events[-1][0] < due:
            due = events[-1][0]
        if resting.is_in_use:
            due = min(due, resting.due)
        self.due = due

    def fill_at_close(self, bar: int) -> None:
        """Fill the market orders decided at this close, at this close."""
        closes = self.bars.close.data
        matches: list[Match] = []
        for order in self.queue:
            price = closes[bar, order.column]
            if price == price and order.bar == bar and order.kind != "left_universe":
                matches.append((order, price))
        self.executor.execute(bar, matches, at_close=True)
        self.queue = [order for order in self.queue if order.status is OPEN]
        self.resting.open_brackets_after(bar)

    def working_orders(self, column: int | None = None) -> list[Order]:
        """The open orders, oldest first, of one column or of all."""
        # Indexed only when asked for, so that placing an order costs nothing here.
        for order in self.orders[self._indexed :]:
            if order.status is OPEN:
                self._working[order.column].append(order)
        self._indexed = len(self.orders)
        found = []
        for each in list(self._working) if column is None else [column]:
            if orders := [order for order in self._working.pop(each, ()) if order.status is OPEN]:
                self._working[each] = orders
                found += orders
        return sorted(found, key=attrgetter("id"))

    def _is_selling(self) -> bool:
        """Whether a market order that only reduces a position is still waiting."""
        return any(order.reduce_only and order.status is OPEN for order in self.queue)

    def _cancel_all(self, reason: str, column: int | None = None) -> None:
        for order in self.working_orders(column):
            order.end(CANCELLED, reason)

    def _reduce(self, bar: int, column: int, units: float, kind: str) -> Order:
        order = self.new_order(bar, column, units, kind)
        order.reduce_only = True
        return order

    def _delist(self, column: int, bar: int) -> None:
        self._cancel_all("the symbol was delisted", column)
        if units := -self.ledger.held.get(column, 0.0):
            order = self._reduce(bar, column, units, "delisting")
            self.ledger.book(bar, column, order.id, units, self.ledger.marks[bar, column], 0, 0)
            order.filled = units
            order.end(FILLED, "closed at the last price")

    def _leave_universe(self, column: int, bar: int) -> None:
        self._cancel_all("the symbol left the universe", column)
        if units := -self.ledger.held.get(column, 0.0):
            self.queue.append(self._reduce(bar, column, units, "left_universe"))

    def _is_ruined(self, bar: int, price_of: Callable[[int, int], float]) -> bool:
        """Close everything and end the run, if no equity is left at these prices."""
        ledger = self.ledger
        equity = ledger.cash
        for column, units in ledger.held.items():
            equity += units * price_of(bar, column) * ledger.multiplier[column]
        if equity > 0:
            return False
        self._cancel_all("the account was ruined")
        for column, units in list(ledger.held.items()):
            order = self._reduce(bar, column, -units, "ruin")
            order.reason = "no equity was left"
            self.executor.fill(bar, order, -units, price_of(bar, column))
        self.ruined_at = bar
        self.due = NEVER
        return True

    def _call_margin(self, bar: int) -> None:
        """Cut all positions alike, to the initial margin at this close.

        Done after the strategy has had its say, so that its own sales count towards the cut.
        """
        ledger = self.ledger
        queued: defaultdict[int, float] = defaultdict(float)
        for order in self.queue:
            if order.status is OPEN:
                queued[order.column] += order.units - order.filled
        in_use = sum(
            abs(units) * ledger.margin_for(column, ledger.marks[bar, column])
            for column, units in ledger.held.items()
        )
        equity = ledger.equity(bar)
        for column, units in ledger.held.items() if equity < in_use else ():
            kept = self.tariff.in_lots(bar, column, units * equity / in_use)
            cut = kept - units - (queued[column] if queued[column] * units < 0 else 0.0)
            if cut / units < -DUST:
                order = self._reduce(bar, column, cut, "margin_call")
                order.reason = "equity fell below the maintenance margin"
                self.queue.append(order)
