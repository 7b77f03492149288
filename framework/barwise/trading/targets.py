"""From target weights to orders."""

import math
from collections.abc import Collection

from barwise.trading.broker import Broker
from barwise.trading.instruments import NO_LOT
from barwise.trading.orders import CANCELLED, DUST, MARKET, MARKET_ON_CLOSE, REFUSED, TARGET

Weights = dict[int, float]  # by column, without zeros
_REPLACED = (TARGET, MARKET, MARKET_ON_CLOSE)
_NO_TRADE = (0.0, math.inf, 0.0)  # the quote for a size that is only rounding noise


def place_target(
    broker: Broker, bar: int, wanted: Weights, tag: str, only: Collection[int] | None
) -> None:
    """Place the orders, sized at this bar's close, that turn the positions into `wanted`.

    With `only`, all other columns are left alone.
    """
    portfolio = broker.portfolio
    held, instruments, symbols = portfolio.held, portfolio.instruments, portfolio.bars.symbols
    for order in broker.market_orders:
        if (only is None or order.column in only) and order.kind in _REPLACED:
            order.end(CANCELLED, "replaced by a later target")
    equity, marks, lots = portfolio.equity(bar), portfolio.marks, instruments.lots
    quote, dust = broker.quote, DUST * equity
    columns = held.keys() | wanted.keys()
    if only is not None:
        columns.intersection_update(only)
    # By name, so that the order of the data's columns changes nothing.
    for column in sorted(columns, key=symbols.__getitem__) if len(columns) > 1 else columns:
        position, weight = held.get(column, 0.0), wanted.get(column, 0.0)
        units, refusal = -position, ""
        if weight:
            price = marks[bar, column]
            unit_value = instruments.notional(bar, column, 1.0, price)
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
            order.all_in = only is None
        if tag:
            order.tag = str(tag)
        if refusal:
            order.end(REFUSED, refusal)
        else:
            broker.submit(order, True)
