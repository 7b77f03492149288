import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import barwise as bw
from barwise.core.calendar import periods_per_year
from helpers import make_bars, order, play, random_walk, target, weekdays


def holding(returns, time=None, **settings):
    """The metrics of an account whose returns are exactly these."""
    prices = list(100 * np.cumprod([1, *(1 + np.array(returns))]))
    return play(make_bars(A=prices, time=time), target(A=1), fill="close", **settings).metrics


@pytest.mark.parametrize(("frequency", "sharpe"), [("ME", 1.0), ("W-FRI", 2.0817), ("B", 4.5826)])
def test_sharpe_is_annualised_by_the_calendar(frequency, sharpe):
    time = pd.date_range("2024-01-01", periods=5, freq=frequency)
    assert holding([0.02, -0.01, 0.02, -0.01], time)["sharpe"] == approx(sharpe, abs=5e-5)


def session(days, minutes, count):
    clock = np.timedelta64(570, "m") + np.arange(count) * np.timedelta64(minutes, "m")
    return (days[:, None] + clock).ravel()


@pytest.mark.parametrize(
    ("time", "count"),
    [
        (session(weekdays(3), 30, 13), 3276),
        (session(weekdays(300), 30, 13), 3276),
        (weekdays(2000), 252),
        (pd.date_range("2024-01-01", periods=30), 365),
        (pd.date_range("2024-01-01 23:00", periods=500, freq="h"), 365 * 24),
        (pd.date_range("2020-01-01", periods=12, freq="QE"), 4),
        (pd.date_range("2020-01-01", periods=100, freq="14D"), 365.25 / 14),
        (pd.date_range("2020-01-01", periods=400, freq="2B"), approx(130.4, abs=0.5)),
    ],
)
def test_bars_in_a_year(time, count):
    assert periods_per_year(np.array(time, dtype="datetime64[us]")) == count


def test_cagr_goes_by_calendar_time():
    assert holding([0.4641], ["2020-01-01", "2024-01-01"])["cagr"] == approx(0.1)


def test_a_drawdown_counts_from_the_starting_cash():
    metrics = holding([-0.2, 0.1])
    assert (metrics["max_drawdown"], metrics["max_drawdown_days"]) == approx((0.2, 2))
    assert metrics["calmar"] == approx(metrics["cagr"] / 0.2)


def test_a_drawdown_lasts_from_its_peak_to_its_recovery():
    assert holding([0.1, -0.1, 0.05, 0.2, -0.3], pd.date_range("2024", periods=6))[
        "max_drawdown_days"
    ] == approx(3)


def test_the_risk_free_rate_and_the_downside():
    assert holding([0.002, 0, 0.002, 0], risk_free=0.0252)["sharpe"] == approx(12.373, abs=5e-4)
    metrics = holding([0.04, -0.01, 0.04, -0.03])
    assert metrics["sortino"] / 252**0.5 == approx(0.6325, abs=5e-5)
    assert metrics["volatility"] == approx((38e-4 / 3 * 252) ** 0.5)


def test_without_volatility_sharpe_is_undefined():
    idle = play(random_walk(30), risk_free=0.02).metrics
    assert [holding([0.01] * 30)["sharpe"], idle["sharpe"], idle["sortino"]] == [None] * 3
    json.dumps(play(make_bars(A=[1])).metrics, allow_nan=False)


def test_trade_statistics_count_closed_trades_after_fees():
    bars = make_bars(A=[10, 10, 20, 20, 15, 15, 16, 16, 99])
    result = play(
        bars, *[order("A", 1), order("A", -1)] * 3, order("A", 1), commission={"per_trade": 1}
    )
    assert result.trades.profit.tolist() == [8, -7, -1, 82]
    assert [result.metrics[n] for n in ("trades", "win_rate", "profit_factor")] == [3, 1 / 3, 1]


def test_exposure_turnover_and_gross_return():
    bars = make_bars(A=[10] * 4, time=["2020", "2021", "2022", "2024"])
    metrics = play(bars, order("A", -5), None, order("A", 5), cash=100).metrics
    assert (metrics["exposure"], metrics["turnover"]) == approx((0.25, 0.5 / 4))
    costly = {"commission": {"rate": 0.01}, "slippage": {"rate": 0.01}}
    metrics = play(bars, order("A", 5), cash=100, **costly).metrics
    assert metrics["costs"] == approx(0.5 + 0.505)
    assert (metrics["total_return"], metrics["gross_return"]) == approx((-0.01005, 0))


def test_alpha_and_beta_agree_with_least_squares():
    bars = random_walk(200, 2)
    result = play(bars, target(S000=0.5, S001=0.5), benchmark="S001")
    ours = result.equity.pct_change().dropna().to_numpy()
    theirs = np.diff(bars.close[:, 1]) / bars.close[:-1, 1]
    beta, alpha = np.polyfit(theirs, ours, 1)
    lead = ours - theirs
    assert [result.metrics[name] for name in ("alpha", "beta", "information_ratio")] == approx(
        [alpha * 252, beta, lead.mean() / lead.std(ddof=1) * 252**0.5]
    )


def test_a_benchmark_series_is_aligned_by_date_and_must_cover_the_run():
    bars = make_bars(A=[1] * 20)
    series = pd.Series(np.arange(1.0, 31), index=weekdays(30, "2023-12-25"))
    assert play(bars, benchmark=series).metrics["benchmark_return"] == approx(25 / 6 - 1)
    for short in (series[8:], series[:12], series[::5]):
        with pytest.raises(bw.SettingError, match="benchmark: it needs"):
            play(bars, benchmark=short)


def test_interest_on_idle_cash_has_no_sharpe_ratio():
    assert play(random_walk(30), cash_rate=0.03).metrics["sharpe"] is None


@pytest.mark.parametrize(("third", "gain"), [(100, 0.1), ((88, 100, 88, 100), 0.25)])
def test_the_benchmark_starts_where_the_account_could_first_buy(third, gain):
    bars = make_bars(A=[50, 80, third, 110])
    metrics = play(bars, None, target(A=1), start="2024-01-03", benchmark="A").metrics
    found = [metrics[name] for name in ("total_return", "benchmark_return", "beta")]
    assert found == approx([gain, gain, 1])


def test_a_benchmark_need_not_reach_back_before_the_first_scored_bar():
    series = pd.Series([100.0, 110], index=weekdays(2, "2024-01-03"))
    metrics = play(make_bars(A=[1] * 4), start="2024-01-03", benchmark=series).metrics
    assert metrics["benchmark_return"] == approx(0.1)


def test_interest_on_idle_cash_does_not_raise_the_sharpe_ratio():
    bars, steps = random_walk(500), [target(S000=0.01)]
    paid = play(bars, *steps, cash_rate=0.05).metrics["sharpe"]
    assert paid == play(bars, *steps, cash_rate=0.05, risk_free=0.05).metrics["sharpe"] < 2
