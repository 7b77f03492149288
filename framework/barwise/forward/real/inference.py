"""Which of the simulator's fills really happened, where a statement does not list them."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from barwise.forward.real.reported import Reported, Trade
from barwise.simulator.broker import SimulatedBroker
from barwise.simulator.ledger import FILL, Ledger
from barwise.trading.orders import Order

SAME_SIZE = 0.02  # sizes this close, relatively, are those of one order


class Simulated(NamedTuple):
    """A fill of the simulator. `market` is its price before slippage."""

    trade: Trade
    order: Order
    market: float


def simulated_fills(broker: SimulatedBroker) -> list[Simulated]:
    found, point_value = [], broker.ledger.instruments.point_value
    for kind, column, bar, id, units, paid, _, fee, slip, *_ in broker.ledger.events().tolist():
        if kind == FILL:
            trade = Trade(bar, column, units, paid, fee, id)
            market = paid - slip / units / point_value(bar, column)
            found.append(Simulated(trade, broker.orders[id], market))
    return found


def inferred_fills(
    simulated: list[Simulated], reported: Reported, ledger: Ledger, cash: float
) -> list[Simulated]:
    """Those that lead from the `ledger` to the reported positions, and to `cash`.

    An entry and its exit leave a position as it was, so only the cash tells of them.
    They are in the newest bar's units.
    """
    listed, unlisted = defaultdict[int, list[Trade]](list), defaultdict[int, list[Simulated]](list)
    for trade in reported.trades:
        listed[trade.column].append(reported.at_end(trade))
    for fill in simulated:
        unlisted[fill.trade.column].append(fill._replace(trade=reported.at_end(fill.trade)))
    sure, doubtful = [], []
    for column, fills in unlisted.items():
        change = reported.units(column) - reported.held_before(column)
        change -= sum(trade.units for trade in listed[column])
        shown, round_trip = _leading_to(change, _without(fills, listed[column]))
        sure += shown
        doubtful += [round_trip] * bool(round_trip)
    if not doubtful:
        return sure
    last, instruments = len(ledger.bars) - 1, ledger.instruments

    def gain(trades: Iterable[Trade]) -> float:
        return sum(
            instruments.value(last, column, units, ledger.marks[last, column])
            - instruments.value(bar, column, units, price)
            - fee
            for bar, column, units, price, fee, _ in trades
        )

    stocks = {c: reported.units(c) for c in list(reported.shares) if not instruments.is_future[c]}
    before = {column: reported.held_before(column) for column in ledger.held}
    surplus = instruments.equity(last, cash, stocks, ledger.marks)
    surplus -= instruments.equity(last, ledger.cash, before, ledger.marks)
    surplus -= sum(reported.deposits.values()) + sum(reported.income.values())
    surplus -= gain([*map(reported.at_end, reported.trades), *(fill.trade for fill in sure)])
    gains = [gain(fill.trade for fill in fills) for fills in doubtful]
    if abs(surplus - sum(gains)) <= abs(surplus):  # from whichever end is nearer
        surplus, taken = surplus - sum(gains), [True] * len(gains)
    else:
        taken = [False] * len(gains)
    for index in sorted(range(len(gains)), key=lambda index: -abs(gains[index])):
        other = surplus + gains[index] * (1 if taken[index] else -1)
        if abs(other) < abs(surplus):
            surplus, taken[index] = other, not taken[index]
    return sure + [f for fills, took in zip(doubtful, taken, strict=True) for f in fills if took]


def _without(fills: list[Simulated], listed: list[Trade]) -> list[Simulated]:
    """A listed fill takes the place of its order's, or else of the first on its side."""
    fills = list(fills)
    for trade in sorted(listed, key=lambda trade: trade.order is None):
        same_side = [fill for fill in fills if fill.trade.units * trade.units > 0]
        left = abs(trade.units)
        for fill in [f for f in same_side if f.order.id == trade.order] or same_side:
            if left > SAME_SIZE * abs(trade.units):
                fills.remove(fill)
                left -= abs(fill.trade.units)
    return fills


def _leading_to(change: float, fills: list[Simulated]) -> tuple[list[Simulated], list[Simulated]]:
    """The fills that make up a change of position, and any further ones that sum to nothing."""
    slack = SAME_SIZE * min((abs(fill.trade.units) for fill in fills), default=0.0)
    totals = accumulate((fill.trade.units for fill in fills), initial=0.0)
    counts = [count for count, total in enumerate(totals) if abs(total - change) <= slack]
    if counts and counts[0] != 1:
        return fills[: counts[0]], fills[counts[0] : counts[-1]]
    shown, further = [], fills[1 : counts[-1]] if counts else []
    for fill in fills[:1] if counts else fills:
        if (share := change / fill.trade.units) > 1e-6:
            share = share if share < 1 + SAME_SIZE else 1.0
            units, fee = fill.trade.units * share, fill.trade.fee * share
            shown.append(fill._replace(trade=fill.trade._replace(units=units, fee=fee)))
            change = 0.0 if share != 1 else change - units
    return shown, further
