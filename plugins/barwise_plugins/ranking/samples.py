"""One bar's features and the returns that followed, both read from the market so far."""

from collections.abc import Sequence

import numpy as np

import barwise as bw


def centred_ranks(values: bw.Floats) -> bw.Floats:
    """Ranks along the last axis, between -1 and 1. The values hold no NaN."""
    count = values.shape[-1]
    ranks: bw.Floats = (2 * bw.rank(values) - count - 1) / max(count, 1)
    return ranks


def ranked_features(
    market: bw.Market, names: Sequence[str], row: int, is_eligible: bw.Flags
) -> tuple[bw.Indices, bw.Floats]:
    """The eligible columns that have every feature on that bar, and symbol x feature ranks."""
    values = np.array([market[name][row] for name in names], dtype=np.float64)
    columns = np.flatnonzero(is_eligible & ~np.isnan(values).any(axis=0))
    # By name, so that the order of the data's columns changes no fit and breaks no tie.
    columns = np.array(sorted(columns.tolist(), key=market.symbols.__getitem__), dtype=np.intp)
    return columns, centred_ranks(values[:, columns]).T


def later_returns(market: bw.Market, row: int, horizon: int) -> bw.Floats:
    """From the price at which an order of that close would fill, to the same `horizon` bars on.

    A symbol with no bar at the end is valued at its last close, so that failures stay in.
    """
    end = row + 1 + horizon
    entry, exit = market.open[row + 1], market.open[end]
    exit = np.where(np.isnan(exit), market.last_close[end], exit)
    returns: bw.Floats = (exit - entry) / np.where(entry == 0, np.nan, np.abs(entry))
    return returns
