"""Changing a position with no order, and the exits that go with it."""

import math

from barwise.core.arrays import forward_filled
from barwise.core.bars import Bars
from barwise.forward.broker_terms import FACTOR_NOISE, has_rolls, split_ratio
from barwise.simulator.broker import SimulatedBroker
from barwise.simulator.exits import POSITION_CLOSED
from barwise.simulator.ledger import Event
from barwise.simulator.state import AccountState, row_of
from barwise.trading.orders import AT_MARKET


def set_position(broker: SimulatedBroker, bar: int, column: int, units: float) -> None:
    """At the close, and with no fill, since the strategy did not trade."""
    ledger, entries = broker.ledger, broker.entries
    position, close = ledger.held.get(column, 0.0), ledger.marks[bar, column]
    if math.isclose(units, position):
        return
    entry, entered, profit = bar, close, 0.0
    if position * units > 0:
        entry, entered = entries.of(column).bar, entries.of(column).price
        profit = entries.profit(bar, column)
    entries.catch_up()
    ledger.book(bar, column, -1, units - position, close, kind=Event.OPENING)
    if units:
        entries.take_up(bar, column, entry, entered, profit)
    else:
        entries.forget(column)
    fit_exits(broker, bar, column, position)


def fit_exits(broker: SimulatedBroker, bar: int, column: int, was: float) -> None:
    """An exit for all of the position that `was` held is for all that is held now."""
    units = broker.ledger.held.get(column, 0.0)
    for order in broker.working_orders(column):
        if not order.reduce_only or order.units * was >= 0:
            continue
        if order.units * units >= 0:
            broker.cancel(order, bar, POSITION_CLOSED)
        elif order.covers_position or math.isclose(order.filled - order.units, was):
            order.quantity = order.filled - units


def with_sizes_kept(book: AccountState, bars: Bars, not_split: list[str]) -> AccountState:
    """An order at a real broker keeps its shares over a dividend, where the simulator's grows."""
    if bars.share_factor is None or (first := row_of(bars, book["time"])) == len(bars) - 1:
        return book
    factors, orders = forward_filled(bars.share_factor), []
    for order in book["orders"]:
        column = bars.symbols.index(order["symbol"])
        row = first + 1 if order["kind"] in AT_MARKET else -1
        growth = float(factors[row, column] / factors[first, column])
        is_split = order["symbol"] not in not_split and split_ratio(growth)
        is_rolled = has_rolls(bars, column)
        if abs(growth - 1) > FACTOR_NOISE and not (is_split or is_rolled or order["reduce_only"]):
            order = order | {"units": order["filled"] + (order["units"] - order["filled"]) / growth}
        orders.append(order)
    kept = book.copy()
    kept["orders"] = orders
    return kept
