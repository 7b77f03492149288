"""How each symbol trades: what a point of its price is worth, its margin, lots and ticks."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from barwise.core.arrays import Floats, forward_filled
from barwise.core.bars import ROLL_SHIFT, Bars
from barwise.trading.currencies import RateTables, exchange_rates, quote_currency, stated_currency
from barwise.trading.orders import DUST

NO_LOT = "not a whole lot"


@dataclass(frozen=True)
class Instrument:
    """One symbol's terms, in its own currency. With either margin it is a future."""

    multiplier: float = 1.0
    margin: float | None = None
    margin_per_unit: float | None = None
    lot: float | None = None
    tick: float | None = None
    currency: str | None = None


class Instruments:
    """The terms of all symbols, by column.

    This is the only place where a price becomes money in the account. A position has a `value`,
    which is its part of the equity, and a `notional`, to which weights, fees and margin refer.
    Here the two are alike, and a point is worth the same on every bar. Array methods take
    anything that indexes a time x symbol table as `[bars, columns]`.

    Attributes:
        margin: The share of its notional that a position ties up, besides `margin_per_unit`.
        is_future: Whether a symbol is not paid for, but settled in cash on every bar.
        rescaled: The contracts whose prices were adjusted by ratios, so a unit is no contract.
    """

    varies = False

    def __init__(
        self, bars: Bars, specs: list[Instrument], leverage: float, lot: float | None
    ) -> None:
        self._bars, factor = bars, bars.share_factor
        self.is_future = [bool(spec.margin or spec.margin_per_unit) for spec in specs]
        self.has_futures = any(self.is_future)
        self.margin_per_unit = [spec.margin_per_unit or 0.0 for spec in specs]
        self.margin = [0.0 if s.margin_per_unit else s.margin or 1 / leverage for s in specs]
        self.lots = [spec.lot or lot for spec in specs]
        self._ticks = [spec.tick for spec in specs]
        self.has_ticks = any(self._ticks)
        self._multipliers = [spec.multiplier for spec in specs]
        contracts = [column for column, spec in enumerate(specs) if spec.multiplier != 1]
        self._multiplier_array = np.array(self._multipliers) if contracts else None
        self.rescaled = {
            c for c in contracts if factor is not None and (abs(factor[:, c] - 1) > DUST).any()
        }
        self.share_factor: Any = None if factor is None else factor.data

    def value(self, bar: int, column: int, units: float, price: float) -> float:
        """What `units` at `price` add to the equity, and take out of the cash when bought."""
        return units * price * self._multipliers[column]

    def notional(self, bar: int, column: int, units: float, price: float) -> float:
        """The size of `units` in money, with their sign, whatever that of the price."""
        return units * (price if price > 0.0 else -price) * self._multipliers[column]

    def point_value(self, bar: int, column: int) -> float:
        """What one unit gains when its price rises by one."""
        return self._multipliers[column]

    def exchange_rate(self, bar: int, column: int) -> float:
        return self.point_value(bar, column) / self._multipliers[column]

    def equity(self, bar: int, cash: float, held: Mapping[int, float], prices: Any) -> float:
        """`cash` and the `value` of each position at `prices[bar, column]`."""
        multipliers = self._multipliers
        for column, units in held.items():
            cash += units * prices[bar, column] * multipliers[column]
        return cash

    def margin_for(self, bar: int, column: int, price: float) -> float:
        """The equity that one unit ties up."""
        rate = self.margin[column] * self._multipliers[column]
        return rate * abs(price) + self.margin_per_unit[column]

    def shift(self, bar: int, column: int) -> float:
        """What adjusting for rolls has added to the price."""
        return 0.0

    def in_money(self, points: Floats, bars: Any, columns: Any) -> Floats:
        """Units times price moves, in money."""
        multipliers = self._multiplier_array
        return points if multipliers is None else points * multipliers[columns]

    def values(self, prices: Floats, bars: Any, columns: Any) -> Floats:
        """`value` of one unit at each price."""
        return self.in_money(prices, bars, columns)

    def notionals(self, prices: Floats, bars: Any, columns: Any) -> Floats:
        """`notional` of one unit at each price."""
        traded = prices - self.shifts(bars, columns) if self.varies else prices
        return self.in_money(np.abs(traded), bars, columns)

    def margins(self, prices: Floats, bars: Any, columns: Any) -> Floats:
        """`margin_for` one unit at each price."""
        if not self.has_futures:  # then all have the same rate
            return self.notionals(prices, bars, columns) * self.margin[0]
        rates, per_unit = self._margin_arrays
        fixed = self.in_money(per_unit[columns], bars, columns)
        margins: Floats = self.notionals(prices, bars, columns) * rates[columns] + fixed
        return margins

    def shifts(self, bars: Any, columns: Any) -> Floats | float:
        return 0.0

    def shares(self, bars: Any, columns: Any) -> Any:
        """The shares or contracts, as traded, in one unit."""
        return self._carried_factor[bars, columns]

    def traded_units(self, units: Any, bars: Any, columns: Any) -> Any:
        """Units as the shares or contracts that a broker's statement shows."""
        if self.share_factor is None:
            return units
        return _without_noise(units * self.shares(bars, columns))

    def traded_prices(self, prices: Any, bars: Any, columns: Any) -> Any:
        """Adjusted prices as the exchange quoted them."""
        if self.share_factor is None and not self.varies:
            return prices
        return _without_noise((prices - self.shifts(bars, columns)) / self.shares(bars, columns))

    def tick(self, bar: int, column: int) -> float | None:
        """The smallest step of the adjusted price."""
        tick = self._ticks[column]
        return tick and tick * float(self.shares(bar, column))

    def on_tick(self, bar: int, column: int, price: float, direction: float) -> float:
        """`price` rounded up (1) or down (-1) to one that the exchange accepts."""
        if not (self._ticks[column] and (tick := self.tick(bar, column))):
            return price
        shift = self.shift(bar, column)
        ticks = direction * math.ceil(direction * (price - shift) / tick - 1e-6)
        return float(f"{ticks * tick + shift:.13g}")  # 3 x 0.1 must meet a low of 0.3

    def in_lots(self, bar: int, column: int, units: float, slack: float = DUST) -> float:
        """`units` rounded towards zero to whole lots of real shares. `slack` may be rounded up."""
        lot = self.lots[column]
        if not lot:
            return units
        if self.share_factor is not None:
            factor = self.share_factor[bar, column]
            if factor != factor:  # no bar today: the fill will round
                return units
            lot /= factor
        lots = abs(units) / lot * (1 + 1e-14)  # rounding grows with the count
        return math.copysign(math.floor(lots + slack) * lot, units)

    @cached_property
    def _margin_arrays(self) -> tuple[Floats, Floats]:
        """The rates, and the margins per unit in points."""
        return np.array(self.margin), np.divide(self.margin_per_unit, self._multipliers)

    @cached_property
    def _carried_factor(self) -> Floats:
        factor = self._bars.share_factor
        if factor is None:
            return np.broadcast_to(1.0, self._bars.shape)
        return np.nan_to_num(forward_filled(factor), nan=1.0)


class VaryingInstruments(Instruments):
    """For runs with foreign currencies, or with futures that were adjusted by differences.

    A foreign stock is worth its price at the day's rate. Of a foreign future only each bar's
    profit is converted, so its value has an offset that takes out what the rate did to the rest.
    """

    varies = True

    def __init__(
        self,
        bars: Bars,
        specs: list[Instrument],
        leverage: float,
        lot: float | None,
        rates: Mapping[int, Floats],
    ) -> None:
        super().__init__(bars, specs, leverage, lot)
        points = np.tile(np.array(self._multipliers, float), (len(bars), 1))
        offsets = np.zeros(bars.shape)
        for column, rate in rates.items():
            points[:, column] *= rate
            if self.is_future[column]:
                drift = np.nan_to_num(bars.last_close[:-1, column]) * np.diff(points[:, column])
                offsets[1:, column] = -drift.cumsum()
        shifts = bars.extras.get(ROLL_SHIFT)
        self._shifts = np.nan_to_num(forward_filled(offsets * 0 if shifts is None else shifts))
        self._points: Floats = points
        self._offsets: Floats = offsets

    def value(self, bar: int, column: int, units: float, price: float) -> float:
        return units * (price * self._points.item(bar, column) + self._offsets.item(bar, column))

    def notional(self, bar: int, column: int, units: float, price: float) -> float:
        return units * abs(price - self.shift(bar, column)) * self._points.item(bar, column)

    def point_value(self, bar: int, column: int) -> float:
        return self._points.item(bar, column)

    def equity(self, bar: int, cash: float, held: Mapping[int, float], prices: Any) -> float:
        for column, units in held.items():
            cash += self.value(bar, column, units, prices[bar, column])
        return cash

    def margin_for(self, bar: int, column: int, price: float) -> float:
        fixed = self.margin_per_unit[column] * self.exchange_rate(bar, column)
        return self.notional(bar, column, self.margin[column], price) + fixed

    def shift(self, bar: int, column: int) -> float:
        return self._shifts.item(bar, column)

    def in_money(self, points: Floats, bars: Any, columns: Any) -> Floats:
        money: Floats = points * self._points[bars, columns]
        return money

    def values(self, prices: Floats, bars: Any, columns: Any) -> Floats:
        values: Floats = self.in_money(prices, bars, columns) + self._offsets[bars, columns]
        return values

    def shifts(self, bars: Any, columns: Any) -> Floats:
        shifts: Floats = self._shifts[bars, columns]
        return shifts


def _without_noise(values: Any) -> Any:
    """55 for the 54.99999999999999 that adjusting and undoing it can leave."""
    rounded = np.round(values, 6)
    return np.where(np.abs(rounded - values) <= 1e-13 * np.abs(values), rounded, values)


def instruments_of(
    bars: Bars,
    given: Mapping[str, Instrument],
    leverage: float,
    lot: float | None,
    currency: str,
    first: int,
) -> Instruments:
    """The terms for an account in `currency` that opens at the close of bar `first`."""
    stock, shifts = Instrument(), bars.extras.get(ROLL_SHIFT)
    specs = [given.get(symbol, stock) for symbol in bars.symbols]
    settled = [] if shifts is None else np.flatnonzero(np.nan_to_num(shifts).any(axis=0)).tolist()
    rates, tables = {}, RateTables(bars)
    for column, symbol in enumerate(bars.symbols):
        if (own := specs[column].currency or stated_currency(bars, symbol) or currency) != currency:
            rates[column] = exchange_rates(tables, column, own, currency, first)
            if quote_currency(symbol):  # to buy USDJPY is to owe yen, not to own yen's worth
                settled.append(column)
    if not (rates or settled):
        return Instruments(bars, specs, leverage, lot)
    for column in settled:
        if not (specs[column].margin or specs[column].margin_per_unit):
            specs[column] = replace(specs[column], margin=1 / leverage)
    return VaryingInstruments(bars, specs, leverage, lot, rates)
