"""What a trade costs, and in what sizes it can be made."""

import math
from collections import defaultdict
from typing import Any

from barwise.bars import Bars
from barwise.errors import PluginError
from barwise.simulation.orders import DUST
from barwise.simulation.terms import Slippage, Terms


class Tariff:
    """Applies the cost models, lots and volume caps, in shares as they really traded."""

    def __init__(self, bars: Bars, terms: Terms, multiplier: list[float]) -> None:
        own_lots = {name: spec.lot for name, spec in terms.instruments.items() if spec.lot}
        self.lots = [own_lots.get(symbol, terms.lot) for symbol in bars.symbols]
        self.caps = [m for m in terms.slippage if type(m).capacity is not Slippage.capacity]
        self._fee = terms.commission.fee if terms.commission else None
        self._slippage = terms.slippage
        self._multiplier = multiplier
        self._share_factor: Any = None if bars.share_factor is None else bars.share_factor.data
        self._traded: dict[int, tuple[int, float]] = {}  # by column: a bar, and its volume used

    def quote(
        self, bar: int, column: int, units: float, price: float, limit: float | None
    ) -> tuple[float, float, float]:
        """The price paid, the fee and the slippage in money, if the market is at `price`."""
        multiplier, shares = self._multiplier[column], abs(units)
        paid, fee, slippage = price, 0.0, 0.0
        if self._slippage:
            fraction = sum([model.fraction(bar, column, shares) for model in self._slippage])
            if not 0 <= fraction < math.inf:
                raise PluginError(f"a slippage model returned {fraction}. It must be zero or more.")
            paid += math.copysign(price * fraction, units)
            if limit is not None and (paid - limit) * units > 0:
                paid = limit
            slippage = (paid - price) * units * multiplier
        if self._fee:
            value = abs(units * paid) * multiplier
            if self._share_factor is not None and (factor := self._share_factor[bar, column]) > 0:
                shares *= factor
            fee = self._fee(shares, value)
            if fee - fee != 0.0:
                raise PluginError(f"the commission model returned {fee}. A fee must be finite.")
        return paid, fee, slippage

    def cost(
        self, bar: int, column: int, units: float, price: float, limit: float | None = None
    ) -> float:
        _, fee, slippage = self.quote(bar, column, units, price, limit)
        return fee + slippage

    def attribute(
        self, bar: int, column: int, units: float, slippage: float, costs: defaultdict[str, float]
    ) -> None:
        """Add a fill's slippage to `costs`, shared among the models that caused it."""
        parts = [model.fraction(bar, column, abs(units)) for model in self._slippage]
        for model, part in zip(self._slippage, parts, strict=True):
            costs[model.kind] += slippage * part / sum(parts)

    def in_lots(self, bar: int, column: int, units: float, slack: float = DUST) -> float:
        """`units` rounded towards zero to whole lots. `slack` of a lot may be rounded up."""
        lot = self.lots[column]
        if not lot:
            return units
        if self._share_factor is not None:
            factor = self._share_factor[bar, column]
            if factor != factor:  # no bar today: the fill will round
                return units
            lot /= factor
        lots = abs(units) / lot * (1 + 1e-14)  # rounding grows with the count
        return math.copysign(math.floor(lots + slack) * lot, units)

    def claim_volume(self, bar: int, column: int, units: float) -> float:
        """As much of `units` as the bar's volume still allows."""
        last_bar, used = self._traded.get(column, (bar, 0.0))
        used = used if last_bar == bar else 0.0
        room = max(min(model.capacity(bar, column) for model in self.caps) - used, 0.0)
        if abs(units) > room:
            units = self.in_lots(bar, column, math.copysign(room, units))
        self._traded[column] = bar, used + abs(units)
        return units
