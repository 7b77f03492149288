"""Moves that look more like errors in the data than like trading."""

from typing import NamedTuple

import numpy as np

from barwise.core.bars import Bars
from barwise.core.calendar import show_time

MIN_JUMP = 1.45  # up or down, as a ratio
HUGE_JUMP = 4.0
SPLITS = {1.5: "3-for-2", 2: "2-for-1", 3: "3-for-1"}
SPLITS |= {ratio: f"{ratio}-for-1" for ratio in (4, 5, 6, 7, 8, 10, 15, 20, 25, 30, 50)}
MAX_NOTED = 8


class Anomaly(NamedTuple):
    size: float  # of the jump, as a ratio above 1
    text: str


def find_anomalies(bars: Bars) -> list[Anomaly]:
    """The largest first."""
    with np.errstate(divide="ignore", invalid="ignore"):
        move = bars.close[1:] / bars.last_close[:-1]
    columns = np.flatnonzero(((move > MIN_JUMP) | (move < 1 / MIN_JUMP)).any(axis=0))
    found = [anomaly for column in columns for anomaly in _anomalies_of(bars, int(column))]
    return sorted(found, key=lambda anomaly: -anomaly.size)


def anomaly_notes(anomalies: list[Anomaly]) -> list[str]:
    notes = [anomaly.text for anomaly in anomalies[:MAX_NOTED]]
    if (more := len(anomalies) - MAX_NOTED) > 0:
        notes.append(f"Further suspect moves: {more:,}. `barwise data` lists them all.")
    return notes


def _anomalies_of(bars: Bars, column: int) -> list[Anomaly]:
    rows = np.flatnonzero(~np.isnan(bars.close[:, column]))
    close, open = bars.close[rows, column], bars.open[rows, column]
    if (close <= 0).any():  # ratios mean nothing near zero
        return []
    anomalies, recovery = [], None
    for at in np.flatnonzero(abs(np.diff(np.log(close))) > np.log(MIN_JUMP)) + 1:
        if at == recovery:
            continue
        before, after = close[at - 1], close[min(at + 1, len(close) - 1)]
        is_undone = abs(after / before - 1) < 0.15
        recovery = at + 1 if is_undone else None
        move = close[at] / before
        if cause := _cause(move, open[at] / before, is_undone):
            when = f"{bars.symbols[column]} on {show_time(bars.local_time[rows[at]])}"
            path = f"{before:.6g} to {close[at]:.6g} ({move - 1:+,.0%})"
            path += f" and back to {after:.6g}" if is_undone else ""
            anomalies.append(Anomaly(max(move, 1 / move), f"{when} goes from {path}: {cause}."))
    return anomalies


def _cause(move: float, gap: float, is_undone: bool) -> str | None:
    """`move` is from close to close, and `gap` from close to open."""
    size, gap_size = (move, gap) if move > 1 else (1 / move, 1 / gap if gap else 0)
    if any(0.8 < size / unit < 1.25 for unit in (100, 1000)):
        return "a likely change of unit"
    if is_undone:
        return "a likely bad price"
    for ratio, name in SPLITS.items():
        # A split is all there at the open. Falls of a third are common, so those must fit closely.
        margin = 0.02 if ratio < 2 else 0.05
        is_close = abs(gap_size / ratio - 1) < margin and abs(size / ratio - 1) < 2 * margin
        if is_close and move < 1:
            return f"perhaps an unadjusted {name} split"
        if is_close and ratio >= 2:
            return f"perhaps an unadjusted 1-for-{ratio} reverse split"
    return "perhaps an unadjusted split or a bad price" if size > HUGE_JUMP else None
