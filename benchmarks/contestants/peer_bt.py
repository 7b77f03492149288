import bt
import numpy as np
import pandas as pd

from workloads import CASH, FEE, INVESTED, LOOKBACK, TOP, daily_closes


def momentum(days, symbols):
    time, names, close = daily_closes(days, symbols)
    frame = pd.DataFrame(close, time, names, copy=False)

    def work():
        fridays = np.arange(LOOKBACK + 4, days, 5)
        change = pd.DataFrame(close[fridays] / close[fridays - LOOKBACK], time[fridays], names)
        picked = change.rank(axis=1, ascending=False) <= TOP
        weights = picked.where(picked).astype(float) * INVESTED / TOP
        backtest = bt.Backtest(
            bt.Strategy("momentum", [bt.algos.WeighTarget(weights), bt.algos.Rebalance()]),
            frame,
            initial_capital=CASH,
            commissions=lambda units, price: abs(units) * price * FEE,
            integer_positions=False,
        )
        return bt.run(backtest).prices.iloc[-1, 0] / 100 * CASH

    return work
