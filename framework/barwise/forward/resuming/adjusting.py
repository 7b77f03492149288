"""Changing a position with no order, and the exits that go with it."""

import math

from barwise.simulator.broker import SimulatedBroker
from barwise.simulator.exits import POSITION_CLOSED
from barwise.simulator.ledger import Event


def set_position(broker: SimulatedBroker, bar: int, column: int, units: float) -> None:
    """At the close, and with no fill, since the strategy did not trade."""
    ledger, trades = broker.ledger, broker.trades
    position, close = ledger.held.get(column, 0.0), ledger.marks[bar, column]
    if math.isclose(units, position):
        return
    entry, entered, profit = bar, close, 0.0
    if position * units > 0:
        entry, entered = trades.of(column).bar, trades.of(column).price
        profit = trades.profit(bar, column)
    trades.catch_up()
    ledger.book(bar, column, -1, units - position, close, kind=Event.OPENING)
    if units:
        trades.take_up(bar, column, entry, entered, profit)
    else:
        trades.forget(column)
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
