"""What a trade costs: the models that plugins supply."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from barwise.core.bars import Bars
from barwise.trading.orders import OrderKind


class Execution(NamedTuple):
    """A fill that is about to be priced, for the cost models that need to know more than its size.

    >>> class StopsCostMore(bw.Commission):
    ...     def fee_for(self, execution):
    ...         return 3.0 if execution.kind == "stop_loss" else 1.0
    >>> bw.simulate(BuyTen(), bars, commission=StopsCostMore()).costs
    {'commission': 1.0}

    Attributes:
        kind: That of its order.
        is_maker: Whether it had waited in the book, and fills at its limit.
        units: Negative for a sale.
        price: Positive, and on the scale of the strategy's prices. So is `tick`.
        shares: The units as traded. Like `value`, the money that they are worth, it is positive.
    """

    bar: int
    column: int
    symbol: str
    kind: OrderKind
    is_maker: bool
    units: float
    price: float
    tick: float | None
    shares: float
    value: float


class Commission:
    """What the broker charges for a fill.

    >>> class Flat(bw.Commission):
    ...     def fee(self, shares, value):
    ...         return 5.0
    >>> bw.simulate(BuyTen(), bars, commission=Flat()).costs
    {'commission': 5.0}

    Attributes:
        takes_arrays: Whether `fee` also works on arrays, which makes a wide target much faster.
            A subclass must say so again.
    """

    takes_arrays: ClassVar[bool] = False

    def fee(self, shares: float, value: float) -> float:
        """The fee for `shares` (as traded) worth `value`. Neither is negative."""
        raise NotImplementedError("A Commission must define fee(self, shares, value).")

    def fee_for(self, execution: Execution) -> float:
        """Define this in place of `fee` to see the symbol and the kind of order."""
        return self.fee(execution.shares, execution.value)


class Slippage:
    """How far a fill's price moves against the trader.

    >>> class OnePercent(bw.Slippage):
    ...     def fraction(self, bar, column, units):
    ...         return 0.01
    >>> bw.simulate(BuyTen(), bars, slippage=OnePercent()).fills["price"].tolist()
    [103.02]

    Attributes:
        kind: The name under which results list this cost.
        takes_arrays: As for a `Commission`: whether `fraction` takes arrays of columns and units.
    """

    kind: ClassVar[str] = "slippage"
    takes_arrays: ClassVar[bool] = False

    def prepare(self, bars: Bars) -> None:
        """Called once before the run. What is used at a bar should come from earlier bars."""

    def fraction(self, bar: int, column: int, units: float) -> float:
        """The share of the price that a fill of `units` (positive) loses."""
        raise NotImplementedError("A Slippage must define fraction(self, bar, column, units).")

    def distance(self, execution: Execution) -> float:
        """Define this in place of `fraction` to give the loss in price, or to see the order."""
        return execution.price * self.fraction(
            execution.bar, execution.column, abs(execution.units)
        )

    def capacity(self, bar: int, column: int) -> float:
        """The most units that can trade on this bar. The rest of an order waits."""
        return math.inf


@dataclass(frozen=True)
class TradingCosts:
    """The models of a run. By symbol, an instrument's own take the place of the others."""

    commission: Commission | None = None
    slippage: Sequence[Slippage] = ()
    own_commission: Mapping[str, Commission] = field(default_factory=dict)
    own_slippage: Mapping[str, Sequence[Slippage]] = field(default_factory=dict)

    @property
    def all_slippage(self) -> list[Slippage]:
        return [*self.slippage, *(model for own in self.own_slippage.values() for model in own)]

    @property
    def has_costs(self) -> bool:
        return bool(self.commission or self.own_commission or self.all_slippage)
