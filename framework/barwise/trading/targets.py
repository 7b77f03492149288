"""From target weights to orders."""

import math
from collections.abc import Sequence

from barwise.trading.broker import Broker
from barwise.trading.orders import CANCELLED, DUST, MARKET, NO_LOT, REFUSED, TARGET

Weights = dict[int, float]  # by column, without zeros


def place_target(
    broker: Broker, bar: int, symbols: Sequence[str], wanted: Weights, tag: str
) -> None:
    """Place the orders, sized at this bar's close, that turn the positions into `wanted`."""
    portfolio = broker.portfolio
    held, instruments = portfolio.held, portfolio.instruments
    for order in broker.market_orders:
        if order.kind is TARGET or order.kind is MARKET:
            order.end(CANCELLED, "replaced by a later target")
    equity = portfolio.equity(bar)
    columns = held.keys() | wanted.keys()
    # By name, so that the order of the data's columns changes nothing.
    for column in sorted(columns, key=symbols.__getitem__) if len(columns) > 1 else columns:
        position, weight = held.get(column, 0.0), wanted.get(column, 0.0)
        units, refusal = -position, ""
        if weight:
            price = portfolio.marks[bar, column]
            unit_value = instruments.value(bar, column, 1.0, abs(price))
            goal = weight * equity / unit_value if unit_value > 0.0 else math.nan
            units += goal
            if goal != goal:
                refusal = "the symbol has no price to size the order by"
            elif instruments.lots[column]:
                # Reinvested dividends leave a part of a lot, which only closing can sell.
                odd = position - instruments.in_lots(bar, column, position)
                if whole := instruments.in_lots(bar, column, goal - odd):
                    units = instruments.in_lots(bar, column, whole + odd - position, slack=0.5)
                elif position:
                    units = -position
                else:
                    refusal = NO_LOT
            if not refusal and (position + units) * position >= 0.0 and units != -position:
                value = abs(units) * unit_value
                if value < DUST * equity or value <= broker.cost(bar, column, units, price):
                    if position:
                        continue
                    refusal = "worth less than its costs"

        order = broker.new_order(bar, column, units, TARGET)
        if position * units < 0.0 <= position * (position + units):
            order.reduce_only = True
        elif weight == 1.0 and instruments.margin[column] == 1.0 and len(wanted) == 1:
            order.all_in = True
        if tag:
            order.tag = str(tag)
        if refusal:
            order.end(REFUSED, refusal)
        else:
            broker.submit(order)
