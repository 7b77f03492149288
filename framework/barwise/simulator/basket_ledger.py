"""A ledger that also books baskets. Once it has, sums over its positions are left to NumPy."""

from functools import cached_property

import numpy as np

from barwise.core.arrays import Floats, Indices
from barwise.simulator.ledger import FILL, ROUNDING, Ledger
from barwise.trading.broker import Quotes
from barwise.trading.orders import Order


class BasketLedger(Ledger):
    _is_wide = False

    @cached_property
    def held(self) -> dict[int, float]:  # type: ignore[override]
        """A single fill keeps it up to date, and a basket drops it."""
        return self.held_by_name()

    @cached_property
    def _may_be_leveraged(self) -> bool:
        return any(self._always_leveraged)

    def book_all(
        self,
        bar: int,
        columns: Indices,
        orders: Indices,
        units: Floats,
        quotes: Quotes,
        parts: Floats | float,
    ) -> None:
        """`book` for fills in different symbols, in their order."""
        price, fee, slippage = quotes
        value = units * self.instruments.values(price, bar, columns)
        flows = value + fee
        last = flows.item(-1)
        flows[0] = self.cash - flows[0]
        cash = np.subtract.accumulate(flows)
        cash[-1] = self.cash = 0.0 if cash[-1] ** 2 < ROUNDING * last * last else cash.item(-1)
        position = self.positions[columns] + units
        self.positions[columns] = position
        if self._log:
            self._parts.append(np.frombuffer(self._log, self._record))
            self._ends.append(self.count)
            self._log = bytearray()
        fields = (
            FILL,
            columns,
            bar,
            orders,
            units,
            price,
            value,
            fee,
            slippage,
            position,
            cash,
            parts,
        )
        self._parts.append(dict(zip(self._record.names or (), fields, strict=True)))
        self.count += len(columns)
        self._ends.append(self.count)
        vars(self).pop("held", None)
        self._is_wide = True
        if self.leveraged or self._may_be_leveraged or position.min() < 0.0:
            columns, units = self.holdings()
            is_leveraged = (units < 0.0) | self._is_leveraged[columns]
            self.leveraged = dict.fromkeys(columns[is_leveraged].tolist())

    def equity(self, bar: int) -> float:
        if not self._is_wide:
            return super().equity(bar)
        columns, units = self.holdings()
        return self._equity_at(bar, columns, units, self.bars.last_close[bar][columns])

    def notionals(self, bar: int) -> Floats:
        sizes = self.instruments.notionals(self.bars.last_close[bar], bar, slice(None))
        return np.where(self.positions, self.positions * sizes, 0.0)

    def least_equity(self, bar: int) -> float:
        if not self._is_wide:
            return super().least_equity(bar)
        bars, (columns, units) = self.bars, self.holdings()
        worst = np.where(units > 0.0, bars.low[bar][columns], bars.high[bar][columns])
        worst = np.where(np.isnan(worst), bars.last_close[bar][columns], worst)
        return self._equity_at(bar, columns, units, worst)

    def free_equity(self, bar: int, trading: list[tuple[Order, float]], at_close: bool) -> float:
        if not self._is_wide:
            return super().free_equity(bar, trading, at_close)
        opens = self.bars.open[bar]
        prices = np.where(np.isnan(opens) | at_close, self.bars.last_close[bar], opens)
        for order, price in trading:
            prices[order.column] = price
        columns = np.fromiter(self.leveraged, np.intp, len(self.leveraged))
        units, prices = self.positions[columns], prices[columns]
        in_use = np.abs(units).dot(self.instruments.margins(prices, bar, columns))
        return self._equity_at(bar, columns, units, prices) - float(in_use)

    def _equity_at(self, bar: int, columns: Indices, units: Floats, prices: Floats) -> float:
        return self.cash + float(units.dot(self.instruments.values(prices, bar, columns)))
