"""A day trade: a stop entry, a stop that moves, and an order for the close."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, Gt, Lt

import barwise as bw


@dataclass
class OpeningRange(bw.Strategy):
    """Buy a break above the session's first bars, and be flat by its close. Needs a calendar.

    The stop starts at the range's low. It moves to break-even once the gain equals the range.

    Attributes:
        opening_bars: How many bars make the range.
        risk: The share of the equity that a fall through the range loses.
    """

    opening_bars: Annotated[int, Ge(1)] = 2
    risk: Annotated[float, Gt(0), Lt(1)] = 0.002

    def on_start(self, market: bw.Market, account: bw.Account) -> None:
        self._range = np.zeros(len(market.symbols))

    def on_bar(self, market: bw.Market, account: bw.Account) -> None:
        if market.bars_to_close[-1] <= 1:
            self._leave(market, account)
        elif market.bars_since_open[-1] == self.opening_bars - 1:
            self._enter(market, account)
        else:
            for column, symbol in enumerate(market.symbols):
                trade = account.open_trade(symbol)
                if trade and market.close[-1, column] >= trade.entry_price + self._range[column]:
                    account.protect(symbol, stop_loss=trade.entry_price)

    def _enter(self, market: bw.Market, account: bw.Account) -> None:
        high = market.high[-self.opening_bars :].max(axis=0)
        low = market.low[-self.opening_bars :].min(axis=0)
        self._range = high - low
        for column in np.flatnonzero(self._range > 0):
            units = self.risk * account.equity / self._range[column]
            account.order(market.symbols[column], units, stop=high[column], stop_loss=low[column])

    def _leave(self, market: bw.Market, account: bw.Account) -> None:
        for order in account.open_orders:
            if not order.reduce_only:
                account.cancel(order)
        for symbol in market.symbols:
            account.order(symbol, -account.position(symbol), at="close", reduce_only=True)
