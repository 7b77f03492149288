"""What it costs to hold: the models that plugins supply, and what they are shown."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from barwise.core.arrays import Flags
from barwise.core.bars import Bars
from barwise.core.calendar import period_numbers
from barwise.trading.broker import Quote
from barwise.trading.portfolio import Portfolio


class Holdings:
    """What the account held at the last close. Money is in the account's currency.

    >>> class Show(bw.HoldingCost):
    ...     def cost(self, holdings):
    ...         if holdings.bar == 2:
    ...             print(holdings.days, holdings.cash, holdings.values)
    ...         return 0.0
    >>> result = bw.simulate(BuyTen(), bars, cash=2000, holding_costs=[Show()])
    1 980.0 {0: 1020.0}

    Attributes:
        bar: The bar that is about to open.
    """

    def __init__(
        self, portfolio: Portfolio, quote: Callable[[int, int, float, float], Quote], bar: int
    ) -> None:
        self.bar = bar
        self._portfolio = portfolio
        self._quote = quote

    @property
    def days(self) -> int:
        """The calendar days since the last close."""
        times = self._portfolio.bars.trading_day[self.bar - 1 : self.bar + 1]
        yesterday, today = period_numbers(times, "daily").tolist()
        return int(today - yesterday)

    @property
    def cash(self) -> float:
        """With the proceeds of short sales."""
        return self._portfolio.settled_cash(self.bar - 1)

    @property
    def values(self) -> dict[int, float]:
        """By column, the size of each position, negative if it is short."""
        return {column: self.value(column) for column in self._portfolio.held}

    @property
    def borrowed(self) -> dict[int, float]:
        """By column, the worth of the stock that is sold short. Futures are not borrowed."""
        is_future, held = self._portfolio.instruments.is_future, self._portfolio.held
        return {c: -self.value(c) for c, units in held.items() if units < 0.0 and not is_future[c]}

    def value(self, column: int) -> float:
        """One of `values`, or zero."""
        is_held = column in self._portfolio.held
        return self._portfolio.notional(self.bar - 1, column) if is_held else 0.0

    def round_trip_cost(self, column: int) -> float:
        """The commission and slippage of closing a position and opening it again."""
        bar, units = self.bar - 1, self._portfolio.held[column]
        price = self._portfolio.marks[bar, column]
        return sum(sum(self._quote(bar, column, each, price)[1:]) for each in (-units, units))


class HoldingCost:
    """A charge for what is held from one bar to the next, such as interest or funding.

    >>> class Custody(bw.HoldingCost):
    ...     def cost(self, holdings):
    ...         return 0.5 * holdings.days * len(holdings.values)
    >>> bw.simulate(BuyTen(), bars, holding_costs=[Custody()]).costs
    {'commission': 0.0, 'holding': 1.5}

    Attributes:
        kind: The name under which results list this cost: "holding", "interest", "short_rebate",
            "borrow", "funding", "swap" or "roll".
    """

    kind: ClassVar[str] = "holding"

    def prepare(self, bars: Bars) -> None:
        """Called once before the run."""

    def due(self, bars: Bars) -> Flags:
        """The bars before whose open it is charged. By default, the first of each day."""
        days = period_numbers(bars.trading_day, "daily")
        return np.append(False, days[1:] != days[:-1])

    def cost(self, holdings: Holdings) -> float:
        """The money to pay now, negative for income."""
        raise NotImplementedError("A HoldingCost must define cost(self, holdings).")
