"""barwise alone, on the features that peers are not compared on."""

import numpy as np

import barwise as bw
from workloads import CASH, FEE, daily_closes


class Stops(bw.Strategy):
    """Each week, re-enters every symbol that was stopped out."""

    schedule = "weekly"

    def __init__(self, trailing):
        self.trailing = trailing

    def on_bar(self, market, account):
        close, share = market.close[-1], 0.5 * account.equity / len(market.symbols)
        for column in np.flatnonzero(account.positions == 0):
            symbol, price = market.symbols[column], close[column]
            if self.trailing:
                account.order(symbol, share / price, trailing_stop_loss=0.1 * price)
            else:
                account.order(symbol, share / price, stop_loss=0.9 * price, take_profit=1.1 * price)


class Requote(bw.Strategy):
    """Replaces a limit order in every symbol on every bar."""

    def on_bar(self, market, account):
        for symbol, price in zip(market.symbols, market.close[-1], strict=True):
            account.cancel(symbol)
            account.order(symbol, 1, limit=0.95 * price)


class LongShort(bw.Strategy):
    schedule = "weekly"

    def on_bar(self, market, account):
        close = market.close
        account.target(np.sign(close[-1] - close[-min(20, len(close))]) / len(market.symbols))


class Drift(bw.Forecaster):
    def forecast(self, market):
        return 2 * market.close[-1] - market.close[-min(2, len(market))]


STRATEGIES = {
    "brackets": Stops(trailing=False),
    "trailing": Stops(trailing=True),
    "requote": Requote(),
    "long_short": LongShort(),
    "forecaster": Drift(),
}


def panel(strategy, days, symbols, **settings):
    time, names, close = daily_closes(days, symbols)
    bars = bw.Bars(time, names, close, high=close * 1.01, low=close * 0.99)
    settings |= {"cash": CASH, "commission": {"rate": FEE}}
    return lambda: len(bw.simulate(STRATEGIES[strategy], bars, **settings).history.order_log)
