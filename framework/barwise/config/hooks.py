"""The hooks that a plugin implements. Each returns a mapping from names to what it offers.

Hooks only register things. None is called while bars are being processed.

>>> @bw.hookimpl
... def barwise_strategies():
...     return {"buy_ten": BuyTen}
"""

from collections.abc import Callable, Mapping
from typing import Any

import pluggy

from barwise.simulator.costs import Commission, Slippage
from barwise.simulator.holding import HoldingCost
from barwise.trading.allocator import Allocator
from barwise.trading.statement import BrokerAdapter
from barwise.trading.strategy import Strategy

hookimpl = pluggy.HookimplMarker("barwise")
hookspec = pluggy.HookspecMarker("barwise")


@hookspec
def barwise_strategies() -> Mapping[str, type[Strategy]] | None:
    """Strategies, for `use` under `strategies`."""


@hookspec
def barwise_data_sources() -> Mapping[str, type] | None:
    """Subclasses of `DataSource`, for `source` under `data`."""


@hookspec
def barwise_commissions() -> Mapping[str, type[Commission]] | None:
    """Commission models, for `use` under `commission`."""


@hookspec
def barwise_slippages() -> Mapping[str, type[Slippage]] | None:
    """Models of slippage, spread or market impact, for `use` under `slippage`."""


@hookspec
def barwise_holding_costs() -> Mapping[str, type[HoldingCost]] | None:
    """Models of what it costs to hold, for `use` under `holding_costs`."""


@hookspec
def barwise_allocators() -> Mapping[str, type[Allocator]] | None:
    """Ways to divide money among picks, for a strategy's `allocator`."""


@hookspec
def barwise_metrics() -> Mapping[str, Callable[[Any], float | None]] | None:
    """Functions of a `Result`, for `metrics`."""


@hookspec
def barwise_brokers() -> Mapping[str, type[BrokerAdapter]] | None:
    """Sources of an account's real holdings, for `broker` under `forward`."""
