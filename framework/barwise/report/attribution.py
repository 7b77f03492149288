"""Where an account made and lost its money: by symbol, and in its worst drawdowns."""

from typing import NamedTuple

import numpy as np

from barwise.analysis.returns import NO_VOLATILITY, drawdowns
from barwise.core.arrays import Floats, Indices
from barwise.simulator.events import Events
from barwise.simulator.history import History
from barwise.simulator.ledger import CHARGES

MAX_DRAWDOWNS = 5


class Drawdown(NamedTuple):
    """The bars of the last high, the low, and the close that regained the high, if one did."""

    peak: int
    trough: int
    recovery: int | None
    depth: float


class Attribution(NamedTuple):
    """Running totals since the account opened, with a row for each of some closes.

    Between two rows, equity changes by the symbols' profits and the deposits, less the charges.

    Attributes:
        profit: By symbol, after fees and slippage, with what is held valued at the close.
        charges: Interest, borrow and the like, which the ledger books to no symbol.
    """

    profit: Floats
    charges: Floats
    deposits: Floats
    equity: Floats


def worst_drawdowns(history: History) -> list[Drawdown]:
    """Of the time-weighted curve, so that a withdrawal is no loss. The deepest comes first."""
    depth, opened = drawdowns(history.curve), history.opened
    edges = np.flatnonzero(np.diff(depth > NO_VOLATILITY, append=False))
    peaks, ends = edges[::2], edges[1::2] + 1
    if not len(peaks):
        return []
    found = []
    for each in np.argsort(-np.maximum.reduceat(depth, peaks), kind="stable")[:MAX_DRAWDOWNS]:
        peak, end = int(peaks[each]), int(ends[each])
        trough = peak + int(depth[peak:end].argmax())
        recovery = opened + end if end < len(depth) else None
        found.append(Drawdown(opened + peak, opened + trough, recovery, float(depth[trough])))
    return found


def attribution(history: History, closes: Indices) -> Attribution:
    """At these bars, which rise. At `history.opened` nothing has happened yet, as in `capital`."""
    count, changes = len(history.bars.symbols), history.position_changes
    is_open = closes > history.opened

    def totals(events: Events, amounts: Floats, columns: Indices | int, width: int) -> Floats:
        cells = closes.searchsorted(events["bar"]) * width + columns
        sums = np.bincount(cells, amounts, (len(closes) + 1) * width).reshape(-1, width)
        running: Floats = sums[:-1].cumsum(axis=0, dtype=float) * is_open[:, np.newaxis]
        return running

    units = totals(changes, changes["units"], changes["column"], count)
    paid = totals(changes, changes["value"] + changes["fee"], changes["column"], count)
    values = history.instruments.values(history.bars.last_close[closes], closes, slice(None))
    charges, deposits = history.of_kind(*CHARGES.values()), history.deposits
    return Attribution(
        units * np.nan_to_num(values) - paid,
        totals(charges, charges["fee"], 0, 1)[:, 0],
        totals(deposits, -deposits["value"], 0, 1)[:, 0],
        history.capital[closes - history.opened],
    )
