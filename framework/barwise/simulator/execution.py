"""How matched orders become fills: exits first, then entries fitted to the free equity."""

from collections.abc import Callable
from functools import partial
from typing import Any

from barwise.core.bars import Bars
from barwise.simulator.cost_model import CostModel
from barwise.simulator.fitting import fits, fitting_scale
from barwise.simulator.ledger import Ledger
from barwise.trading.broker import Quote
from barwise.trading.instruments import NO_LOT
from barwise.trading.orders import (
    CANCELLED,
    DUST,
    FILLED,
    NO_ROOM,
    OPEN,
    REFUSED,
    SHRUNK,
    TARGET,
    Order,
)

Match = tuple[Order, float]  # an order, and the market price at which it trades
# An order, its market price, its units, the part of them that closes a position, and its quote.
Entry = tuple[Order, float, float, float, Quote]


class Executor:
    """Fills the orders that meet the market at the same moment."""

    def __init__(
        self, bars: Bars, ledger: Ledger, costs: CostModel, is_selling: Callable[[], bool]
    ) -> None:
        # Set once brackets are in use. Takes the bar, the order, its units, the market price and
        # the price paid.
        self.on_fill: Callable[[int, Order, float, float, float], None] | None = None
        self._ledger = ledger
        self._costs = costs
        self._instruments = instruments = ledger.instruments
        self._is_selling = is_selling
        self._members: Any = None if bars.members is None else bars.members.data
        self._is_restricted = bool(costs.caps or bars.members is not None or any(instruments.lots))
        # Why part of an order was held back. None if the rest fills on a later bar.
        self._shortfalls: dict[Order, str | None] = {}

    def execute(self, bar: int, matches: list[Match], at_close: bool = False) -> None:
        """Fill what can be filled. An order held back by a volume cap stays open."""
        held = self._ledger.held
        entries: list[Match] = []
        for match in matches:
            order, price = match
            if order.status is not OPEN:
                continue
            position = held.get(order.column, 0.0)
            units = order.quantity - order.filled
            if position * units >= 0.0:
                if order.reduce_only:
                    order.end(CANCELLED, "the position was already closed")
                else:
                    entries.append(match)
                continue
            excess = units / -position - 1.0
            if excess > -DUST:
                if excess > DUST and not order.reduce_only:  # a reversal
                    entries.append(match)
                    continue
                units = -position
            if self._is_restricted:
                units = self._allowed(bar, order, units)
            self.fill(bar, order, units, price)
        if len(entries) > 1 and len({order.column for order, _ in entries}) < len(entries):
            entries, later = self._independent(entries)
            self._enter(bar, entries, at_close)
            self.execute(bar, later, at_close)
        elif entries:
            self._enter(bar, entries, at_close)

    def fill(
        self, bar: int, order: Order, units: float, price: float, quote: Quote | None = None
    ) -> None:
        """Trade `units` at the market price `price`, and settle the order's fate."""
        if units:
            column = order.column
            paid, fee, slippage = quote or self._costs.quote(bar, column, units, price, order)
            parts = self._costs.split(bar, order, units, price, slippage) if slippage else None
            self._ledger.book(bar, column, order.id, units, paid, fee, slippage, parts)
            order.filled += units
            if self.on_fill:
                self.on_fill(bar, order, units, price, paid)
        if not self._shortfalls or order not in self._shortfalls:
            order.status = FILLED
        elif reason := self._shortfalls.pop(order):
            order.end(SHRUNK if order.filled else REFUSED, reason)

    def fill_part(self, bar: int, order: Order, units: float, price: float) -> None:
        """Trade some of an exit, and leave the rest working."""
        if self._is_restricted:
            units = self._allowed(bar, order, units)
        self._shortfalls[order] = None
        self.fill(bar, order, units, price)

    def _allowed(self, bar: int, order: Order, units: float) -> float:
        """The part of `units` that the universe, lots and volume let trade now."""
        column, instruments = order.column, self._instruments
        position = self._ledger.held.get(column, 0.0)
        is_outside = self._members is not None and not self._members[bar, column]
        if is_outside and (position + units) * units > 0:
            units = -position if position * units < 0 else 0.0
            self._shortfalls[order] = "not in the universe"
        if instruments.lots[column] and units and units != -position:
            # A target was rounded when placed; since then only the share factor can have moved.
            is_target = order.kind is TARGET
            whole = instruments.in_lots(bar, column, units, 0.5 if is_target else DUST)
            if units * position < -position * position and not instruments.in_lots(
                bar, column, position + units
            ):
                whole = -position  # meant to close, so the part of a lot from dividends goes too
            if not whole or (whole / units < 1 - DUST and not is_target):
                self._shortfalls[order] = NO_LOT
            units = min(whole, -position, key=abs) if order.reduce_only else whole
        if self._costs.caps and (claimed := self._costs.claim_volume(bar, column, units)) != units:
            units = claimed
            self._shortfalls[order] = None
        return -position if abs(position + units) < DUST * abs(position) else units

    def _independent(self, entries: list[Match]) -> tuple[list[Match], list[Match]]:
        """Split off the entries whose effect depends on an earlier one in the same symbol."""
        now: list[Match] = []
        later: list[Match] = []
        first: dict[int, Order] = {}
        for match in entries:
            order = match[0]
            earlier = first.setdefault(order.column, order)
            if earlier is order:
                now.append(match)
            else:
                reverses = self._ledger.held.get(order.column, 0.0) * order.quantity < 0
                (later if reverses or earlier.quantity * order.quantity < 0 else now).append(match)
        return now, later

    def _enter(self, bar: int, matches: list[Match], at_close: bool) -> None:
        """Fill orders that add exposure, shrunk in proportion if they don't fit."""
        ledger, instruments = self._ledger, self._instruments
        room = ledger.free_equity(bar, matches, at_close) if ledger.leveraged else ledger.cash
        entries: list[Entry] = []
        needed = costs = 0.0
        for order, price in matches:
            column, units = order.column, order.quantity - order.filled
            if self._is_restricted and not (units := self._allowed(bar, order, units)):
                self.fill(bar, order, 0.0, price)
                continue
            position = ledger.held.get(column, 0.0)
            margin = instruments.margin_for(bar, column, price)
            closing = 0.0
            if position * units < 0.0:
                closing = min(-position, units, key=abs)
                room += abs(closing) * margin
            quote = self._costs.quote(bar, column, units, price, order)
            needed += abs(units - closing) * margin
            costs += quote[1] + quote[2]
            entries.append((order, price, units, closing, quote))

        excess = needed + costs - room
        may_grow = order.all_in and len(matches) == 1 and not self._costs.caps
        if fits(needed, excess, room) and not (may_grow and needed):
            for order, price, units, _, quote in entries:
                self.fill(bar, order, units, price, quote)
            return
        scale = fitting_scale(needed, excess, room, partial(self._costs_at, bar, entries))
        # A holiday or a volume cap can hold up the sales that are to pay for a target's purchases.
        is_selling = self._is_selling()
        for order, price, units, closing, _ in entries:
            fitted = closing + instruments.in_lots(bar, order.column, (units - closing) * scale)
            if fitted / units < 1 - DUST:
                waits = is_selling and order.kind is TARGET
                self._shortfalls[order] = None if waits else NO_ROOM
            self.fill(bar, order, fitted, price)

    def _costs_at(self, bar: int, entries: list[Entry], scale: float) -> float:
        costs = 0.0
        for order, price, units, closing, _ in entries:
            if fitted := closing + (units - closing) * scale:
                _, fee, slippage = self._costs.quote(bar, order.column, fitted, price, order)
                costs += fee + slippage
        return costs
