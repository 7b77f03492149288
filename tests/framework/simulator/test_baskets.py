"""A wide target's orders are kept as columns. They must fare as single orders do."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings, strategies as st

import barwise as bw
from helpers import weekdays

DAYS, COUNT = 14, 30
SYMBOLS = [f"S{number * 7 % COUNT:02}" for number in range(COUNT)]


def market(rng, flaws):
    close = 100 * np.exp(rng.normal(0, 0.15 if "wild" in flaws else 0.02, (DAYS, COUNT)).cumsum(0))
    if "gaps" in flaws:
        close[rng.random(close.shape) < 0.05] = np.nan
        close[:4, 0] = close[9:, 1] = np.nan
    opens = close * np.exp(rng.normal(0, 0.01, close.shape))
    return bw.Bars(
        weekdays(DAYS),
        SYMBOLS,
        close,
        open=opens,
        high=np.maximum(opens, close) * 1.01,
        low=np.minimum(opens, close) * 0.99,
        members=rng.random(close.shape) < 0.99 if "members" in flaws else None,
        share_factor=rng.uniform(1, 2, close.shape) if "splits" in flaws else None,
    )


class Rebalance(bw.Strategy):
    def __init__(self, weights, habit):
        self.weights, self.habit = weights, habit

    def on_bar(self, market, account):
        bar = len(market) - 1
        if self.habit == "keep" and bar % 2:
            named = dict(zip(market.symbols[2:], self.weights[bar, 2:], strict=True))
            return account.target(named, keep_others=True)
        if self.habit == "twice":
            account.target(self.weights[0])
        account.target(account.weights if bar == 6 else self.weights[bar], tag=f"day {bar}")
        if self.habit == "order" and bar == 1:
            account.order("S07", 1, limit=50.0, stop_loss=40.0, expires_after=1)
        if self.habit in ("cancel", "order"):
            account.open_trade("S05")
        if self.habit == "order" and bar % 3 == 0:
            account.order("S05", 3, limit=95.0 if bar == 9 else None)
        if self.habit == "cancel" and bar % 3 == 0:
            account.cancel("S05" if bar % 2 else account.open_orders[3] if bar == 0 else None)
        return None


COSTS = [
    {},
    {"commission": {"rate": 0.001, "per_unit": 0.01, "minimum": 2}, "slippage": {"rate": 0.001}},
    {"commission": {"per_trade": 40}, "cash_rate": 0.05, "borrow_rate": 0.02},
    {"slippage": [{"rate": 0.001}, {"use": "estimated_spread", "window": 4}]},
    {"instruments": {"S03": {"multiplier": 10, "margin": 0.1}}, "leverage": 2},
    {"deposits": {"amount": -500, "schedule": "weekly"}, "leverage": 4},
]


@settings(max_examples=40, phases=[Phase.generate])
@given(
    st.integers(0, 999),
    st.sets(st.sampled_from(["gaps", "members", "splits", "wild"])),
    st.sampled_from(COSTS),
    st.sampled_from(["next", "close"]),
    st.sampled_from([(0, 0.9), (0, 1), (0.5, 1), (0.5, 4), (0, 4)]),
    st.sampled_from(["", "", "keep", "twice", "order", "cancel"]),
)
def test_a_basket_fares_as_its_orders_would(seed, flaws, costs, fill, book, habit):
    rng = np.random.default_rng(seed)
    bars = market(rng, flaws - {"splits"} if "instruments" in costs else flaws)
    weights = (rng.random((DAYS, COUNT)) - book[0]) * (rng.random((DAYS, COUNT)) < 0.9)
    weights *= book[1] / abs(weights).sum(axis=1, keepdims=True)
    wide = bw.simulate(Rebalance(weights, habit), bars, fill=fill, **costs)
    with patch("barwise.simulator.broker.MIN_BASKET", COUNT + 1):
        single = bw.simulate(Rebalance(weights, habit), bars, fill=fill, **costs)
    assert wide.history.order_log.baskets and not single.history.order_log.baskets
    for table in ("orders", "fills", "trades"):
        pd.testing.assert_frame_equal(getattr(wide, table), getattr(single, table), atol=1e-7)
    assert wide.metrics == pytest.approx(single.metrics)
    assert (wide.costs, wide.notes) == (pytest.approx(single.costs), single.notes)


def test_a_subclass_of_a_cost_model_is_not_given_arrays_unasked():
    from barwise_plugins.costs.commission import StandardCommission

    class Capped(StandardCommission):
        def fee(self, shares, value):
            return min(super().fee(shares, value), 1.0)

    bars = bw.Bars(weekdays(2), SYMBOLS, np.full((2, COUNT), 100.0))
    strategy = Rebalance(np.full((2, COUNT), 0.01), "")
    assert bw.simulate(strategy, bars, commission=Capped(rate=0.01)).costs["commission"] == COUNT
