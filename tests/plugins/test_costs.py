import numpy as np
import pytest
from bidask import edge
from pytest import approx

import barwise as bw
from helpers import fills, make_bars, order, play, random_walk


@pytest.mark.parametrize(
    ("commission", "fee"),
    [
        ({"per_trade": 2, "per_unit": 0.1, "rate": 0.001}, 4),
        ({"per_unit": 0.1, "minimum": 1.5}, 1.5),
        ({"per_unit": 0.2, "minimum": 1.5}, 2),
    ],
)
def test_commission(commission, fee):
    result = play(make_bars(A=[100, 100]), order("A", -10), commission=commission)
    assert result.metrics["fees"] == approx(fee)


def test_costs_add_up_and_are_listed_by_kind():
    slippage = [{"rate": 0.01}, {"use": "spread", "rate": 0.01}]
    result = play(make_bars(A=[100] * 3), order("A", 10), order("A", -10), slippage=slippage)
    assert fills(result) == [(1, 10, 101.5), (2, -10, 98.5)]
    assert result.costs == approx({"commission": 0, "slippage": 20, "spread": 10})


def test_slippage_never_crosses_a_limit():
    result = play(make_bars(A=[100, 100]), order("A", 1, limit=100.5), slippage={"rate": 0.01})
    assert fills(result) == [(1, 1, 100.5)]


def test_the_estimated_spread_is_edge_on_the_bars_before_the_fill():
    bars = random_walk(40)
    steps = order("S000", 1), *[None] * 29, order("S000", 1)
    result = play(bars, *steps, slippage={"use": "estimated_spread", "window": 21})
    spread = edge(*(prices[10:31, 0] for prices in (bars.open, bars.high, bars.low, bars.close)))
    assert result.fills.price.tolist() == approx(bars.open[[1, 31], 0] * [1.001, 1 + spread / 2])


def test_impact_grows_with_the_root_of_the_size():
    bars = make_bars(A=[100, 101, 99.99, 100], volume=[10_000] * 4)
    result = play(bars, None, None, order("A", 100), slippage={"use": "impact"})
    volatility = np.std([0.01, -0.01], ddof=1)
    assert result.fills.price.tolist() == approx([100 * (1 + volatility * 0.1)])


def test_orders_share_a_bars_volume_and_the_rest_waits():
    def two_orders(account):
        account.order("A", 15)
        account.order("A", 8)

    bars = make_bars(A=[10] * 5, volume=[100, 100, 0, 100, 100])
    result = play(bars, two_orders, slippage={"use": "impact"})
    assert fills(result) == [(1, 10, 10), (3, 5, 10), (3, 5, 10), (4, 3, 10)]
    assert result.orders.status.tolist() == ["filled", "filled"]


@pytest.mark.parametrize(("use", "words"), [("impact", "volumes"), ("estimated_spread", "highs")])
def test_a_model_says_what_data_it_lacks(use, words):
    with pytest.raises(bw.DataError, match=words):
        play(make_bars(A=[1, 2, 3]), slippage={"use": use})
