import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import barwise as bw
from helpers import random_walk

nan = np.nan


def wilder(values, window, weight):
    """Exponential smoothing of a series that may begin with NaN, in plain Python."""
    first = int(values.isna().sum())
    out = [nan] * (first + window - 1) + [values.iloc[first : first + window].mean()]
    for value in values.iloc[first + window :]:
        out.append(out[-1] + weight * (value - out[-1]))
    return pd.Series(out, values.index)


def plain_rsi(x):
    gain, loss = (wilder(move.clip(lower=0), 5, 1 / 5) for move in (x.diff(), -x.diff()))
    return 100 - 100 / (1 + gain / loss)


REFERENCES = {
    bw.sma: lambda x: x.rolling(5).mean(),
    bw.ema: lambda x: wilder(x, 5, 1 / 3),
    bw.lag: lambda x: x.shift(5),
    bw.change: lambda x: x / x.shift(5) - 1,
    bw.stdev: lambda x: x.rolling(5).std(),
    bw.volatility: lambda x: x.pct_change().rolling(5).std(),
    bw.zscore: lambda x: (x - x.rolling(5).mean()) / x.rolling(5).std(),
    bw.highest: lambda x: x.rolling(5).max(),
    bw.lowest: lambda x: x.rolling(5).min(),
    bw.rsi: plain_rsi,
}


@pytest.mark.parametrize("indicator", REFERENCES)
def test_each_symbol_is_computed_on_its_own_bars(indicator):
    close = random_walk(80, 5).close.copy()
    close[:20, 1] = close[60:, 2] = close[[7, 30, 31, 32], 3] = close[:, 4] = nan
    frame = pd.DataFrame(close[:, :4])
    expected = frame.apply(lambda x: REFERENCES[indicator](x.dropna())).reindex(frame.index)
    result = indicator(close, 5)
    assert_allclose(result[:, :4], expected, rtol=1e-7)
    assert np.isnan(result[:, 4]).all()
    assert_allclose(indicator(close[:, 0], 5), expected[0], rtol=1e-7)


@pytest.mark.parametrize("indicator", REFERENCES)
def test_a_window_must_be_a_count_of_past_bars(indicator):
    assert np.isnan(indicator([1.0, 2.0], 3)).all()
    for window in (0, -1, 2.5):
        with pytest.raises(bw.BarwiseError, match="whole number of bars"):
            indicator([1.0, 2.0, 3.0], window)


def test_atr_counts_the_gap_from_the_previous_close():
    high, low, close = [11, 12, nan, 16, 15], [9, 10, nan, 15, 13], [10, 11, nan, 15, 14]
    # True ranges: 2, 5 (16 - 11), 2.
    assert_allclose(bw.atr(high, low, close, 2), [nan, nan, nan, 3.5, 2.75])


def test_change_has_the_sign_of_the_move_at_negative_prices_and_none_from_zero():
    assert_allclose(bw.change([-10, -5, 0, 3]), [nan, 0.5, 1, nan])


def test_an_infinite_value_does_not_spoil_later_windows():
    assert_allclose(bw.sma([1, np.inf, 3, 5], 2), [nan, nan, 2, 4])


def test_rank_is_across_symbols():
    assert_array_equal(bw.rank([[3, nan, 1, 3], [1, 2, 3, 4]]), [[2.5, nan, 1, 2.5], [1, 2, 3, 4]])


def test_carried_never_fills_backwards():
    assert_array_equal(bw.carried([nan, 1, nan, 2]), [nan, 1, 1, 2])


@pytest.mark.parametrize(
    ("line", "up", "down"),
    [
        ([1, 3, 3, 1], [1], [3]),
        ([nan, 3, 1], [], [2]),  # appearing above is no crossing
        ([1, 2, 1, 2, 3], [4], []),  # a touch, then a crossing by way of one
        ([1, nan, 3, nan, 3], [2], []),
        ([2, 2, 3], [2], []),
    ],
)
def test_crossings(line, up, down):
    assert np.flatnonzero(bw.crosses_above(line, 2)).tolist() == up
    assert np.flatnonzero(bw.crosses_below(line, 2)).tolist() == down
    both = bw.crosses(np.column_stack([line, line]), np.full(len(line), 2))
    assert np.flatnonzero(both[:, 1]).tolist() == sorted(up + down)


@pytest.mark.parametrize("seed", range(5))
def test_prices_that_go_flat_give_no_signal(seed):
    close = random_walk(600, 4, seed).close.copy()
    close[300:] = close[299]
    fast, slow = bw.sma(close, 10), bw.sma(close, 30)
    assert_array_equal(fast[330:], slow[330:])
    assert not bw.crosses(fast, slow)[330:].any()
    assert not bw.crosses(bw.ema(close, 3), close)[301:].any()
    assert not bw.stdev(close, 10)[310:].any()
    assert not bw.zscore(close, 10)[310:].any()
    assert bw.rsi(close[300:], 5)[-1].tolist() == [50] * 4


def test_the_common_indicators_do_not_import_pandas():
    code = (
        "import sys, barwise as bw; x = [[1., 2.], [3., 1.]];"
        "bw.sma(x, 2), bw.change(x), bw.rank(x), bw.crosses(x, 2); print('pandas' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@pytest.mark.parametrize("window", [5, 20, 250])
@pytest.mark.parametrize("flaw", ["outlier", "collapse"])
def test_a_huge_value_leaves_no_trace_once_it_is_out_of_the_window(flaw, window):
    prices = 10 + np.random.default_rng(0).normal(0, 0.01, 1000).cumsum()
    prices[:3] = np.nan
    if flaw == "outlier":
        prices[100] = 99_999_999
    else:
        prices[:200] *= np.geomspace(1e9, 1, 200)
    windows = np.lib.stride_tricks.sliding_window_view(prices, window)
    spreads, means = (each(prices, window)[window - 1 :] for each in (bw.stdev, bw.sma))
    np.testing.assert_allclose(spreads, windows.std(axis=1, ddof=1), rtol=1e-9)
    np.testing.assert_allclose(means, windows.mean(axis=1), rtol=1e-10)
    np.testing.assert_array_equal(bw.stdev(prices[:600], window), bw.stdev(prices, window)[:600])
