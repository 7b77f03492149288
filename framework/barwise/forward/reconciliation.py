"""A broker that matches no orders, but books what a real broker's statement says."""

import math
from collections import defaultdict
from itertools import pairwise
from typing import Any

import numpy as np

from barwise.forward import cash
from barwise.forward.adjusting import fit_exits, set_position
from barwise.forward.attribution import could_fill, touched_price, trailed_stop
from barwise.forward.broker_terms import FACTOR_NOISE, BrokerTerms, split_ratio
from barwise.forward.dividends import CashDividends
from barwise.forward.funding import waits_for_sale
from barwise.forward.holdings_checks import (
    refuse_half_told_split,
    refuse_unexplained_cash,
)
from barwise.forward.inference import SAME_SIZE, Simulated, inferred_fills, simulated_fills
from barwise.forward.reported import LATE_BARS, Booked, Reported, Trade, nothing_booked
from barwise.simulator.broker import SimulatedBroker
from barwise.simulator.ledger import Event
from barwise.simulator.listings import membership_exits
from barwise.trading.orders import AT_MARKET, EXPIRED, FILLED, MARKET, OPEN, SHRUNK, Order
from barwise.trading.statement import Statement


class StatementBroker(CashDividends):
    """Call `expect` before the run.

    Attributes:
        differences: Where the statement departs from the simulator's account.
        costs_by_bar: The real and the simulated costs of the fills that have both.
        unexplained: The money by which an account's first statement departs from it.
        owed: By bar, the dividends that are due and not yet paid.
        restated: From when until when the recorded profit was too low, and by how much.
    """

    def expect(
        self,
        statement: Statement,
        expected: SimulatedBroker,
        first: int,
        booked: Booked | None,
        not_split: list[str],
    ) -> None:
        """`expected` has run from the close of `first` on, with no strategy.

        The orders in `booked["lapsed"]` must have been taken up with the working ones.
        """
        last = len(self.bars) - 1
        self.costs_by_bar: defaultdict[int, list[float]] = defaultdict(lambda: [0.0, 0.0])
        self.unexplained, self._is_first = 0.0, booked is None
        self._cash, self._not_split = statement.cash, not_split
        self.keep_shares(first, not_split)
        booked = booked or nothing_booked(str(self.bars.time[first]))
        self._judged = cash.judged(booked["cash"], cash.Rows(booked["deposits"], booked["income"]))
        self.reported: Reported = Reported(statement, self, first, booked)
        reported = self.reported
        self._lapsed = [self.orders[own["id"]] for _, own in booked["lapsed"]]
        for order in self._lapsed:
            self.cancel(order, first, "the holdings do not show it as filled")
        self._ticketed = {order.id for order in self.working_orders()}
        simulated = simulated_fills(expected)
        self._simulated = {fill.order.id: fill for fill in reversed(simulated)}
        self._unlisted: set[str] = set()
        self._noise = 0.0  # by how much prices that the statement does not give may be off
        self._held_before = dict(self.ledger.held)
        claims = self._judged[-1].claims if self._judged else booked["cash"]["claims"]
        self.owed = {first: cash.owed(claims)}
        self.restated: list[tuple[str, str, float]] = []
        self._listed: defaultdict[int, list[Trade]] = defaultdict(list)
        for trade in reported.trades:
            self._listed[max(trade.bar, first + 1)].append(trade)
        self._listed_units: defaultdict[tuple[int, int], float] = defaultdict(float)
        self._inferred: defaultdict[int, list[Simulated]] = defaultdict(list)
        owed = [amount for bar, amount in sorted(self.deposits.items()) if bar > first]
        booked["owed"] = owed or booked["owed"]
        for fill in inferred_fills(simulated, reported, self.ledger, statement.cash):
            self._inferred[fill.trade.bar].append(fill)
        self.deposits = {last: 0.0} | reported.deposits  # never empty, so that on_deposit is told
        self.differences = reported.differences(expected, statement.cash)
        self.resting.use()
        self.due = min(first + 1, last)

    def step(self, bar: int) -> None:
        if bar > self._first:
            self.go_ex_dividend(bar)
            owed = self.owed[bar - 1] + sum(self.accrued[bar])
            self.owed[bar] = owed - cash.within(self.reported.income[bar], owed)
            waiting = [fill for fill in self._inferred[bar] if not self._book_inferred(fill)]
            self._book_listed(bar, self._listed[bar])
            for fill in waiting:  # the exit of an entry that is listed
                self._book_inferred(fill)
            if amount := self.deposits.get(bar):
                self.ledger.deposit(bar, amount)
            self.ledger.charge(bar, Event.HOLDING, -self.reported.income[bar])
        if bar == len(self.bars) - 1:
            self._reconcile(bar)
        self.due = bar + 1

    def guard(self, order: Order) -> None:
        """No order sleeps here, so none may set `due`."""

    def booked(self, earlier: list[dict[str, Any]]) -> Booked:
        """For the next statement. `earlier` has the orders that the broker had until today."""
        booked: Booked = self.reported.booked
        last = len(self.bars) - 1
        now, oldest = (str(self.bars.time[bar]) for bar in (last, max(last - LATE_BARS, 0)))
        ended = booked["lapsed"] + [(now, own) for own in earlier if own["id"] in self._ticketed]
        lapsed = [
            (time, own | {"filled": order.filled, "units": order.units})
            for time, own in ended
            if (order := self.orders[own["id"]]).status not in (OPEN, FILLED)
            and not order.reduce_only
            and time >= oldest
        ]
        booked["lapsed"] = lapsed
        return booked

    def _waiting(self, column: int, units: float) -> list[Order]:
        """The orders on this side that the real broker has: those of a ticket, and brackets."""
        return [
            order
            for order in self.working_orders(column)
            if order.units * units > 0 and (order.id in self._ticketed or order.parent is not None)
        ]

    def _lapsed_on(self, column: int, units: float) -> list[Order]:
        """Entries that the holdings did not show in time, the newest first."""
        own = (o for o in reversed(self._lapsed) if o.column == column and o.status is not FILLED)
        return [order for order in own if order.units * units > 0]

    def _book_inferred(self, fill: Simulated) -> bool:
        trade, model = fill.trade, fill.order
        ratio = self.reported.at_end(trade).units / trade.units
        trade = trade._replace(units=trade.units / ratio, price=trade.price * ratio)
        for order in self._waiting(trade.column, trade.units):
            is_new_exit = not {order.id, model.id} & self._ticketed
            if (order.parent, order.kind) == (model.parent, model.kind) and (
                is_new_exit or order.id == model.id
            ):
                held = self.ledger.held.get(trade.column, 0.0)
                if order.reduce_only and held * trade.units >= 0:
                    continue
                units = min(trade.units, -held, key=abs) if order.reduce_only else trade.units
                self._book_unlisted(trade.bar, order, trade._replace(units=units))
                return True
        return False

    def _book_listed(self, bar: int, trades: list[Trade]) -> None:
        """First what the orders explain. The rest was traded by hand."""
        for _ in ("entries", "the exits that these opened"):
            trades = [rest for trade in trades if (rest := self._book_to_orders(bar, trade))]
        for column in dict.fromkeys(trade.column for trade in trades):
            own = [trade for trade in trades if trade.column == column]
            net, was = sum(trade.units for trade in own), self.ledger.held.get(column, 0.0)
            is_contract = BrokerTerms(self, bar, column).is_contract
            for trade in reversed(own):
                # What cancels out, as a roll does, leaves the position and its exits alone.
                units = min(trade.units, net, key=abs) if net / trade.units > 1e-9 else 0.0
                net, fee = net - units, trade.fee * units / trade.units
                if units:
                    order = self.new_order(bar, column, units, MARKET)
                    self._book(bar, order, trade._replace(units=units, fee=fee))
                    fit_exits(self, bar, column, was)
                    was = self.ledger.held.get(column, 0.0)
                # Two contracts differ by a gap that is no profit, so only the cash tells the cost.
                price = self.ledger.marks[bar, column] if is_contract else trade.price
                value = self.ledger.instruments.value(bar, column, trade.units - units, price)
                self.ledger.charge(bar, Event.HOLDING, value + trade.fee - fee)

    def _book_to_orders(self, bar: int, trade: Trade) -> Trade | None:
        """Returns the part of a listed fill that no order explains."""
        column = trade.column

        def is_same_size(order: Order) -> bool:
            return abs((order.quantity - order.filled) / trade.units - 1) < SAME_SIZE

        waiting, lapsed = (
            [order for order in orders if order.bar < trade.bar or order.parent is not None]
            for orders in (self._waiting(column, trade.units), self._lapsed_on(column, trade.units))
        )
        named = [o for o in (*waiting, *lapsed) if o.id == trade.order and not o.reduce_only]
        orders = waiting + [o for o in lapsed if trade.bar <= self._first or is_same_size(o)]
        if not (orders := named or [order for order in orders if could_fill(self, order, trade)]):
            return trade

        def misfit(order: Order) -> tuple[bool, bool, bool, float]:
            level = order.limit or self.stop_level(order, bar - 1) or trade.price
            is_other, is_other_size = order.id != trade.order, not is_same_size(order)
            return is_other, order in lapsed, is_other_size, abs(level - trade.price)

        order = min(orders, key=misfit)
        share = (order.units - order.filled) / trade.units
        share = 1.0 if named or share > 1 - SAME_SIZE else share
        part = trade._replace(units=trade.units * share, fee=trade.fee * share)
        if order.id in self._ticketed and (simulated := self._simulated.get(order.id)):
            self._compare_costs(bar, order, part, simulated.market)
        self._book(bar, order, part)
        rest = trade._replace(units=trade.units - part.units, fee=trade.fee - part.fee)
        return self._book_to_orders(bar, rest) if share < 1 else None

    def _compare_costs(self, bar: int, order: Order, part: Trade, market: float) -> None:
        """The simulator charges an order's parts of one bar as one fill."""

        def cost(units: float) -> float:
            return (
                sum(self.costs.quote(bar, order.column, units, market, order)[1:]) if units else 0
            )

        before = self._listed_units[bar, order.id]
        self._listed_units[bar, order.id] += part.units
        point_value = self.ledger.instruments.point_value(bar, order.column)
        self.costs_by_bar[bar][0] += part.units * (part.price - market) * point_value + part.fee
        self.costs_by_bar[bar][1] += cost(before + part.units) - cost(before)

    def _book_unlisted(self, bar: int, order: Order, trade: Trade) -> None:
        self._note_unlisted(trade)
        self._book(bar, order, trade)

    def _note_unlisted(self, trade: Trade) -> None:
        bar, column, units, price, fee, _ = trade
        self._unlisted.add(self.bars.symbols[column])
        self.reported.note_unlisted(bar, column, units)
        self._noise += fee + cash.price_noise(self.ledger, self._first, column, units, price)

    def _book(self, bar: int, order: Order, trade: Trade) -> None:
        position = self.ledger.held.get(order.column, 0.0)
        status, known = order.status, self.next_id
        units = -position if math.isclose(trade.units, -position) else trade.units
        self.executor.fill(bar, order, units, trade.price, (trade.price, trade.fee, 0.0))
        terms, left = BrokerTerms(self, bar, order.column), order.units - order.filled
        is_closed = order.reduce_only and order.column not in self.ledger.held
        if left / order.units > 1e-3 and terms.whole(left * terms.factor) and not is_closed:
            order.status = status
        self.resting.open_brackets_after(bar)
        simulated = self._simulated.get(order.id) if order.id in self._ticketed else None
        market = simulated.market if simulated and simulated.trade.bar == trade.bar else trade.price
        for exit in (self.orders[id] for id in range(known, self.next_id)):
            if exit.trail is not None:
                self.resting.add(exit, bar, trailed_stop(self, exit, order, trade, market, bar))

    def _reconcile(self, bar: int) -> None:
        ledger = self.ledger
        for column in sorted(self.reported.shares.keys() | ledger.held.keys()):
            self._match_position(bar, column, self.reported.units(column))
        self._take_owed_deposits(bar)
        surplus = self._cash - ledger.settled_cash(bar)
        if self._is_first:
            self.unexplained, self.owed[bar] = surplus, 0.0
            self.reported.booked["cash"]["since"] = str(self.bars.time[bar])
        else:
            self._judge_cash(bar, surplus)
        ledger.charge(bar, Event.HOLDING, ledger.settled_cash(bar) - self._cash)
        self._end_orders(bar)

    def _judge_cash(self, bar: int, surplus: float) -> None:
        ledger, booked, before = self.ledger, self.reported.booked, self._judged
        events, record = ledger.events(), booked["cash"]
        listed = -float(events["value"][events["kind"] == Event.DEPOSIT].sum())
        record["flows"].append(
            cash.Flow(
                time=str(self.bars.time[bar]),
                amount=surplus + listed + sum(self.reported.income.values()),
                noise=self._noise + cash.mark_noise(ledger, bar),
                dividends=[amount for own in self.accrued.values() for amount in own],
            )
        )
        after = cash.judged(record, cash.Rows(booked["deposits"], booked["income"]))
        # Either may be large only because a row has another date than its cash.
        rest = min(surplus, after[-1].unexplained, key=abs)
        refuse_unexplained_cash(rest, ledger.equity(bar) + surplus, self._unlisted)
        more = sum(each.deposit for each in after) - sum(each.deposit for each in before) - listed
        if abs(more) >= cash.CENT:
            ledger.deposit(bar, more)
        if (guessed := after[-1].guessed) and surplus >= cash.CENT:
            self.reported.notes.append(
                f"Nothing explains {guessed:+,.2f} of cash, so it is taken for a deposit. "
                "If it is interest, a dividend or other profit, add a row of the type income."
            )
        spans = pairwise(flow["time"] for flow in record["flows"])
        changes = zip(spans, cash.restatements(before, after), strict=True)
        self.restated = [(*span, change) for span, change in changes if abs(change) >= cash.CENT]
        self.owed[bar], booked["cash"] = after[-1].owed, cash.shortened(record, after)

    def _match_position(self, bar: int, column: int, units: float) -> None:
        """Book what neither the listed fills nor the simulator's explain."""
        held, symbol = self.ledger.held, self.bars.symbols[column]
        if math.isclose(units, held.get(column, 0.0)):
            return
        then, now = (float(self.ledger.instruments.shares(b, column)) for b in (self._first, bar))
        # A broker may reinvest a dividend, and a roll keeps a number that the simulator changes.
        may_be_split = symbol not in self._not_split
        paid_out = 0.0 if may_be_split and split_ratio(now / then) else abs(now / then - 1)
        paid_on = max(abs(units), abs(self._held_before.get(column, 0.0)))  # even if sold since
        untraded = (paid_out * 1.1 + FACTOR_NOISE) * paid_on
        change = units - held.get(column, 0.0)
        if (growth := self.growth(bar, column)) > 1 and change * held.get(column, 0.0) <= 0:
            untraded = (abs(now / then / growth - 1) * 1.1 + FACTOR_NOISE) * paid_on
        is_dividend = paid_out > FACTOR_NOISE and abs(change) <= untraded
        orders = (*self._waiting(column, change), *self._lapsed_on(column, change))
        for order in () if is_dividend else orders:
            change, left = units - held.get(column, 0.0), order.units - order.filled
            is_live = order.status is OPEN
            is_likely = abs(change / left - 1) < SAME_SIZE if left else False
            is_likely |= is_live and order.kind in AT_MARKET and 1e-6 < change / left < 1
            rows = slice(max(order.bar, self._first * is_live) + 1, None)
            if is_likely and (price := touched_price(self, order, rows)) is not None:
                self._book_unlisted(bar, order, Trade(bar, column, change, price, 0.0, order.id))
        if math.isclose(units, held.get(column, 0.0)):
            return
        change = units - held.get(column, 0.0)
        is_traded, close = abs(change) > untraded, self.ledger.marks[bar, column]
        if not self._is_first:
            if may_be_split:
                refuse_half_told_split(self, self._first, column, units)
            if is_traded:
                self._note_unlisted(Trade(bar, column, change, close, 0.0, None))
                self.reported.notes.append(
                    f"No order or fill explains {change * now:+,.7g} {symbol}. It is taken for a "
                    "trade by hand at the close. If an order filled, list that and call again."
                )
        if not is_traded and growth == 1:
            self._noise += abs(self.ledger.instruments.notional(bar, column, change, close))
        set_position(self, bar, column, units)

    def _take_owed_deposits(self, bar: int) -> None:
        """The run file's deposits are booked once the cash shows them, unless they are listed."""
        booked, listed, owed = self.reported.booked, sum(self.reported.deposits.values()), []
        for amount in booked["owed"]:
            if listed / amount > 0.5:
                listed -= amount
            elif (self._cash - self.ledger.settled_cash(bar)) / amount > 0.5:
                self.ledger.deposit(bar, amount)
                time = str(self.bars.time[bar])
                booked["deposits"][time] = booked["deposits"].get(time, 0.0) + amount
            else:
                owed.append(amount)
        booked["owed"] = owed

    def _end_orders(self, bar: int) -> None:
        for order in self.working_orders():
            had_a_bar = not np.isnan(self.bars.close[self._first + 1 :, order.column]).all()
            if order.last_bar is not None and order.last_bar <= bar:
                order.end(EXPIRED, "not filled in time")
            elif self._delisted[order.column] <= bar:
                self.cancel(order, bar, "the symbol was delisted")
            elif order.kind in AT_MARKET and order.id in self._ticketed and had_a_bar:
                if waits_for_sale(self, self._first, order):
                    continue
                if order.filled:
                    order.end(SHRUNK, "the holdings show only a part of it")
                self.cancel(order, bar, "the holdings do not show it as filled")
        self.market_orders = [order for order in self.market_orders if order.status is OPEN]
        for column in sorted({c for row, c in membership_exits(self.bars) if row > self._first}):
            self._leave_universe(column, bar)
