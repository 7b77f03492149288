"""What a trade costs: the models that plugins supply, and their sum."""

import math
from collections.abc import Sequence
from typing import ClassVar

from barwise.core.bars import Bars
from barwise.core.errors import PluginError
from barwise.trading.broker import Quote
from barwise.trading.instruments import Instruments


class Commission:
    """What the broker charges for a fill.

    >>> class Flat(bw.Commission):
    ...     def fee(self, shares, value):
    ...         return 5.0
    >>> bw.simulate(BuyTen(), bars, commission=Flat()).costs
    {'commission': 5.0}
    """

    def fee(self, shares: float, value: float) -> float:
        """The fee for `shares` (as traded) worth `value`. Neither is negative."""
        raise NotImplementedError("A Commission must define fee(self, shares, value).")


class Slippage:
    """How far a fill's price moves against the trader.

    >>> class OnePercent(bw.Slippage):
    ...     def fraction(self, bar, column, units):
    ...         return 0.01
    >>> bw.simulate(BuyTen(), bars, slippage=OnePercent()).fills["price"].tolist()
    [103.02]

    Attributes:
        kind: The name under which results list this cost.
    """

    kind: ClassVar[str] = "slippage"

    def prepare(self, bars: Bars) -> None:
        """Called once before the run. What is used at a bar should come from earlier bars."""

    def fraction(self, bar: int, column: int, units: float) -> float:
        """The share of the price that a fill of `units` (positive) loses."""
        raise NotImplementedError("A Slippage must define fraction(self, bar, column, units).")

    def capacity(self, bar: int, column: int) -> float:
        """The most units that can trade on this bar. The rest of an order waits."""
        return math.inf


class CostModel:
    """Applies the commission, the slippage models and their volume caps.

    Attributes:
        volume_used: By column, the latest bar with a capped fill, and the units traded on it.
    """

    def __init__(
        self, instruments: Instruments, commission: Commission | None, slippage: Sequence[Slippage]
    ) -> None:
        self.caps = [model for model in slippage if type(model).capacity is not Slippage.capacity]
        self.volume_used: dict[int, tuple[int, float]] = {}
        self._instruments = instruments
        self._fee = commission.fee if commission else None
        self._slippage = slippage

    def quote(
        self, bar: int, column: int, units: float, price: float, limit: float | None = None
    ) -> Quote:
        """What trading `units` comes to, if the market is at `price`."""
        instruments, shares = self._instruments, abs(units)
        paid, fee, slippage = price, 0.0, 0.0
        if self._slippage:
            fraction = sum([model.fraction(bar, column, shares) for model in self._slippage])
            if not 0 <= fraction < math.inf:
                raise PluginError(f"a slippage model returned {fraction}. It must be zero or more.")
            paid += math.copysign(price * fraction, units)
            if limit is not None and (paid - limit) * units > 0:
                paid = limit
            slippage = instruments.value(bar, column, units, paid - price)
        if self._fee:
            value = instruments.value(bar, column, shares, paid if paid > 0.0 else -paid)
            factors = instruments.share_factor
            if factors is not None and (factor := factors[bar, column]) > 0:
                shares *= factor
            fee = self._fee(shares, value)
            if fee - fee != 0.0:
                raise PluginError(f"the commission model returned {fee}. A fee must be finite.")
        return paid, fee, slippage

    def split(self, bar: int, column: int, units: float, slippage: float) -> list[float]:
        """A fill's slippage, shared among the models that caused it."""
        parts = [model.fraction(bar, column, abs(units)) for model in self._slippage]
        return [slippage * part / sum(parts) for part in parts]

    def claim_volume(self, bar: int, column: int, units: float) -> float:
        """As much of `units` as the bar's volume still allows."""
        last_bar, used = self.volume_used.get(column, (bar, 0.0))
        used = used if last_bar == bar else 0.0
        room = max(min(model.capacity(bar, column) for model in self.caps) - used, 0.0)
        if abs(units) > room:
            units = self._instruments.in_lots(bar, column, math.copysign(room, units))
        self.volume_used[column] = bar, used + abs(units)
        return units
