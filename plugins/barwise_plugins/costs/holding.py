"""What it costs to hold: interest, borrow fees, funding, swaps and the rolls of futures."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge

import barwise as bw

DAYS_A_YEAR = 365
PUBLISHED_WITHIN = np.timedelta64(59, "s")  # exchanges stamp a funding rate a moment late


@dataclass
class Interest(bw.HoldingCost):
    """Yearly interest on cash and on debt. The settings `cash_rate` and `debt_rate` add it."""

    cash_rate: bw.Rate = 0.0
    debt_rate: bw.Rate = 0.0
    kind = "interest"

    def prepare(self, bars: bw.Bars) -> None:
        self._earned, self._paid = bw.Rates(bars, self.cash_rate), bw.Rates(bars, self.debt_rate)

    def cost(self, holdings: bw.Holdings) -> float:
        # The proceeds of a short sale are the lender's collateral, and earn only a rebate.
        balance = holdings.cash - sum(holdings.borrowed.values())
        rate = (self._earned if balance > 0 else self._paid).at(holdings.bar - 1)
        return -balance * rate * holdings.days / DAYS_A_YEAR


@dataclass
class Borrow(bw.HoldingCost):
    """A yearly fee on stock that is sold short. The setting `borrow_rate` adds it."""

    rate: bw.Rate
    kind = "borrow"

    def prepare(self, bars: bw.Bars) -> None:
        self._rates = bw.Rates(bars, self.rate)

    def cost(self, holdings: bw.Holdings) -> float:
        shorts = holdings.borrowed.items()
        yearly = sum(worth * self._rates.at(holdings.bar - 1, column) for column, worth in shorts)
        return yearly * holdings.days / DAYS_A_YEAR if yearly else 0.0


@dataclass
class ShortRebate(Borrow):
    """Yearly interest on the proceeds of short sales. The setting `short_rate` adds it."""

    kind = "short_rebate"

    def cost(self, holdings: bw.Holdings) -> float:
        return -super().cost(holdings)


@dataclass
class Funding(bw.HoldingCost):
    """A perpetual future's payment from longs to shorts. An instrument's `funding` adds it.

    Attributes:
        rate: The share of the position's value for one payment.
        hours: The time between payments, counted from midnight UTC.
    """

    symbol: str
    rate: bw.Rate
    hours: Annotated[float, Ge(0.01)] = 8.0
    kind = "funding"

    def prepare(self, bars: bw.Bars) -> None:
        self._column, self._time = _column_of(bars, self.symbol), bars.local_time
        epoch, step = np.datetime64(0, "us"), np.timedelta64(round(self.hours * 3600), "s")
        first, last = (bars.time[[0, -1]] - epoch) // step
        payments = epoch + step * np.arange(first + 1, last + 1)
        rates = bw.Rates(bars, self.rate).as_of(payments + PUBLISHED_WITHIN, self._column)
        self._totals = np.bincount(bars.time.searchsorted(payments), rates, len(bars))

    def due(self, bars: bw.Bars) -> bw.Flags:
        is_due: bw.Flags = self._totals[: len(bars)] != 0
        return is_due

    def cost(self, holdings: bw.Holdings) -> float:
        if not (value := holdings.value(self._column)):
            return 0.0
        if np.isnan(total := self._totals.item(holdings.bar)):
            when = self._time[holdings.bar - 1].astype("datetime64[m]")
            raise bw.DataError(
                f"The column '{self.rate}' has no value for {self.symbol} by {when}. "
                "Give one from then on, or start later."
            )
        return value * float(total)


@dataclass
class Swap(bw.HoldingCost):
    """The overnight interest of a currency pair or a CFD. An instrument's swap rates add it.

    Attributes:
        long: What a long position earns a year, as a share of its value. Negative if it pays.
        short: The same for a short position.
    """

    symbol: str
    long: bw.Rate = 0.0
    short: bw.Rate = 0.0
    kind = "swap"

    def prepare(self, bars: bw.Bars) -> None:
        self._column = _column_of(bars, self.symbol)
        self._long, self._short = bw.Rates(bars, self.long), bw.Rates(bars, self.short)

    def cost(self, holdings: bw.Holdings) -> float:
        if not (value := holdings.value(self._column)):
            return 0.0
        rate = (self._long if value > 0 else self._short).at(holdings.bar - 1, self._column)
        return -abs(value) * rate * holdings.days / DAYS_A_YEAR


@dataclass
class Roll(bw.HoldingCost):
    """The two trades that roll a future into its next contract. Data with roll gaps adds it."""

    kind = "roll"

    def prepare(self, bars: bw.Bars) -> None:
        self._rolls = np.nan_to_num(bars.totals("roll_gap")) != 0

    def due(self, bars: bw.Bars) -> bw.Flags:
        return np.asarray(self._rolls[: len(bars)].any(axis=1))

    def cost(self, holdings: bw.Holdings) -> float:
        rolled = [column for column in holdings.values if self._rolls[holdings.bar, column]]
        return sum(map(holdings.round_trip_cost, rolled))


def _column_of(bars: bw.Bars, symbol: str) -> int:
    if symbol not in bars.symbols:
        raise bw.DataError(f"There is no symbol '{symbol}'. {bw.suggest(symbol, bars.symbols)}")
    return bars.symbols.index(symbol)
