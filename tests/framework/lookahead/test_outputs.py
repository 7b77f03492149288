import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import barwise as bw
from barwise.lookahead.outputs import computed_features
from helpers import make_bars

nan = np.nan
BARS = make_bars(time=["2024-01-04", "2024-01-05", "2024-01-08"], A=[1, 2, 3], B=[4, 5, 6])
CLOSE = pd.DataFrame(BARS.close, BARS.index, BARS.symbols)


def converted(returned, bars=BARS):
    strategy = bw.Strategy()
    strategy.features = lambda bars: returned
    return computed_features(strategy, bars, "mine")


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (CLOSE[["B", "A"]][::-1], BARS.close),
        (CLOSE.stack(), BARS.close),
        (CLOSE.stack().swaplevel(), BARS.close),
        (CLOSE.assign(C=0), BARS.close),
        (pd.DataFrame(BARS.close)[[1, 0]], BARS.close),
        (CLOSE[["B"]], [[nan, 4], [nan, 5], [nan, 6]]),
        (CLOSE.diff().dropna(), [[nan, nan], [1, 1], [1, 1]]),
        (CLOSE["A"][1:] > 0, [False, True, True]),
        (pd.Series([1.0, 2, 3]).shift().dropna(), [nan, 1, 2]),
        (pd.Series(range(9), pd.date_range("2024-01-01", periods=9)), [3, 4, 7]),
        (CLOSE["A"].astype("Int64").shift(), [nan, 1, 2]),
        ((CLOSE["A"] > 1).astype("boolean").shift(), [False, False, True]),
        ((CLOSE["A"] > 1).shift().fillna(False), [False, False, True]),
        ([None, 1, 2], [nan, 1, 2]),
        (np.ma.masked_less([1, 2, 3], 2), [nan, 2, 3]),
    ],
)
def test_values_are_placed_by_their_labels(given, expected):
    values = converted({"x": given})["x"]
    assert_array_equal(values, expected)
    assert (values.dtype == bool) == (np.asarray(expected).dtype == bool)
    assert not values.flags.writeable


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (CLOSE.resample("W").last(), "2024-01-07, where there is no bar"),
        (CLOSE.reset_index(drop=True)[1:].reset_index(drop=True), "numbered rows"),
        (CLOSE.set_axis(["a", "b"], axis=1), "are not the symbols"),
        (CLOSE.tz_localize("UTC"), "time zone"),
        (pd.concat([CLOSE, CLOSE]), "repeats"),
        (CLOSE.iloc[0], "not times"),
        (np.diff(BARS.close, axis=0)[:, 0], "a row for each of the 3 bars"),
        (BARS.close.T, "Transpose"),
        ((BARS.close[:, 0], BARS.close[:, 1]), "a name of its own"),
        (1.5, r"its shape is \(\)"),
        ([{}, {}, {}], "numbers or booleans"),
    ],
)
def test_what_cannot_be_placed_is_refused(given, message):
    with pytest.raises(bw.PluginError, match=f"'mine', feature 'x': .*{message}"):
        converted({"x": given})


@pytest.mark.parametrize("returned", [None, BARS.close, CLOSE["A"]])
def test_features_need_names(returned):
    with pytest.raises(bw.PluginError, match="must return arrays by name"):
        converted(returned)


def test_a_market_with_a_time_zone_takes_any_of_its_clocks():
    bars = BARS.replace(timezone="Asia/Tokyo")
    for index in (bars.index, bars.index.tz_convert("UTC"), bars.time, bars.local_time):
        assert_array_equal(converted({"x": pd.Series([1, 2], index[1:])}, bars)["x"], [nan, 1, 2])
