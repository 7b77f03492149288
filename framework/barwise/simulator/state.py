"""An account at a close as plain data, which can be stored as JSON and taken up again.

It is keyed by time and symbol, so the bars may since have gained rows or columns.
"""

from typing import Any, TypedDict

import numpy as np

from barwise.core.bars import Bars
from barwise.core.errors import DataError
from barwise.simulator.broker import SimulatedBroker
from barwise.simulator.ledger import Event
from barwise.trading.orders import Order, OrderKind, Percent, Terms

_FLAGS = ("reduce_only", "all_in", "has_bracket", "covers_position")
_COPIED = ("filled", *_FLAGS, "lifetime", "parent", "tag", "reason")


class AccountState(TypedDict):
    time: str
    cash: float  # as `account.cash` has it
    positions: dict[str, float]
    trades: dict[str, dict[str, Any]]  # of each position: its entry's time and price, its profit
    orders: list[dict[str, Any]]  # those still working; `level` is where a stop now stands
    next_order: int
    volume_used: dict[str, float]  # of this bar's volume caps
    may_be_owed_deposit: bool  # only the next bar tells whether this one ended a period
    is_called: bool
    is_ruined: bool


def account_state(broker: SimulatedBroker, bar: int) -> AccountState:
    """The account after the close of `bar`, which must be the last that the broker has seen."""
    bars, ledger, trades = broker.bars, broker.ledger, broker.trades
    used, deposits = broker.costs.volume_used, broker.config.deposits
    return AccountState(
        time=str(bars.time[bar]),
        cash=ledger.settled_cash(bar),
        positions={bars.symbols[column]: units for column, units in ledger.held.items()},
        trades={
            bars.symbols[column]: {
                "time": str(bars.time[trades.of(column).bar]),
                "price": trades.of(column).price,
                "profit": trades.profit(bar, column),
            }
            for column in ledger.held
        },
        orders=[
            {name: getattr(order, name) for name in ("id", "symbol", "units", *_COPIED)}
            | {"time": str(bars.time[order.bar]), "kind": str(order.kind)}
            | {
                "level": broker.stop_level(order, bar),
                "sibling": order.sibling and order.sibling.id,
            }
            | {
                name: {"percent": term.value} if isinstance(term, Percent) else term
                for name, term in order.terms._asdict().items()
            }
            for order in broker.working_orders()
        ],
        next_order=broker.next_id,
        volume_used={bars.symbols[c]: units for c, (when, units) in used.items() if when == bar},
        may_be_owed_deposit=bool(deposits and deposits.is_periodic and bar == len(bars) - 1),
        is_called=broker.is_called,
        is_ruined=broker.ruined_at is not None,
    )


def restore(broker: SimulatedBroker, state: AccountState) -> None:
    """Take up `state` in a broker that has just opened at its time."""
    bars, ledger, bar = broker.bars, broker.ledger, row_of(broker.bars, state["time"])
    instruments = ledger.instruments
    held = {_column_of(bars, symbol): units for symbol, units in state["positions"].items()}
    stocks = {column: units for column, units in held.items() if not instruments.is_future[column]}
    ledger.cash = instruments.equity(bar, state["cash"], stocks, ledger.marks)
    for column, units in held.items():
        ledger.book(bar, column, -1, units, ledger.marks[bar, column], kind=Event.OPENING)
        trade = state["trades"][bars.symbols[column]]
        entry_bar = row_of(bars, trade["time"])
        broker.trades.take_up(bar, column, entry_bar, trade["price"], trade["profit"])
    futures = [ledger.value(bar, column) for column in held if column not in stocks]
    ledger.cash = state["cash"] - sum(futures)  # without the rounding of those purchases
    for own in state["orders"]:
        placed, column = row_of(bars, own["time"]), _column_of(bars, own["symbol"])
        kind = OrderKind(own["kind"])
        order = Order(own["id"], placed, own["symbol"], column, own["units"], kind)
        vars(order).update({name: own[name] for name in _COPIED})
        terms = (own[name] for name in Terms._fields)
        order.terms = Terms._make(Percent(t["percent"]) if type(t) is dict else t for t in terms)
        if sibling := broker.orders.get(own["sibling"]):
            order.sibling, sibling.sibling = sibling, order
        broker.order_log.objects[order.id] = order
        broker.put_to_work(order, bar, own["level"])
    for symbol, units in state["volume_used"].items():
        broker.costs.volume_used[_column_of(bars, symbol)] = bar, units
    if state["may_be_owed_deposit"] and bar in broker.deposits:
        broker.deposits[bar + 1] = broker.deposits.get(bar + 1, 0.0) + broker.deposits[bar]
    broker.continue_from(state["next_order"])
    broker.is_called = state["is_called"]
    broker.wake(bar + 1)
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
