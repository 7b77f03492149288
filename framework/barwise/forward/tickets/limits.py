"""The limits, which hold back what adds risk. What only reduces it always goes out."""

from typing import TypedDict

import numpy as np

from barwise.config.forward_settings import ForwardSettings
from barwise.core.bars import Bars
from barwise.forward.record.database import BarRow
from barwise.forward.tickets.broker_terms import BrokerTerms, tidy
from barwise.forward.tickets.ticket import Line, Standing
from barwise.simulator.broker import SimulatedBroker
from barwise.simulator.state import AccountState
from barwise.trading.orders import AT_MARKET, FORCED, STOP_LOSS, TAKE_PROFIT, Order

_BRACKET = ("stop_loss", "take_profit", "trailing_stop_loss")
_DROPPED = "held back by a limit"
WENT_OUT = "it went out before the release"


class Exposure(TypedDict):
    """What the limits judge, so that a later call can hold it against other limits."""

    risky: dict[str, float]  # the orders that add risk, each with the part that closes a position
    largest: tuple[float, str] | None  # what one of them adds, and its symbol
    turnover: float
    drawdown: float


def exposure(
    broker: SimulatedBroker,
    lines: list[Line],
    earlier: AccountState,
    rows: list[BarRow],
    drawdown: float,
) -> Exposure:
    """`earlier` is the account at the last ticket."""
    sizes = {order["id"]: abs(order["units"]) for order in earlier["orders"]}
    ledger, bar = broker.ledger, len(broker.bars) - 1
    orders = {
        broker.orders[int(line["id"])]: line
        for line in lines
        if line["action"] != "cancel" and "contract" not in line
    }
    risky, added, placed = _risky(broker, orders, sizes), [], _traded_today(broker.bars, rows)
    for order, line in orders.items():
        factor = float(ledger.instruments.shares(bar, column := order.column))
        each = ledger.instruments.notional(bar, column, 1 / factor, ledger.marks[bar, column])
        if each != each or order.kind in (STOP_LOSS, TAKE_PROFIT):  # no price yet, or no trade
            continue
        placed += each * abs(line["units"]) * (line["action"] == "place")
        if line["id"] in risky:
            added.append((each * abs(line["units"] - risky[line["id"]]), line["symbol"]))
    equity = ledger.equity(bar)
    turnover = placed / equity if added and equity > 0 else 0.0
    largest = max(added, default=None)
    return Exposure(risky=risky, largest=largest, turnover=turnover, drawdown=drawdown)


def _risky(
    broker: SimulatedBroker, orders: dict[Order, Line], sizes: dict[int, float]
) -> dict[str, float]:
    """The orders that add risk, by id, each with the part of it that closes a position.

    Several orders against one position use it up in turn, market orders first.
    """
    bar, risky, left = len(broker.bars) - 1, {}, dict[int, float]()
    for order in sorted(orders, key=lambda order: order.kind not in AT_MARKET):
        if order.reduce_only and order.kind not in AT_MARKET:
            continue
        line, terms = orders[order], BrokerTerms(broker, bar, order.column)
        room, units = left.setdefault(order.column, -terms.whole(terms.held)), line["units"]
        closing = min(units, room, key=abs) if units * room > 0 else 0.0
        left[order.column] = tidy(room - closing)
        # A split, a roll or a trail modifies an order too, but only the strategy amends it.
        is_grown = abs(order.units) > sizes.get(order.id, 0.0)
        is_amended = line["action"] == "modify" and (
            is_grown or (order.versions and not order.trail)
        )
        adds = closing / units < 1 - 1e-9 and not order.reduce_only and order.kind not in FORCED
        if adds and (line["action"] == "place" or is_amended):
            risky[line["id"]] = closing
    entered = {order.column for order, line in orders.items() if line["id"] in risky}
    for order, line in orders.items():  # an exit that only waits for one of those entries
        is_waiting = (
            order.reduce_only and broker.ledger.held.get(order.column, 0) * order.units >= 0
        )
        if is_waiting and order.column in entered and line["action"] == "place":
            risky[line["id"]] = 0.0
    return risky


def passing(lines: list[Line], found: Exposure) -> list[Line]:
    """What goes out of a ticket that is held back."""
    out = []
    for line in lines:
        if (closing := found["risky"].get(line["id"])) is None:
            out.append(line)
        elif closing:
            out.append(_cut(line, closing) | {"reason": f"the rest is {_DROPPED}"})
        elif line["action"] == "modify":
            out.append(line | {"action": "cancel", "reason": _DROPPED})
    return sorted(out, key=lambda line: line["action"] != "cancel")


def released(lines: list[Line], found: Exposure) -> list[Line]:
    """What is left to do of a ticket, once the part that was not held back is carried out."""
    gone, out = {line["id"]: line for line in passing(lines, found)}, []
    for line in lines:
        earlier = gone.get(line["id"])
        if earlier and earlier["action"] == "cancel" != line["action"]:
            out.append(line | {"action": "place", "reason": "it was cancelled while held back"})
        elif not earlier or line["action"] != "place":
            out.append(line)
        elif rest := tidy(line["units"] - earlier["units"]):
            reason = f"the rest: {earlier['units']:+,.12g} went out before"
            out.append(line | {"units": rest, "reason": reason})
        else:
            out.append(line | {"action": "keep", "reason": WENT_OUT})
    return out


def drop_withheld(book: AccountState, after: Standing, found: Exposure) -> Standing:
    """Cut the orders in `book` to what went out, and return what the broker has then."""
    risky, lines = found["risky"], dict(after["orders"])
    for order in book["orders"]:
        if closing := risky.get(id := str(order["id"])):
            left = (order["units"] - order["filled"]) * closing / lines[id]["units"]
            position = book["positions"][order["symbol"]]
            left = -position if abs(left / position + 1) < 0.01 else left  # with its fraction
            order.update(dict.fromkeys(_BRACKET), units=order["filled"] + left, reduce_only=True)
            order.update(has_bracket=False, covers_position=False, all_in=False)
            lines[id] = _cut(lines[id], closing)
    return after | {"orders": {id: line for id, line in lines.items() if risky.get(id) != 0}}


def cancel_withheld(broker: SimulatedBroker, bar: int, found: Exposure) -> None:
    for order in broker.working_orders():
        if found["risky"].get(str(order.id)) == 0:
            broker.cancel(order, bar, _DROPPED)


def _cut(line: Line, units: float) -> Line:
    """The part of a reversal that closes the position."""
    plain = {key: value for key, value in line.items() if not key.startswith(_BRACKET)}
    return plain | {"units": units, "reduce_only": True}


def breaches(found: Exposure, limits: ForwardSettings) -> list[str]:
    reasons = []
    worth, symbol = found["largest"] or (0.0, "")
    if limits.max_order and worth > limits.max_order * (1 + 1e-9):
        reasons.append(
            f"the order for {symbol} is worth {worth:,.2f}, above max_order {limits.max_order:,g}"
        )
    for name, value, limit in (
        ("turnover", found["turnover"], limits.max_turnover),
        ("drawdown", found["drawdown"], limits.max_drawdown),
    ):
        if limit and value > limit * (1 + 1e-9):
            reasons.append(f"the {name} is {value:.1%}, above max_{name} {limit:g}")
    return reasons


def _traded_today(bars: Bars, rows: list[BarRow]) -> float:
    """On the day of the next bar, which for daily bars is nothing yet."""
    if bars.next_time - bars.time[-1] > np.timedelta64(6, "h"):
        return 0.0
    opened = str(bars.time[bars.trading_day.searchsorted(bars.trading_day[-1])])
    return sum(row.traded for row in rows if row.time >= opened)
