"""Limit orders, stop orders and brackets: when they wake, and in what order they trade."""

import heapq
import sys
from collections import defaultdict
from collections.abc import Callable

from barwise.simulator.execution import Executor, Match
from barwise.simulator.exits import Exits
from barwise.simulator.ledger import Ledger
from barwise.simulator.matching import Reached, Resting
from barwise.simulator.tape import Candle, Tape
from barwise.trading.orders import CANCELLED, EXPIRED, OPEN, STOP_LOSS, Order, OrderKind


class RestingOrders:
    """Orders that wait for a price. Each sleeps until the first bar on which it may trade."""

    def __init__(
        self,
        tape: Tape,
        ledger: Ledger,
        executor: Executor,
        new_order: Callable[[int, int, float, OrderKind], Order],
    ) -> None:
        self.is_in_use = False  # stays false for a run of plain market orders
        self.ambiguous_bars: set[tuple[int, int]] = set()  # (bar, column)
        self._tape = tape
        self._ledger = ledger
        self._executor = executor
        self._exits = Exits(ledger, new_order, self.cancel)
        self._working: dict[Order, Resting] = {}
        # A heap by bar, then order id. An amended order leaves its old entry behind.
        self._sleeping: list[tuple[int, int, int, Resting]] = []
        self._sleeps = 0  # breaks the tie between those two
        self._entered: list[tuple[Order, float, float, float]] = []  # units, market price, paid
        # By column, the entries of this bar that older exits may not apply to: units, market price.
        self._added: defaultdict[int, list[tuple[Order, float, float]]] = defaultdict(list)

    @property
    def due(self) -> int:
        sleeping = self._sleeping
        while sleeping and ((top := sleeping[0][3]).order.status is not OPEN or top.is_replaced):
            heapq.heappop(sleeping)
        return sleeping[0][0] if sleeping else sys.maxsize

    def use(self) -> None:
        """Leave the fast path of plain market orders, for the rest of the run."""
        self.is_in_use = True
        self._executor.on_fill = self._on_fill

    def add(self, order: Order, bar: int, level: float | None) -> int:
        """Let an order wait from the close of `bar`, with its stop at `level`. Says until when."""
        if not self.is_in_use:
            self.use()
        if replaced := self._working.get(order):
            replaced.is_replaced = True
        resting = self._working[order] = Resting(order, self._tape, bar + 1, level)
        if order.reduce_only:
            self._exits.add(order)
        return self._sleep(resting, bar)

    def move_stop(self, order: Order, bar: int, stop: float) -> int | None:
        """`add` for a plain stop that has moved. Returns `due`, or None if it was set off."""
        resting, sleeping = self._working[order], self._sleeping
        if not resting.is_armed:
            return None
        self._sleeps = turn = self._sleeps + 1
        if sleeping[0][3] is resting:
            heapq.heapreplace(sleeping, (resting.moved_to(stop, bar + 1), order.id, turn, resting))
            if sleeping[0][3] is resting:
                return sleeping[0][0]
        else:
            resting.is_replaced = True
            resting = self._working[order] = Resting(order, self._tape, bar + 1, stop)
            heapq.heappush(sleeping, (resting.moved_to(stop, bar + 1), order.id, turn, resting))
        return self.due

    def stop_level(self, order: Order, bar: int) -> float | None:
        """Where a stop stands after the close of `bar`. None once it has been set off."""
        resting = self._working.get(order)
        if resting is None or not resting.is_armed:
            return None
        resting.trail(bar + 1)
        return resting.stop

    def record_level(self, order: Order, bar: int) -> None:
        """Write on a trailing stop where it stands after the close of `bar`."""
        if order.terms.trail is not None and (resting := self._working.get(order)):
            resting.trail(bar + 1)
            order.revise(max(bar, order.bar), order.terms._replace(stop=resting.stop))

    def cancel(self, order: Order, bar: int, reason: str) -> None:
        if order.status is OPEN:
            if order.terms.trail is not None:
                self.record_level(order, bar)
            if sibling := order.sibling:
                sibling.sibling = order.sibling = None
            self._working.pop(order, None)
            order.cancelled_at = bar
            order.end(CANCELLED, reason)

    def trade(
        self, bar: int, at_open: list[Match], before_gain: Callable[[int, list[int]], object]
    ) -> None:
        """Trade the market orders in `at_open` and the resting orders that this bar reaches.

        `before_gain` is told the columns whose adverse move is past, before they take a profit.
        """
        woken = []
        while self._sleeping and self._sleeping[0][0] <= bar:
            resting = heapq.heappop(self._sleeping)[3]
            if resting.order.status is OPEN and not resting.is_replaced:
                resting.trail(bar)
                woken.append(resting)

        self._added.clear()
        within, held = self._match(bar, woken, at_open), self._ledger.held
        if at_open:
            self._executor.execute(bar, at_open)
            self._open_brackets(bar, woken, within)
        while matches := within.take_next(held):
            gaining = []
            for order, _ in matches:
                if order.kind is STOP_LOSS and order.column in within.taking_profit:
                    self.ambiguous_bars.add((bar, order.column))
                elif order.terms.stop is None and held.get(order.column, 0.0) * order.quantity < 0:
                    gaining.append(order.column)
            if gaining:
                before_gain(bar, gaining)
            if self._added:
                matches = [match for match in matches if not self._trades_in_part(bar, *match)]
            self._executor.execute(bar, matches)
            if self._entered:
                self._open_brackets(bar, woken, within)

        for resting in woken:
            order = resting.order
            if order.last_bar == bar:
                order.end(EXPIRED, "not filled in time")
            if order.status is not OPEN or not resting.is_armed:  # a trail has ended
                self.record_level(order, bar - 1)
            if order.status is OPEN:
                self._sleep(resting, bar)
            else:
                self._working.pop(order, None)

    def open_brackets_after(self, bar: int) -> None:
        """Open the brackets of entries that filled at this bar's close."""
        for entered in self._take_entered():
            for order in self._exits.of_entry(bar, *entered):
                self.add(order, bar, order.stop)

    def _sleep(self, resting: Resting, bar: int) -> int:
        self._sleeps += 1
        wakes = resting.next_bar(bar + 1)
        heapq.heappush(self._sleeping, (wakes, resting.order.id, self._sleeps, resting))
        return wakes

    def _match(self, bar: int, woken: list[Resting], at_open: list[Match]) -> Reached:
        """Add the orders that trade at the open to `at_open`, and return those that trade later."""
        within, held = Reached(), self._ledger.held
        gapped_exits: list[Match] = []
        for resting in woken:
            order = resting.order
            candle = self._tape.candle(bar, order.column)
            if (first := candle.open) != first:
                continue
            # A stop-limit can trade at the opening price later in the bar, so ask the open alone.
            if (price := resting.match(bar, Candle(first, first, first, first))) is not None:
                if order.terms.limit is not None and not self._tape.has_open(bar, order.column):
                    # A gap cannot be shown.
                    price = min(max(resting.price_for(bar, order.limit), candle.low), candle.high)
                (gapped_exits if order.reduce_only else at_open).append((order, price))
            elif (price := resting.match(bar, candle)) is not None:
                within.add(order, price)
        # A reversal was sized to close the position itself, so the exits wait to be cancelled.
        # An exit with nothing to close waits too, for an entry at the same open.
        reversing = self._reversing(at_open) if gapped_exits else ()
        for order, price in gapped_exits:
            if order.column in reversing or held.get(order.column, 0.0) * order.quantity >= 0:
                within.add(order, price)
            else:
                at_open.append((order, price))
        return within

    def _reversing(self, matches: list[Match]) -> set[int]:
        """The columns whose position one of these orders takes to the other side."""
        held = self._ledger.held
        return {
            order.column
            for order, _ in matches
            if (units := held.get(order.column, 0.0)) * (units + order.units - order.filled) < 0
            and not order.reduce_only
        }

    def _trades_in_part(self, bar: int, order: Order, price: float) -> bool:
        """Keep an exit from selling what may have been bought after the bar had reached it."""
        if not order.reduce_only or order.status is not OPEN:
            return False
        position = sure = self._ledger.held.get(order.column, 0.0)
        for entry, units, entry_price in self._added.get(order.column, ()):
            # In doubt a stop is hit, and a limit is not.
            if self._tape.is_over(bar, entry, entry_price) or (
                order.limit is not None
                and Resting(order, self._tape, bar, order.stop).match(
                    bar, self._tape.after(bar, entry, entry_price)
                )
                is None
            ):
                sure -= units
        sure = sure if sure * position > 0 else 0.0
        left = order.quantity - order.filled
        if sure == position or position * left >= 0 or abs(left) <= abs(sure):
            return False
        self._executor.fill_part(bar, order, -sure, price)
        self._working[order].is_armed = order.stop is not None
        return True

    def _take_entered(self) -> list[tuple[Order, float, float, float]]:
        entered, self._entered = self._entered, []
        return entered

    def _open_brackets(self, bar: int, woken: list[Resting], within: Reached) -> None:
        """Match the exits of the entries just filled against what is left of the bar."""
        tape = self._tape
        for entry, units, price, paid in self._take_entered():
            exits = self._exits.of_entry(bar, entry, units, price, paid)
            if tape.is_over(bar, entry, price):
                for order in exits:
                    self.add(order, bar, order.stop)
                continue
            candle, certain = tape.candle(bar, entry.column), tape.after(bar, entry, price)
            possible = candle._replace(open=price)
            at_once: list[Match] = []
            for order in exits:
                # The entry bar's extreme may lie before the entry, unless that was at the open.
                order.trails_own_bar = certain == candle
                resting = Resting(order, tape, bar if order.trails_own_bar else bar + 1, order.stop)
                self._working[order] = resting
                woken.append(resting)
                if certain != possible and (
                    Resting(order, tape, bar, order.stop).match(bar, certain)
                    != Resting(order, tape, bar, order.stop).match(bar, possible)
                ):
                    self.ambiguous_bars.add((bar, entry.column))
                # In doubt a stop-loss is hit, and a take-profit is not.
                exit_price = resting.match(bar, certain if order.stop is None else possible)
                if exit_price == price:
                    at_once.append((order, price))
                elif exit_price is not None:
                    within.add(order, exit_price)
            self._executor.execute(bar, at_once)

    def _on_fill(self, bar: int, order: Order, units: float, price: float, paid: float) -> None:
        if order.has_bracket:
            self._entered.append((order, units, price, paid))
        self._exits.follow(bar, order, units)
        position = self._ledger.held.get(order.column, 0.0)
        if position * units > 0 and order.column in self._exits.placed:
            self._added[order.column].append((order, min(units, position, key=abs), price))
