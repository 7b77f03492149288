"""Whole contracts, sized by risk in the account's currency."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, Gt, Lt

import barwise as bw


@dataclass
class FuturesTrend(bw.Strategy):
    """Be long what has risen and short what has fallen, with the same risk in each future.

    Attributes:
        lookback: Bars over which the trend is taken.
        window: Bars over which the average true range is taken.
        risk: The share of the equity that a move of one such range makes or loses.
    """

    lookback: Annotated[int, Ge(1)] = 126
    window: Annotated[int, Ge(1)] = 21
    risk: Annotated[float, Gt(0), Lt(1)] = 0.005
    schedule = "weekly"

    def features(self, bars: bw.Bars) -> dict[str, bw.Floats]:
        # In points, since a spliced future's percentage moves are not real.
        return {
            "trend": np.sign(bars.close - bw.lag(bars.close, self.lookback)),
            "range": bw.atr(bars.high, bars.low, bars.close, self.window),
        }

    def on_bar(self, market: bw.Market, account: bw.Account) -> None:
        account.cancel()  # an order that a holiday held up would be doubled
        trend, true_range = market["trend"][-1], market["range"][-1]
        for column in np.flatnonzero(market.universe & np.isfinite(trend) & (true_range > 0)):
            symbol = market.symbols[column]
            risk_of_one = true_range[column] * account.point_value(symbol)
            contracts = trend[column] * math.floor(self.risk * account.equity / risk_of_one)
            account.order(symbol, contracts - account.position(symbol))
