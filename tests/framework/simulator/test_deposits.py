"""Money that is paid in and taken out."""

import numpy as np
import pytest
from pytest import approx

import barwise as bw
from helpers import fills, make_bars, play, target

YEARS = ["2020-01-01", "2024-01-01", "2028-01-01"]


def with_flows(bars, flows):
    return bars.replace(extras={"flows": flows})


def test_a_schedule_pays_on_the_last_bar_of_each_period_that_is_over():
    result = play(make_bars(A=[1] * 12), cash=100, deposits={"amount": 5, "schedule": "weekly"})
    assert result.equity.tolist() == [100] * 4 + [105] * 5 + [110] * 3
    assert (result.metrics["deposits"], result.metrics["total_return"]) == (10, 0)


def test_returns_are_time_weighted_and_the_money_weighted_return_is_a_metric():
    bars = with_flows(make_bars(time=YEARS, A=[10, 20, 10]), [0, 1000, 0])
    result = play(bars, *[target(A=1)] * 2, cash=100, fill="close", deposits={"amount": "flows"})
    assert result.returns.tolist() == approx([0, 1, -0.5])
    assert result.metrics["total_return"] == approx(0)
    # 100 g^2 + 1000 g = 600, where g is the growth in four years.
    assert result.metrics["money_weighted_return"] == approx((np.sqrt(31) - 5) ** 0.25 - 1)


def test_a_withdrawal_sells_what_the_cash_does_not_cover_and_pays_for_the_sale():
    bars = with_flows(make_bars(A=[10] * 3), [0, 0, -500])
    terms = {"cash": 1000, "commission": {"per_trade": 10}, "deposits": {"amount": "flows"}}
    result = play(bars, target(A=0.8), **terms)
    assert fills(result) == [(1, 80, 10), (2, -32, 10)]
    assert result.equity.iloc[-1] == approx(480)


def test_an_account_pays_out_no_more_than_it_has():
    bars = with_flows(make_bars(A=[10, 10, 11, 20]), [0, 0, -500, 0])
    result = play(bars, target(A=1), cash=100, deposits={"amount": "flows"})
    assert (result.metrics["deposits"], result.metrics["total_return"]) == approx((-110, 0.1))
    assert "a withdrawal took all there was" in result.notes[0]


@pytest.mark.parametrize(
    ("amount", "words"),
    [(500, "needs a schedule"), ("flow", "Did you mean 'flows'"), ("flows", "carried forward")],
)
def test_deposits_that_are_unclear_are_refused(amount, words):
    with pytest.raises(bw.BarwiseError, match=words):
        play(with_flows(make_bars(A=[1] * 4), [5] * 4), deposits={"amount": amount})
