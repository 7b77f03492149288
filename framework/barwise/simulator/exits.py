"""Orders that only close a position: brackets, protections and other reduce-only orders."""

import math
from collections import defaultdict
from collections.abc import Callable

from barwise.trading.order_checks import Pricing
from barwise.trading.orders import DUST, OPEN, STOP_LOSS, TAKE_PROFIT, Order, OrderKind
from barwise.trading.portfolio import Portfolio

OTHER_EXIT_FILLED = "the bracket's other exit filled"
POSITION_CLOSED = "the position was closed"


class Exits:
    """Makes the exits of entries, and keeps all exits in step with their positions.

    Attributes:
        placed: By column, the exits since the position was last closed. Some may have ended.
    """

    def __init__(
        self,
        portfolio: Portfolio,
        new_order: Callable[[int, int, float, OrderKind], Order],
        cancel: Callable[[Order, int, str], None],
    ) -> None:
        self.placed: defaultdict[int, dict[Order, None]] = defaultdict(dict)
        self._covering: dict[tuple[int, OrderKind], Order] = {}
        self._portfolio = portfolio
        self._new_order = new_order
        self._cancel = cancel

    def add(self, order: Order) -> None:
        self.placed[order.column][order] = None
        if order.covers_position:
            self._covering[order.column, order.kind] = order

    def of_entry(
        self, bar: int, entry: Order, units: float, price: float, paid: float
    ) -> list[Order]:
        """The exits for `units` of an entry, as far as they are still held."""
        column = entry.column
        position = self._portfolio.held.get(column, 0.0)
        if position * units <= 0:
            return []
        # A reversal's closing part needs no exit.
        units = position if entry.covers_position else min(units, position, key=abs)
        pricing, side, exits = Pricing(self._portfolio, bar, column), math.copysign(1, units), []
        for kind in (STOP_LOSS, TAKE_PROFIT):
            trails = kind is STOP_LOSS and entry.terms.trailing_stop_loss is not None
            terms = pricing.exit_terms(kind, entry.terms, side, price if trails else paid)
            if terms is None or (entry.covers_position and self._cover(column, kind)):
                continue
            order = self._new_order(bar, column, -units, kind)
            order.terms, order.tag, order.parent = terms, entry.tag, entry.id
            order.reduce_only, order.covers_position = True, entry.covers_position
            self.add(order)
            exits.append(order)
        if len(exits) == 2 and not entry.covers_position:
            exits[0].sibling, exits[1].sibling = exits[1], exits[0]
        return exits

    def follow(self, bar: int, order: Order, units: float) -> None:
        """Shrink, grow or cancel exits, now that `units` of an order have filled within `bar`."""
        column = order.column
        if sibling := order.sibling:
            if abs(sibling.quantity - sibling.filled - units) <= DUST * abs(units):
                self._cancel(sibling, bar - 1, OTHER_EXIT_FILLED)
            else:
                sibling.quantity -= units
        position = self._portfolio.held.get(column, 0.0)
        if (position - units) * units < 0 <= position * units:
            for other in self.placed.pop(column, ()):
                if other.quantity * units < 0:  # it waits for the position that comes next
                    self.placed[column][other] = None
                elif other is not order:
                    self._cancel(other, bar - 1, POSITION_CLOSED)
        elif self._covering:
            for kind in (STOP_LOSS, TAKE_PROFIT):
                if cover := self._cover(column, kind):
                    cover.quantity = cover.filled - position

    def _cover(self, column: int, kind: OrderKind) -> Order | None:
        order = self._covering.get((column, kind))
        return order if order and order.status is OPEN else None
