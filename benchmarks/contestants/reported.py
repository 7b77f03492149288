"""The plugins that barwise_reports.py runs."""

import numpy as np

import barwise as bw
from workloads import INVESTED, daily_closes


class Trending(bw.DataSource):
    """Each return carries on into the next month, so that following the trend is a real skill."""

    def load(self):
        time, symbols, close = daily_closes(2520, 20)
        drift = np.nan_to_num(bw.sma(bw.lag(bw.change(close), 1), 20))
        return bw.Bars(time, symbols, close * np.exp(drift.cumsum(axis=0)))


class Following(bw.Strategy):
    schedule = "weekly"

    def features(self, bars):
        return {"rising": bw.change(bars.close, 10) > 0}

    def on_bar(self, market, account):
        account.target(market["rising"][-1] / len(market.symbols))


class Restless(bw.Strategy):
    """Trades every symbol on every bar. Its fees keep it behind naive, so it is not challenged."""

    def on_bar(self, market, account):
        weights = np.random.default_rng(len(market)).uniform(0.5, 1.5, len(market.symbols))
        account.target(INVESTED * weights / weights.sum())
