"""Purchases that count on a sale which cannot be made, since its symbol is halted or delisted."""

import math
from typing import Any

from barwise.forward.tickets.broker_terms import BrokerTerms, tidy
from barwise.simulator.broker import SimulatedBroker
from barwise.trading.orders import AT_MARKET, TARGET, Order

UNFUNDED = "cut to the cash, since a position cannot be sold"


def cut_to_funds(broker: SimulatedBroker, bar: int, lines: dict[Order, dict[str, Any]]) -> None:
    """The simulator shrinks such orders when they fill, but a broker may lend the money."""
    ledger, closes = broker.ledger, broker.bars.close[bar]
    if not any(math.isnan(closes[column]) for column in ledger.held):
        return
    room, needed, opening = ledger.free_equity(bar, [], at_close=True), 0.0, {}
    for order, line in lines.items():
        if order.kind in AT_MARKET and not math.isnan(price := closes[column := order.column]):
            terms = BrokerTerms(broker, bar, column)
            margin = ledger.instruments.margin_for(bar, column, price) / terms.factor
            closing = min(line["units"], -terms.held, key=abs) * (line["units"] * terms.held < 0)
            opening[order] = terms, closing, line["units"] - closing
            room += abs(closing) * margin
            needed += abs(line["units"] - closing) * margin
    if needed <= max(room, 0.0) * (1 + 1e-9):
        return
    for order, (terms, closing, units) in opening.items():
        if units and not order.reduce_only:
            fitted = units * max(room, 0.0) / needed
            fitted = math.trunc(fitted) if terms.is_contract else fitted
            lines[order].update(units=tidy(closing + terms.whole(fitted)), reason=UNFUNDED)


def waits_for_sale(broker: SimulatedBroker, ticketed: int, order: Order) -> bool:
    """Whether a target's purchase was ordered beside a sale in a symbol that had no price."""
    closes = broker.bars.close[ticketed]
    return (
        order.kind is TARGET
        and not order.reduce_only
        and any(
            other.kind is TARGET and other.reduce_only and math.isnan(closes[other.column])
            for other in broker.orders.values()
        )
    )
