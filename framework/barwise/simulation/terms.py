"""The terms on which an account trades, and the models that plugins supply for them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from barwise.arrays import Floats, Indices
    from barwise.bars import Bars
    from barwise.simulation.market import Market


class Commission:
    """What the broker charges for a fill."""

    def fee(self, shares: float, value: float) -> float:
        """The fee for `shares` (as traded) worth `value`. Neither is negative."""
        raise NotImplementedError("A Commission must define fee(self, shares, value).")


class Slippage:
    """How far a fill's price moves against the trader.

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


class Allocator:
    """Divides money among the symbols that a strategy has picked."""

    def weights(self, market: Market, columns: Indices, sides: Floats) -> Floats:
        """A share, not negative, for each of `columns`; `sides` is 1 for long and -1 for short.

        Raise `BarwiseError` if there is no solution: it is recorded, and equal shares are used.
        A `SettingError` stops the run.
        """
        raise NotImplementedError("An Allocator must define weights(self, market, columns, sides).")


@dataclass(frozen=True)
class Instrument:
    """How one symbol trades. With either margin it is a future, settled in cash on every bar."""

    multiplier: float = 1.0
    margin: float | None = None
    margin_per_unit: float | None = None
    lot: float | None = None

    @property
    def is_future(self) -> bool:
        return bool(self.margin or self.margin_per_unit)


@dataclass(frozen=True)
class Terms:
    """The run's settings, with plugins in place of their names."""

    cash: float = 100_000.0
    commission: Commission | None = None
    slippage: Sequence[Slippage] = ()
    fill_at_close: bool = False
    leverage: float = 1.0
    maintenance_margin: float | None = None
    lot: float | None = None
    instruments: Mapping[str, Instrument] = field(default_factory=dict)
    cash_rate: float = 0.0
    debt_rate: float = 0.0
    borrow_rate: float = 0.0

    def opening_bar(self, first: int) -> int:
        """The bar on which orders can first be placed, if `first` is the first that is scored."""
        return first if self.fill_at_close else max(first - 1, 0)
