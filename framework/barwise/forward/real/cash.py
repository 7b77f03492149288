"""Bringing the cash to the statement's. `cash_flows` tells what the difference means."""

from itertools import pairwise

from barwise.forward.real import cash_flows
from barwise.forward.real.cash_flows import Flow, Rows
from barwise.forward.real.checks import refuse_unexplained_cash
from barwise.forward.real.dividends import CashDividends
from barwise.forward.real.fills import FillBooker
from barwise.forward.real.reported import Booked, Reported
from barwise.forward.tickets.broker_terms import HALF_CENT
from barwise.simulator.ledger import Event


class CashReconciler:
    """`balance` is the statement's cash. Make it before the statement's rows are in `booked`.

    Attributes:
        owed: By bar, the dividends that are due and not yet paid.
        unexplained: The money by which an account's first statement departs from the books.
        restated: From when until when the recorded profit was too low, and by how much.
    """

    def __init__(self, broker: CashDividends, first: int, booked: Booked, balance: float) -> None:
        self._broker, self._booked, self._balance = broker, booked, balance
        self._before = self._judged()
        claims = self._before[-1].claims if self._before else booked["cash"]["claims"]
        self.owed = {first: cash_flows.owed(claims)}
        self.unexplained = 0.0
        self.restated: list[tuple[str, str, float]] = []

    def accrue(self, bar: int, income: float) -> None:
        """Add the dividends that became due on this bar, less what its listed `income` pays."""
        owed = self.owed[bar - 1] + sum(self._broker.accrued[bar])
        self.owed[bar] = owed - cash_flows.within(income, owed)

    def reconcile(self, bar: int, is_first: bool, reported: Reported, booker: FillBooker) -> None:
        """At the newest close, once the positions agree."""
        ledger = self._broker.ledger
        self._take_planned_deposits(bar, sum(reported.deposits.values()))
        if is_first:
            self.unexplained, self.owed[bar] = self._surplus(bar), 0.0
            self._booked["cash"]["since"] = str(ledger.bars.time[bar])
        else:
            self._explain(bar, reported, booker)
        ledger.charge(bar, Event.HOLDING, ledger.settled_cash(bar) - self._balance)

    def _surplus(self, bar: int) -> float:
        return self._balance - self._broker.ledger.settled_cash(bar)

    def _judged(self) -> list[cash_flows.Judged]:
        booked = self._booked
        return cash_flows.judged(booked["cash"], Rows(booked["deposits"], booked["income"]))

    def _take_planned_deposits(self, bar: int, listed: float) -> None:
        """The run file's deposits are booked once the cash shows them, unless they are listed."""
        booked, ledger, owed = self._booked, self._broker.ledger, []
        for amount in booked["owed"]:
            if listed / amount > 0.5:
                listed -= amount
            elif self._surplus(bar) / amount > 0.5:
                ledger.deposit(bar, amount)
                time = str(ledger.bars.time[bar])
                booked["deposits"][time] = booked["deposits"].get(time, 0.0) + amount
            else:
                owed.append(amount)
        booked["owed"] = owed

    def _explain(self, bar: int, reported: Reported, booker: FillBooker) -> None:
        """Add this statement's flow, judge the recent ones anew, and book what was paid in."""
        ledger, record, surplus = self._broker.ledger, self._booked["cash"], self._surplus(bar)
        events = ledger.events()
        listed = -float(events["value"][events["kind"] == Event.DEPOSIT].sum())
        record["flows"].append(
            Flow(
                time=str(ledger.bars.time[bar]),
                amount=surplus + listed + sum(reported.income.values()),
                noise=booker.noise + cash_flows.mark_noise(ledger, bar),
                dividends=[amount for own in self._broker.accrued.values() for amount in own],
            )
        )
        before, after = self._before, self._judged()
        # Either may be large only because a row has another date than its cash.
        rest = min(surplus, after[-1].unexplained, key=abs)
        refuse_unexplained_cash(rest, ledger.equity(bar) + surplus, booker.unlisted)
        more = sum(each.deposit for each in after) - sum(each.deposit for each in before) - listed
        if abs(more) >= HALF_CENT:
            ledger.deposit(bar, more)
        if (guessed := after[-1].guessed) and surplus >= HALF_CENT:
            reported.notes.append(
                f"Nothing explains {guessed:+,.2f} of cash, so it is taken for a deposit. "
                "If it is interest, a dividend or other profit, add a row of the type income."
            )
        spans = pairwise(flow["time"] for flow in record["flows"])
        changes = zip(spans, cash_flows.restatements(before, after), strict=True)
        self.restated = [(*span, change) for span, change in changes if abs(change) >= HALF_CENT]
        self.owed[bar], self._booked["cash"] = after[-1].owed, cash_flows.shortened(record, after)
