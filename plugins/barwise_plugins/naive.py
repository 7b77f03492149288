"""The baseline that every strategy is measured against."""

from dataclasses import dataclass

import numpy as np

import barwise as bw

MAX_EXTRA_COST = 0.01  # of the value traded, for splitting a trade among holdings
MAX_SHARING = 50  # holdings, or the fills would grow with the square of the universe


@dataclass
class Naive(bw.Strategy):
    """The random walk: forecasts no change, buys everything in equal parts, and holds it.

    A newcomer gets an equal part, paid for by all holdings alike. With `persistence` the forecast
    is that the last move repeats; the trading stays the same.
    """

    persistence: bool = False
    schedule = "changed"
    forecast_feature = "forecast"

    def features(self, bars: bw.Bars) -> dict[str, bw.Floats | bw.Flags]:
        price = bars.last_close
        inside = ~np.isnan(price) if bars.members is None else ~np.isnan(price) & bars.members
        changed = np.append(False, (inside[1:] != inside[:-1]).any(axis=1))
        if self.persistence:
            moves = np.where(np.isnan(bars.close), np.nan, np.diff(price, axis=0, prepend=np.nan))
            price = price + np.nan_to_num(moves)
        return {"changed": changed, "forecast": price}

    def on_start(self, market: bw.Market, account: bw.Account) -> None:
        self._universe = np.zeros(len(market.symbols), dtype=bool)
        self._turn = 0
        self.on_bar(market, account)

    def on_fill(self, fill: bw.Fill, market: bw.Market, account: bw.Account) -> None:
        if fill.order.kind == "delisting":
            self.on_bar(market, account)

    def on_deposit(self, amount: float, market: bw.Market, account: bw.Account) -> None:
        self._invest(market, account)

    def on_bar(self, market: bw.Market, account: bw.Account) -> None:
        if (market.universe != self._universe).any():
            self._invest(market, account)

    def _invest(self, market: bw.Market, account: bw.Account) -> None:
        self._universe = universe = market.universe
        kept = account.weights * universe
        weights = np.where(universe & (kept == 0), 1 / (universe.sum() or 1), 0.0)
        if kept.any():
            change = 1 - weights.sum() - kept.sum()
            sharing = self._sharing(kept, change, market, account)
            weights += kept
            weights[sharing] += change * kept[sharing] / kept[sharing].sum()
        account.target(weights)

    def _sharing(
        self, kept: bw.Floats, change: float, market: bw.Market, account: bw.Account
    ) -> list[int]:
        """The holdings that share a change in weight: all, unless the trades would be tiny.

        Hundreds of them for each newcomer would be slow, and with fixed fees would make the
        baseline easy to beat. Then the holdings take turns, and none changes by more than half.
        """
        columns = sorted(np.flatnonzero(kept).tolist(), key=market.symbols.__getitem__)
        self._turn %= len(columns)
        columns = columns[self._turn :] + columns[: self._turn]
        symbol = market.symbols[columns[0]]
        bearable = account.trading_cost(symbol, change) + MAX_EXTRA_COST
        while (
            len(columns) > MAX_SHARING
            or account.trading_cost(symbol, change / len(columns)) > bearable
        ):
            fewer = columns[: len(columns) // 2]
            if abs(kept[fewer].sum()) <= 2 * abs(change):
                break
            columns = fewer
        self._turn += len(columns)
        return columns


@bw.hookimpl
def barwise_strategies() -> dict[str, type[bw.Strategy]]:
    return {"naive": Naive}
