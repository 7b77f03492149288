"""Round trips: from flat in a symbol to flat again, or to the other side."""

from dataclasses import dataclass

import numpy as np

from barwise.core.arrays import Flags, Floats, Indices
from barwise.simulator.history import History


@dataclass(frozen=True)
class Legs:
    """The fills of one trade after another. A reversal is two legs, with its money shared.

    Attributes:
        rows: Each leg's place in `History.position_changes`.
        position: After each leg.
        share: How much of its fill each leg is.
        first: Each trade's first leg. So for `last`.
    """

    rows: Indices
    units: Floats
    position: Floats
    share: Floats
    first: Indices
    last: Indices

    def total(self, values: Floats) -> Floats:
        """A figure of each leg, summed by trade."""
        return np.add.reduceat(values, self.first) if len(self.first) else values


@dataclass(frozen=True)
class Trades:
    """One element per trade. An open trade is valued at the last close."""

    legs: Legs
    column: Indices
    fees: Floats
    profit: Floats  # after fees
    is_open: Flags


def round_trips(history: History) -> Trades:
    fills, legs = history.position_changes, _legs(history)
    column, held = fills["column"][legs.rows[legs.last]], legs.position[legs.last]
    # In money as the ledger booked it, since a point need not be worth the same on every bar.
    worth = held * history.instruments.values(history.bars.last_close[-1, column], -1, column)
    paid, fees = (legs.total(fills[name][legs.rows] * legs.share) for name in ("value", "fee"))
    return Trades(legs, column, fees, worth - paid - fees, held != 0)


def _legs(history: History) -> Legs:
    fills = history.position_changes
    rows = np.argsort(fills["column"], kind="stable")
    units, after = fills["units"][rows], fills["position"][rows]
    share = np.ones(len(rows))
    reverses = after * (after - units) < 0
    if reverses.any():
        closing = np.flatnonzero(reverses) + np.arange(np.count_nonzero(reverses))
        rows = rows.repeat(reverses + 1)
        units, after, share = (each.repeat(reverses + 1) for each in (units, after, share))
        share[closing + 1] = after[closing] / units[closing]
        share[closing] = 1 - share[closing + 1]
        units[closing], units[closing + 1] = -after[closing - 1], after[closing + 1]
        after[closing] = 0.0

    column = fills["column"][rows]
    ends = after == 0
    ends[:-1] |= column[1:] != column[:-1]
    ends[-1:] = True
    last = np.flatnonzero(ends)
    return Legs(rows, units, after, share, np.append(0, last[:-1] + 1)[: len(last)], last)
