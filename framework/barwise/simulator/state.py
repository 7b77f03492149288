"""An account at a close as plain data, which can be stored as JSON and taken up again.

It is keyed by time and symbol, so the bars may since have gained rows or columns.
"""

from typing import Any, TypedDict

import numpy as np

from barwise.core.bars import Bars
from barwise.core.errors import DataError
from barwise.simulator.broker import SimulatedBroker
from barwise.simulator.ledger import Event
from barwise.trading.orders import TERMS, Order, OrderKind

_FLAGS = ("reduce_only", "all_in", "has_bracket")
_COPIED = ("filled", *TERMS, *_FLAGS, "expires_after", "tag", "reason")


class AccountState(TypedDict):
    time: str
    cash: float  # with futures paid for in full, as a `Portfolio` carries them
    positions: dict[str, float]
    orders: list[dict[str, Any]]  # those still working; `level` is where a stop now stands
    next_order: int
    volume_used: dict[str, float]  # of this bar's volume caps
    is_called: bool
    is_ruined: bool


def account_state(broker: SimulatedBroker, bar: int) -> AccountState:
    """The account after the close of `bar`, which must be the last that the broker has seen."""
    bars, levels = broker.bars, broker.resting.stop_levels(bar + 1)
    used = broker.costs.volume_used
    return AccountState(
        time=str(bars.time[bar]),
        cash=broker.ledger.cash,
        positions={bars.symbols[column]: units for column, units in broker.ledger.held.items()},
        orders=[
            {name: getattr(order, name) for name in ("id", "symbol", "units", *_COPIED)}
            | {"time": str(bars.time[order.bar]), "kind": str(order.kind)}
            | {"level": levels.get(order.id), "sibling": order.sibling and order.sibling.id}
            for order in broker.working_orders()
        ],
        next_order=broker.next_id,
        volume_used={bars.symbols[c]: units for c, (when, units) in used.items() if when == bar},
        is_called=broker.is_called,
        is_ruined=broker.ruined_at is not None,
    )


def restore(broker: SimulatedBroker, state: AccountState) -> None:
    """Take up `state` in a broker that has just opened at its time."""
    bars, ledger, bar = broker.bars, broker.ledger, row_of(broker.bars, state["time"])
    held = {_column_of(bars, symbol): units for symbol, units in state["positions"].items()}
    ledger.cash = ledger.instruments.equity(bar, state["cash"], held, ledger.marks)
    for column, units in held.items():
        ledger.book(bar, column, -1, units, ledger.marks[bar, column], kind=Event.OPENING)
    ledger.cash = state["cash"]  # to the last bit
    for own in state["orders"]:
        placed, column = row_of(bars, own["time"]), _column_of(bars, own["symbol"])
        kind = OrderKind(own["kind"])
        order = Order(own["id"], placed, own["symbol"], column, own["units"], kind)
        vars(order).update({name: own[name] for name in _COPIED})
        if sibling := broker.orders.get(own["sibling"]):
            order.sibling, sibling.sibling = sibling, order
        broker.orders[order.id] = order
        broker.put_to_work(order, bar, own["level"])
    for symbol, units in state["volume_used"].items():
        broker.costs.volume_used[_column_of(bars, symbol)] = bar, units
    broker.next_id, broker.is_called = state["next_order"], state["is_called"]
    broker.due = bar + 1
    if state["is_ruined"]:
        broker.stop_trading(bar)


def row_of(bars: Bars, time: str) -> int:
    if not len(rows := np.flatnonzero(bars.time == np.datetime64(time))):
        raise DataError(f"The account refers to a bar at {time}. Give data that includes it.")
    return int(rows[0])


def _column_of(bars: Bars, symbol: str) -> int:
    if symbol not in bars.symbols:
        raise DataError(f"The account holds or orders {symbol}. Give data that includes it.")
    return bars.symbols.index(symbol)
