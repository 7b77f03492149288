"""What the broker does unasked: margin calls, liquidation, and sales to pay a withdrawal."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from barwise.simulator.execution import Executor
from barwise.simulator.ledger import FILL, Ledger
from barwise.simulator.tape import Candle, Tape
from barwise.trading.broker import Broker
from barwise.trading.orders import DUST, OPEN, Order, OrderKind


class Desk(Broker, Protocol):
    """What these functions need of the simulated broker."""

    ledger: Ledger
    executor: Executor
    tape: Tape
    market_orders: list[Order]

    def cancel_all(self, bar: int, reason: str, column: int | None = None) -> None: ...

    def stop_trading(self, bar: int) -> None: ...


def closing_order(
    broker: Broker, bar: int, column: int, units: float, kind: OrderKind, reason: str = ""
) -> Order:
    order = broker.new_order(bar, column, units, kind)
    order.reduce_only, order.reason = True, reason
    return order


def call_margin(broker: Desk, bar: int) -> None:
    """Cut all positions alike, to the initial margin at this close.

    Done after the strategy has had its say, so that its own sales count towards the cut.
    """
    ledger = broker.ledger
    queued: defaultdict[int, float] = defaultdict(float)
    for order in broker.waiting_at_market():
        if order.status is OPEN:
            queued[order.column] += order.units - order.filled
    equity, in_use = ledger.equity(bar), sum(_margins(ledger, bar).values())
    for column, units in ledger.held_by_name().items() if equity < in_use else ():
        kept = ledger.instruments.in_lots(bar, column, units * equity / in_use)
        cut = kept - units - (queued[column] if queued[column] * units < 0 else 0.0)
        if cut / units < -DUST:
            reason = "equity fell below the maintenance margin"
            order = closing_order(broker, bar, column, cut, OrderKind.MARGIN_CALL, reason)
            broker.market_orders.append(order)


def is_ruined(broker: Desk, bar: int, price_of: Callable[[int, int], float]) -> bool:
    """Close everything and end the run, if no equity is left at these prices."""
    ledger = broker.ledger
    if ledger.least_equity(bar) > 0:
        return False
    equity = ledger.cash
    for column, units in ledger.held.items():
        equity += ledger.instruments.value(bar, column, units, price_of(bar, column))
    if equity > 0:
        return False
    _liquidate(broker, bar, {column: price_of(bar, column) for column in ledger.held})
    return True


def is_ruined_within(broker: Desk, bar: int, suspects: Sequence[int] | None = None) -> bool:
    """The same for the bar's extremes and its close, or only for the extremes of `suspects`.

    Several symbols' extremes need not coincide. There is no doubt if one symbol's alone takes
    all the equity, even with the others at their best.
    """
    ledger, value = broker.ledger, broker.ledger.instruments.value
    if (not ledger.leveraged and ledger.cash >= 0.0) or ledger.least_equity(bar) > 0:
        return False

    most, ranges, losses = ledger.cash, {}, {}
    for column, (_, high, low, _) in _since_last_fills(broker, bar).items():
        units = ledger.held[column]
        ranges[column] = best, worst = (high, low) if units > 0 else (low, high)
        most += value(bar, column, units, best)
        losses[column] = value(bar, column, units, best) - value(bar, column, units, worst)
    if any(0 < losses[column] >= most for column in suspects or losses):
        share = max(most, 0.0) / sum(losses.values())  # of the way from best to worst
        _liquidate(broker, bar, {c: best + share * (w - best) for c, (best, w) in ranges.items()})
        return True
    return not suspects and is_ruined(broker, bar, ledger.closing_price)


def withdraw(broker: Desk, bar: int, amount: float) -> None:
    """Pay out at this close, and first cut all positions alike if the free equity is too little.

    An account that has no more than `amount` is closed.
    """
    ledger, instruments = broker.ledger, broker.ledger.instruments
    equity, margins = ledger.equity(bar), _margins(ledger, bar)
    in_use = sum(margins.values())
    usage = max(in_use / equity, 1.0)  # a withdrawal does not mend what prices did
    priced = [c for c in ledger.held_by_name() if not math.isnan(ledger.bars.close[bar, c])]
    for_sale = sum(margins[column] for column in priced)
    sales: dict[int, float] = {}
    costs = 0.0
    for _ in range(20 if for_sale else 0):  # the sales must pay for themselves too
        share = min((in_use - usage * (equity - amount - costs)) / for_sale, 1.0)
        if share < DUST:
            break
        for column in priced:
            units = ledger.held[column]
            sales[column] = instruments.in_lots(bar, column, units * (1 - share)) - units
        quotes = (broker.quote(bar, c, units, ledger.marks[bar, c]) for c, units in sales.items())
        costs, before = sum(fee + slippage for _, fee, slippage in quotes), costs
        if costs - before <= 1e-13 * amount:
            break
    is_emptied = equity - costs - amount <= DUST * equity
    if is_emptied:
        broker.cancel_all(bar, "the account was emptied")
        sales = {column: -units for column, units in ledger.held_by_name().items()}
    for column, units in sales.items():
        order = closing_order(broker, bar, column, units, OrderKind.WITHDRAWAL)
        broker.executor.fill(bar, order, units, ledger.marks[bar, column])
    ledger.deposit(bar, -max(ledger.cash, 0.0) if is_emptied else -amount)
    if is_emptied:
        broker.stop_trading(bar)


def _margins(ledger: Ledger, bar: int) -> dict[int, float]:
    return {
        column: abs(units) * ledger.instruments.margin_for(bar, column, ledger.marks[bar, column])
        for column, units in ledger.held.items()
    }


def _since_last_fills(broker: Desk, bar: int) -> dict[int, Candle]:
    """For each position, the part of the bar through which it was certainly held as it is now."""
    ledger, tape = broker.ledger, broker.tape
    candles = {column: tape.candle(bar, column) for column in ledger.held}
    for column, candle in candles.items():
        if math.isnan(candle.close):
            candles[column] = Candle(*[ledger.marks[bar, column]] * 4)
    for kind, column, _, order, units, paid, _, _, slippage, *_ in ledger.events_on(bar).tolist():
        if kind == FILL and column in candles:
            price = paid - slippage / units / ledger.instruments.point_value(bar, column)
            if math.isclose(price, opening := ledger.opens[bar, column]):
                price = opening
            candles[column] = tape.after(bar, broker.orders[order], price)
    return candles


def _liquidate(broker: Desk, bar: int, prices: Mapping[int, float]) -> None:
    broker.cancel_all(bar - 1, "the account was ruined")
    for column, units in broker.ledger.held_by_name().items():
        order = closing_order(broker, bar, column, -units, OrderKind.RUIN, "no equity was left")
        broker.executor.fill(bar, order, -units, prices[column])
    broker.stop_trading(bar)
