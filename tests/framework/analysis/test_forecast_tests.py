import numpy as np
import pytest
from scipy.stats import norm
from statsmodels.stats.diagnostic import pesaran_timmermann
from statsmodels.stats.sandwich_covariance import S_hac_simple
from statsmodels.tsa.stattools import diebold_mariano_test

from barwise.analysis.forecast_metrics import Steps, scaled_error
from barwise.analysis.forecast_tests import accuracy, diebold_mariano, direction


def steps(moves, calls):
    moves, calls = (np.reshape(each, (len(each), -1)) for each in (moves, calls))
    made, previous = np.arange(len(moves)), np.where(np.isnan(calls), np.nan, 100.0)
    return Steps(made, made + 1, previous, previous + calls, previous + moves)


def forecasts(skill, shape=400, seed=0):
    known, noise = np.random.default_rng(seed).normal(size=(2, *np.atleast_1d(shape)))
    return skill * known + noise, 0.3 * known


def test_diebold_mariano_matches_the_published_example():
    actual = np.array([10, 20, 30, 40, 50.0])
    first, second = (actual - [11, 21, 29, 42, 53]) ** 2, (actual - [13, 26, 24, 40, 59]) ** 2
    assert diebold_mariano(first, second, 0) == pytest.approx((-2.222992, 0.045156), abs=1e-6)
    assert diebold_mariano(second, first, 0) == pytest.approx((2.222992, 0.954844), abs=1e-6)


@pytest.mark.parametrize("lags", [1, 7, 40])
def test_diebold_mariano_agrees_with_statsmodels(lags):
    losses, rival = np.abs(np.cumsum(forecasts(0.5, 60), axis=1)) * [[0.2], [1]]
    test = diebold_mariano_test(
        np.zeros(60), losses, rival, lags=lags, criterion="mae", harvey_adj=True
    )
    statistic, p_value = diebold_mariano(losses, rival, lags)
    assert (statistic, 2 * min(p_value, 1 - p_value)) == pytest.approx(
        (test.statistic, test.pvalue)
    )


def test_the_direction_test_agrees_with_statsmodels_on_dependent_steps():
    moves, calls = (np.repeat(each, 3) + 0.1 for each in forecasts(0.2, 300))
    rose, called = moves > 0, calls > 0
    agreement = (rose - rose.mean()) * (called - called.mean())
    variance = S_hac_simple(agreement - agreement.mean(), 10).item()
    inflation = variance / (900 * rose.var() * called.var())
    expected = norm.sf(pesaran_timmermann(moves, calls).statistic / np.sqrt(inflation))
    assert direction(steps(moves, calls))[0] == pytest.approx(expected)


def test_skill_is_found_and_noise_is_not():
    skilled, noisy = (accuracy(steps(*forecasts(skill)), 0) for skill in (0.6, 0.0))
    assert skilled.interval[0] < skilled.mase < skilled.interval[1] < 1
    assert max(skilled.p_value, skilled.direction_p_value) < 0.001
    assert noisy.mase > 1
    assert min(noisy.p_value, noisy.direction_p_value) > 0.05


def test_copies_of_a_symbol_add_no_evidence():
    moves, calls = forecasts(0.15)
    one = accuracy(steps(moves, calls), 0)
    many = accuracy(steps(*(np.tile(each[:, None], 50) for each in (moves, calls))), 0)
    assert many.dates == one.dates == 400
    assert (*many.interval, many.p_value) == pytest.approx((*one.interval, one.p_value))
    assert many.direction_p_value == pytest.approx(one.direction_p_value, abs=0.02)


def test_the_mase_is_the_metric_with_gaps_flat_symbols_and_unlike_scales():
    moves, calls = (each * [1, 50, 0] for each in forecasts(0.3, (200, 3)))
    calls[:150, 0] = np.nan
    scored = steps(moves, calls)
    expected = scaled_error(scored.previous, scored.forecast, scored.actual)
    assert accuracy(scored, 0).mase == pytest.approx(expected)


def test_independent_steps_get_the_plain_pesaran_timmermann_test():
    moves, calls = forecasts(0.05, 2_000)
    plain = pesaran_timmermann(moves, calls, alternative="larger").pvalue
    assert direction(steps(moves, calls))[0] == pytest.approx(plain, abs=0.02)


def test_unchanged_prices_do_not_count_against_a_call():
    found = accuracy(steps(np.tile([1, 1, 1, -1, -1, 0], 20), np.tile([1, 1, 1, 1, -1, 1], 20)), 0)
    assert found.direction_right == 4 / 5
    assert found.direction_chance == pytest.approx(3 / 5 * 4 / 5 + 2 / 5 * 1 / 5)


def test_always_calling_a_rise_is_no_skill_however_often_it_is_right():
    assert direction(steps(forecasts(0)[0] + 2, np.ones(400))) is None


def test_what_cannot_be_tested_is_left_undefined():
    moves, calls = forecasts(0.5)
    few, naive = accuracy(steps(moves[:10], calls[:10]), 0), accuracy(steps(moves, 0 * calls), 0)
    assert (few.dates, few.interval, few.p_value) == (10, None, None)
    assert (naive.mase, naive.p_value, naive.direction_p_value) == (1, None, None)
    assert accuracy(steps(0 * moves, calls), 0) is None
