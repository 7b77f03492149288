import numpy as np
import pandas as pd
import pytest
from bidask import edge_rolling

import barwise as bw
from barwise_plugins.costs.slippage import EstimatedSpread
from helpers import random_walk


@pytest.mark.filterwarnings("ignore:The inplace keyword")  # within bidask
@pytest.mark.parametrize("window", [5, 8, 21, 63])
def test_it_agrees_with_bidask_through_gaps_halts_spikes_and_prices_below_zero(window):
    walk = random_walk(700)
    prices = np.hstack([walk.open, walk.high, walk.low, walk.close]).round(1)
    prices[:10] = prices[100:107] = np.nan
    prices[200:280] = prices[199, 3]
    prices[400] *= 9
    prices[550] -= 1000
    frame = pd.DataFrame(prices, columns=["open", "high", "low", "close"])
    with np.errstate(all="ignore"):
        spreads = edge_rolling(frame.dropna(), window, sign=True).clip(lower=0)
    expected = spreads.reindex(frame.index).ffill().shift().fillna(0.002)

    model = EstimatedSpread(window)
    model.prepare(bw.Bars(walk.time, ["A"], **{name: frame[name].to_numpy() for name in frame}))
    found = [2 * model.fraction(bar, 0, 1) for bar in range(700)]
    np.testing.assert_allclose(found, expected, atol=1e-8)
