"""Prices at which nobody could have traded: bars with no trade, and opens that are copies."""

import numpy as np

from barwise.core.arrays import AnyArray, Flags, previous
from barwise.core.calendar import DAY, bar_length
from barwise.data.panel import Panel

WINDOW = 32  # bars by which an open is judged; a power of two
MIN_MOVES = 5
COPIED = 0.7  # real opens repeat a close less often, even on a coarse tick


def drop_untraded_bars(panel: Panel, notes: list[str]) -> None:
    """Zero volume with a flat price is no trade, once the symbol has shown that it has volume."""
    fields = panel.fields
    if "volume" not in fields or not (is_idle := fields["volume"] == 0).any():
        return
    columns = np.flatnonzero(is_idle.any(axis=0))
    close, traded = fields["close"][:, columns], fields["volume"][:, columns] > 0
    has_moved = np.zeros(close.shape, np.bool_)
    for name in fields.keys() & {"open", "high", "low"}:
        has_moved |= abs(fields[name][:, columns] - close) > 0
    # A new price is a mere quote between real bars, but may be an index whose volume has ended.
    is_quote = _so_far(has_moved) & _so_far(traded[::-1])[::-1]
    is_idle[:, columns] &= _so_far(traded) & ~has_moved & ((close == previous(close)) | is_quote)
    is_idle &= ~np.isnan(fields["close"])
    if is_idle.any():
        notes.append(panel.counted("Bars with no volume and no move were left out", is_idle))
        for name in fields.keys() & {"close", "volume"}:
            fields[name][is_idle] = np.nan


def drop_copied_opens(panel: Panel, notes: list[str]) -> None:
    """An open is none where it equals a close, as most of the symbol's recent opens do."""
    if "open" not in panel.fields:
        return
    open, close = panel.fields["open"], panel.fields["close"]
    before = np.roll(close, 1, axis=0)
    before[0] = np.nan
    has_moved = (close > before) | (close < before)
    is_own = open == close
    length = bar_length(panel.time)
    # Within a day, a bar with a single trade rightly opens at its close.
    is_copy = is_own & _mostly(is_own, has_moved, COPIED if length >= DAY else 1, MIN_MOVES)
    if length == DAY:
        is_last = open == before
        if (is_stale := is_last & _mostly(is_last, has_moved, COPIED, MIN_MOVES)).any():
            # A market that trades overnight opens at its last close, except after a weekend.
            follows_break = np.diff(panel.time, prepend=panel.time[:1]) > 1.5 * DAY
            is_copy |= is_stale & _mostly(is_last, has_moved & follows_break[:, np.newaxis], 0.5, 1)
    if is_copy.any():
        what = panel.counted("Opens that only copy a close count as missing", is_copy)
        notes.append(f"{what} To believe them, name their column under `columns`.")
        open[is_copy] = np.nan


def _mostly(flags: Flags, counted: Flags, share: float, least: int) -> Flags:
    """Where `flags` hold on that share of the latest bars that count, if there are enough."""
    total = _recent(counted)
    found: Flags = (_recent(flags & counted) >= np.float32(share) * total) & (total >= least)
    return found


def _recent(flags: Flags) -> AnyArray:
    """How many hold in each bar's window. The first window stands for all of its bars."""
    sums, span = flags.astype(np.uint8), 1
    while span < WINDOW:  # doubling is several times faster than a running sum
        sums[span:] += sums[:-span]
        span *= 2
    sums[:WINDOW] = sums[:WINDOW][-1]
    return sums


def _so_far(flags: Flags) -> Flags:
    return np.logical_or.accumulate(flags, axis=0)
