"""A broker that matches no orders, but books what a real broker's statement says."""

from typing import Any

import numpy as np

from barwise.forward.real.cash import CashReconciler
from barwise.forward.real.dividends import CashDividends
from barwise.forward.real.fills import FillBooker
from barwise.forward.real.inference import inferred_fills, simulated_fills
from barwise.forward.real.positions import PositionReconciler
from barwise.forward.real.reported import LATE_BARS, Booked, Reported, nothing_booked
from barwise.forward.tickets.unfunded import waits_for_sale
from barwise.simulator.broker import SimulatedBroker
from barwise.simulator.ledger import Event
from barwise.simulator.listings import membership_exits
from barwise.trading.orders import AT_MARKET, EXPIRED, FILLED, OPEN, SHRUNK, WAS_DELISTED, Order
from barwise.trading.statement import Statement

_NOT_SHOWN = "the holdings do not show it as filled"


class StatementBroker(CashDividends):
    """Call `expect` before the run. At the newest close its books equal the statement.

    Attributes:
        differences: Where the statement departs from the simulator's account.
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

        `booked` is None for an account's first statement. The orders in `booked["lapsed"]` must
        have been taken up with the working ones.
        """
        last, self._is_first = len(self.bars) - 1, booked is None
        self.keep_shares(first, not_split)
        booked = booked or nothing_booked(str(self.bars.time[first]))
        # This comes first, since `Reported` adds the statement's rows to `booked`.
        self.cash_reconciler = CashReconciler(self, first, booked, statement.cash)
        self.reported: Reported = Reported(statement, self, first, booked)
        lapsed = [self.orders[own["id"]] for _, own in booked["lapsed"]]
        for order in lapsed:
            self.cancel(order, first, _NOT_SHOWN)
        simulated = simulated_fills(expected)
        inferred = inferred_fills(simulated, self.reported, self.ledger, statement.cash)
        self.booker = FillBooker(self, first, self.reported, simulated, inferred, lapsed)
        self._positions = PositionReconciler(self, first, self.reported, self.booker, not_split)
        planned = [amount for bar, amount in sorted(self.deposits.items()) if bar > first]
        booked["owed"] = planned or booked["owed"]
        # Never empty, so that the engine calls `on_deposit`.
        self.deposits = {last: 0.0} | self.reported.deposits
        self.differences = self.reported.differences(expected, statement.cash)
        self.resting.use()
        self.due = min(first + 1, last)

    def step(self, bar: int) -> None:
        if bar > self._first:
            self.go_ex_dividend(bar)
            self.cash_reconciler.accrue(bar, self.reported.income[bar])
            self.booker.book_bar(bar)
            if amount := self.deposits.get(bar):
                self.ledger.deposit(bar, amount)
            self.ledger.charge(bar, Event.HOLDING, -self.reported.income[bar])
        if bar == len(self.bars) - 1:
            self._positions.reconcile(bar, self._is_first)
            self.cash_reconciler.reconcile(bar, self._is_first, self.reported, self.booker)
            self._end_orders(bar)
        self.due = bar + 1

    def note_sole_stop(self, order: Order) -> None:
        """No order sleeps here, so none may set `due`."""

    def booked(self, earlier: list[dict[str, Any]]) -> Booked:
        """For the next statement. `earlier` has the orders that the broker had until today."""
        booked: Booked = self.reported.booked
        last, ticketed = len(self.bars) - 1, self.booker.ticketed
        now, oldest = (str(self.bars.time[bar]) for bar in (last, max(last - LATE_BARS, 0)))
        ended = booked["lapsed"] + [(now, own) for own in earlier if own["id"] in ticketed]
        booked["lapsed"] = [
            (time, own | {"filled": order.filled, "units": order.units})
            for time, own in ended
            if (order := self.orders[own["id"]]).status not in (OPEN, FILLED)
            and not order.reduce_only
            and time >= oldest
        ]
        return booked

    def _end_orders(self, bar: int) -> None:
        """Those that have expired, and market orders that had their chance and did not fill."""
        for order in self.working_orders():
            had_a_bar = not np.isnan(self.bars.close[self._first + 1 :, order.column]).all()
            if order.last_bar is not None and order.last_bar <= bar:
                order.end(EXPIRED, "not filled in time")
            elif self._delisted[order.column] <= bar:
                self.cancel(order, bar, WAS_DELISTED)
            elif order.kind in AT_MARKET and order.id in self.booker.ticketed and had_a_bar:
                if waits_for_sale(self, self._first, order):
                    continue
                if order.filled:
                    order.end(SHRUNK, "the holdings show only a part of it")
                self.cancel(order, bar, _NOT_SHOWN)
        self.market_orders = [order for order in self.market_orders if order.status is OPEN]
        for column in sorted({c for row, c in membership_exits(self.bars) if row > self._first}):
            self._leave_universe(column, bar)
