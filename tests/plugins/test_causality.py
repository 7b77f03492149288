"""Changing later bars never changes an earlier order or forecast, for any built-in strategy."""

import numpy as np
import pytest

import barwise as bw
from barwise.config.registry import Registry
from barwise.testing import check, random_bars

REGISTRY = Registry()
BUILT_IN = [
    name
    for name, offers in REGISTRY.offers["strategy"].items()
    if offers[0].provider.startswith("barwise_plugins.")
]
PARAMETERS = {
    "pairs_trade": {"pair": ["S0", "S2"]},
    "weights": {"weights": {"S0": 0.3, "S1": 0.3, "S3": -0.3}, "band": 0.01},
    "blend": {"strategies": {"sma_crossover": None, "top_momentum": {"top": 2}, "naive": None}},
}


@pytest.mark.filterwarnings("error:.*no order or forecast")
@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_strategy_passes_the_whole_audit(name):
    bars = random_bars(300, 4)
    close = bars.close.copy()
    close[:50, 1] = close[[180, 181, 230], 2] = close[260:, 3] = np.nan
    strategy = REGISTRY.make("strategy", {"use": name, **PARAMETERS.get(name, {})})
    bars = bars.replace(close=close)
    if name == "opening_range":
        days = np.busday_offset("2024-03-04", np.arange(300) // 13, holidays=["2024-03-29"])
        time = days + (570 + 30 * (np.arange(300) % 13)).astype("timedelta64[m]")
        bars = bw.Bars.from_frame(bars.replace(time=time).to_frame(), calendar="XNYS")
    assert check(strategy, bars, commission={"rate": 1e-4}) is None
