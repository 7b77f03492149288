"""Where a trade's stops and targets stood on each bar."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from barwise.core.arrays import AnyArray, Floats, Indices
from barwise.simulator.exits import OTHER_EXIT_FILLED, POSITION_CLOSED
from barwise.simulator.history import History
from barwise.simulator.matching import trailing_levels
from barwise.trading.orders import AT_MARKET, EXPIRED, OPEN, Order


class ExitLevel(NamedTuple):
    """One order. From each of `bars` on it stood at that price, as traded, up to bar `last`."""

    is_stop: bool
    bars: Indices
    prices: Floats
    last: int


class ExitLevels:
    """Finds the stop and limit orders that worked against a position."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._orders: dict[tuple[int, bool], list[Order]] = defaultdict(list)
        self._spans: dict[tuple[int, bool], Indices] = {}
        for order in history.orders_with_terms:
            if order.kind not in AT_MARKET and (order.stop, order.limit) != (None, None):
                self._orders[order.column, order.quantity < 0].append(order)
        fills = history.fills if self._orders else history.fills[:0]
        self._filled_at = dict(zip(fills["order"].tolist(), fills["bar"].tolist(), strict=True))

    def of_trade(self, fills: AnyArray, is_long: bool, is_open: bool) -> list[ExitLevel]:
        """`fills` are the trade's events in the ledger."""
        key = int(fills["column"][0]), is_long
        if not (orders := self._orders.get(key)):
            return []
        if key not in self._spans:
            self._spans[key] = np.array([(o.bar, self._last_bar(o)) for o in orders]).T
        placed, ended = self._spans[key]
        entry = int(fills["bar"][0])
        exit = len(self._history.bars) - 1 if is_open else int(fills["bar"][-1])
        own, found = set(fills["order"].tolist()), []
        for each in np.flatnonzero((placed <= exit) & (ended >= entry)).tolist():
            order, last = orders[each], min(int(ended[each]), exit)
            if order.parent is not None:
                belongs = order.parent in own
            else:  # one that ended on the entry's bar was an earlier trade's
                belongs = ended[each] > entry or order.id in own
            if belongs and (level := self._level(order, entry, last)):
                found.append(level)
        return found

    def _last_bar(self, order: Order) -> int:
        """The last bar on which it was at work, if only for a part. -1 if that is not known."""
        if order.status is OPEN:
            return len(self._history.bars) - 1
        if order.cancelled_at is not None:
            return order.cancelled_at + (order.reason in (OTHER_EXIT_FILLED, POSITION_CLOSED))
        if order.status is EXPIRED and order.last_bar is not None:
            return order.last_bar
        return int(self._filled_at.get(order.id, -1))

    def _level(self, order: Order, entry: int, last: int) -> ExitLevel | None:
        bars, instruments = self._history.bars, self._history.instruments
        side, column = 1.0 if order.quantity > 0 else -1.0, order.column
        # A bracket works from its entry's fill on, and any other order from the next bar.
        first = max(order.bar + (order.parent is None), entry)
        if first > last:
            return None
        prices = np.full(last + 1 - order.bar, np.nan)  # from the order's own bar on
        versions = order.all_versions()
        ends = [*(min(bar, last) for bar, _ in versions[1:]), last]
        for number, ((bar, terms), end) in enumerate(zip(versions, ends, strict=True)):
            level = terms.limit if terms.stop is None else terms.stop
            assert level is not None
            prices[bar + (number > 0) - order.bar : end + 1 - order.bar] = level
            since = bar if number == 0 and order.trails_own_bar else bar + 1
            if terms.trail is not None and since < end:
                # The simulator records only a trail's ends, so its own rule gives the rest.
                cells = slice(since, end), column
                moves = trailing_levels(bars, instruments, cells, side, terms.trail)
                trail = side * np.fmin.accumulate(np.fmin(moves, side * level))
                prices[since + 1 - order.bar : end + 1 - order.bar] = trail
        rows = slice(first, last + 1)
        prices = instruments.traded_prices(prices[first - order.bar :], rows, column)
        changes = np.flatnonzero(np.append(True, prices[1:] != prices[:-1]))
        return ExitLevel(order.stop is not None, first + changes, prices[changes], last)
