import numpy as np
import pytest
from pytest import approx

import barwise as bw
from helpers import make_bars, order, play, random_walk, target

A_YEAR = ["2022-12-31", "2023-01-01", "2024-01-01"]


def test_the_proceeds_of_a_short_sale_earn_the_short_rate():
    bars = make_bars(time=A_YEAR, A=[1] * 3, B=[1] * 3)
    rates = {"cash_rate": 0.05, "debt_rate": 0.05, "borrow_rate": 0.003, "short_rate": 0.05}
    result = play(bars, None, target(A=1, B=-1), leverage=2, fill="close", **rates)
    assert result.returns.iloc[-1] == approx(0.047)
    # Had all cash earned the risk-free rate, only the borrow fee would be left.
    assert result.track.neutral[-1] == approx(-0.003)


def test_a_rate_from_a_column_is_the_one_known_at_the_last_close():
    bars = make_bars(A=[1] * 4).replace(extras={"bill": [0.0365, np.nan, 0.073, 0.9]})
    result = play(bars, cash_rate="bill")
    assert result.returns.tolist() == approx([0, 0.0001, 0.0001, 0.0002])
    assert result.scoring.risk_free.tolist() == [0.0365, 0.0365, 0.073]


def test_a_constant_column_gives_the_figures_of_the_number():
    bars = random_walk(100).replace(extras={"bill": [0.03] * 100})
    one, other = (play(bars, target(S000=0.5), cash_rate=rate) for rate in ("bill", 0.03))
    assert one.metrics == approx(other.metrics)


def test_a_borrow_fee_may_differ_by_symbol():
    bars = make_bars(time=A_YEAR, A=[1] * 3, B=[1] * 3).replace(extras={"fee": [[0.01, 0.3]] * 3})
    result = play(bars, target(A=-0.5, B=-0.1), cash=1000, borrow_rate="fee")
    assert result.costs["borrow"] == approx(5 + 30)


@pytest.mark.parametrize(
    ("rate", "words"),
    [
        ("percent", "Divide it by 100"),
        ("late", "no value by 2024-01-01"),
        ("bill", "neither a number nor a column"),
        (5, "less than 1"),
        ("5%", "valid number"),
    ],
)
def test_a_rate_that_cannot_be_right_is_refused(rate, words):
    bars = make_bars(A=[1, 1]).replace(extras={"percent": [4.5, 4.5], "late": [np.nan, 0.04]})
    with pytest.raises(bw.BarwiseError, match=words):
        play(bars, cash_rate=rate)


@pytest.mark.parametrize("side", [1, -1])
def test_funding_is_paid_by_those_who_hold_at_each_funding_time(side):
    time = [f"2024-01-01T{hour:02}" for hour in (6, 7, 8, 9)] + ["2024-01-02T00"]
    rates = [0.5, 0.5, 0.001, np.nan, -0.005]
    bars = make_bars(time=time, A=[100] * 5).replace(extras={"rate": rates})
    result = play(
        bars, order("A", 10 * side), instruments={"A": {"margin": 0.1, "funding": "rate"}}
    )
    assert result.costs["funding"] == approx(side * (1 + 1 - 5))  # 16:00 has the rate of 8:00


@pytest.mark.parametrize(("units", "cost"), [(1000, -20), (-1000, 30)])
def test_a_swap_has_a_rate_for_each_side(units, cost):
    pair = {"margin": 0.05, "swap_long": 0.02, "swap_short": -0.03}
    result = play(make_bars(time=A_YEAR, A=[1] * 3), order("A", units), instruments={"A": pair})
    assert result.costs["swap"] == approx(cost)


def test_a_roll_costs_two_trades_of_what_is_held():
    bars = make_bars(A=[100] * 4).replace(extras={"roll_gap": [0, 2, 0, -1]})
    future = {"multiplier": 10, "margin": 0.1, "tick": 0.5, "slippage": {"use": "ticks"}}
    result = play(bars, order("A", 3), commission={"per_unit": 2}, instruments={"A": future})
    assert result.costs == approx({"commission": 6, "slippage": 15, "roll": 2 * (6 + 15)})
