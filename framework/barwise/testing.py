"""For a plugin's own tests."""

import warnings
from typing import Any

import numpy as np
from hypothesis import strategies as st

from barwise.backtest.audit import Audit
from barwise.backtest.context import BacktestContext
from barwise.config.registry import Registry
from barwise.config.settings import Settings
from barwise.config.validation import validate
from barwise.core.arrays import Flags
from barwise.core.bars import Bars
from barwise.core.errors import BarwiseError
from barwise.trading.strategy import Strategy


def check(strategy: Strategy, bars: Bars | None = None, **settings: Any) -> None:
    """Make the checks of `barwise check`, and raise the error of the first that fails.

    `bars` defaults to `random_bars()`. Keywords are those of `simulate`.

    >>> check(BuyTen(), random_bars(symbols=["A", "B"]))
    """
    __tracebackhide__ = True
    if not isinstance(strategy, Strategy) or not isinstance(bars, Bars | None):
        raise BarwiseError("check needs a strategy and optionally Bars, as check(Trend(), bars).")
    name = type(strategy).__name__
    bars = random_bars() if bars is None else bars
    context = BacktestContext(bars, validate(Settings, settings), Registry())
    for finding in Audit(strategy, name, context).findings():
        if finding.error:
            raise finding.error
        if finding.doubt:
            warnings.warn(f"{name}: {finding.doubt}. Check it on other bars.", stacklevel=2)


def random_bars(count: int = 750, symbols: int | list[str] = 4, seed: int = 0) -> Bars:
    """Weekday bars of random walks, with nothing to forecast. Symbols are S0, S1... or as named.

    >>> random_bars(10, symbols=2).symbols
    ('S0', 'S1')
    """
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


@st.composite
def markets(draw: st.DrawFn, count: int = 40, symbols: int | list[str] = 3) -> Bars:
    """A hypothesis strategy of small, awkward markets, for property tests.

    Prices are whole numbers, so that orders often touch a high or a low exactly. A market may have
    gaps, late listings, delistings, exits from the universe, share factors, and no opens or only
    some. Failures shrink towards a market with none of these.

    >>> from hypothesis import given, settings
    >>> @settings(max_examples=5, deadline=None)
    ... @given(markets(symbols=["A", "B"]))
    ... def test_it_never_borrows(bars):
    ...     assert bw.simulate(BuyTen(), bars).weights.sum(axis=1).max() <= 1
    >>> test_it_never_borrows()
    """
    plain = random_bars(count, symbols)
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    width, step = len(plain.symbols), draw(st.sampled_from([2, 8, 30]))
    walk = np.abs(100 + rng.integers(-step, step + 1, (4 * count, width)).cumsum(axis=0)) + 1.0
    path = walk.reshape(count, 4, width)
    rows = np.arange(count)[:, np.newaxis]

    def from_some_bar_on() -> Flags:
        """For about half of the symbols."""
        flags: Flags = rows >= rng.integers(1, 2 * count, width)
        return flags

    missing = (rows > 0) & (rng.random(plain.shape) < draw(st.sampled_from([0, 0.2])))
    if draw(st.booleans()):
        missing |= from_some_bar_on() | from_some_bar_on()[::-1]
    no_open = rng.random(plain.shape) < (share := draw(st.sampled_from([0, 0.3, 1])))
    return plain.replace(
        close=np.where(missing, np.nan, path[:, -1]),
        open=None if share == 1 else np.where(no_open, np.nan, path[:, 0]),
        high=path.max(axis=1),
        low=path.min(axis=1),
        volume=np.where(missing, np.nan, rng.integers(100, 300, plain.shape)),
        members=from_some_bar_on() == from_some_bar_on() if draw(st.booleans()) else None,
        share_factor=np.where(from_some_bar_on(), 2.0, 1.0) if draw(st.booleans()) else None,
    )
