"""The usual broker's tariff."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Ge, Lt

import barwise as bw


@dataclass
class StandardCommission(bw.Commission):
    """A fee per trade, per share and as a rate of the value, with a minimum."""

    per_trade: Annotated[float, Ge(0)] = 0.0
    per_unit: Annotated[float, Ge(0)] = 0.0
    rate: Annotated[float, Ge(0), Lt(1)] = 0.0
    minimum: Annotated[float, Ge(0)] = 0.0

    def fee(self, shares: float, value: float) -> float:
        fee = self.per_trade + self.per_unit * shares + self.rate * value
        return fee if fee > self.minimum else self.minimum
