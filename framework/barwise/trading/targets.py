"""From target weights to orders."""

import math
from collections.abc import Sequence

from barwise.trading.broker import Broker
from barwise.trading.instruments import NO_LOT
from barwise.trading.orders import CANCELLED, DUST, MARKET, REFUSED, TARGET

Weights = dict[int, float]  # by column, without zeros
_NO_TRADE = (0.0, math.inf, 0.0)  # the quote for a size that is only rounding noise


def place_target(
    broker: Broker, bar: int, symbols: Sequence[str], wanted: Weights, tag: str
) -> None:
    """Place the orders, sized at this bar's close, that turn the positions into `wanted`."""
    portfolio = broker.portfolio
    held, instruments = portfolio.held, portfolio.instruments
    for order in broker.market_orders:
        if order.kind is TARGET or order.kind is MARKET:
            order.end(CANCELLED, "replaced by a later target")
    equity, marks, lots = portfolio.equity(bar), portfolio.marks, instruments.lots
    quote, dust = broker.quote, DUST * equity
    columns = held.keys() | wanted.keys()
    # By name, so that the order of the data's columns changes nothing.
    for column in sorted(columns, key=symbols.__getitem__) if len(columns) > 1 else columns:
        position, weight = held.get(column, 0.0), wanted.get(column, 0.0)
        units, refusal = -position, ""
        if weight:
            price = marks[bar, column]
            unit_value = instruments.value(bar, column, 1.0, abs(price))
            goal = weight * equity / unit_value if unit_value > 0.0 else math.nan
            units += goal
            if goal != goal:
                refusal = "the symbol has no price to size the order by"
            elif lots[column]:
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
                _, fee, slippage = quote(bar, column, units, price) if value >= dust else _NO_TRADE
                if value <= fee + slippage:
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
