"""What a real account's cash means where no fill explains it: a dividend, a deposit or a loss.

A surplus is a profit only as far as dividends or unknown prices explain it. The rest is taken for
money paid in, or a deposit that nobody listed would pass for skill. Recent evenings are judged
anew each time, since a row that is listed late changes what their cash meant.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple, TypedDict

import numpy as np

from barwise.forward.tickets.broker_terms import HALF_CENT
from barwise.simulator.ledger import Ledger

MAX_WAIT = np.timedelta64(100, "D")  # for a dividend
MAX_FLOWS = 100  # that are judged anew
MIN_AFTER_TAX = 0.6  # of a dividend
MIN_PRICE_NOISE = 0.02  # of a fill that is not listed, whatever the bars' range
MARK_NOISE = 0.005  # between a future's close and the price at which a broker settles it

# A dividend's ex-date, the part that counts in the equity, and the part that may yet be paid.
# A payment that was only likely takes it out of the equity, and leaves the claim.
Claim = tuple[str, float, float]


class Flow(TypedDict):
    """The change of the cash since the last statement, without that of the trades."""

    time: str
    amount: float
    noise: float  # by how much the prices that were guessed may be off
    dividends: list[float]  # that became due


class CashRecord(TypedDict):
    """`claims` are those that were open at `since`, and `flows` came after it."""

    since: str
    claims: list[Claim]
    flows: list[Flow]


class Rows(NamedTuple):
    """What the holdings have listed, by the time of a bar."""

    deposits: Mapping[str, float]
    income: Mapping[str, float]


class Judged(NamedTuple):
    """A flow. `deposit` is all that was paid in, and `guessed` the part that is not listed."""

    deposit: float
    guessed: float
    unexplained: float
    claims: list[Claim]

    @property
    def owed(self) -> float:
        return owed(self.claims)


def owed(claims: Sequence[Claim]) -> float:
    return math.fsum(amount for _, amount, _ in claims)


def within(amount: float, limit: float) -> float:
    """The part of `amount` between zero and `limit`, of either sign."""
    return sorted((0.0, amount, limit))[1]


def price_noise(ledger: Ledger, first: int, column: int, units: float, price: float) -> float:
    """By how much a trade after the close of `first` may have been better than at `price`."""
    bars, last = ledger.bars, len(ledger.bars) - 1
    prices = np.append(bars.high[first + 1 :, column], bars.low[first + 1 :, column])
    widest = float(np.nanmax(abs(np.append(prices, bars.last_close[first:, column]) - price)))
    least = MIN_PRICE_NOISE * ledger.instruments.notional(last, column, 1.0, price)
    return abs(units) * max(widest * ledger.instruments.point_value(last, column), least)


def mark_noise(ledger: Ledger, bar: int) -> float:
    is_future = ledger.instruments.is_future
    return MARK_NOISE * sum(abs(ledger.notional(bar, c)) for c in ledger.held if is_future[c])


def judged(record: CashRecord, rows: Rows) -> list[Judged]:
    """Split each flow into deposits, payments of dividends, and a rest that nothing explains."""
    flows, claims, found = record["flows"], record["claims"], []
    times = [record["since"], *(flow["time"] for flow in flows)]
    deposits, incomes = (_by_flow(amounts, times) for amounts in rows)
    surpluses = [f["amount"] - a - b for f, a, b in zip(flows, deposits, incomes, strict=True)]
    for index, flow in enumerate(flows):
        surplus, deposit, income = surpluses[index], deposits[index], incomes[index]
        oldest = str(np.datetime64(flow["time"]) - MAX_WAIT)
        claims = [claim for claim in claims if claim[0] >= oldest]
        claims += [(flow["time"], amount, amount) for amount in flow["dividends"]]
        neighbours = surpluses[max(index - 1, 0) : index + 2]
        # A mistyped number that was put right, or a deposit that is not there yet.
        is_undone = abs(surplus) >= HALF_CENT and any(
            abs(surplus + n) < HALF_CENT for n in neighbours
        )
        is_missing = deposit > 0 and surplus < -deposit / 10 - flow["noise"]
        moved = surplus if is_undone else max(surplus, -deposit) * is_missing
        claims, paid = _paid(claims, surplus - moved + income, flow["noise"])
        rest = surplus - moved - (paid - within(income, paid))
        guessed = rest * (rest > flow["noise"] + HALF_CENT)
        found.append(Judged(deposit + moved + guessed, guessed, rest + moved * is_missing, claims))
    return found


def restatements(before: list[Judged], after: list[Judged]) -> list[float]:
    """For each flow of `before`, what judging it anew adds to the profit up to then."""
    pairs = list(zip(before, after, strict=False))
    paid_in = accumulate(new.deposit - old.deposit for old, new in pairs)
    return [new.owed - old.owed - more for (old, new), more in zip(pairs, paid_in, strict=True)]


def shortened(record: CashRecord, found: list[Judged]) -> CashRecord:
    """Without a last flow in which nothing happened, and without the oldest."""
    flows = record["flows"]
    if (
        abs(flows[-1]["amount"]) < HALF_CENT
        and not flows[-1]["dividends"]
        and not found[-1].deposit
    ):
        flows = flows[:-1]
    if len(flows) <= MAX_FLOWS:
        return record | {"flows": flows}
    return CashRecord(since=flows[0]["time"], claims=found[0].claims, flows=flows[1:])


def _by_flow(amounts: Mapping[str, float], times: list[str]) -> list[float]:
    flows = np.searchsorted(times, list(amounts)) if amounts else np.zeros(0, np.intp)
    totals: list[float] = np.bincount(flows, list(amounts.values()), len(times) + 1).tolist()
    return totals[1 : len(times)]


def _paid(claims: list[Claim], payment: float, noise: float) -> tuple[list[Claim], float]:
    """The claims that a payment leaves, and the part of it that they explain."""
    if claims and abs(payment) >= HALF_CENT > abs(payment - owed(claims)):
        return [(time, 0.0, left - due) for time, due, left in claims if left != due], payment
    claims, rest = list(claims), payment
    sure = payment - within(payment, math.copysign(noise, payment))
    while likely := [i for i, c in enumerate(claims) if c[1] and rest / c[1] >= MIN_AFTER_TAX]:
        index = min(likely, key=lambda index: abs(rest - claims[index][1]))
        time, due, left = claims[index]
        part = within(rest, due)
        claims[index] = time, 0.0, left - within(sure, part)
        rest, sure = rest - part, sure - within(sure, part)
    for index, (time, due, left) in enumerate(claims):
        part = within(sure, left)
        claims[index] = time, due - within(part, due), left - part
        rest, sure = rest - part, sure - part
    return [claim for claim in claims if abs(claim[2]) >= HALF_CENT], payment - rest
