"""How matched orders become fills: costs, lots, volume caps, and fitting buys to the equity."""

import math
from collections.abc import Callable
from typing import Any

from barwise.bars import Bars
from barwise.errors import PluginError
from barwise.simulation.ledger import Ledger
from barwise.simulation.orders import CANCELLED, DUST, FILLED, OPEN, REFUSED, SHRUNK, Order
from barwise.simulation.terms import Slippage, Terms

Match = tuple[Order, float]  # an order, and the market price at which it trades
# An order, its market price, its units that close a position and those that open one.
Entry = tuple[Order, float, float, float]

NO_ROOM = "not enough cash or margin"


class Executor:
    """Fills orders that meet the market at the same moment, exits before entries."""

    def __init__(self, bars: Bars, terms: Terms, ledger: Ledger) -> None:
        self.ledger = ledger
        # Set once brackets are in use. Takes the bar, the order, its units and the market price.
        self.on_fill: Callable[[int, Order, float, float], None] | None = None
        self._fee = terms.commission.fee if terms.commission else None
        self._slippage = terms.slippage
        self._caps = [m for m in terms.slippage if type(m).capacity is not Slippage.capacity]
        self._traded: dict[int, tuple[int, float]] = {}  # by column: a bar, and its volume used
        self._members: Any = None if bars.members is None else bars.members.data
        self._share_factor: Any = None if bars.share_factor is None else bars.share_factor.data
        own_lots = {name: spec.lot for name, spec in terms.instruments.items() if spec.lot}
        self.lots = [own_lots.get(symbol, terms.lot) for symbol in bars.symbols]
        self._is_restricted = bool(self._caps or self._members is not None or any(self.lots))

    def execute(self, bar: int, matches: list[Match], at_close: bool = False) -> None:
        """Fill what can be filled. An order held back by a volume cap stays open."""
        held = self.ledger.held
        entries: list[Match] = []
        for match in matches:
            order, price = match
            if order.status is not OPEN:
                continue
            position = held.get(order.column, 0.0)
            units = order.units - order.filled
            if position * units >= 0:
                if order.reduce_only:
                    order.end(CANCELLED, "the position was already closed")
                else:
                    entries.append(match)
                continue
            excess = units / -position - 1
            if excess > DUST and not order.reduce_only:
                entries.append(match)
                continue
            if excess > -DUST:
                units = -position
            if self._is_restricted:
                self._fill_allowed(bar, order, self._allowed(bar, order, units), price)
            else:
                self.fill(bar, order, units, price)
                order.status = FILLED
        if len(entries) > 1:
            entries, later = self._independent(entries)
            self._enter(bar, entries, at_close)
            if later:
                self.execute(bar, later, at_close)
        elif entries:
            self._enter(bar, entries, at_close)

    def fill(self, bar: int, order: Order, units: float, price: float) -> None:
        """Trade `units` at the market price `price`, with costs."""
        column, ledger = order.column, self.ledger
        paid, slippage = price, 0.0
        if self._slippage:
            paid = self._slipped(bar, column, units, price, order.limit)
            slippage = (paid - price) * units * ledger.multiplier[column]
            if slippage:
                parts = [model.fraction(bar, column, abs(units)) for model in self._slippage]
                for model, part in zip(self._slippage, parts, strict=True):
                    ledger.costs[model.kind] += slippage * part / sum(parts)
        fee = self._commission(bar, column, units, paid) if self._fee else 0.0
        ledger.book(bar, column, order.id, units, paid, fee, slippage)
        order.filled += units
        if self.on_fill:
            self.on_fill(bar, order, units, price)

    def cost(
        self, bar: int, column: int, units: float, price: float, limit: float | None = None
    ) -> float:
        """Commission and slippage of a trade, in money."""
        cost = 0.0
        if self._slippage:
            paid = self._slipped(bar, column, units, price, limit)
            cost, price = (paid - price) * units * self.ledger.multiplier[column], paid
        return cost + self._commission(bar, column, units, price) if self._fee else cost

    def in_lots(self, bar: int, column: int, units: float, slack: float = DUST) -> float:
        """`units` rounded towards zero to whole lots of shares as traded."""
        lot = self.lots[column]
        if not lot:
            return units
        if self._share_factor is not None:
            factor = self._share_factor[bar, column]
            if factor != factor:  # no bar today: the fill will round
                return units
            lot /= factor
        return math.copysign(math.floor(abs(units) / lot + slack) * lot, units)

    def _commission(self, bar: int, column: int, units: float, price: float) -> float:
        assert self._fee
        shares = abs(units)
        value = shares * abs(price) * self.ledger.multiplier[column]
        if self._share_factor is not None and (factor := self._share_factor[bar, column]) > 0:
            shares *= factor
        fee = self._fee(shares, value)
        if fee - fee != 0:
            raise PluginError(f"the commission model returned {fee}. A fee must be finite.")
        return fee

    def _slipped(
        self, bar: int, column: int, units: float, price: float, limit: float | None
    ) -> float:
        fraction = sum(model.fraction(bar, column, abs(units)) for model in self._slippage)
        if not 0 <= fraction < math.inf:
            raise PluginError(f"a slippage model returned {fraction}. It must be zero or more.")
        paid = price + math.copysign(price * fraction, units)
        return limit if limit is not None and (paid - limit) * units > 0 else paid

    def _allowed(self, bar: int, order: Order, units: float) -> tuple[float, str]:
        """The part of `units` that may trade now, and why the rest never will ("": it waits)."""
        column, reason = order.column, "not a whole lot"
        position = self.ledger.held.get(column, 0.0)
        is_outside = self._members is not None and not self._members[bar, column]
        if is_outside and (position + units) * units > 0:
            units, reason = -position if position * units < 0 else 0.0, "not in the universe"
        if units != -position:
            # A target was rounded when placed; since then only the share factor can have moved.
            slack = 0.5 if order.kind == "target" else DUST
            units = self.in_lots(bar, column, units, slack)
        if self._caps:
            last_bar, used = self._traded.get(column, (bar, 0.0))
            used = used if last_bar == bar else 0.0
            room = max(min(model.capacity(bar, column) for model in self._caps) - used, 0.0)
            if abs(units) > room:
                units, reason = self.in_lots(bar, column, math.copysign(room, units)), ""
            self._traded[column] = bar, used + abs(units)
        return units, reason

    def _fill_allowed(
        self, bar: int, order: Order, allowed: tuple[float, str], price: float
    ) -> None:
        """Fill part or all of an order, and settle its fate unless the rest waits."""
        units, reason = allowed
        if units:
            self.fill(bar, order, units, price)
        is_whole = order.filled / order.units > 1 - DUST
        is_rounded_target = units and order.kind == "target" and reason == "not a whole lot"
        is_closed = order.reduce_only and order.column not in self.ledger.held
        if is_whole or is_rounded_target or is_closed:
            order.status = FILLED
        elif reason:
            order.end(SHRUNK if order.filled else REFUSED, reason)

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
                reverses = self.ledger.held.get(order.column, 0.0) * order.units < 0
                (later if reverses or earlier.units * order.units < 0 else now).append(match)
        return now, later

    def _enter(self, bar: int, matches: list[Match], at_close: bool) -> None:
        """Fill orders that add exposure, shrunk in proportion if they don't fit."""
        ledger = self.ledger
        room = ledger.cash
        if ledger.geared:
            prices = {
                column: ledger.marks[bar, column] if at_close else ledger.opening_price(bar, column)
                for column in ledger.geared
            }
            room = ledger.free_equity(prices | {order.column: price for order, price in matches})

        entries: list[Entry] = []
        reasons = {}
        needed = 0.0
        for order, price in matches:
            units = order.units - order.filled
            if self._is_restricted:
                units, reasons[order.id] = self._allowed(bar, order, units)
            position = ledger.held.get(order.column, 0.0)
            margin = ledger.margin_for(order.column, price)
            closing = 0.0
            if position * units < 0:
                closing = -position if abs(position) < abs(units) else units
                room += abs(closing) * margin
            needed += abs(units - closing) * margin
            entries.append((order, price, closing, units - closing))

        may_grow = order.all_in and len(entries) == 1 and not self._caps
        scale = self._largest_scale(bar, entries, needed, room, may_grow)
        for order, price, closing, opening in entries:
            units, reason = closing + opening * scale, reasons.get(order.id, NO_ROOM)
            if scale != 1 and self._is_restricted:
                units = closing + self.in_lots(bar, order.column, opening * scale)
            self._fill_allowed(bar, order, (units, NO_ROOM if scale < 1 else reason), price)

    def _largest_scale(
        self, bar: int, entries: list[Entry], needed: float, room: float, may_grow: bool
    ) -> float:
        """The factor on the entries' opening units at which margin and costs just fit `room`."""
        if not needed:
            return 1.0
        has_costs = self._fee or self._slippage
        scale = room / needed if may_grow or needed > room * (1 + 1e-12) else 1.0
        slope, last_scale, last_excess = needed, 0.0, -room
        # The secant method. Costs are all but linear in size, so it ends in two or three steps.
        for _ in range(20):
            if scale < DUST or not has_costs:
                break
            excess = needed * scale - room
            for order, price, closing, opening in entries:
                if units := closing + opening * scale:
                    excess += self.cost(bar, order.column, units, price, order.limit)
            if excess <= 1e-12 * room and ((scale == 1 and not may_grow) or excess > -1e-12 * room):
                break
            slope = max((excess - last_excess) / (scale - last_scale), needed)
            last_scale, last_excess = scale, excess
            scale -= excess / slope
            if scale == last_scale:
                break
        else:  # costs with steps: smaller orders cost no more, so this much less surely fits
            scale = last_scale - max(last_excess, 0.0) / needed
        return scale if scale >= DUST else 0.0
