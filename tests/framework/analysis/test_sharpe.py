import numpy as np
import pytest
from arch.bootstrap import StationaryBootstrap
from statsmodels.stats.multitest import multipletests

from barwise.analysis.bootstrap import draw_counts
from barwise.analysis.judge import holm
from barwise.analysis.sharpe import sharpe_difference


def lead(first, second, per_year=252, seed=0):
    return sharpe_difference(first, second, per_year, 2000, seed)


def sharpe(returns):
    return returns.mean() / returns.std(ddof=1) * 252**0.5


def correlated(count, correlation, edge=0.0):
    common, own = np.random.default_rng(1).normal(0, 0.01, (2, count))
    return correlation * common + (1 - correlation**2) ** 0.5 * own + edge, common


@pytest.mark.parametrize("count", [2_500, 200_000])
@pytest.mark.parametrize("correlation", [0.0, 0.9])
def test_the_interval_is_the_textbook_one_for_normal_returns(count, correlation):
    first, second = correlated(count, correlation)
    found = lead(first, second)
    error = (2 * (1 - correlation) * 252 / count) ** 0.5  # Jobson and Korkie, for small ratios
    assert found.value == pytest.approx(sharpe(first) - sharpe(second))
    assert found.high - found.low == pytest.approx(2 * 1.96 * error, rel=0.12)


def test_it_agrees_with_resampling_the_returns_themselves():
    first, second = correlated(1_000, 0.7, edge=0.0003)
    bootstrap = StationaryBootstrap(10, first, second, seed=5)
    leads = bootstrap.apply(lambda a, b: sharpe(a) - sharpe(b), 2000)
    found = lead(first, second)
    assert [found.low, found.high] == pytest.approx(np.quantile(leads, [0.025, 0.975]), abs=0.08)
    assert found.p_value == pytest.approx(np.mean(leads <= 0), abs=0.03)


def test_repeating_each_return_adds_no_certainty():
    first, second = correlated(2_500, 0.0)
    once, repeated = lead(first, second), lead(first.repeat(4), second.repeat(4), per_year=252)
    assert repeated.high - repeated.low == pytest.approx(once.high - once.low, rel=0.15)


def test_one_windfall_is_no_evidence():
    _, second = correlated(2_500, 0.0)
    first = second.copy()
    first[100] += 0.1
    found = lead(first, second)
    assert found.value > 0.05
    assert found.p_value > 0.15
    assert found.high < 5 * found.value


def test_the_seed_settles_the_result():
    pair = correlated(300, 0.5)
    assert lead(*pair) == lead(*pair) != lead(*pair, seed=1)


def test_holm_agrees_with_statsmodels():
    p_values = [0.01, 0.6, 0.011, 0.04, 0.9, 0.01]
    corrected = holm(dict(zip("abcdef", p_values, strict=True)) | {"unknown": None})
    expected = multipletests(p_values, method="holm")[1]
    assert corrected == pytest.approx(dict(zip("abcdef", expected, strict=True)))


@pytest.mark.parametrize(("rows", "block"), [(1, 1), (5, 40), (384, 2.5), (1000, 10)])
def test_the_bootstrap_draws_what_arch_draws(rows, block):
    theirs = StationaryBootstrap(block, np.arange(rows), seed=3)
    expected = [np.bincount(theirs.update_indices(), minlength=rows) for _ in range(230)]
    assert (draw_counts(rows, block, 230, 3) == expected).all()
