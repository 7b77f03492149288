"""openquanter runs ticks and nothing else, so NumPy does the indicators and the metrics.

Its binding has no fees. A tick's bid and ask, at which the last tick's orders fill, are therefore
the open less and plus the fee.
"""

import numpy as np
import openquanter as oq

from workloads import CASH, FAST, FEE, SLOW, UNITS, minute_bars

BUY, SELL = [oq.Order("buy", int(UNITS))], [oq.Order("sell", int(UNITS), "close")]


class Crossover:
    name = "crossover"

    def __init__(self, close):
        self.trend = iter((_sma(close, FAST) - _sma(close, SLOW)).tolist())
        self.equity = []  # the result has no curve

    def on_tick(self, ctx):
        self.equity.append(ctx.equity)
        rising = next(self.trend) > 0
        if ctx.position:
            if not rising:
                return SELL
        elif rising:
            return BUY
        return None


def _sma(close, window):
    sums = np.cumsum(np.append(0, close - close[0]))
    return np.append(np.full(window - 1, np.nan), (sums[window:] - sums[:-window]) / window)


def _metrics(equity):
    """The total return, the Sharpe ratio and the drawdown, as vectorbt is asked for."""
    returns = np.diff(equity) / equity[:-1]
    drawdown = (1 - equity / np.maximum.accumulate(equity)).max()
    return equity[-1] / equity[0] - 1, returns.mean() / returns.std(ddof=1), drawdown


def _ticks(bars):
    prices = bars["close"], bars["open"] * (1 - FEE), bars["open"] * (1 + FEE)
    whole = (np.rint(each * oq.CASH_SCALE).astype(np.int64).tolist() for each in prices)
    rows = zip(bars["time"].view(np.int64).tolist(), *whole, strict=True)
    return [oq.Tick(time, last, bid=bid, ask=ask) for time, last, bid, ask in rows]


def crossover(count, from_arrays):
    bars = minute_bars(count)
    made = None if from_arrays else _ticks(bars)

    def work():
        strategy = Crossover(bars["close"])
        result = oq.run_backtest(strategy, made or _ticks(bars), int(CASH), contract_size=1)
        _metrics(np.array(strategy.equity, float))
        return result.final_equity / oq.CASH_SCALE - CASH

    return work
