"""A symbol's prices for the page: real bars where they matter, and merged ones elsewhere."""

from typing import Any

import numpy as np

from barwise.core.arrays import Flags
from barwise.core.bars import ROLL_GAP
from barwise.report.packing import decimals_for, pack
from barwise.simulator.history import History

SPLIT = 0.15  # a larger change in the share factor is no ordinary dividend


def candles(history: History, column: int, start: int, is_real: Flags, step: int) -> dict[str, Any]:
    """As traded, from bar `start` on. Bars that are not `is_real` are merged, `step` at a time."""
    bars, instruments = history.bars, history.instruments
    rows = start + np.flatnonzero(~np.isnan(bars.close[start:, column]))
    shares, real = instruments.shares(rows, column), is_real[rows]
    tables = np.array([each[rows, column] for each in (bars.open, bars.high, bars.low, bars.close)])
    open, high, low, close = instruments.traded_prices(tables, rows, column)
    is_split = np.abs(np.log(shares[1:] / shares[:-1])) > SPLIT
    if ROLL_GAP in history.bars.extras:  # prices as traded jump there too
        is_split |= np.diff(np.nancumsum(history.bars.totals(ROLL_GAP)[:, column])[rows]) != 0
    begins = real[1:] | real[:-1] | (np.diff(rows // step) > 0) | is_split
    firsts = np.flatnonzero(np.append(True, begins))[: len(rows)]
    lasts = np.append(firsts[1:] - 1, len(rows) - 1)[: len(rows)]
    prices = close[lasts]
    if has_range := bool((high != low).any()):
        extremes = np.maximum.reduceat(high, firsts), np.minimum.reduceat(low, firsts)
        prices = np.column_stack([open[firsts], *extremes, prices])
    return {
        "last": pack(rows[lasts], delta=True),
        "span": pack(rows[lasts] - rows[firsts]),
        "prices": pack(prices, decimals_for(prices), delta=True),
        "hasRange": has_range,
        "splits": rows[1:][is_split].tolist(),
    }
