"""Keeps the working orders, and takes the account through each bar on which something happens."""

import math
import sys
from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from barwise.core.arrays import Floats, Indices
from barwise.core.bars import Bars
from barwise.core.errors import PluginError
from barwise.simulator import forced
from barwise.simulator.basket_ledger import BasketLedger
from barwise.simulator.baskets import fill_basket
from barwise.simulator.config import BrokerConfig
from barwise.simulator.cost_model import CostModel
from barwise.simulator.execution import Executor, Match
from barwise.simulator.holding import HoldingCost, Holdings
from barwise.simulator.ledger import CHARGES, Ledger
from barwise.simulator.listings import membership_exits
from barwise.simulator.margin import MarginWatch
from barwise.simulator.open_trades import OpenTrades
from barwise.simulator.order_log import OrderLog
from barwise.simulator.resting import RestingOrders
from barwise.simulator.tape import Tape
from barwise.trading.basket import MIN_BASKET, Basket, Fate
from barwise.trading.broker import Quote, Quotes
from barwise.trading.orders import (
    AT_MARKET,
    MARKET_ON_CLOSE,
    OPEN,
    STOP_LOSS,
    TAKE_PROFIT,
    WAS_DELISTED,
    OpenTrade,
    Order,
    OrderKind,
    Status,
    Terms,
)
from barwise.trading.portfolio import Portfolio

NEVER = sys.maxsize
LEFT_UNIVERSE = OrderKind.LEFT_UNIVERSE


class SimulatedBroker:
    """`due` is the next bar that needs `step`. Nothing happens on the bars before it.

    A resting order that is moved can put that off, but not past a bar that was given to `wake`.

    Attributes:
        is_called: Whether equity was below maintenance at the last close.
        basket: A target's market orders, until they fill or something else needs them as objects.
        deposits: What is paid in at each close.
    """

    def __init__(self, bars: Bars, config: BrokerConfig, delisted: Indices, first: int) -> None:
        self.bars = bars
        self.config = config
        instruments = config.instruments_of(bars, first)
        self.tape = Tape(bars, instruments, on_touch=config.limit_fills == "touch")
        self.costs = CostModel(self.tape, config)
        is_wide = len(bars.symbols) >= MIN_BASKET
        self.takes_baskets = is_wide and self.costs.takes_arrays and not any(instruments.lots)
        ledger_type = BasketLedger if self.takes_baskets else Ledger
        self.ledger = ledger_type(bars, instruments, config.cash, len(self.costs.kinds))
        self.portfolio: Portfolio = self.ledger
        self.trades = OpenTrades(self.ledger)
        self.quote: Callable[[int, int, float, float], Quote] = self.costs.quote
        self.executor = Executor(bars, self.ledger, self.costs, self._is_selling)
        self.quotes: Callable[[int, Indices, Floats, Floats], Quotes] = self.costs.quotes
        self.order_log = OrderLog(bars.symbols)
        self.orders: Mapping[int, Order] = self.order_log
        self._objects = self.order_log.objects
        self.basket: Basket | None = None
        self.next_id = 0
        self.market_orders: list[Order] = []
        self.resting = RestingOrders(self.tape, self.ledger, self.executor, self.new_order)
        self.cancel: Callable[[Order, int, str], None] = self.resting.cancel
        self.deposits = config.deposits.by_bar(bars) if config.deposits else {}
        self._uses_close = bool(self.deposits)
        self.ruined_at: int | None = None
        self._delisted: list[int] = delisted.tolist()
        self._delisted_on, self._first_delisting = delisted, min(self._delisted)
        self._working: defaultdict[int, list[Order]] = defaultdict(list)  # by column
        self._indexed = 0  # the orders below this id have been sorted into it
        self._sole_stops: dict[int, Order] = {}  # by column
        self.is_called = False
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
        for model in reversed(config.holding_costs):
            charge = partial(self._charge, model)
            events += [(bar, "", charge) for bar in np.flatnonzero(model.due(bars)).tolist()]
        events += [(bar, "", lambda bar: None) for bar in self.deposits]  # only to be woken
        events = [event for event in events if event[0] > first]
        self._events = sorted(events, key=lambda event: event[:2], reverse=True)
        self.due = self._due_anyway = self._events[-1][0] if events else NEVER

    def schedule(self, bar: int, event: Callable[[int], None]) -> None:
        """Have `event` called first of all on a bar that is still to come."""
        self._events.append((bar, "", event))
        self._events.sort(key=lambda event: event[:2], reverse=True)
        self.wake(bar)

    def wake(self, bar: int) -> None:
        """Have `step` called on this bar, or sooner."""
        self.due, self._due_anyway = min(self.due, bar), min(self._due_anyway, bar)

    def new_order(self, bar: int, column: int, units: float, kind: OrderKind) -> Order:
        id = self.next_id
        self.next_id = id + 1
        if self._sole_stops:
            self._sole_stops.pop(column, None)
        self._objects[id] = order = Order(id, bar, self.bars.symbols[column], column, units, kind)
        return order

    def continue_from(self, next_id: int) -> None:
        """Index the orders that were taken up, so that no search visits all earlier ids."""
        for order in self._objects.values():
            self._working[order.column].append(order)
        self.next_id = self._indexed = next_id

    def submit(self, order: Order, is_plain: bool = False) -> None:
        if self._delisted[order.column] <= order.bar:
            order.end(Status.REFUSED, WAS_DELISTED)
        elif is_plain:
            self.market_orders.append(order)
            self.due = self._due_anyway = order.bar + 1
        else:
            self.put_to_work(order, order.bar, order.terms.stop)

    def submit_basket(self, basket: Basket) -> None:
        basket.first, self.basket = self.next_id, basket
        self.order_log.baskets.append(basket)
        if self._indexed == self.next_id:
            self._indexed += len(basket.fates)
        self.next_id += len(basket.fates)
        if self._first_delisting <= basket.bar:
            is_gone = self._delisted_on[basket.columns] <= basket.bar
            basket.fates[is_gone & (basket.fates == Fate.OPEN)] = Fate.DELISTED
        self._sole_stops.clear()
        self.wake(basket.bar + 1)

    def waiting_at_market(self) -> list[Order]:
        """The rows of a basket that are still open become orders like any other."""
        if basket := self.basket:
            self.basket, rows = None, np.flatnonzero(np.isin(basket.fates, (Fate.OPEN, Fate.TAKEN)))
            for id in (basket.first + rows).tolist():
                if (order := self.orders[id]).status is OPEN:
                    self.market_orders.append(order)
                    if id < self._indexed and order not in self._working[order.column]:
                        insort(self._working[order.column], order, key=attrgetter("id"))
            self.market_orders.sort(key=attrgetter("id"))
        return self.market_orders

    def put_to_work(self, order: Order, bar: int, level: float | None) -> None:
        """Work an order from the close of `bar` on, with its stop at `level`."""
        if order.lifetime:
            order.last_bar = self.tape.own_bar_after(order.bar, order.column, order.lifetime)
        if order.kind in AT_MARKET:
            self._uses_close |= order.kind is MARKET_ON_CLOSE
            if order.has_bracket or self._uses_close:
                self.resting.use()
            self.market_orders.append(order)
            self.wake(bar + 1)
        elif (wakes := self.resting.add(order, bar, level)) < self.due:
            self.due = wakes

    def amend(self, order: Order, bar: int, terms: Terms) -> None:
        is_set_off = terms.stop == order.stop and self.stop_level(order, bar) is None
        order.revise(bar, terms)
        self._sole_stops.pop(order.column, None)
        self.resting.use()
        if order.kind not in AT_MARKET:
            self.put_to_work(order, bar, None if is_set_off else terms.stop)

    def note_sole_stop(self, order: Order) -> None:
        self._sole_stops[order.column] = order

    def move_sole_stop(self, bar: int, column: int, level: float) -> bool:
        if (order := self._sole_stops.get(column)) is None or order.status is not OPEN:
            return False
        if (instruments := self.ledger.instruments).has_ticks:
            level = instruments.on_tick(bar, column, level, math.copysign(1, order.quantity))
        if level == order.terms.stop:
            return True
        if (due := self.resting.move_stop(order, bar, level)) is None:
            return False
        order.move_stop(bar, level)
        self.due = due if due < self._due_anyway else self._due_anyway
        return True

    def cancel_all(self, bar: int, reason: str, column: int | None = None) -> None:
        for order in self.working_orders(column):
            self.cancel(order, bar, reason)

    def stop_level(self, order: Order, bar: int) -> float | None:
        return self.resting.stop_level(order, bar)

    def open_trade(self, bar: int, column: int) -> OpenTrade | None:
        if not (units := self.ledger.held.get(column)):
            return None
        entry, working = self.trades.of(column), self._open_objects(column)
        stops = [self.stop_level(order, bar) for order in working if order.kind is STOP_LOSS]
        limits = [order.limit for order in working if order.kind is TAKE_PROFIT]
        nearest_stop, nearest_limit = (max, min) if units > 0 else (min, max)
        first, now = (
            self.tape.own_rows(column).searchsorted([entry.bar, bar], side="right").tolist()
        )
        return OpenTrade(
            self.bars.symbols[column],
            units,
            entry.price,
            self.bars.time[entry.bar],
            now - first,
            self.trades.profit(bar, column),
            nearest_stop((stop for stop in stops if stop is not None), default=None),
            nearest_limit(limits, default=None),
        )

    def stop_trading(self, bar: int) -> None:
        self.ruined_at, self.due = bar, NEVER

    def step(self, bar: int) -> None:
        """Process one bar: financing and listings, then orders, then the margin."""
        ledger, events, resting = self.ledger, self._events, self.resting
        if self.config.fill_at_close and (self.market_orders or self.basket):
            self.fill_at_close(bar - 1)
        if self.is_called:
            self.is_called = False
            forced.call_margin(self, bar - 1)
        while events and events[-1][0] == bar:
            events.pop()[2](bar)
        if (ledger.leveraged or ledger.cash < 0.0) and forced.is_ruined(
            self, bar, ledger.opening_price
        ):
            return

        if self.basket:
            self._trade_basket(bar, at_close=False)
        opens = ledger.opens
        matches: list[Match] = []
        for order in self.market_orders:
            price = opens[bar, order.column]
            if price == price:
                matches.append((order, price))
        if resting.is_in_use:
            matches = [match for match in matches if match[0].kind is not MARKET_ON_CLOSE]
            resting.trade(bar, matches, partial(forced.is_ruined_within, self))
            if self.ruined_at is not None:
                return
        elif matches:
            self.executor.execute(bar, matches)
        if (ledger.leveraged or ledger.cash < 0.0) and forced.is_ruined_within(self, bar):
            return
        if self._uses_close and not self._survives_close(bar):
            return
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
            self.is_called, due = self._margin_watch.look(bar)
        if self.market_orders or self.is_called:
            due = bar + 1
        if events and events[-1][0] < due:
            due = events[-1][0]
        self._due_anyway = due
        self.due = min(due, resting.due) if resting.is_in_use else due

    def fill_at_close(self, bar: int) -> None:
        """Fill the market orders decided at this close, at this close."""
        if self.basket:
            self._trade_basket(bar, at_close=True)
        if not self.market_orders:
            return
        excepted = (LEFT_UNIVERSE, MARKET_ON_CLOSE)
        decided = [o for o in self.market_orders if o.bar == bar and o.kind not in excepted]
        self._trade_at_close(bar, decided)
        self.market_orders = [order for order in self.market_orders if order.status is OPEN]

    def working_orders(self, column: int | None = None) -> list[Order]:
        if self.basket:
            self.waiting_at_market()
        return self._open_objects(column)

    def _open_objects(self, column: int | None) -> list[Order]:
        # Indexed only when asked for, so that placing an order costs nothing here.
        for id in range(self._indexed, self.next_id):
            if (order := self._objects.get(id)) and order.status is OPEN:
                self._working[order.column].append(order)
        self._indexed = self.next_id
        found = []
        for each in list(self._working) if column is None else [column]:
            if orders := [order for order in self._working.pop(each, ()) if order.status is OPEN]:
                self._working[each] = orders
                found += orders
        return sorted(found, key=attrgetter("id")) if column is None else found

    def _trade_basket(self, bar: int, at_close: bool) -> None:
        """As a whole, unless other orders may meet its own, or it buys outside the universe."""
        basket, members = self.basket, self.bars.members
        assert basket and isinstance(self.ledger, BasketLedger)
        self.market_orders = [order for order in self.market_orders if order.status is OPEN]
        is_alone = not (self.market_orders or self.resting.due != NEVER or basket.is_opened)
        if members is not None:
            is_alone &= bool(
                (members[bar][basket.columns] | basket.reduce_only | (basket.fates != 0)).all()
            )
        if is_alone and not fill_basket(self.ledger, self.costs, basket, bar, at_close):
            self.basket = None
        else:
            self.waiting_at_market()

    def _trade_at_close(self, bar: int, orders: list[Order]) -> None:
        closes: Any = self.bars.close.data
        matches = [(o, price) for o in orders if (price := closes[bar, o.column]) == price]
        self.executor.execute(bar, matches, at_close=True)
        self.resting.open_brackets_after(bar)

    def _survives_close(self, bar: int) -> bool:
        """Fill the orders that waited for this close, and pay its deposit. False once ruined."""
        if orders := [order for order in self.market_orders if order.kind is MARKET_ON_CLOSE]:
            self._trade_at_close(bar, orders)
            if forced.is_ruined(self, bar, self.ledger.closing_price):
                return False
        if (amount := self.deposits.get(bar, 0.0)) > 0:
            self.ledger.deposit(bar, amount)
        elif amount:
            forced.withdraw(self, bar, -amount)
        return self.ruined_at is None

    def _charge(self, model: HoldingCost, bar: int) -> None:
        cost = model.cost(Holdings(self.ledger, self.quote, bar))
        if not math.isfinite(cost):
            raise PluginError(f"{type(model).__name__}.cost returned {cost}. It must be finite.")
        self.ledger.charge(bar, CHARGES[model.kind], cost)

    def _is_selling(self) -> bool:
        """Whether a market order that only reduces a position is still waiting."""
        return any(order.reduce_only and order.status is OPEN for order in self.market_orders)

    def _delist(self, column: int, bar: int) -> None:
        self.cancel_all(bar - 1, WAS_DELISTED, column)
        if units := -self.ledger.held.get(column, 0.0):
            order = forced.closing_order(self, bar, column, units, OrderKind.DELISTING)
            self.ledger.book(bar, column, order.id, units, self.ledger.marks[bar, column])
            order.filled = units
            order.end(Status.FILLED, "closed at the last price")

    def _leave_universe(self, column: int, bar: int) -> None:
        self.cancel_all(bar - 1, "the symbol left the universe", column)
        if units := -self.ledger.held.get(column, 0.0):
            self.market_orders.append(forced.closing_order(self, bar, column, units, LEFT_UNIVERSE))
