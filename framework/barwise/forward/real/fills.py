"""Booking real fills, each to the order that it came from."""

import math
from collections import defaultdict

from barwise.forward.real.attribution import could_fill, trailed_stop
from barwise.forward.real.cash_flows import price_noise
from barwise.forward.real.dividends import CashDividends
from barwise.forward.real.inference import SAME_SIZE, Simulated
from barwise.forward.real.reported import Reported, Trade
from barwise.forward.resuming.adjusting import fit_exits
from barwise.forward.tickets.broker_terms import BrokerTerms
from barwise.simulator.ledger import Event
from barwise.trading.orders import FILLED, MARKET, Order


class FillBooker:
    """Books the fills that a statement lists, and the `inferred` ones that it leaves out.

    `simulated` are the simulator's fills of the last ticket, and `lapsed` the entries that earlier
    statements did not show in time.

    Attributes:
        ticketed: The ids of the orders that the real broker had after the last ticket.
        unlisted: The symbols that were traded with no fill listed.
        noise: By how much the cash may be off, because prices had to be guessed.
        costs_by_bar: The real and the simulated costs of the fills that have both.
    """

    def __init__(
        self,
        broker: CashDividends,
        first: int,
        reported: Reported,
        simulated: list[Simulated],
        inferred: list[Simulated],
        lapsed: list[Order],
    ) -> None:
        self._broker, self._first, self._reported, self._lapsed = broker, first, reported, lapsed
        self.ticketed = {order.id for order in broker.working_orders()}
        self.unlisted: set[str] = set()
        self.noise = 0.0
        self.costs_by_bar: defaultdict[int, list[float]] = defaultdict(lambda: [0.0, 0.0])
        self._simulated = {fill.order.id: fill for fill in reversed(simulated)}
        self._listed_units: defaultdict[tuple[int, int], float] = defaultdict(float)
        self._listed: defaultdict[int, list[Trade]] = defaultdict(list)
        for trade in reported.trades:
            self._listed[max(trade.bar, first + 1)].append(trade)
        self._inferred: defaultdict[int, list[Simulated]] = defaultdict(list)
        for fill in inferred:
            self._inferred[fill.trade.bar].append(fill)

    def book_bar(self, bar: int) -> None:
        waiting = [fill for fill in self._inferred[bar] if not self._book_inferred(fill)]
        self._book_listed(bar, self._listed[bar])
        for fill in waiting:  # the exit of an entry that is listed
            self._book_inferred(fill)

    def book_unlisted(self, order: Order, trade: Trade) -> None:
        self.note_unlisted(trade)
        self._book(trade.bar, order, trade)

    def note_unlisted(self, trade: Trade) -> None:
        bar, column, units, price, fee, _ = trade
        self.unlisted.add(self._broker.bars.symbols[column])
        self._reported.note_unlisted(bar, column, units)
        self.noise += fee + price_noise(self._broker.ledger, self._first, column, units, price)

    def live_orders(self, column: int, units: float) -> list[Order]:
        """The orders on this side that the real broker has: those of a ticket, and brackets."""
        return [
            order
            for order in self._broker.working_orders(column)
            if order.units * units > 0 and (order.id in self.ticketed or order.parent is not None)
        ]

    def lapsed_orders(self, column: int, units: float) -> list[Order]:
        """Those on this side, the newest first."""
        own = (o for o in reversed(self._lapsed) if o.column == column and o.status is not FILLED)
        return [order for order in own if order.units * units > 0]

    def _book_inferred(self, fill: Simulated) -> bool:
        """False if no live order matches the simulator's."""
        trade, model = fill.trade, fill.order
        ratio = self._reported.at_end(trade).units / trade.units
        trade = trade._replace(units=trade.units / ratio, price=trade.price * ratio)
        for order in self.live_orders(trade.column, trade.units):
            is_new_exit = not {order.id, model.id} & self.ticketed
            if (order.parent, order.kind) == (model.parent, model.kind) and (
                is_new_exit or order.id == model.id
            ):
                held = self._broker.ledger.held.get(trade.column, 0.0)
                if order.reduce_only and held * trade.units >= 0:
                    continue
                units = min(trade.units, -held, key=abs) if order.reduce_only else trade.units
                self.book_unlisted(order, trade._replace(units=units))
                return True
        return False

    def _book_listed(self, bar: int, trades: list[Trade]) -> None:
        for _ in ("entries", "the exits that these opened"):
            trades = [rest for trade in trades if (rest := self._book_to_orders(bar, trade))]
        for column in dict.fromkeys(trade.column for trade in trades):
            self._book_manual(bar, column, [trade for trade in trades if trade.column == column])

    def _book_manual(self, bar: int, column: int, trades: list[Trade]) -> None:
        """Listed fills that no order explains. They were made by hand."""
        broker, ledger = self._broker, self._broker.ledger
        net, was = sum(trade.units for trade in trades), ledger.held.get(column, 0.0)
        is_contract = BrokerTerms(broker, bar, column).is_contract
        for trade in reversed(trades):
            # What cancels out, as a roll does, leaves the position and its exits alone.
            units = min(trade.units, net, key=abs) if net / trade.units > 1e-9 else 0.0
            net, fee = net - units, trade.fee * units / trade.units
            if units:
                order = broker.new_order(bar, column, units, MARKET)
                self._book(bar, order, trade._replace(units=units, fee=fee))
                fit_exits(broker, bar, column, was)
                was = ledger.held.get(column, 0.0)
            # Two contracts differ by a gap that is no profit, so only the cash tells the cost.
            price = ledger.marks[bar, column] if is_contract else trade.price
            value = ledger.instruments.value(bar, column, trade.units - units, price)
            ledger.charge(bar, Event.HOLDING, value + trade.fee - fee)

    def _book_to_orders(self, bar: int, trade: Trade) -> Trade | None:
        """Returns the part of a listed fill that no order explains."""
        broker, side = self._broker, (trade.column, trade.units)

        def is_same_size(order: Order) -> bool:
            return abs((order.quantity - order.filled) / trade.units - 1) < SAME_SIZE

        live, lapsed = (
            [order for order in orders if order.bar < trade.bar or order.parent is not None]
            for orders in (self.live_orders(*side), self.lapsed_orders(*side))
        )
        named = [o for o in (*live, *lapsed) if o.id == trade.order and not o.reduce_only]
        orders = live + [o for o in lapsed if trade.bar <= self._first or is_same_size(o)]
        if not (orders := named or [order for order in orders if could_fill(broker, order, trade)]):
            return trade

        def misfit(order: Order) -> tuple[bool, bool, bool, float]:
            level = order.limit or broker.stop_level(order, bar - 1) or trade.price
            is_other, is_other_size = order.id != trade.order, not is_same_size(order)
            return is_other, order in lapsed, is_other_size, abs(level - trade.price)

        order = min(orders, key=misfit)
        share = (order.units - order.filled) / trade.units
        share = 1.0 if named or share > 1 - SAME_SIZE else share
        part = trade._replace(units=trade.units * share, fee=trade.fee * share)
        if order.id in self.ticketed and (simulated := self._simulated.get(order.id)):
            self._compare_costs(bar, order, part, simulated.market)
        self._book(bar, order, part)
        rest = trade._replace(units=trade.units - part.units, fee=trade.fee - part.fee)
        return self._book_to_orders(bar, rest) if share < 1 else None

    def _compare_costs(self, bar: int, order: Order, part: Trade, market: float) -> None:
        """The simulator charges an order's parts of one bar as one fill."""
        quote = self._broker.costs.quote

        def cost(units: float) -> float:
            return sum(quote(bar, order.column, units, market, order)[1:]) if units else 0

        before = self._listed_units[bar, order.id]
        self._listed_units[bar, order.id] += part.units
        point_value = self._broker.ledger.instruments.point_value(bar, order.column)
        self.costs_by_bar[bar][0] += part.units * (part.price - market) * point_value + part.fee
        self.costs_by_bar[bar][1] += cost(before + part.units) - cost(before)

    def _book(self, bar: int, order: Order, trade: Trade) -> None:
        """Fill an order, or a part of it, and open its exits."""
        broker = self._broker
        position = broker.ledger.held.get(order.column, 0.0)
        status, first_new = order.status, broker.next_id
        units = -position if math.isclose(trade.units, -position) else trade.units
        broker.executor.fill(bar, order, units, trade.price, (trade.price, trade.fee, 0.0))
        terms, left = BrokerTerms(broker, bar, order.column), order.units - order.filled
        is_closed = order.reduce_only and order.column not in broker.ledger.held
        if left / order.units > 1e-3 and terms.whole(left * terms.factor) and not is_closed:
            order.status = status
        broker.resting.open_brackets_after(bar)
        simulated = self._simulated.get(order.id) if order.id in self.ticketed else None
        market = simulated.market if simulated and simulated.trade.bar == trade.bar else trade.price
        for exit in (broker.orders[id] for id in range(first_new, broker.next_id)):
            if exit.trail is not None:
                broker.resting.add(exit, bar, trailed_stop(broker, exit, order, trade, market, bar))
