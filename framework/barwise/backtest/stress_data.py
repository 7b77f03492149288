"""Bars made awkward in the ways that real ones are."""

import numpy as np

from barwise.core.bars import Bars
from barwise.lookahead.perturbations import without


def with_late_listings(bars: Bars, row: int) -> Bars:
    """Every other symbol has its first bar at `row`."""
    missing = np.zeros(bars.shape, dtype=bool)
    missing[:row, ::2] = True
    return without(bars, missing)


def with_gaps(bars: Bars) -> Bars:
    """Each symbol misses one bar in ten, at random."""
    return without(bars, np.random.default_rng(0).random(bars.shape) < 0.1)


def with_flat_prices(bars: Bars) -> Bars:
    """No price ever moves."""
    priced = ~np.isnan(bars.close)
    first = bars.close[priced.argmax(axis=0), np.arange(len(bars.symbols))]
    return bars.replace(close=np.where(priced, first, np.nan), open=None, high=None, low=None)
