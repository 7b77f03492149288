"""For a plugin's own tests."""

import warnings
from typing import Any

import numpy as np

from barwise.audit.replay import Audit
from barwise.bars import Bars
from barwise.errors import BarwiseError
from barwise.plugins.registry import Registry
from barwise.runfile.settings import Settings
from barwise.strategy import Strategy
from barwise.validation import validate


def check(strategy: Strategy, bars: Bars | None = None, **settings: Any) -> None:
    """Make the checks of `barwise check`, and raise the error of the first that fails.

    `bars` defaults to `random_bars()`. Keywords are those of `simulate`.
    """
    __tracebackhide__ = True
    if not isinstance(strategy, Strategy) or not isinstance(bars, Bars | None):
        raise BarwiseError("check needs a strategy and optionally Bars, as check(Trend(), bars).")
    name = type(strategy).__name__
    bars = random_bars() if bars is None else bars
    for finding in Audit(strategy, name, bars, validate(Settings, settings), Registry()).findings():
        if finding.error:
            raise finding.error
        if finding.doubt:
            warnings.warn(f"{name}: {finding.doubt}. Check it on other bars.", stacklevel=2)


def random_bars(count: int = 750, symbols: int | list[str] = 4, seed: int = 0) -> Bars:
    """Weekday bars of random walks, with nothing to forecast. Symbols are S0, S1... or as named."""
    names = [f"S{number}" for number in range(symbols)] if isinstance(symbols, int) else symbols
    rng = np.random.default_rng(seed)
    shape = (count, len(names))
    path = 100 * np.exp(np.cumsum(rng.normal(0, 0.007, (2 * count, len(names))), axis=0))
    opens, closes = path[::2], path[1::2]
    return Bars(
        np.busday_offset(np.datetime64("2000-01-03"), np.arange(count)),
        names,
        closes,
        open=opens,
        high=np.maximum(opens, closes) * np.exp(rng.exponential(0.004, shape)),
        low=np.minimum(opens, closes) / np.exp(rng.exponential(0.004, shape)),
        volume=rng.integers(100_000, 1_000_000, shape),
    )
