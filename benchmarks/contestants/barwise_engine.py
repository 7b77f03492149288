from dataclasses import dataclass

import numpy as np

import barwise as bw
from workloads import (
    CASH,
    FAST,
    FEE,
    INVESTED,
    LOOKBACK,
    SLOW,
    STOP,
    TOP,
    UNITS,
    daily_closes,
    daily_weights,
    minute_bars,
)


class Empty(bw.Strategy):
    def on_bar(self, market, account):
        pass


@dataclass
class Crossover(bw.Strategy):
    """Looks at the averages' difference on every bar."""

    fast: int = FAST
    slow: int = SLOW

    def features(self, bars):
        return {"trend": bw.sma(bars.close, self.fast) - bw.sma(bars.close, self.slow)}

    def on_bar(self, market, account):
        rising = market["trend"][-1, 0] > 0
        if account.position("A"):
            if not rising:
                account.order("A", -UNITS)
        elif rising:
            account.order("A", UNITS)


class TwoFeatures(Crossover):
    """The same trades, with the averages compared in the callback as the peers do it."""

    def features(self, bars):
        return {"fast": bw.sma(bars.close, self.fast), "slow": bw.sma(bars.close, self.slow)}

    def on_bar(self, market, account):
        rising = market["fast"][-1, 0] > market["slow"][-1, 0]
        if account.position("A"):
            if not rising:
                account.order("A", -UNITS)
        elif rising:
            account.order("A", UNITS)


class OnCrossings(Crossover):
    """The same trades, called only where the averages cross."""

    schedule = "crossed"

    def features(self, bars):
        rising = bw.sma(bars.close, self.fast) > bw.sma(bars.close, self.slow)
        return {"rising": rising, "crossed": np.diff(rising, axis=0, prepend=False)}

    def on_bar(self, market, account):
        account.order("A", UNITS if market["rising"][-1, 0] else -UNITS)


class MovedStop(bw.Strategy):
    """Always long, with a stop that it moves on every bar."""

    def on_bar(self, market, account):
        if account.position("A"):
            account.protect("A", stop_loss=market.close[-1, 0] * STOP)
        elif len(market) > 1:  # backtesting.py begins on the second bar
            account.order("A", UNITS)


class Momentum(bw.Strategy):
    schedule = "weekly"

    def on_bar(self, market, account):
        close = market.close
        if len(close) > LOOKBACK:
            weights = np.zeros(len(market.symbols))
            weights[np.argpartition(close[-1] / close[-1 - LOOKBACK], -TOP)[-TOP:]] = INVESTED / TOP
            account.target(weights)


def _single(strategy, count):
    arrays = minute_bars(count)

    def work():
        bars = bw.Bars(symbols=["A"], **arrays)
        result = bw.simulate(strategy, bars, cash=CASH, commission={"rate": FEE})
        return result.metrics["final_equity"] - CASH

    return work


def empty(count):
    return _single(Empty(), count)


def crossover(count):
    return _single(Crossover(), count)


def two_features(count):
    return _single(TwoFeatures(), count)


def crossings(count):
    return _single(OnCrossings(), count)


def moved_stop(count):
    return _single(MovedStop(), count)


def rebalance(days, symbols):
    arrays, weights = daily_closes(days, symbols), daily_weights(days, symbols)

    class Daily(bw.Strategy):
        def on_bar(self, market, account):
            account.target(weights[len(market) - 1])

    def work():
        settings = {"cash": CASH, "commission": {"rate": FEE}, "fill": "close"}
        return bw.simulate(Daily(), bw.Bars(*arrays), **settings).metrics["final_equity"]

    return work


def momentum(days, symbols):
    arrays = daily_closes(days, symbols)

    def work():
        settings = {"cash": CASH, "commission": {"rate": FEE}, "fill": "close"}
        return bw.simulate(Momentum(), bw.Bars(*arrays), **settings).metrics["final_equity"]

    return work
