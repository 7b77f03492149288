import numpy as np
import pytest
from scipy.linalg import hadamard
from scipy.optimize import minimize

import barwise as bw
from barwise_plugins.allocators.markowitz import MinVariance
from helpers import random_walk, weekdays

LEARNERS = ["inverse_volatility", "min_variance", "max_sharpe", "capm"]
# Series of 1 and -1 with mean zero, variance one and no correlation at all.
U, V, W = hadamard(32)[1:4].astype(float)


def bars_of(time=None, **returns):
    growth = 1 + np.array(list(returns.values())).T
    close = 100 * np.vstack([np.ones(len(returns)), growth.cumprod(axis=0)])
    return bw.Bars(weekdays(len(close)) if time is None else time, list(returns), close)


def without(bars, symbol, rows):
    close = bars.close.copy()
    close[rows, bars.symbols.index(symbol)] = np.nan
    return bw.Bars(bars.time, bars.symbols, close)


class TargetOnce(bw.Strategy):
    def __init__(self, allocator, picks, bar):
        self.allocator, self.picks, self.bar = allocator, picks, bar

    def on_bar(self, market, account):
        if len(market) == self.bar + 1:
            account.target(self.picks)


def allocate(allocator, bars, picks=None, bar=None):
    """The weights ordered on one bar, by default the last, and the reasons for any failure."""
    picks = picks or dict.fromkeys(bars.symbols, 1 / len(bars.symbols))
    bar = len(bars) - 1 if bar is None else bar
    result = bw.simulate(TargetOnce(allocator, picks, bar), bars, cash=1)
    weights = {o.symbol: o.units * bars.last_close[bar, o.column] for o in result.history.orders}
    failures = result.records.get("allocator_failures")
    return weights, [] if failures is None else list(failures["reason"])


def solved(**weights):
    return pytest.approx(weights, abs=2e-4), []


def plain(name, **parameters):
    return {"use": name, "shrink": False, **parameters}


def test_equal_keeps_the_sides_and_their_sizes():
    bars = bars_of(A=0.01 * U, B=0.02 * V, C=0.01 * V)
    assert allocate("equal", bars, {"A": 0.6, "B": 0.2, "C": -0.1}) == solved(A=0.4, B=0.4, C=-0.1)


def test_inverse_volatility():
    bars = bars_of(A=0.01 * U, B=0.02 * V, C=0.04 * U)
    assert allocate("inverse_volatility", bars) == solved(A=4 / 7, B=2 / 7, C=1 / 7)


@pytest.mark.parametrize("size", [0.01, 1e-5])  # daily moves, and a quiet second's
def test_min_variance_is_inverse_variance_without_correlation(size):
    bars = bars_of(A=size * U, B=2 * size * V)
    assert allocate(plain("min_variance"), bars) == solved(A=0.8, B=0.2)


def test_a_pick_that_only_adds_risk_gets_no_order():
    bars = bars_of(A=0.01 * U, B=0.02 * U + 0.01 * V)
    assert allocate(plain("min_variance"), bars) == solved(A=1)


@pytest.mark.parametrize("allocator", ["inverse_volatility", plain("min_variance")])
def test_a_neutral_book_stays_neutral(allocator):
    bars = bars_of(A=0.01 * U, B=0.02 * U + 0.01 * V)
    assert allocate(allocator, bars, {"A": 0.5, "B": -0.5}) == solved(A=0.5, B=-0.5)


def test_max_sharpe_is_mean_over_variance_without_correlation():
    bars = bars_of(A=0.001 + 0.01 * U, B=0.002 + 0.02 * V, C=-0.001 + 0.01 * W)
    assert allocate(plain("max_sharpe"), bars) == solved(A=2 / 3, B=1 / 3)


def test_max_sharpe_spreads_the_yearly_rate_over_the_bars():
    days = np.datetime64("2024-01-01") + np.arange(33).astype("m8[D]")
    bars = bars_of(days, A=0.002 + 0.01 * U, B=0.004 + 0.01 * V)
    assert allocate(plain("max_sharpe", risk_free=0.36525), bars) == solved(A=0.25, B=0.75)


def test_capm_holds_the_market_when_every_stock_is_picked():
    bars = bars_of(A=0.01 * U - 0.003, B=0.01 * U + 0.02 * V, C=0.005 + 0.03 * W)
    picks = {"A": 0.8, "B": 0.1, "C": 0.1}
    assert allocate(plain("capm"), bars, picks) == solved(A=1 / 3, B=1 / 3, C=1 / 3)


def test_capm_weighs_beta_against_own_risk_whatever_the_past_means():
    # With one factor the best weights are beta / residual variance: 1 / 1 and 2 / 4.
    bars = bars_of(A=0.01 * (U + V) - 0.004, B=0.02 * (U + W), M=0.01 * U - 0.002)
    picks = {"A": 0.5, "B": 0.5}
    assert allocate(plain("capm", index="M"), bars, picks) == solved(A=2 / 3, B=1 / 3)


def test_no_expected_gain_is_recorded_and_falls_back_on_equal_weights():
    weights, failures = allocate("max_sharpe", bars_of(A=0.01 * U - 0.001, B=0.02 * V - 0.001))
    assert weights == pytest.approx({"A": 0.5, "B": 0.5})
    assert failures == ["no pick is expected to earn more than the risk-free rate"]


def test_a_singular_covariance_is_recorded():
    bars = bars_of(A=0.01 * U, B=0.02 * V, C=0.01 * U + 0.02 * V)
    assert allocate(plain("min_variance"), bars)[1] == ["the covariance is singular"]


@pytest.mark.parametrize("seed", range(3))
def test_the_sharpe_ratio_is_the_best_that_a_general_optimiser_finds(seed):
    rng = np.random.default_rng(seed)
    returns = rng.normal(size=(200, 12)) @ rng.normal(0.3, 1, (12, 12))
    expected, covariance = rng.normal(0.5, 1, 12), np.cov(returns.T)
    best = minimize(
        lambda shares: -shares @ expected / np.sqrt(shares @ covariance @ shares),
        np.ones(12) / 12,
        bounds=[(0, 1)] * 12,
        constraints={"type": "eq", "fun": lambda shares: shares.sum() - 1},
        tol=1e-13,
    )
    shares = MinVariance(shrink=False).solve(returns, expected)
    assert shares / shares.sum() == pytest.approx(best.x, abs=1e-4)


def test_a_solver_failure_is_recorded_and_falls_back_on_equal_weights(monkeypatch):
    def give_up(*arguments):
        raise RuntimeError("out of iterations")

    monkeypatch.setattr("scipy.optimize.nnls", give_up)
    weights, [failure] = allocate(MinVariance(), bars_of(A=0.01 * U, B=0.02 * V))
    assert weights == pytest.approx({"A": 0.5, "B": 0.5})
    assert failure.startswith("the solver failed")


@pytest.mark.parametrize("name", LEARNERS)
def test_a_single_pick_needs_no_history(name):
    assert allocate(name, random_walk(3, 2), {"S001": -0.5}, bar=0) == solved(S001=-0.5)


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("bar", [0, 19])
def test_too_little_history_is_recorded(name, bar):
    weights, failures = allocate(name, random_walk(30, 2), bar=bar)
    assert weights == pytest.approx({"S000": 0.5, "S001": 0.5})
    assert failures == ["fewer than two picks have 20 past returns that vary"]


@pytest.mark.parametrize("trouble", ["new", "flat", "steady", "negative"])
def test_a_pick_of_unknown_risk_gets_an_equal_part(trouble):
    own = {"new": 0.001 * W, "flat": 0 * W, "steady": 0 * W + 0.001, "negative": 0.001 * W}[trouble]
    if trouble == "negative":
        own[25:27] = -2
    bars = bars_of(A=0.01 * U, B=0.03 * V, C=own)
    if trouble == "new":
        bars = without(bars, "C", slice(25))
    assert allocate("inverse_volatility", bars) == solved(A=1 / 2, B=1 / 6, C=1 / 3)


def test_picks_are_measured_over_the_same_bars():
    wild_start = np.where(np.arange(32) < 8, 0.05, 0.01) * U
    bars = without(bars_of(A=wild_start, B=0.01 * V), "B", slice(8))
    assert allocate("inverse_volatility", bars) == solved(A=0.5, B=0.5)
    whole = bars_of(A=wild_start, B=0.01 * V)
    assert allocate({"use": "inverse_volatility", "lookback": 24}, whole) == solved(A=0.5, B=0.5)


def test_a_move_across_a_gap_counts():
    jump = np.zeros(32)
    jump[10] = 0.1
    bars = without(bars_of(A=jump, B=jump), "B", [10, 11])
    assert allocate("inverse_volatility", bars) == solved(A=0.5, B=0.5)


def test_bars_of_other_symbols_do_not_count_as_history():
    bars = random_walk(30, 3)
    bars = without(without(bars, "S000", slice(1, None, 2)), "S001", slice(1, None, 2))
    _, failures = allocate("inverse_volatility", bars, {"S000": 0.5, "S001": 0.5}, bar=28)
    assert failures == ["fewer than two picks have 20 past returns that vary"]


@pytest.mark.parametrize("name", LEARNERS)
def test_more_picks_than_bars(name):
    weights, failures = allocate(name, random_walk(25, 40))
    assert not failures
    assert sum(weights.values()) == pytest.approx(1)
    assert max(weights.values()) > 1.2 / 40


@pytest.mark.parametrize("name", LEARNERS)
def test_neither_later_bars_nor_the_order_of_symbols_matter(name):
    bars = random_walk(80, 4, drift=0.002)
    close = bars.close.copy()
    close[51:] = random_walk(29, 4, seed=1).close
    other = bw.Bars(bars.time, bars.symbols[::-1], close[:, ::-1])
    weights, failures = allocate(name, bars, bar=50)
    assert not failures
    assert allocate(name, other, bar=50) == (weights, [])


def test_an_unknown_index_stops_the_run():
    with pytest.raises(bw.SettingError, match="there is no symbol 'SPY'"):
        allocate({"use": "capm", "index": "SPY"}, random_walk(30, 2))
