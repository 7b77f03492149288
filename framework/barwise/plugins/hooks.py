"""The hooks that a plugin implements. Each returns a mapping from names to what it offers.

Hooks only register things. None is called while bars are being processed.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from barwise.data import DataSource
    from barwise.running.result import Result
    from barwise.simulation.terms import Allocator, Commission, Slippage
    from barwise.strategy import Strategy

hookimpl = pluggy.HookimplMarker("barwise")
hookspec = pluggy.HookspecMarker("barwise")


@hookspec
def barwise_strategies() -> Mapping[str, type[Strategy]] | None:
    """Strategies, for `use` under `strategies`."""


@hookspec
def barwise_data_sources() -> Mapping[str, type[DataSource]] | None:
    """Sources of prices, for `source` under `data`."""


@hookspec
def barwise_commissions() -> Mapping[str, type[Commission]] | None:
    """Commission models, for `use` under `commission`."""


@hookspec
def barwise_slippages() -> Mapping[str, type[Slippage]] | None:
    """Models of slippage, spread or market impact, for `use` under `slippage`."""


@hookspec
def barwise_allocators() -> Mapping[str, type[Allocator]] | None:
    """Ways to divide money among picks, for a strategy's `allocator`."""


@hookspec
def barwise_metrics() -> Mapping[str, Callable[[Result], float | None]] | None:
    """Further figures about a result, for `metrics`."""
