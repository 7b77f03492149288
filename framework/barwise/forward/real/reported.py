"""A statement's rows in the simulator's units and bars, without those that were booked before."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple, TypedDict

import numpy as np

from barwise.core.bars import Bars
from barwise.core.calendar import DAY, recent_step, show_time
from barwise.core.errors import DataError, suggest
from barwise.data.membership import symbol_columns
from barwise.forward.market.clock import closing_times
from barwise.forward.real.cash_flows import CashRecord
from barwise.forward.real.dividends import CashDividends
from barwise.forward.tickets.broker_terms import HALF_CENT, BrokerTerms
from barwise.simulator.broker import SimulatedBroker
from barwise.trading.statement import ReportedFill, Statement

LATE_BARS = 10  # for so long a fill may be listed late, or an order that has ended may yet show


class Booked(TypedDict):
    """What a real account has taken in. The totals are by the time of a bar."""

    since: str  # the first statement's bar, which sums up all before it
    shares: dict[str, dict[str, float]]  # by side and symbol, as "+A"
    deposits: dict[str, float]
    income: dict[str, float]
    owed: list[float]  # the run file's deposits that have not shown yet
    cash: CashRecord
    lapsed: list[tuple[str, dict[str, Any]]]  # entries that ended unfilled, each with when


def nothing_booked(since: str) -> Booked:
    return Booked(
        since=since,
        shares={},
        deposits={},
        income={},
        owed=[],
        cash=CashRecord(since=since, claims=[], flows=[]),
        lapsed=[],
    )


class Trade(NamedTuple):
    """A fill in the simulator's units and prices. `order` is an id."""

    bar: int
    column: int
    units: float
    price: float
    fee: float
    order: int | None


class Reported:
    """What is new in a statement for `broker`, which stands at the close of `first`.

    Attributes:
        shares: The positions, by column.
        trades: The fills. One that is listed late has its own bar, which may be `first` or before.
        deposits: By bar. One that is listed late is on the bar after `first`. So for `income`.
        booked: With these rows added.
    """

    def __init__(
        self, statement: Statement, broker: CashDividends, first: int, booked: Booked
    ) -> None:
        self._broker, self._first, self.booked = broker, first, booked
        self.notes: list[str] = []
        bars = broker.bars
        self.shares: defaultdict[int, float] = defaultdict(float)
        for symbol, shares in statement.positions.items():
            self.shares[_column_of(bars, symbol)] += shares
        self.deposits = self._new_amounts(statement.deposits, booked["deposits"], "deposit")
        self.income = self._new_amounts(statement.income, booked["income"], "income")
        self._oldest = str(bars.time[max(first - LATE_BARS, 0)])
        self.trades = self._shown(self._new_trades(statement.fills))
        booked["shares"] = {t: own for t, own in booked["shares"].items() if t >= self._oldest}

    def units(self, column: int) -> float:
        """What is really held."""
        last = len(self._broker.bars) - 1
        return self.shares[column] / float(self._broker.ledger.instruments.shares(last, column))

    def at_end(self, trade: Trade) -> Trade:
        """In the newest bar's units, in which a share is less by the dividends since."""
        growth, last = self._broker.growth, len(self._broker.bars) - 1
        ratio = float(growth(trade.bar, trade.column) / growth(last, trade.column))
        return trade._replace(units=trade.units * ratio, price=trade.price / ratio)

    def held_before(self, column: int) -> float:
        """The position at the last ticket, in the newest bar's units. Ask before the run."""
        units = self._broker.ledger.held.get(column, 0.0)
        return self.at_end(Trade(self._first, column, units, 0.0, 0.0, None)).units

    def differences(self, expected: SimulatedBroker, cash: float) -> list[dict[str, Any]]:
        """Where the statement departs from an account that has reached the newest close."""
        bars, bar = expected.bars, len(expected.bars) - 1
        pairs = [
            (bars.symbols[c], BrokerTerms(expected, bar, c).held, self.shares[c], 1e-6)
            for c in sorted(self.shares.keys() | expected.ledger.held.keys())
        ]
        pairs.append(("cash", expected.ledger.settled_cash(bar), cash, HALF_CENT))
        return [
            {"what": what, "expected": mine, "actual": actual}
            for what, mine, actual, tolerance in pairs
            if abs(mine - actual) > tolerance
        ]

    def note_unlisted(self, bar: int, column: int, units: float) -> None:
        """So that this trade is not booked again if its fill is listed later."""
        bars, instruments = self._broker.bars, self._broker.ledger.instruments
        totals = self.booked["shares"].setdefault(str(bars.time[bar]), {})
        key = _key(bars, column, units)
        totals[key] = totals.get(key, 0.0) + abs(units * float(instruments.shares(bar, column)))

    def _new_amounts(
        self, rows: Iterable[tuple[np.datetime64, float]], booked: dict[str, float], name: str
    ) -> defaultdict[int, float]:
        bars, totals = self._broker.bars, defaultdict[int, float](float)
        for time, amount in rows:
            totals[_bar_of(bars, time)] += float(amount)
        new: defaultdict[int, float] = defaultdict(float)
        for bar, total in totals.items():
            time_of_bar = str(bars.time[bar])
            if time_of_bar > self.booked["since"] and (
                amount := total - booked.get(time_of_bar, 0.0)
            ):
                booked[time_of_bar] = total
                new[max(bar, self._first + 1)] += amount
                if bar <= self._first:
                    day = show_time(bars.local_time[bar])
                    self.notes.append(f"The {name} of {amount:+,.2f} on {day} is booked only now.")
        return new

    def _new_trades(self, fills: Iterable[ReportedFill]) -> list[Trade]:
        bars, trades = self._broker.bars, []
        listed: defaultdict[tuple[str, str], float] = defaultdict(float)
        for fill in sorted(fills, key=lambda fill: fill.time):
            # A roll's two trades leave the position as it is, and their cost is in the cash.
            if not fill.units or fill.order.startswith("roll"):
                continue
            time = str(bars.time[bar := _bar_of(bars, fill.time)])
            if time <= self.booked["since"] or time < self._oldest:
                continue
            column = _column_of(bars, fill.symbol)
            key, totals = _key(bars, column, fill.units), self.booked["shares"].setdefault(time, {})
            listed[time, key] += abs(float(fill.units))
            if (share := (listed[time, key] - totals.get(key, 0.0)) / abs(fill.units)) > 1e-6:
                totals[key] = listed[time, key]
                trades.append(self._trade(fill, bar, column, 1.0 if share > 1 - 1e-6 else share))
        return trades

    def _trade(self, fill: ReportedFill, bar: int, column: int, share: float) -> Trade:
        broker, instruments = self._broker, self._broker.ledger.instruments
        close = broker.ledger.marks[bar, column]
        prices = close, broker.bars.low.item(bar, column), broker.bars.high.item(bar, column)

        def adjusted(row: int) -> float:
            return float(fill.price * instruments.shares(row, column)) + instruments.shift(
                row, column
            )

        # The data may date a split or a roll earlier than the broker, so go by the price.
        row = min(
            (bar, min(bar, self._first), max(min(bar, self._first) - 1, 0)),
            key=lambda row: max(min(prices) - adjusted(row), adjusted(row) - max(prices), 0.0),
        )
        factor = float(instruments.shares(row, column))
        close = (close - instruments.shift(row, column)) / factor
        order = int(fill.order) if fill.order.isdecimal() else None
        named = None if order is None else broker.orders.get(order)
        what = f"The fill of {fill.symbol} on {show_time(fill.time)}"
        if named and named.column != column:
            raise DataError(f"{what} names order {named.id}, for {named.symbol}. Correct it.")
        is_quoted = not math.isnan(broker.bars.close[bar, column])  # a delisting may pay anything
        if is_quoted and close > 0 and not 0.2 < fill.price / close < 5:
            raise DataError(f"{what} is at {fill.price:g}, and the close at {close:g}. Correct it.")
        units = float(fill.units * share / factor)
        return Trade(bar, column, units, adjusted(row), float(fill.fee * share), order)

    def _shown(self, trades: list[Trade]) -> list[Trade]:
        """A fill that is listed late is news only if the position still lacks it."""
        known = set()
        for column in {trade.column for trade in trades if trade.bar <= self._first}:
            own = [self.at_end(trade) for trade in trades if trade.column == column]
            lacking = self.units(column) - self.held_before(column) - sum(t.units for t in own)
            without = lacking + sum(t.units for t in own if t.bar <= self._first)
            if abs(without) < abs(lacking) and not math.isclose(without, lacking):
                known.add(column)
        return [t for t in trades if t.bar > self._first or t.column not in known]


def _key(bars: Bars, column: int, units: float) -> str:
    return ("+" if units > 0 else "-") + bars.symbols[column]


def _column_of(bars: Bars, symbol: str) -> int:
    is_exact = symbol in bars.symbols
    column = bars.symbols.index(symbol) if is_exact else int(symbol_columns(bars, [symbol])[0])
    if column < 0 or np.isnan(bars.last_close[-1, column]):
        raise DataError(
            f"The holdings have {symbol!r}, for which the data has no price. Add its prices, or "
            f"leave it out of the holdings. {suggest(symbol, bars.symbols)}"
        )
    return column


def _bar_of(bars: Bars, time: np.datetime64) -> int:
    """The bar in which something happened."""
    step, day = recent_step(bars.local_time), time.astype("M8[D]")
    if step < DAY:
        if time == day:
            raise DataError(f"The holdings have a row of {day} with no time of day. Add it.")
        is_end = bool(bars.sessions and bars.sessions.stamped == "end")
        bar = int((bars.local_time + step * (not is_end)).searchsorted(time, "right"))
    elif step < 2 * DAY:
        bar = int(bars.trading_day.searchsorted(day))
    else:
        bar = int(closing_times(bars, bars.time).searchsorted(day, "right"))
    if bar == len(bars):
        raise DataError(
            f"The holdings have a row of {show_time(time)}, after the newest bar that has closed. "
            "Update the data, or give the holdings as they were at that close."
        )
    return bar
