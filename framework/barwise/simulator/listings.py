"""When symbols come and go: gaps, delistings, and exits from the universe."""

from collections.abc import Mapping

import numpy as np

from barwise.core.arrays import AnyArray, Indices, read_only
from barwise.core.bars import Bars

# A shorter silence may be a late price or a halt.
MIN_SILENT_BARS, MIN_SILENT_TIME = 10, np.timedelta64(14, "D")


def delisting_bars(bars: Bars) -> Indices:
    """For each symbol the bar after its last price, or `len(bars)` if it is listed to the end.

    A closing silence no longer than one of the symbol's earlier gaps is taken for another gap,
    as when a stock's data ends on Friday and a coin's on Sunday.
    """
    delisted = np.full(len(bars.symbols), len(bars), dtype=np.intp)
    for column in np.flatnonzero(np.isnan(bars.close[-1])):
        priced = np.flatnonzero(~np.isnan(bars.close[:, column]))
        if len(priced) and len(bars) - priced[-1] > np.diff(priced).max(initial=1):
            delisted[column] = priced[-1] + 1
    return delisted


def settled_delistings(bars: Bars) -> Indices:
    """`delisting_bars` for acting on the newest bar: a recent silence is no delisting yet."""
    delisted = delisting_bars(bars)
    is_recent = len(bars) - delisted < MIN_SILENT_BARS
    is_recent |= bars.time[-1] - bars.time[delisted - 1] < MIN_SILENT_TIME
    return np.where(is_recent, len(bars), delisted)


def membership_exits(bars: Bars) -> list[tuple[int, int]]:
    """Each (bar, column) on which a symbol has just left the universe."""
    if bars.members is None:
        return []
    left = np.argwhere(bars.members[:-1] & ~bars.members[1:])
    return [(row + 1, column) for row, column in left.tolist()]


def carried_over_gaps(
    features: Mapping[str, AnyArray], bars: Bars, delisted: Indices
) -> dict[str, AnyArray]:
    """Where a listed symbol has no bar, a NaN in a feature becomes the value of its last bar.

    Otherwise another market's calendar would look like an exit signal on every holiday.
    """
    carried = dict(features)
    tables = [name for name, f in features.items() if f.shape == bars.shape and f.dtype.kind == "f"]
    if not tables or not (missing := np.isnan(bars.close)).any():
        return carried
    rows = np.arange(len(bars), dtype=np.int32)[:, np.newaxis]
    latest = np.maximum.accumulate(np.where(missing, -1, rows))
    gaps = np.nonzero(missing & (latest >= 0) & (rows < delisted))
    for name in tables if len(gaps[0]) else ():
        table = features[name].copy()
        table[gaps] = np.where(np.isnan(table[gaps]), table[latest[gaps], gaps[1]], table[gaps])
        carried[name] = read_only(table)
    return carried
