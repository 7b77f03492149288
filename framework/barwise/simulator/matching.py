"""Where in a bar a limit or stop order trades.

Prices are multiplied by the order's side, so every rule is written once, for a buy: a stop is
above the market and a limit below it.
"""

import heapq
from collections.abc import Mapping
from typing import Any

import numpy as np

from barwise.core.bars import Bars
from barwise.simulator.tape import Candle, Tape
from barwise.trading.instruments import Instruments
from barwise.trading.orders import OPEN, TAKE_PROFIT, Level, Order, Percent

FIRST_LOOK = 64


class Resting:
    """A limit or stop order waiting for its price.

    Attributes:
        is_armed: Whether it has a stop that has not been set off.
        stop: Where that stands. A trailing stop moves it.
        is_replaced: Whether the order was amended, and another of these now works it.
    """

    __slots__ = ("is_armed", "is_replaced", "look", "order", "side", "stop", "tape", "trailed_to")

    def __init__(self, order: Order, tape: Tape, trails_from: int, stop: float | None) -> None:
        self.order = order
        self.tape = tape
        self.side = 1.0 if order.quantity > 0 else -1.0
        self.is_armed = stop is not None
        self.is_replaced = False
        self.stop = (order.terms.stop if stop is None else stop) or 0.0
        self.trailed_to = trails_from
        self.look = FIRST_LOOK

    def price_for(self, bar: int, level: float) -> float:
        """The market price at which the order's side of the quote stands at `level`."""
        if not self.tape.half_spreads:
            return level
        return level - self.side * self.tape.half_spread(bar, self.order.column, self.side)

    def match(self, bar: int, candle: Candle) -> float | None:
        """The market price at which the order trades on this part of a bar, if it does."""
        side, limit = self.side, self.order.terms.limit
        if self.is_armed:
            stop = self.price_for(bar, self.stop)
            if side * (candle.high if side > 0 else candle.low) < side * stop:
                return None
            candle = candle.after(side * max(side * candle.open, side * stop))
            self.is_armed = False
        if limit is None:
            return candle.open
        price = self.price_for(bar, limit)
        needed = side * price - self.tape.passed_by(limit)
        if self.tape.half_spreads:
            needed -= self.tape.doubt(bar, self.order.column, side)
        if side * candle.open <= needed:
            return candle.open
        return price if side * (candle.low if side > 0 else candle.high) <= needed else None

    def trail(self, bar: int) -> None:
        """Move a trailing stop up to the start of `bar`. It never moves within a bar."""
        if self.order.terms.trail is not None and self.is_armed and self.trailed_to < bar:
            levels = self._trailing_levels(slice(self.trailed_to, bar))
            self.stop = self.side * float(np.fmin.reduce(levels, initial=self.side * self.stop))
            self.trailed_to = bar

    def next_bar(self, start: int) -> int:
        """The first bar from `start` on which the order may trade, or must be looked at again.

        The search reaches twice as far each time, so an order that is soon cancelled costs little
        and one that rests for years is visited a handful of times.
        """
        order, side, tape = self.order, self.side, self.tape
        span = slice(start, start + self.look), order.column
        level: Any = self.stop if self.is_armed else order.terms.limit
        if level is None:
            return start
        if self.is_armed and order.terms.trail is not None:
            self.trail(start)
            levels = np.concatenate(([side * self.stop], self._trailing_levels(span[0])))
            level = side * np.fmin.accumulate(levels)[:-1]
        if tape.half_spreads:
            level = level - side * tape.half_spreads[side][span]
        if not self.is_armed:
            level = level - side * tape.passed_by(order.limit)
        rises = (side > 0) == self.is_armed
        reached = tape.bars.high[span] >= level if rises else tape.bars.low[span] <= level
        offset = reached.tobytes().find(1)  # in a fraction of the time of argmax
        bar = start + (self.look if offset < 0 else offset)
        self.look *= 2
        return bar if order.last_bar is None else min(bar, order.last_bar)

    def moved_to(self, stop: float, start: int) -> int:
        """`next_bar` for a stop that has moved. It looks at one bar, since it may move again."""
        self.stop, self.look, tape = stop, FIRST_LOOK, self.tape
        if tape.half_spreads or start == tape.length:
            return start
        if self.side > 0.0:
            return start if tape.highs[start, self.order.column] >= stop else start + 1
        return start if tape.lows[start, self.order.column] <= stop else start + 1

    def _trailing_levels(self, rows: slice) -> Any:
        order, tape = self.order, self.tape
        cells = rows, order.column
        return trailing_levels(tape.bars, tape.instruments, cells, self.side, order.terms.trail)


def trailing_levels(
    bars: Bars, instruments: Instruments, cells: tuple[slice, int], side: float, distance: Level
) -> Any:
    """Where the best price of each bar would put a trailing stop, times the side."""
    best = (bars.low if side > 0 else bars.high)[cells]
    if isinstance(distance, Percent):
        return side * best + distance.value / 100 * np.abs(best - instruments.shifts(*cells))
    return side * best + (distance or 0.0)


# How far along a fall or a rise an order lies, then what decides a tie: the strategy's own orders
# go before the exits that they may cancel, and older before newer.
_Place = tuple[float, bool, int, Order, float]


class Reached:
    """The orders that one bar reaches after its open, in the order in which it meets them.

    A fall meets the higher price first, and a rise the lower. Whether the fall or the rise came
    first is unknown: the one that hurts the position is taken, and without a position a stop's.
    """

    def __init__(self) -> None:
        self.taking_profit: set[int] = set()  # the columns with a take-profit among them
        self._heaps: dict[int, tuple[list[_Place], list[_Place]]] = {}  # by column: fall, rise

    def add(self, order: Order, price: float) -> None:
        if order.kind is TAKE_PROFIT:
            self.taking_profit.add(order.column)
        rises = (order.quantity > 0) == (order.terms.stop is not None)
        place = price if rises else -price, order.reduce_only, order.id, order, price
        heapq.heappush(self._heaps.setdefault(order.column, ([], []))[rises], place)

    def take_next(self, held: Mapping[int, float]) -> list[tuple[Order, float]]:
        """Each symbol's next open order, and its price."""
        matches = []
        for column, (fall, rise) in list(self._heaps.items()):
            for heap in fall, rise:
                while heap and heap[0][3].status is not OPEN:
                    heapq.heappop(heap)
            if not (fall and rise):
                heap = fall or rise
            elif column in held:
                heap = fall if held[column] > 0 else rise
            else:
                heap = min(fall, rise, key=lambda heap: (heap[0][3].stop is None, heap[0][2]))
            if heap:
                matches.append(heapq.heappop(heap)[3:])
            else:
                del self._heaps[column]
        return matches
