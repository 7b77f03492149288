"""Keeps the working orders, and takes the account through each bar on which something happens."""

import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from operator import attrgetter

import numpy as np

from barwise.core.arrays import Indices
from barwise.core.bars import Bars
from barwise.core.calendar import period_ends
from barwise.simulator.config import BrokerConfig
from barwise.simulator.costs import CostModel
from barwise.simulator.execution import Executor, Match
from barwise.simulator.ledger import Ledger
from barwise.simulator.listings import membership_exits
from barwise.simulator.margin import MarginWatch, finance
from barwise.simulator.resting import RestingOrders
from barwise.trading.broker import Quote
from barwise.trading.orders import DUST, FORCED, MARKET, OPEN, TARGET, Order, OrderKind, Status
from barwise.trading.portfolio import Portfolio

NEVER = sys.maxsize
AT_MARKET = {MARKET, TARGET, *FORCED}
LEFT_UNIVERSE = OrderKind.LEFT_UNIVERSE


class SimulatedBroker:
    """`due` is the next bar that needs `step`. Nothing happens on the bars before it.

    Attributes:
        is_called: Whether equity was below maintenance at the last close.
    """

    def __init__(self, bars: Bars, config: BrokerConfig, delisted: Indices, first: int) -> None:
        self.bars = bars
        self.config = config
        self.ledger = Ledger(bars, config)
        self.portfolio: Portfolio = self.ledger
        self.costs = CostModel(self.ledger.instruments, config.commission, config.slippage)
        self.quote: Callable[[int, int, float, float], Quote] = self.costs.quote
        self.executor = Executor(bars, self.ledger, self.costs, self._is_selling)
        self.orders: dict[int, Order] = {}
        self.next_id = 0
        self.market_orders: list[Order] = []
        self.resting = RestingOrders(
            bars, self.ledger, self.executor, self.new_order, config.limit_fills == "touch"
        )
        self.ruined_at: int | None = None
        self._delisted: list[int] = delisted.tolist()
        self._working: defaultdict[int, list[Order]] = defaultdict(list)  # by column
        self._indexed = 0  # the orders below this id have been sorted into it
        self.is_called = False
        self._own_bars: dict[int, Indices] = {}  # by column, the rows with a price
        self._margin_watch = MarginWatch(bars, config, self.ledger)

        # Events known from the start. Sorted latest first, so that the next one pops off the end.
        events: list[tuple[int, str, Callable[[int], None]]] = [
            (bar, bars.symbols[column], partial(self._leave_universe, column))
            for bar, column in membership_exits(bars)
        ]
        events += [  # an account that is taken up again may hold what was delisted before
            (max(bar, first + 1), bars.symbols[column], partial(self._delist, column))
            for column, bar in enumerate(self._delisted)
            if bar < len(bars)
        ]
        if config.cash_rate or config.debt_rate or config.borrow_rate:
            charge = partial(finance, bars, config, self.ledger)
            mornings = np.flatnonzero(period_ends(bars.local_time, "daily")[:-1]) + 1
            events += [(bar, "", charge) for bar in mornings.tolist()]
        events = [event for event in events if event[0] > first]
        self._events = sorted(events, key=lambda event: event[:2], reverse=True)
        self.due = self._events[-1][0] if events else NEVER

    def new_order(self, bar: int, column: int, units: float, kind: OrderKind) -> Order:
        id = self.next_id
        self.next_id = id + 1
        self.orders[id] = order = Order(id, bar, self.bars.symbols[column], column, units, kind)
        return order

    def submit(self, order: Order) -> None:
        if self._delisted[order.column] <= order.bar:
            order.end(Status.REFUSED, "the symbol was delisted")
        elif order.kind is TARGET or (order.kind is MARKET and order.is_plain):
            self.market_orders.append(order)
            self.due = order.bar + 1
        else:
            self.put_to_work(order, order.bar, order.stop)

    def put_to_work(self, order: Order, bar: int, level: float | None) -> None:
        """Work an order from the close of `bar` on, with its stop at `level`."""
        if order.expires_after:
            order.last_bar = self._own_bar_after(order.bar, order.column, order.expires_after)
        if order.has_bracket:
            self.resting.use()
        if order.kind in AT_MARKET:
            self.market_orders.append(order)
            self.due = bar + 1
        else:
            self.resting.add(order, bar, level)
            self.due = min(self.due, self.resting.due)

    def stop_trading(self, bar: int) -> None:
        self.ruined_at, self.due = bar, NEVER

    def step(self, bar: int) -> None:
        """Process one bar: financing and listings, then orders, then the margin."""
        ledger, events, resting = self.ledger, self._events, self.resting
        if self.market_orders and self.config.fill_at_close:
            self.fill_at_close(bar - 1)
        if self.is_called:
            self.is_called = False
            self._call_margin(bar - 1)
        while events and events[-1][0] == bar:
            events.pop()[2](bar)
        if (ledger.leveraged or ledger.cash < 0.0) and self._is_ruined(bar, ledger.opening_price):
            return

        opens = ledger.opens
        matches: list[Match] = []
        for order in self.market_orders:
            price = opens[bar, order.column]
            if price == price:
                matches.append((order, price))
        if resting.is_in_use:
            resting.trade(bar, matches)
        else:
            self.executor.execute(bar, matches)
        waiting = []
        for order in self.market_orders:
            if order.status is OPEN:
                if order.last_bar == bar:
                    order.end(Status.EXPIRED, "not filled in time")
                else:
                    waiting.append(order)
        self.market_orders = waiting

        due = NEVER
        if ledger.leveraged or ledger.cash < 0.0:
            if self._is_ruined(bar, lambda bar, column: ledger.marks[bar, column]):
                return
            self.is_called, due = self._margin_watch.look(bar)
        if self.market_orders or self.is_called:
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
        for order in self.market_orders:
            price = closes[bar, order.column]
            if price == price and order.bar == bar and order.kind is not LEFT_UNIVERSE:
                matches.append((order, price))
        self.executor.execute(bar, matches, at_close=True)
        self.market_orders = [order for order in self.market_orders if order.status is OPEN]
        self.resting.open_brackets_after(bar)

    def working_orders(self, column: int | None = None) -> list[Order]:
        # Indexed only when asked for, so that placing an order costs nothing here.
        for id in range(self._indexed, self.next_id):
            if (order := self.orders.get(id)) and order.status is OPEN:
                self._working[order.column].append(order)
        self._indexed = self.next_id
        found = []
        for each in list(self._working) if column is None else [column]:
            if orders := [order for order in self._working.pop(each, ()) if order.status is OPEN]:
                self._working[each] = orders
                found += orders
        return sorted(found, key=attrgetter("id")) if column is None else found

    def _own_bar_after(self, bar: int, column: int, count: int) -> int | None:
        if column not in self._own_bars:
            self._own_bars[column] = np.flatnonzero(~np.isnan(self.bars.close[:, column]))
        own = self._own_bars[column]
        index = own.searchsorted(bar, side="right") + count - 1
        return int(own[index]) if index < len(own) else None

    def _is_selling(self) -> bool:
        """Whether a market order that only reduces a position is still waiting."""
        return any(order.reduce_only and order.status is OPEN for order in self.market_orders)

    def _cancel_all(self, reason: str, column: int | None = None) -> None:
        for order in self.working_orders(column):
            order.end(Status.CANCELLED, reason)

    def _reduce(self, bar: int, column: int, units: float, kind: OrderKind) -> Order:
        order = self.new_order(bar, column, units, kind)
        order.reduce_only = True
        return order

    def _delist(self, column: int, bar: int) -> None:
        self._cancel_all("the symbol was delisted", column)
        if units := -self.ledger.held.get(column, 0.0):
            order = self._reduce(bar, column, units, OrderKind.DELISTING)
            self.ledger.book(bar, column, order.id, units, self.ledger.marks[bar, column])
            order.filled = units
            order.end(Status.FILLED, "closed at the last price")

    def _leave_universe(self, column: int, bar: int) -> None:
        self._cancel_all("the symbol left the universe", column)
        if units := -self.ledger.held.get(column, 0.0):
            self.market_orders.append(self._reduce(bar, column, units, LEFT_UNIVERSE))

    def _is_ruined(self, bar: int, price_of: Callable[[int, int], float]) -> bool:
        """Close everything and end the run, if no equity is left at these prices."""
        ledger = self.ledger
        equity = ledger.cash
        for column, units in ledger.held.items():
            equity += ledger.instruments.value(bar, column, units, price_of(bar, column))
        if equity > 0:
            return False
        self._cancel_all("the account was ruined")
        for column, units in list(ledger.held.items()):
            order = self._reduce(bar, column, -units, OrderKind.RUIN)
            order.reason = "no equity was left"
            self.executor.fill(bar, order, -units, price_of(bar, column))
        self.stop_trading(bar)
        return True

    def _call_margin(self, bar: int) -> None:
        """Cut all positions alike, to the initial margin at this close.

        Done after the strategy has had its say, so that its own sales count towards the cut.
        """
        ledger = self.ledger
        queued: defaultdict[int, float] = defaultdict(float)
        for order in self.market_orders:
            if order.status is OPEN:
                queued[order.column] += order.units - order.filled
        in_use = sum(
            abs(units) * ledger.instruments.margin_for(bar, column, ledger.marks[bar, column])
            for column, units in ledger.held.items()
        )
        equity = ledger.equity(bar)
        for column, units in ledger.held.items() if equity < in_use else ():
            kept = ledger.instruments.in_lots(bar, column, units * equity / in_use)
            cut = kept - units - (queued[column] if queued[column] * units < 0 else 0.0)
            if cut / units < -DUST:
                order = self._reduce(bar, column, cut, OrderKind.MARGIN_CALL)
                order.reason = "equity fell below the maintenance margin"
                self.market_orders.append(order)
