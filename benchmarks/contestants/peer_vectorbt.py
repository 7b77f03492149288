"""vectorbt's full `stats()` is slow, so it is asked for the headline metrics only."""

import numpy as np
import pandas as pd
import vectorbt as vbt

from workloads import (
    CASH,
    FAST,
    FEE,
    GRIDS,
    INVESTED,
    LOOKBACK,
    SLOW,
    TOP,
    UNITS,
    daily_closes,
    daily_weights,
    minute_bars,
)


def _final_equity(portfolio):
    portfolio.total_return(), portfolio.sharpe_ratio(), portfolio.max_drawdown()
    return portfolio.final_value()


def _profit(frame, rising):
    portfolio = vbt.Portfolio.from_signals(
        frame.close,
        rising,
        ~rising,
        price=frame.open,
        size=UNITS,
        fees=FEE,
        init_cash=CASH,
        freq="1min",
    )
    return _final_equity(portfolio) - CASH


def crossings(count, engine):
    vbt.settings["engine"] = engine
    frame = pd.DataFrame(minute_bars(count)).set_index("time")

    def work():
        fast, slow = (frame.close.vbt.rolling_mean(window) for window in (FAST, SLOW))
        rising = (fast > slow).shift(fill_value=False)
        return _profit(frame, rising)

    return work


def sweep(count, pairs, engine, columns):
    """A column for each pair, and `columns` to a portfolio. Each average is computed only once."""
    vbt.settings["engine"] = engine
    frame = pd.DataFrame(minute_bars(count)).set_index("time")

    def work():
        fast, slow = (vbt.MA.run(frame.close, each).ma.to_numpy().T for each in GRIDS[pairs])
        rising = np.zeros((pairs, count), bool)
        rising[:, 1:] = (fast[:, np.newaxis] > slow).reshape(pairs, count)[:, :-1]
        return sum(_profit(frame, block.T).sum() for block in np.split(rising, pairs // columns))

    return work


def _to_targets(frame, weights):
    portfolio = vbt.Portfolio.from_orders(
        frame,
        weights,
        size_type="targetpercent",
        group_by=True,
        cash_sharing=True,
        call_seq="auto",
        fees=FEE,
        init_cash=CASH,
        freq="1D",
    )
    return _final_equity(portfolio)


def rebalance(days, symbols, engine):
    vbt.settings["engine"] = engine
    time, names, close = daily_closes(days, symbols)
    frame, weights = pd.DataFrame(close, time, names, copy=False), daily_weights(days, symbols)
    return lambda: _to_targets(frame, weights)


def momentum(days, symbols, engine):
    vbt.settings["engine"] = engine
    time, names, close = daily_closes(days, symbols)
    frame = pd.DataFrame(close, time, names, copy=False)

    def work():
        fridays = np.arange(LOOKBACK + 4, days, 5)
        picks = np.argpartition(close[fridays] / close[fridays - LOOKBACK], -TOP)[:, -TOP:]
        weights = np.full(close.shape, np.nan)
        weights[fridays] = 0
        weights[fridays[:, None], picks] = INVESTED / TOP
        return _to_targets(frame, weights)

    return work
