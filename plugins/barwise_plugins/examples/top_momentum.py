"""Ranking symbols against each other."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge

import barwise as bw


@dataclass
class TopMomentum(bw.Strategy):
    """Hold, in equal parts, the symbols that have risen most.

    Attributes:
        lookback: Bars over which the rise is measured.
        top: How many symbols to hold. Those tied for the last place are all held.
    """

    lookback: Annotated[int, Ge(1)] = 126
    top: Annotated[int, Ge(1)] = 5
    schedule = "monthly"

    def features(self, bars: bw.Bars) -> dict[str, bw.Floats]:
        return {"rise": bw.change(bars.close, self.lookback)}

    def on_bar(self, market: bw.Market, account: bw.Account) -> None:
        rise = np.where(market.universe, market["rise"][-1], np.nan)
        best = np.sort(rise[~np.isnan(rise)])[-self.top :]
        if len(best):
            picks = rise >= best[0]
            account.target(picks / picks.sum())
