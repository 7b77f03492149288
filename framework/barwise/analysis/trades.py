"""Round trips: from flat in a symbol to flat again, or to the other side."""

from dataclasses import dataclass

import numpy as np

from barwise.core.arrays import Flags, Floats, Indices
from barwise.simulator.events import Events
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
    legs, fills = _legs(history)
    column = history.position_changes["column"][legs.rows[legs.last]].astype(np.intp)
    held = legs.position[legs.last]
    # In money as the ledger booked it, since a point need not be worth the same on every bar.
    worth = held * history.instruments.values(history.bars.last_close[-1, column], -1, column)
    paid, fees = (legs.total(fills[name] * legs.share) for name in ("value", "fee"))
    profit = worth - paid - fees
    # A trade that ends where it began is no win, whichever way its sums were rounded.
    profit[np.abs(profit) <= 1e-13 * np.abs(fills["value"][legs.first])] = 0.0
    return Trades(legs, column, fees, profit, held != 0)


def _legs(history: History) -> tuple[Legs, Events]:
    """With the fill of each."""
    rows, fills, stops = history.by_symbol
    units, after = fills["units"], fills["position"]
    ends = after == 0
    ends[stops[stops > 0] - 1] = True
    share = np.broadcast_to(1.0, len(rows))
    reverses = after * (after - units) < 0 if len(rows) and after.min() < 0 else ends[:0]
    if reverses.any():
        closing = np.flatnonzero(reverses) + np.arange(np.count_nonzero(reverses))
        doubled = np.arange(len(rows)).repeat(reverses + 1)
        fills, share = fills[doubled], np.ones(len(doubled))
        rows, units, after, ends = rows[doubled], units[doubled], after[doubled], ends[doubled]
        share[closing + 1] = after[closing] / units[closing]
        share[closing] = 1 - share[closing + 1]
        units[closing], units[closing + 1] = -after[closing - 1], after[closing + 1]
        after[closing], ends[closing] = 0.0, True
    last = ends.nonzero()[0]
    first = np.concatenate([[0], last[:-1] + 1])[: len(last)]
    return Legs(rows, units, after, share, first, last), fills
