"""Limit orders, stop orders and brackets: when they wake, and in what order they trade."""

import heapq
import sys
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from barwise.core.bars import Bars
from barwise.simulator.execution import Executor, Match
from barwise.simulator.ledger import Ledger
from barwise.simulator.matching import Candle, Reached, Resting
from barwise.trading.orders import CANCELLED, DUST, EXPIRED, OPEN, Order, OrderKind


class RestingOrders:
    """Orders that wait for a price. Each sleeps until the first bar on which it may trade."""

    def __init__(
        self,
        bars: Bars,
        ledger: Ledger,
        executor: Executor,
        new_order: Callable[[int, int, float, OrderKind], Order],
        on_touch: bool,
    ) -> None:
        self.is_in_use = False  # stays false for a run of plain market orders
        self.ambiguous_bars: set[tuple[int, int]] = set()  # (bar, column)
        self._bars = bars
        self._prices: Any = [table.data for table in (bars.open, bars.high, bars.low, bars.close)]
        # With highs and lows but no opens, the close stands in for the open, yet comes last.
        self._opened: Any = bars.opened.data
        self._on_touch = on_touch
        self._ledger = ledger
        self._executor = executor
        self._new_order = new_order
        self._sleeping: list[tuple[int, int, Resting]] = []  # a heap by bar, then order id
        self._exits: defaultdict[int, list[Order]] = defaultdict(list)  # of brackets, by column
        self._entered: list[tuple[Order, float, float]] = []  # entry, units, market price

    @property
    def due(self) -> int:
        sleeping = self._sleeping
        while sleeping and sleeping[0][2].order.status is not OPEN:
            heapq.heappop(sleeping)
        return sleeping[0][0] if sleeping else sys.maxsize

    def stop_levels(self, bar: int) -> dict[int, float | None]:
        """By order id, where each stop stands as the coming `bar` opens. None once triggered."""
        for *_, resting in self._sleeping:
            resting.trail(self._bars, bar)
        return {id: resting.stop for _, id, resting in self._sleeping}

    def use(self) -> None:
        """Leave the fast path of plain market orders, for the rest of the run."""
        self.is_in_use = True
        self._executor.on_fill = self._on_fill

    def add(self, order: Order, bar: int, level: float | None) -> None:
        """Let an order wait from the close of `bar`, with its stop at `level`."""
        self.use()
        resting = Resting(order, bar + 1, self._on_touch)
        resting.stop = level
        if order.reduce_only:
            self._exits[order.column].append(order)
        self._sleep(resting, bar)

    def trade(self, bar: int, at_open: list[Match]) -> None:
        """Trade the market orders in `at_open` and the resting orders that this bar reaches."""
        woken = []
        while self._sleeping and self._sleeping[0][0] <= bar:
            resting = heapq.heappop(self._sleeping)[2]
            if resting.order.status is OPEN:
                resting.trail(self._bars, bar)
                woken.append(resting)

        within = Reached()
        gapped_exits: list[Match] = []
        for resting in woken:
            candle = self._candle(bar, resting.order.column)
            if candle.open != candle.open:
                continue
            # A stop-limit can trade at the opening price later in the bar, so ask the open alone.
            if (price := resting.match(Candle(*[candle.open] * 4))) is not None:
                limit = resting.order.limit
                if limit is not None and not self._opened[bar, resting.order.column]:
                    price = min(max(limit, candle.low), candle.high)  # a gap cannot be shown
                matches = gapped_exits if resting.order.reduce_only else at_open
                matches.append((resting.order, price))
            elif (price := resting.match(candle)) is not None:
                within.add(resting.order, price)
        # A reversal was sized to close the position itself, so the exits wait to be cancelled.
        reversing = self._reversing(at_open) if gapped_exits else ()
        for order, price in gapped_exits:
            if order.column in reversing:
                within.add(order, price)
            else:
                at_open.append((order, price))
        self._executor.execute(bar, at_open)
        self._open_brackets(bar, woken, within)
        while matches := within.take_next(self._ledger.held):
            for order, _ in matches:
                if order.sibling in within.orders:
                    self.ambiguous_bars.add((bar, order.column))
            self._executor.execute(bar, matches)
            self._open_brackets(bar, woken, within)

        for resting in woken:
            if resting.order.last_bar == bar:
                resting.order.end(EXPIRED, "not filled in time")
            if resting.order.status is OPEN:
                self._sleep(resting, bar)

    def open_brackets_after(self, bar: int) -> None:
        """Open the brackets of entries that filled at this bar's close."""
        for entry, units, price in self._take_entered():
            self._sleep_bracket(bar, entry, units, price)

    def _sleep_bracket(self, bar: int, entry: Order, units: float, price: float) -> None:
        for order in self._bracket(bar, entry, units, price):
            self._sleep(Resting(order, bar + 1, self._on_touch), bar)

    def _sleep(self, resting: Resting, bar: int) -> None:
        order = resting.order
        heapq.heappush(self._sleeping, (resting.next_bar(self._bars, bar + 1), order.id, resting))

    def _candle(self, bar: int, column: int) -> Candle:
        opens, highs, lows, closes = self._prices
        cell = bar, column
        return Candle(opens[cell], highs[cell], lows[cell], closes[cell])

    def _reversing(self, matches: list[Match]) -> set[int]:
        """The columns whose position one of these orders takes to the other side."""
        held = self._ledger.held
        return {
            order.column
            for order, _ in matches
            if (units := held.get(order.column, 0.0)) * (units + order.units - order.filled) < 0
        }

    def _take_entered(self) -> list[tuple[Order, float, float]]:
        entered, self._entered = self._entered, []
        return entered

    def _open_brackets(self, bar: int, woken: list[Resting], within: Reached) -> None:
        """Match the exits of the entries just filled against what is left of the bar."""
        for entry, units, price in self._take_entered():
            candle = self._candle(bar, entry.column)
            if (
                not self._opened[bar, entry.column] and price == candle.close
            ):  # the bar was over by the fill
                self._sleep_bracket(bar, entry, units, price)
                continue
            certain = candle.after(price)
            # A stop-limit that filled on the way back may have been set off by the bar's extreme.
            came_back = price == entry.limit and ((entry.stop or price) - price) * units > 0
            if came_back or not self._opened[bar, entry.column]:
                certain = Candle(
                    price, max(price, candle.close), min(price, candle.close), candle.close
                )
            possible = candle._replace(open=price)
            at_once: list[Match] = []
            for order in self._bracket(bar, entry, units, price):
                # The entry bar's extreme may lie before the entry, unless that was at the open.
                resting = Resting(order, bar if certain is candle else bar + 1, self._on_touch)
                woken.append(resting)
                if certain != possible and (
                    Resting(order, bar, self._on_touch).match(certain)
                    != Resting(order, bar, self._on_touch).match(possible)
                ):
                    self.ambiguous_bars.add((bar, entry.column))
                # In doubt a stop-loss is hit, and a take-profit is not.
                exit_price = resting.match(certain if order.stop is None else possible)
                if exit_price == price:
                    at_once.append((order, price))
                elif exit_price is not None:
                    within.add(order, exit_price)
            self._executor.execute(bar, at_once)

    def _bracket(self, bar: int, entry: Order, units: float, price: float) -> list[Order]:
        """The exits for `units` of an entry, as far as they are still held."""
        position = self._ledger.held.get(entry.column, 0.0)
        if position * units <= 0:
            return []
        units = min(units, position, key=abs)  # a reversal's closing part needs no exit
        exits = []
        if entry.stop_loss is not None or entry.trailing_stop_loss is not None:
            stop = self._new_order(bar, entry.column, -units, OrderKind.STOP_LOSS)
            stop.stop, stop.trail = entry.stop_loss, entry.trailing_stop_loss
            if stop.trail is not None:
                stop.stop = price - stop.trail if units > 0 else price + stop.trail
            exits.append(stop)
        if entry.take_profit is not None:
            exits.append(self._new_order(bar, entry.column, -units, OrderKind.TAKE_PROFIT))
            exits[-1].limit = entry.take_profit
        for order in exits:
            order.reduce_only, order.tag = True, entry.tag
        if len(exits) == 2:
            exits[0].sibling, exits[1].sibling = exits[1], exits[0]
        others = [order for order in self._exits[entry.column] if order.status is OPEN]
        self._exits[entry.column] = others + exits
        return exits

    def _on_fill(self, bar: int, order: Order, units: float, price: float) -> None:
        if order.has_bracket:
            self._entered.append((order, units, price))
        if sibling := order.sibling:
            if abs(sibling.units - sibling.filled - units) <= DUST * abs(units):
                sibling.end(CANCELLED, "the bracket's other exit filled")
            else:
                sibling.units -= units
        position = self._ledger.held.get(order.column, 0.0)
        if position * (position - units) <= 0:
            for exit_order in self._exits.pop(order.column, ()):
                if exit_order is not order:
                    exit_order.end(CANCELLED, "the position was closed")
