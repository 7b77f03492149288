"""Target weights, and a schedule that wakes the strategy only when something happens."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Ge

import barwise as bw


@dataclass
class SmaCrossover(bw.Strategy):
    """Buy a symbol when its fast average crosses above its slow one, and sell when it falls back.

    Attributes:
        fast: Bars in the fast average.
        slow: Bars in the slow average.
    """

    fast: Annotated[int, Ge(1)] = 10
    slow: Annotated[int, Ge(1)] = 30
    schedule = "crossed"

    def features(self, bars: bw.Bars) -> dict[str, bw.Flags]:
        fast, slow = bw.sma(bars.close, self.fast), bw.sma(bars.close, self.slow)
        return {"crossed": bw.crosses(fast, slow), "above": fast > slow}

    def on_start(self, market: bw.Market, account: bw.Account) -> None:
        self.long = market["crossed"][-1] & market["above"][-1]

    def on_bar(self, market: bw.Market, account: bw.Account) -> None:
        crossed, universe = market["crossed"][-1], market.universe
        self.long[crossed] = market["above"][-1, crossed]
        account.target((self.long & universe) / (universe.sum() or 1))
