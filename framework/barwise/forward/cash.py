"""What a statement's cash means where no fill or row explains it.

A shortfall is a loss. A surplus is a profit only as far as dividends or unknown prices explain it.
The rest is taken for money paid in, or a deposit that nobody listed would pass for skill.
"""

import math
from typing import NamedTuple

import numpy as np

from barwise.forward.reported import Booked, LateRow, Reported
from barwise.simulator.ledger import Ledger

CENT = 0.005
MAX_WAIT = np.timedelta64(100, "D")  # for a dividend, or for a row that explains earlier cash
MIN_AFTER_TAX = 0.6  # of a dividend
MIN_PRICE_NOISE = 0.02  # of a fill that is not listed, whatever the bars' range
MARK_NOISE = 0.005  # between a future's close and the price at which a broker settles it


class Split(NamedTuple):
    """Cash as profit, and as money paid in."""

    profit: float
    deposit: float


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


def paid_in(
    surplus: float, noise: float, reported: Reported, now: np.datetime64
) -> tuple[float, float]:
    """The part of a surplus that is no profit or loss, and the part that nothing explains."""
    booked, oldest = reported.booked, str(now - MAX_WAIT)
    booked["dividends"] = [each for each in booked["dividends"] if each[0] >= oldest]
    booked["unexplained"] = [each for each in booked["unexplained"] if each[0] >= oldest]
    undone = _shown_earlier(surplus, reported.late, booked)
    income, rest = sum(reported.income.values()), surplus - sum(undone)
    # An income that is listed late and was in the cash before has paid its dividend before.
    income -= within(-sum(undone), sum(row.amount for row in reported.late if not row.is_deposit))
    paid = _pay_dividends(booked, rest + income, noise)
    rest -= paid - within(income, paid)
    guess = Split(0.0, rest) if rest > noise + CENT else Split(rest, 0.0)
    if guess.deposit:
        reported.notes.append(
            f"Nothing explains {rest:+,.2f} of cash, so it is taken for money paid in. If it is "
            "interest, a dividend or other profit, add a row of the type income."
        )
    if abs(rest) >= CENT or any(undone):
        booked["unexplained"].append(
            (str(now), guess.profit + undone.profit, guess.deposit + undone.deposit)
        )
    return guess.deposit + undone.deposit, rest


def _shown_earlier(surplus: float, late: list[LateRow], booked: Booked) -> Split:
    """The part of a surplus that undoes an earlier guess, since a row or a number is corrected."""
    profit = deposit = 0.0
    for time, amount, is_deposit in late:
        undone = within(surplus - profit - deposit, -amount)
        since = [Split(*guess) for when, *guess in booked["unexplained"] if when >= time]
        if is_deposit:
            as_profit = within(-sum(guess.profit for guess in since) - profit, undone)
        else:
            as_profit = undone - within(-sum(guess.deposit for guess in since) - deposit, undone)
        profit, deposit = profit + as_profit, deposit + undone - as_profit
    rest = surplus - profit - deposit
    for _, then, deposited in booked["unexplained"][-1:]:
        if abs(rest + then + deposited) < CENT:
            return Split(profit - then, deposit - deposited)
    return Split(profit, deposit)


def _pay_dividends(booked: Booked, payment: float, noise: float) -> float:
    """Strike from what is owed, and return the part of `payment` that was for it."""
    owed = booked["dividends"]
    for chosen in (owed, *([each] for each in owed)):
        if abs(payment - sum(amount for _, amount in chosen)) < CENT:
            booked["dividends"] = [each for each in owed if not any(each is c for c in chosen)]
            return payment
    left = sure = payment - within(payment, math.copysign(noise, payment))
    unpaid: list[tuple[str, float]] = []
    for count, (time, amount) in enumerate(owed, 1):  # the oldest first
        part = within(left, amount)
        left -= part
        if part / amount < (MIN_AFTER_TAX if count == len(owed) and not unpaid else 1):
            unpaid.append((time, amount - part))
    booked["dividends"] = unpaid
    return sure - left
