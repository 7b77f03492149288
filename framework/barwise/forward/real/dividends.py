"""Dividends as a real broker pays them: in cash, and later. The simulator reinvests at once."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np

from barwise.forward.resuming.adjusting import set_position
from barwise.forward.resuming.contracts import WholeContracts
from barwise.forward.tickets.broker_terms import FACTOR_NOISE, has_rolls, split_ratio
from barwise.simulator.ledger import Event
from barwise.trading.orders import Terms


class CashDividends(WholeContracts):
    """Positions and orders keep their shares over an ex-date. Call `keep_shares` before the run.

    Attributes:
        accrued: By bar, the dividends that became due. They are not in the cash.
    """

    def keep_shares(self, first: int, not_split: Collection[str]) -> None:
        """From the close of `first` on."""
        bars = self.bars
        factors = self.ledger.instruments.shares(slice(first, None), slice(None))
        steps = np.ones(factors.shape)
        self._first, self.accrued = first, defaultdict[int, list[float]](list)
        self._ex_dates: defaultdict[int, list[tuple[int, float]]] = defaultdict(list)
        for row, column in np.argwhere(factors[1:] > factors[:-1] * (1 + FACTOR_NOISE)).tolist():
            step = float(factors[row + 1, column] / factors[row, column])
            is_split = bars.symbols[column] not in not_split and split_ratio(step)
            if not (is_split or has_rolls(bars, column)):
                steps[row + 1, column] = step
                self._ex_dates[first + row + 1].append((column, step))
        self._growth = steps.cumprod(axis=0)
        for bar in self._ex_dates:
            self.schedule(bar, self.go_ex_dividend)

    def growth(self, rows: Any, column: Any) -> Any:
        """The shares that reinvesting would have made of one, since the last ticket."""
        return self._growth[np.maximum(rows - self._first, 0), column]

    def go_ex_dividend(self, bar: int) -> None:
        ledger = self.ledger
        for column, step in self._ex_dates[bar]:
            sizes = {
                order: order.filled + (order.units - order.filled) / step
                for order in self.working_orders(column)
            }
            cash = ledger.cash
            set_position(self, bar, column, ledger.held.get(column, 0.0) / step)
            if dividend := ledger.cash - cash:
                self.accrued[bar].append(dividend)
                ledger.charge(bar, Event.HOLDING, dividend)
            for order, size in sizes.items():
                order.quantity = size


class AsTicketed(CashDividends):
    """Orders keep their prices too, until the next ticket. It tells what to expect at a broker."""

    def go_ex_dividend(self, bar: int) -> None:
        super().go_ex_dividend(bar)
        for column, step in self._ex_dates[bar]:
            for order in self.working_orders(column):
                terms = order.terms._replace(stop=self.stop_level(order, bar - 1) or order.stop)
                moved = (term * step if isinstance(term, int | float) else term for term in terms)
                self.amend(order, bar - 1, Terms._make(moved))
