"""The usual tariffs of brokers and exchanges."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Ge, Gt, Lt

import barwise as bw


@dataclass
class StandardCommission(bw.Commission):
    """A fee per trade, per share and as a rate of the value, with a minimum."""

    per_trade: Annotated[float, Ge(0)] = 0.0
    per_unit: Annotated[float, Ge(0)] = 0.0
    rate: Annotated[float, Ge(0), Lt(1)] = 0.0
    minimum: Annotated[float, Ge(0)] = 0.0
    takes_arrays = True

    def fee(self, shares: float, value: float) -> float:
        fee = self.per_trade + (self.per_unit and self.per_unit * shares) + self.rate * value
        if self.minimum:  # the larger of the two, of arrays too
            return fee * (fee > self.minimum) + self.minimum * (fee <= self.minimum)
        return fee


@dataclass
class MakerTaker(bw.Commission):
    """One tariff for a limit order that had waited in the book, and another for all other fills.

    Attributes:
        maker: A share of the value. A rebate is negative. So for `taker`.
        maker_per_unit: Money per share or contract. So for `taker_per_unit`.
    """

    maker: Annotated[float, Gt(-1), Lt(1)] = 0.0
    taker: Annotated[float, Gt(-1), Lt(1)] = 0.0
    maker_per_unit: float = 0.0
    taker_per_unit: float = 0.0

    def fee_for(self, execution: bw.Execution) -> float:
        if execution.is_maker:
            return self.maker * execution.value + self.maker_per_unit * execution.shares
        return self.taker * execution.value + self.taker_per_unit * execution.shares
