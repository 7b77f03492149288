import numpy as np
import pytest
from bidask import edge
from pytest import approx

import barwise as bw
from barwise.backtest.stress_data import with_flat_prices
from barwise.testing import random_bars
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


def test_the_estimated_spread_is_edge_on_the_bars_before_the_fill_and_never_negative():
    bars = random_walk(120)
    steps = order("S000", 1), *[None] * 29, *[order("S000", 1)] * 89
    result = play(bars, *steps, slippage={"use": "estimated_spread", "window": 21})
    prices = np.hstack([bars.open, bars.high, bars.low, bars.close])
    spreads = np.array([edge(*prices[bar - 21 : bar].T, sign=True) for bar in range(31, 120)])
    assert spreads.min() < 0 < spreads.max()
    paid = result.fills.price / bars.open[[1, *range(31, 120)], 0] - 1
    assert paid.tolist() == approx([0.001, *spreads.clip(0) / 2])


def test_the_spread_is_not_estimated_without_opens():
    with pytest.raises(bw.DataError, match="needs opens"):
        play(random_walk(80).replace(open=None), slippage={"use": "estimated_spread"})


def test_the_spread_needs_no_estimate_for_a_symbol_that_lists_after_the_end():
    bars = make_bars(A=[(100, 101, 99, 100)] * 4, B=[None, None, None, 5])
    result = play(bars, order("A", 1), slippage={"use": "estimated_spread"}, end="2024-01-03")
    assert fills(result) == [(1, 1, 100.1)]


def test_an_instrument_has_its_own_commission_slippage_and_tick():
    own = {"tick": 0.25, "commission": {"per_unit": 2}, "slippage": {"use": "ticks", "count": 2}}
    result = play(
        make_bars(A=[100, 100], B=[100, 100]),
        lambda account: [account.order(symbol, 10) for symbol in "AB"],
        commission={"per_trade": 1},
        slippage={"rate": 0.01},
        instruments={"B": own},
    )
    assert result.fills[["price", "fee"]].values.tolist() == [[101, 1], [100.5, 20]]


def test_slippage_in_ticks_needs_a_tick():
    with pytest.raises(bw.SettingError, match="the size of one"):
        play(make_bars(A=[1, 1]), order("A", 1), slippage={"use": "ticks"})


@pytest.mark.parametrize(
    ("terms", "fee"), [({"limit": 95}, -0.95), ({"limit": 101}, 4), ({"stop": 105}, 4.2), ({}, 4)]
)
def test_only_a_limit_that_had_waited_earns_the_makers_rebate(terms, fee):
    commission = {"use": "maker_taker", "maker": -0.001, "taker": 0.004}
    bars = make_bars(A=[100, (100, 110, 90, 100)])
    assert play(bars, order("A", 10, **terms), commission=commission).metrics["fees"] == approx(fee)


def test_a_commission_can_see_the_symbol_and_the_kind_of_order():
    class Tariff(bw.Commission):
        def fee_for(self, execution):
            return {("A", "market"): 1, ("A", "stop_loss"): 7}[execution.symbol, execution.kind]

    result = play(make_bars(A=[100, 100, 90]), order("A", 1, stop_loss=95), commission=Tariff())
    assert result.fills[["kind", "fee"]].values.tolist() == [["market", 1], ["stop_loss", 7]]


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (order("A", 1), [(1, 1, 100.3)]),
        (order("A", -1), [(1, -1, 99.9)]),
        (order("A", 1, limit=99.2), []),  # the ask fell only to 99.3
        (order("A", 1, limit=99.5), [(1, 1, 99.5)]),
        (order("A", -1, stop=98.95), [(1, -1, 98.95)]),  # the bid fell to 98.9
    ],
)
def test_a_purchase_meets_the_ask_and_a_sale_the_bid(step, expected):
    bars = make_bars(A=[100, (100, 102, 99, 101)])
    quoted = bars.replace(extras={"bid": bars.close - 0.1, "ask": bars.close + 0.3})
    assert fills(play(quoted, step)) == expected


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


def test_the_audit_s_flat_prices_need_no_estimate_of_the_spread():
    class Hold(bw.Strategy):
        def on_start(self, market, account):
            account.order(market.symbols[0], 1)

    flat = with_flat_prices(random_bars(100))
    result = bw.simulate(Hold(), flat, slippage={"use": "estimated_spread"})
    assert result.costs["spread"] == pytest.approx(0.001 * flat.close[0, 0])
