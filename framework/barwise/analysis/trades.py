"""Round trips: from flat in a symbol to flat again, or to the other side."""

from dataclasses import dataclass

import numpy as np

from barwise.core.arrays import Flags, Floats, Indices
from barwise.simulator.history import History


@dataclass(frozen=True)
class Trades:
    """One element per trade. An open trade is valued at the last close."""

    column: Indices
    entry_bar: Indices
    exit_bar: Indices
    entry_order: Indices
    units: Floats  # all that was added to the position, signed
    entry_price: Floats  # averages, weighted by units
    exit_price: Floats
    fees: Floats
    profit: Floats  # after fees
    is_open: Flags


def round_trips(history: History) -> Trades:
    fills = history.position_changes
    rows = np.argsort(fills["column"], kind="stable")
    units, after = fills["units"][rows], fills["position"][rows]
    share = np.ones(len(rows))

    # A reversal is two parts, with the fee shared: one ends a trade and one begins the next.
    reverses = after * (after - units) < 0
    if reverses.any():
        closing = np.flatnonzero(reverses) + np.arange(np.count_nonzero(reverses))
        rows = rows.repeat(reverses + 1)
        units, after, share = (each.repeat(reverses + 1) for each in (units, after, share))
        share[closing + 1] = after[closing] / units[closing]
        share[closing] = 1 - share[closing + 1]
        units, after[closing] = units * share, 0.0

    column, price = fills["column"][rows], fills["price"][rows]
    ends = after == 0
    ends[:-1] |= column[1:] != column[:-1]
    ends[-1:] = True
    last = np.flatnonzero(ends)
    first = np.append(0, last[:-1] + 1)[: len(last)]

    def total(values: Floats) -> Floats:
        return np.add.reduceat(values, first) if len(first) else values

    adds = units * after > 0
    is_open = after[last] != 0
    size = total(units * adds)
    paid = total(units * price * adds)
    received = -total(units * price * ~adds)
    still_held = after[last] * history.bars.last_close[-1, column[last]]
    received += still_held
    # In money as the ledger booked it, since a point need not be worth the same on every bar.
    gain = history.instruments.in_money(still_held, -1, column[last])
    gain = gain - total(fills["value"][rows] * share)
    fees = total(fills["fee"][rows] * share)
    return Trades(
        column=column[last],
        entry_bar=fills["bar"][rows[first]],
        exit_bar=np.where(is_open, len(history.bars) - 1, fills["bar"][rows[last]]),
        entry_order=fills["order"][rows[first]],
        units=size,
        entry_price=paid / size,
        exit_price=received / size,
        fees=fees,
        profit=gain - fees,
        is_open=is_open,
    )
