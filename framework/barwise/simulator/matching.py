"""Where in a bar a limit or stop order trades.

Prices are multiplied by the order's side, so every rule is written once, for a buy: a stop is
above the market and a limit below it.
"""

import heapq
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from barwise.core.bars import Bars
from barwise.trading.orders import DUST, OPEN, Order

FIRST_LOOK = 16


class Candle(NamedTuple):
    """A bar, or the part of one that is left after an order was triggered."""

    open: float
    high: float
    low: float
    close: float

    def after(self, price: float) -> Candle:
        """What certainly happened after the bar first reached `price`."""
        if price > self.open:
            return Candle(price, self.high, min(price, self.close), self.close)
        if price < self.open:
            return Candle(price, max(price, self.close), self.low, self.close)
        return self


class Resting:
    """A limit or stop order waiting for its price."""

    __slots__ = ("look", "order", "passed_by", "side", "stop", "trailed_to")

    def __init__(self, order: Order, trails_from: int, on_touch: bool) -> None:
        self.order = order
        # More than rounding, so that 2.00 - 0.01 is only touched by a low of 1.99.
        self.passed_by = 0.0 if on_touch else DUST * (abs(order.limit or 0.0) or 1.0)
        self.side = 1.0 if order.units > 0 else -1.0
        self.stop = order.stop  # None once triggered; a trailing stop moves it
        self.trailed_to = trails_from
        self.look = FIRST_LOOK

    def match(self, candle: Candle) -> float | None:
        """The price at which the order trades on this candle, if it does."""
        side, limit = self.side, self.order.limit
        if self.stop is not None:
            if side * (candle.high if side > 0 else candle.low) < side * self.stop:
                return None
            candle = candle.after(side * max(side * candle.open, side * self.stop))
            self.stop = None
        if limit is None or side * candle.open <= side * limit - self.passed_by:
            return candle.open
        best = candle.low if side > 0 else candle.high
        return limit if side * best <= side * limit - self.passed_by else None

    def trail(self, bars: Bars, bar: int) -> None:
        """Move a trailing stop up to the start of `bar`. It never moves within a bar."""
        distance = self.order.trail
        if distance is None or self.stop is None or self.trailed_to >= bar:
            return
        best = (bars.low if self.side > 0 else bars.high)[self.trailed_to : bar, self.order.column]
        level = np.fmin.reduce(self.side * best + distance, initial=self.side * self.stop)
        self.stop = self.side * float(level)
        self.trailed_to = bar

    def next_bar(self, bars: Bars, start: int) -> int:
        """The first bar from `start` on which the order may trade, or must be looked at again.

        The search reaches twice as far each time, so an order that is soon cancelled costs little
        and one that rests for years is visited a handful of times.
        """
        order, side = self.order, self.side
        span = slice(start, start + self.look), order.column
        rising, falling = (bars.high, bars.low) if side > 0 else (bars.low, bars.high)
        if self.stop is not None:
            level = side * self.stop
            if order.trail is not None:
                self.trail(bars, start)
                levels = np.append(side * self.stop, side * falling[span] + order.trail)
                level = np.fmin.accumulate(levels)[:-1]  # type: ignore[assignment]
            reached = side * rising[span] >= level
        elif order.limit is not None:
            reached = side * falling[span] <= side * order.limit - self.passed_by
        else:
            return start
        offset = int(reached.argmax()) if len(reached) else 0
        bar = start + (offset if len(reached) and reached[offset] else self.look)
        self.look *= 2
        return bar if order.last_bar is None else min(bar, order.last_bar)


# How far along a fall or a rise an order lies, then what decides a tie: the strategy's own orders
# go before the exits that they may cancel, and older before newer.
_Place = tuple[float, bool, int, Order, float]


class Reached:
    """The orders that one bar reaches after its open, in the order in which it meets them.

    A fall meets the higher price first, and a rise the lower. Whether the fall or the rise came
    first is unknown: the one that hurts the position is taken, and without a position a stop's.
    """

    def __init__(self) -> None:
        self.orders: set[Order] = set()
        self._heaps: dict[int, tuple[list[_Place], list[_Place]]] = {}  # by column: fall, rise

    def add(self, order: Order, price: float) -> None:
        self.orders.add(order)
        rises = (order.units > 0) == (order.stop is not None)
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
