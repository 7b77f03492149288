"""Going long and short at once, and keeping state between bars."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Ge, Gt

import barwise as bw


@dataclass
class PairsTrade(bw.Strategy):
    """When the ratio of two prices strays, short the dear one and buy the other until it is back.

    Attributes:
        pair: The two symbols.
        window: Bars over which the ratio's mean and deviation are taken.
        entry: How many standard deviations from the mean open a trade.
    """

    pair: tuple[str, str]
    window: Annotated[int, Ge(2)] = 60
    entry: Annotated[float, Gt(0)] = 2.0

    def features(self, bars: bw.Bars) -> dict[str, bw.Floats]:
        if len(set(self.pair) & set(bars.symbols)) != 2:
            raise bw.DataError(f"the pair {self.pair} must be two of the data's symbols.")
        first, second = (bars.close[:, bars.symbols.index(symbol)] for symbol in self.pair)
        return {"stray": bw.zscore(first / second, self.window)}

    def on_start(self, market: bw.Market, account: bw.Account) -> None:
        self.side = 0  # 1 is long the first symbol

    def on_bar(self, market: bw.Market, account: bw.Account) -> None:
        stray = market["stray"][-1]
        side = 0 if self.side * stray >= 0 else self.side
        if abs(stray) > self.entry:
            side = -1 if stray > 0 else 1
        if side != self.side:
            self.side = side
            account.target({self.pair[0]: side / 2, self.pair[1]: -side / 2})
