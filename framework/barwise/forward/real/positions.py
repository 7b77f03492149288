"""Bringing the positions to the statement's, where the fills that were booked fall short."""

import math

from barwise.forward.real.attribution import touched_price
from barwise.forward.real.checks import refuse_half_told_split
from barwise.forward.real.dividends import CashDividends
from barwise.forward.real.fills import FillBooker
from barwise.forward.real.inference import SAME_SIZE
from barwise.forward.real.reported import Reported, Trade
from barwise.forward.resuming.adjusting import set_position
from barwise.forward.tickets.broker_terms import FACTOR_NOISE, split_ratio
from barwise.trading.orders import AT_MARKET, OPEN


class PositionReconciler:
    """A difference is a reinvested dividend, else the fill of an order, else a trade by hand.

    Make it while `broker` stands at the close of `first`.
    """

    def __init__(
        self,
        broker: CashDividends,
        first: int,
        reported: Reported,
        booker: FillBooker,
        not_split: list[str],
    ) -> None:
        self._broker, self._first, self._reported, self._booker = broker, first, reported, booker
        self._not_split, self._held_before = not_split, dict(broker.ledger.held)

    def reconcile(self, bar: int, is_first: bool) -> None:
        """An account's first statement is taken as it is, with no check and no note."""
        for column in sorted(self._reported.shares.keys() | self._broker.ledger.held.keys()):
            self._match(bar, column, self._reported.units(column), is_first)

    def _match(self, bar: int, column: int, units: float, is_first: bool) -> None:
        broker, ledger = self._broker, self._broker.ledger
        position, symbol = ledger.held.get(column, 0.0), broker.bars.symbols[column]
        if math.isclose(units, position):
            return
        then, now = (float(ledger.instruments.shares(b, column)) for b in (self._first, bar))
        # A broker may reinvest a dividend, and a roll keeps a number that the simulator changes.
        may_be_split = symbol not in self._not_split
        paid_out = 0.0 if may_be_split and split_ratio(now / then) else abs(now / then - 1)
        paid_on = max(abs(units), abs(self._held_before.get(column, 0.0)))  # even if sold since
        tolerance = (paid_out * 1.1 + FACTOR_NOISE) * paid_on  # a larger change is a trade
        if (growth := broker.growth(bar, column)) > 1 and (units - position) * position <= 0:
            tolerance = (abs(now / then / growth - 1) * 1.1 + FACTOR_NOISE) * paid_on
        is_dividend = paid_out > FACTOR_NOISE and abs(units - position) <= tolerance
        if not is_dividend:
            self._fill_likely_orders(bar, column, units)
        if math.isclose(units, position := ledger.held.get(column, 0.0)):
            return
        change, close = units - position, ledger.marks[bar, column]
        is_traded = abs(change) > tolerance
        if may_be_split and not is_first:
            refuse_half_told_split(broker, self._first, column, units)
        if is_traded and not is_first:
            self._booker.note_unlisted(Trade(bar, column, change, close, 0.0, None))
            self._reported.notes.append(
                f"No order or fill explains {change * now:+,.7g} {symbol}. It is taken for a "
                "trade by hand at the close. If an order filled, list that and call again."
            )
        if not is_traded and growth == 1:
            self._booker.noise += abs(ledger.instruments.notional(bar, column, change, close))
        set_position(broker, bar, column, units)

    def _fill_likely_orders(self, bar: int, column: int, units: float) -> None:
        """Those that are the size of the difference, and whose price the bars reached."""
        booker, held = self._booker, self._broker.ledger.held
        side = column, units - held.get(column, 0.0)
        for order in (*booker.live_orders(*side), *booker.lapsed_orders(*side)):
            change, left = units - held.get(column, 0.0), order.units - order.filled
            is_live = order.status is OPEN
            is_likely = abs(change / left - 1) < SAME_SIZE if left else False
            is_likely |= is_live and order.kind in AT_MARKET and 1e-6 < change / left < 1
            rows = slice(max(order.bar, self._first * is_live) + 1, None)
            if is_likely and (price := touched_price(self._broker, order, rows)) is not None:
                booker.book_unlisted(order, Trade(bar, column, change, price, 0.0, order.id))
