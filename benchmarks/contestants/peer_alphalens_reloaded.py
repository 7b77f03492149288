import pandas as pd
from alphalens import performance, utils

from workloads import HORIZONS, LOOKBACK, daily_closes


def factor(days, symbols):
    time, names, close = daily_closes(days, symbols)
    frame = pd.DataFrame(close, time, names, copy=False)

    def work():
        rise = frame.pct_change(LOOKBACK).stack().dropna()
        # Shifted, so that its returns start at the next close too.
        data = utils.get_clean_factor_and_forward_returns(
            rise[: time[-2]], frame.shift(-1)[:-1], periods=HORIZONS, filter_zscore=None
        )
        performance.mean_return_by_quantile(data)
        for horizon in HORIZONS:
            performance.quantile_turnover(data["factor_quantile"], 5, horizon)
        return performance.factor_information_coefficient(data).mean().sum()

    return work
