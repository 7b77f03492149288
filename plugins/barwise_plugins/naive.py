"""The baseline that every strategy is measured against."""

from dataclasses import dataclass

import numpy as np

import barwise as bw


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
        self.on_bar(market, account)

    def on_fill(self, fill: bw.Fill, market: bw.Market, account: bw.Account) -> None:
        if fill.order.kind == "delisting":
            self.on_bar(market, account)

    def on_bar(self, market: bw.Market, account: bw.Account) -> None:
        universe = market.universe
        if (universe == self._universe).all():
            return
        self._universe = universe
        kept = account.weights * universe
        weights = np.where(universe & (kept == 0), 1 / (universe.sum() or 1), 0.0)
        if kept.any():
            weights += kept / kept.sum() * (1 - weights.sum())
        account.target(weights)


@bw.hookimpl
def barwise_strategies() -> dict[str, type[bw.Strategy]]:
    return {"naive": Naive}
