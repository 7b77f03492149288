"""How each symbol trades: what a point of its price is worth, its margin and its lots."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from barwise.core.arrays import Floats
from barwise.core.bars import Bars
from barwise.trading.orders import DUST

NO_LOT = "not a whole lot"


@dataclass(frozen=True)
class Instrument:
    """One symbol's terms. With either margin it is a future, settled in cash on every bar."""

    multiplier: float = 1.0
    margin: float | None = None
    margin_per_unit: float | None = None
    lot: float | None = None


class Instruments:
    """The terms of all symbols, by column.

    This is the only place where a price becomes money in the account. The methods
    are told the bar, since the worth of a point need not be the same on all of them.

    Attributes:
        margin: The share of its value that a position ties up, besides `margin_per_unit`.
        rescaled: The contracts whose prices were adjusted by ratios, so a unit is no contract.
    """

    def __init__(
        self, bars: Bars, given: Mapping[str, Instrument], leverage: float, lot: float | None
    ) -> None:
        stock, factor = Instrument(), bars.share_factor
        specs = [given.get(symbol, stock) for symbol in bars.symbols]
        self.is_future = [bool(spec.margin or spec.margin_per_unit) for spec in specs]
        self.margin_per_unit = [spec.margin_per_unit or 0.0 for spec in specs]
        self.margin = [0.0 if s.margin_per_unit else s.margin or 1 / leverage for s in specs]
        self.lots = [spec.lot or lot for spec in specs]
        self._point_values = [spec.multiplier for spec in specs]
        contracts = [column for column, spec in enumerate(specs) if spec.multiplier != 1]
        self._point_array = np.array(self._point_values) if contracts else None
        self.rescaled = {
            c for c in contracts if factor is not None and (abs(factor[:, c] - 1) > DUST).any()
        }
        self.share_factor: Any = None if factor is None else factor.data

    def value(self, bar: int, column: int, units: float, price: float) -> float:
        """The signed worth of `units` at `price`."""
        return units * price * self._point_values[column]

    def equity(self, bar: int, cash: float, held: Mapping[int, float], prices: Any) -> float:
        """`cash` and the `value` of each position at `prices[bar, column]`."""
        point_values = self._point_values
        for column, units in held.items():
            cash += units * prices[bar, column] * point_values[column]
        return cash

    def in_money(self, points: Floats, bars: Any, columns: Any) -> Floats:
        """`value` for an array of units times prices, which lies at `[bars, columns]`."""
        return points if self._point_array is None else points * self._point_array[columns]

    def margin_for(self, bar: int, column: int, price: float) -> float:
        """The equity that one unit ties up."""
        rate = self.margin[column] * self._point_values[column]
        return rate * abs(price) + self.margin_per_unit[column]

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
