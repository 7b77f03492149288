"""An account's drawdown. A peak that a bad close made is restated once that close is corrected."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from barwise.forward.record.database import BarRow
from barwise.forward.tickets.broker_terms import HALF_CENT
from barwise.simulator.history import History

KEPT = 5


class Peaks(TypedDict):
    """All are by the time of a close."""

    held: dict[str, dict[str, tuple[float, float]]]  # of the last peaks: units and price, by symbol
    restated: dict[str, float]  # what later revisions add to the equity
    corrected: list[tuple[str, str, float]]  # what later rows add to it, from when until when


def drawdown(peaks: Peaks, rows: Sequence[BarRow], history: History) -> tuple[float, Peaks]:
    """How far below its peak the account is, without deposits. `history` has the last rows."""
    bars, held, restated = history.bars, dict(peaks["held"]), dict(peaks["restated"])
    columns = {symbol: column for column, symbol in enumerate(bars.symbols)}
    for time, positions in held.items():
        bar = int(bars.time.searchsorted(np.datetime64(time)))
        change = sum(
            units * (bars.last_close.item(bar, c) - price) * history.instruments.point_value(bar, c)
            for symbol, (units, price) in positions.items()
            for c in [columns[symbol]]
        )
        if str(bars.time[bar]) == time and not math.isnan(change):
            restated[time] = change
    restated = {time: change for time, change in restated.items() if abs(change) >= HALF_CENT}
    times, changes = [row.time for row in rows], np.array([restated.get(r.time, 0.0) for r in rows])
    for since, until, change in peaks["corrected"]:
        changes[bisect_left(times, since) : bisect_left(times, until)] += change
    curve = np.cumprod([1 + row.gain for row in rows])
    curve *= 1 + changes / [row.equity or 1.0 for row in rows]
    count = len(bars) - history.first - 1  # of new rows
    is_peak = (curve >= np.maximum.accumulate(curve))[len(rows) - count :]
    if len(steps := np.flatnonzero(is_peak)[-KEPT:] + 1):
        table = history.positions()
        for step in steps.tolist():
            bar = history.first + step
            held[str(bars.time[bar])] = {
                bars.symbols[c]: (table.item(step, c), bars.last_close.item(bar, c))
                for c in np.flatnonzero(table[step]).tolist()
            }
    kept = peaks | {"held": dict(list(held.items())[-KEPT:]), "restated": restated}
    return float(1 - curve[-1] / curve.max()), kept
