"""The ticket: what to place, modify and cancel, so that a broker works the simulator's orders."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, TypedDict

import numpy as np

from barwise.core.bars import ROLL_GAP
from barwise.core.calendar import on_clock, show_time
from barwise.forward.market.clock import time_after
from barwise.forward.tickets.broker_terms import FACTOR_NOISE, BrokerTerms, tidy
from barwise.forward.tickets.unfunded import UNFUNDED, cut_to_funds
from barwise.simulator import forced
from barwise.simulator.broker import SimulatedBroker
from barwise.simulator.state import row_of
from barwise.trading.orders import (
    AT_MARKET,
    EXPIRED,
    FILLED,
    FORCED,
    MARKET,
    REFUSED,
    STOP_LOSS,
    TAKE_PROFIT,
    TARGET,
    TERMS,
    Order,
)

Line = dict[str, Any]
PRICE_KEYS = [name + ending for name in TERMS for ending in ("", "_percent")]
_COMPARED = ("units", "kind", *PRICE_KEYS)


class Standing(TypedDict):
    """What the broker has, once the ticket of a close is carried out."""

    time: str
    orders: dict[str, Line]  # by id
    positions: dict[str, float]  # in the simulator's units


def standing(broker: SimulatedBroker, bar: int) -> Standing:
    """After the close of `bar`, which must be the last that the broker has seen."""
    working = broker.working_orders()
    lines = {order: _line(broker, bar, order) for order in working}
    _cap_exits(broker, bar, lines)
    cut_to_funds(broker, bar, lines)
    ids = {order.id for order in working if lines[order]["units"]}
    for order, other in _linked_exits([order for order in working if order.id in ids]):
        lines[order]["oco"] = str(other.id)
    symbols = broker.bars.symbols
    return Standing(
        time=str(broker.bars.time[bar]),
        orders={line["id"]: line for line in lines.values() if line["units"]},
        positions={symbols[column]: units for column, units in broker.ledger.held.items()},
    )


def ticket(
    broker: SimulatedBroker, before: Standing | None, is_real: bool = False
) -> tuple[dict[str, Any], Standing]:
    """The newest bar's orders, positions and notes, and what will stand after them.

    Do not take the broker further afterwards: a margin call that is due has been made.
    """
    bars, ledger, bar = broker.bars, broker.ledger, len(broker.bars) - 1
    if broker.is_called:
        forced.call_margin(broker, bar)
    now, old = standing(broker, bar), still_open(broker, before["orders"]) if before else {}
    orders = [
        {"action": "cancel"} | line | {"reason": _why_gone(broker.orders.get(int(id)))}
        for id, line in old.items()
        if id not in now["orders"]
    ]
    rolls, notes = _since(broker, before, is_real) if before else ([], [])
    rolled = {line["symbol"] for line in rolls}
    orders += rolls
    for id, line in now["orders"].items():
        if id not in old:
            orders.append({"action": "place"} | line)
        elif line["symbol"] in rolled:
            orders.append({"action": "modify"} | line | {"reason": "move it to the new contract"})
        else:
            is_same = all(line.get(key) == old[id].get(key) for key in _COMPARED)
            orders.append({"action": "keep" if is_same else "modify"} | line)
    notes += _outrun_exits(broker, now)
    if broker.ruined_at is not None:
        notes.append("The account was ruined or emptied, and trades no more.")
    notes += [
        f"An order for {order.symbol} was refused: {order.reason}."
        for order in broker.orders.values()
        if order.bar == bar and order.status is REFUSED
    ]
    equity = ledger.equity(bar)
    positions = {
        bars.symbols[column]: {
            "units": BrokerTerms(broker, bar, column).held,
            "weight": ledger.notional(bar, column) / equity if equity else 0.0,
        }
        for column in sorted(ledger.held)
    }
    return {"notes": notes, "orders": orders, "positions": positions}, now


def still_open(broker: SimulatedBroker, lines: dict[str, Line]) -> dict[str, Line]:
    """The lines of an earlier ticket, but for those that have filled since."""
    return {
        id: line
        for id, line in lines.items()
        if (order := broker.orders.get(int(id))) is None
        or not (order.status is FILLED or (order.filled and line.get("reason") == UNFUNDED))
    }


def _line(broker: SimulatedBroker, bar: int, order: Order) -> Line:
    bars, terms = broker.bars, BrokerTerms(broker, bar, order.column)
    prices = terms.prices(order)
    kind = str(MARKET if order.kind in (TARGET, *FORCED) else order.kind)
    if order.stop is not None and "stop" not in prices:  # it was set off, and has not filled
        kind = "limit" if "limit" in prices else "market"
    line: Line = {
        "id": str(order.id),
        "symbol": order.symbol,
        "units": terms.size(order),
        "kind": kind,
        **prices,
        "tag": order.tag,
    }
    if order.reduce_only and order.kind is not TARGET:
        line["reduce_only"] = True
    if order.parent is not None:
        line["parent"] = str(order.parent)
    if order.kind in FORCED:
        line["reason"] = order.reason or "the symbol left the universe"
    if order.lifetime:
        used = np.count_nonzero(~np.isnan(bars.close[order.bar + 1 : bar + 1, order.column]))
        line["expires_after"] = left = order.lifetime - int(used)
        if bar == len(bars) - 1 and (time := time_after(bars, left)) is not None:
            line["expires"] = show_time(on_clock(np.array([time]), bars.timezone)[0])
    return line


def _cap_exits(broker: SimulatedBroker, bar: int, lines: dict[Order, Line]) -> None:
    """The simulator never lets an exit pass the position, but a broker may.

    Stop-losses share the position, the nearest first, and so do take-profits.
    """
    groups: defaultdict[tuple[int, object], list[Order]] = defaultdict(list)
    for order in lines:
        if order.reduce_only and broker.ledger.held.get(order.column, 0.0) * order.units < 0:
            is_shared = order.kind in (STOP_LOSS, TAKE_PROFIT)
            groups[order.column, order.kind if is_shared else order].append(order)

    def distance(order: Order) -> float:
        line = lines[order]
        level: float = line.get("stop", -line.get("limit", 0.0))
        return math.copysign(1, order.units) * level

    for (column, _), orders in groups.items():
        terms = BrokerTerms(broker, bar, column)
        left = -terms.whole(terms.held)
        for order in sorted(orders, key=distance):
            lines[order]["units"] = units = min(lines[order]["units"], left, key=abs)
            left = tidy(left - units)


def _linked_exits(orders: list[Order]) -> Iterator[tuple[Order, Order]]:
    """Each exit whose fill cancels another, with that one."""
    covering = {(o.column, o.kind): o for o in orders if o.covers_position and o.reduce_only}
    listed = set(orders)
    for order in orders:
        other = order.sibling
        if covering.get((order.column, order.kind)) is order:
            other = covering.get(
                (order.column, TAKE_PROFIT if order.kind is STOP_LOSS else STOP_LOSS)
            )
        if other is not None and other in listed:
            yield order, other


def _why_gone(order: Order | None) -> str:
    if order and order.status is EXPIRED:
        return "expired"
    return (order and order.reason) or "nothing is left for it to trade"


def _since(
    broker: SimulatedBroker, before: Standing, is_real: bool
) -> tuple[list[Line], list[str]]:
    """The orders of the rolls since the last ticket, and notes on its splits and dividends."""
    bars, instruments = broker.bars, broker.ledger.instruments
    then, bar = row_of(bars, before["time"]), len(bars) - 1
    gaps = np.nan_to_num(bars.totals(ROLL_GAP)[then + 1 :]) if ROLL_GAP in bars.extras else None
    lines, notes = [], []
    for column, units in sorted(broker.ledger.held.items()):
        symbol, terms = bars.symbols[column], BrokerTerms(broker, bar, column)
        was, factor = before["positions"].get(symbol, 0.0), float(instruments.shares(then, column))
        if gaps is not None and gaps[:, column].any():
            # The data tells of a roll only afterwards, so the day's trades were in the old one.
            old = (
                terms.held if is_real else terms.whole(was * factor + (units - was) * terms.factor)
            )
            day = show_time(bars.local_time[then + 1 + np.flatnonzero(gaps[:, column])[-1]])
            lines += [
                {"action": "place", "id": f"roll {symbol} {day} {contract}", "symbol": symbol}
                | {"units": size, "kind": "market", "tag": "", "contract": contract}
                | {"reason": "roll, unless you have already"}
                for contract, size in (("old", -old), ("new", terms.held))
                if size
            ]
        elif was and not is_real and abs(terms.factor / factor - 1) > FACTOR_NOISE:
            notes.append(
                f"{symbol}: a split or a reinvested dividend made {was * factor:,.7g} shares "
                f"{was * terms.factor:,.7g}. If you were paid in cash, trade the difference."
            )
    return lines, notes


def _outrun_exits(broker: SimulatedBroker, now: Standing) -> list[str]:
    """Between a sale at the open and the next ticket, the exits are larger than the position."""
    working = [order for order in broker.working_orders() if str(order.id) in now["orders"]]
    guarded = {order.column for order in working if order.kind in (STOP_LOSS, TAKE_PROFIT)}
    return [
        f"Once order {order.id} fills, the exits of {order.symbol} may exceed the position. "
        "Cut or cancel them then, unless your broker holds them to reduce_only."
        for order in working
        if order.kind in AT_MARKET
        and order.column in guarded
        and order.units * broker.ledger.held.get(order.column, 0.0) < 0
    ]
