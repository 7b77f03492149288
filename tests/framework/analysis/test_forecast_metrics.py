import math

import numpy as np
import pytest
from hypothesis import assume, given, strategies as st
from pytest import approx

import barwise as bw
from helpers import fills, make_bars, random_walk

prices = st.integers(1, 10**6).map(lambda cents: cents / 100)
series = st.lists(st.tuples(prices, prices), min_size=2).map(lambda rows: np.array(rows).T)


@given(series)
def test_mase_equals_its_definition(pair):
    actual, forecast = pair
    steps = range(1, len(actual))
    scale = sum(abs(actual[t] - actual[t - 1]) for t in steps)
    assume(scale)
    assert bw.mase(actual, forecast) == approx(sum(abs(actual - forecast)[1:]) / scale)


@given(series, st.floats(1e-6, 1e6))
def test_mase_is_scale_free(pair, scale):
    assert bw.mase(*pair * scale) == approx(bw.mase(*pair), rel=1e-6, nan_ok=True)


@given(series)
def test_the_naive_forecast_scores_exactly_one(pair):
    actual = pair[0]
    assume(np.ptp(actual))
    assert bw.mase(actual, [np.nan, *actual[:-1]]) == 1


def test_the_training_scale_matches_the_value_in_the_sktime_docs():
    score = bw.mase([3, -0.5, 2, 7, 2], [2.5, 0, 2, 8, 1.25], train=[5, 0.5, 4, 6, 3, 5, 2])
    assert score == approx(0.183333, abs=5e-7)


def test_symbols_are_scored_apart_and_a_flat_one_is_left_out():
    assert bw.mase([[0, 0, 5], [1, 100, 5]], [[0, 0, 5], [2, 110, 6]]) == approx(0.55)
    assert math.isnan(bw.mase([5, 5, 5], [5, 6, 7]))


def test_shapes_must_match():
    with pytest.raises(bw.BarwiseError, match="one forecast for each"):
        bw.mase([1, 2, 3], [1, 2])


class Says(bw.Forecaster):
    def __init__(self, *forecasts, **attributes):
        self.forecasts = forecasts
        vars(self).update(attributes)

    def forecast(self, market):
        return self.forecasts[len(market) - 1]


def test_forecasts_are_scored_against_the_next_close():
    # Moves +2 -1 +3. Sides taken: up, up, none. Revisions: +2, -2. Errors: 1, 2, 3.
    result = bw.simulate(Says(11, 13, 11, 99), make_bars(A=[10, 12, 11, 14]))
    assert result.forecasts.actual.tolist() == [12, 11, 14]
    assert [result.metrics[name] for name in ("mase", "hit_rate", "hits")] == [1, 0.5, 0]
    assert bw.simulate(Says(11, 10, 13, 0), make_bars(A=[10, 12, 11, 14])).metrics["hits"] == 1


def test_a_weekly_forecast_is_scored_against_the_next_week_end():
    class NoChange(bw.Forecaster):
        schedule = "weekly"

        def forecast(self, market):
            return market.close[-1]

    bars = random_walk(20)
    result = bw.simulate(NoChange(), bars)
    assert result.forecasts.actual.tolist() == bars.close[9::5, 0].tolist()
    assert result.metrics["mase"] == 1


def test_a_bar_that_is_missing_is_not_scored_as_no_change():
    result = bw.simulate(Says(11, 11, 11), make_bars(A=[10, None, 12]))
    assert result.forecasts[["previous", "actual"]].to_numpy().tolist() == [[10, 12]]


def test_a_forecaster_trades_only_when_the_move_beats_a_round_trip():
    bars = make_bars(A=[100] * 6)
    forecasts = 101.5, 103, 99, 100, 97, 97
    result = bw.simulate(Says(*forecasts), bars, cash=1010, commission={"rate": 0.01})
    assert fills(result) == [(2, 10, 100), (5, -10, 100)]


def test_without_a_forecast_there_is_no_position():
    result = bw.simulate(Says(101, np.nan, np.nan, np.nan), make_bars(A=[100, None, 100, 100]))
    assert result.positions["A"].tolist() == [0, 0, 1000, 0]


def test_long_short_gives_each_symbol_an_equal_slot():
    bars = make_bars(A=[100] * 2, B=[100] * 2)
    for long_short, held in [(False, [5, 0]), (True, [5, -5])]:
        strategy = Says([101, 99], [101, 99], long_short=long_short)
        assert bw.simulate(strategy, bars, cash=1000).positions.iloc[-1].tolist() == held
