"""Orders in units, with stops."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, Gt

import barwise as bw


@dataclass
class ChannelBreakout(bw.Strategy):
    """Buy when the price breaks above its recent high, and leave on a trailing stop.

    Attributes:
        window: Bars over which the high and the average true range are taken.
        trail: How far the stop follows behind the best price, in average true ranges.
    """

    window: Annotated[int, Ge(1)] = 55
    trail: Annotated[float, Gt(0)] = 3.0

    def features(self, bars: bw.Bars) -> dict[str, bw.Floats]:
        return {
            "high": bw.highest(bars.high, self.window),
            "range": bw.atr(bars.high, bars.low, bars.close, self.window),
        }

    def on_bar(self, market: bw.Market, account: bw.Account) -> None:
        high, true_range = market["high"][-1], market["range"][-1]
        ready = market.tradable[-1] & (account.positions == 0) & (true_range > 0) & (high > 0)
        for column in np.flatnonzero(ready):
            slot = account.equity / market.universe.sum()
            account.order(
                market.symbols[column],
                slot / high[column],
                stop=high[column],
                trailing_stop_loss=self.trail * true_range[column],
                expires_after=1,
            )
