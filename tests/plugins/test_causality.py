"""Changing later bars never changes an earlier order or forecast, for any built-in strategy."""

import numpy as np
import pytest

from barwise.config.registry import Registry
from barwise.testing import check, random_bars

REGISTRY = Registry()
BUILT_IN = [
    name
    for name, offers in REGISTRY.offers["strategy"].items()
    if offers[0].provider.startswith("barwise_plugins.")
]
PARAMETERS = {"pairs_trade": {"pair": ["S0", "S2"]}}


@pytest.mark.filterwarnings("error:.*no order or forecast")
@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_strategy_passes_the_whole_audit(name):
    bars = random_bars(300, 4)
    close = bars.close.copy()
    close[:50, 1] = close[[180, 181, 230], 2] = close[260:, 3] = np.nan
    strategy = REGISTRY.make("strategy", {"use": name, **PARAMETERS.get(name, {})})
    assert check(strategy, bars.replace(close=close), commission={"rate": 1e-4}) is None
