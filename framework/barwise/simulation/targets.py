"""From target weights to orders."""

import math

import numpy as np

from barwise.errors import BarwiseError, PluginError, SettingError
from barwise.simulation.broker import Broker
from barwise.simulation.execution import NO_LOT
from barwise.simulation.market import Market
from barwise.simulation.orders import CANCELLED, DUST, REFUSED, Order
from barwise.simulation.terms import Allocator

Weights = dict[int, float]  # by column, without zeros


def place_target(broker: Broker, bar: int, wanted: Weights, tag: str) -> None:
    """Place the orders, sized at this bar's close, that turn the positions into `wanted`."""
    ledger, tariff, symbols = broker.ledger, broker.tariff, broker.bars.symbols
    held, orders = ledger.held, broker.orders
    for order in broker.queue:
        if order.kind in ("target", "market"):
            order.end(CANCELLED, "replaced by a later target")
    equity = ledger.equity(bar)
    columns = held.keys() | wanted.keys()
    # By name, so that the order of the data's columns changes nothing.
    for column in sorted(columns, key=symbols.__getitem__) if len(columns) > 1 else columns:
        position, weight = held.get(column, 0.0), wanted.get(column, 0.0)
        units, refusal = -position, ""
        if weight:
            price = ledger.marks[bar, column]
            unit_value = abs(price) * ledger.multiplier[column]
            goal = weight * equity / unit_value if unit_value > 0.0 else math.nan
            units += goal
            if goal != goal:
                refusal = "the symbol has no price to size the order by"
            elif tariff.lots[column]:
                # Reinvested dividends leave a part of a lot, which only closing can sell.
                odd = position - tariff.in_lots(bar, column, position)
                if whole := tariff.in_lots(bar, column, goal - odd):
                    units = tariff.in_lots(bar, column, whole + odd - position, slack=0.5)
                elif position:
                    units = -position
                else:
                    refusal = NO_LOT
            if not refusal and (position + units) * position >= 0.0 and units != -position:
                value = abs(units) * unit_value
                if value < DUST * equity or value <= tariff.cost(bar, column, units, price):
                    if position:
                        continue
                    refusal = "worth less than its costs"

        order = Order(len(orders), bar, symbols[column], column, units, "target")
        orders.append(order)
        if position * units < 0.0 <= position * (position + units):
            order.reduce_only = True
        elif weight == 1.0 and ledger.margin[column] == 1.0 and len(wanted) == 1:
            order.all_in = True
        if tag:
            order.tag = str(tag)
        if refusal:
            order.end(REFUSED, refusal)
        else:
            broker.submit(order)


def allocated(allocator: Allocator, market: Market, wanted: Weights) -> tuple[Weights, str]:
    """The same picks, sides and gross exposure, divided as the allocator says, and any failure."""
    columns = sorted(wanted, key=market.symbols.__getitem__)
    given = np.array([wanted[column] for column in columns])
    failure = ""
    try:
        shares = np.asarray(allocator.weights(market, np.array(columns), np.sign(given)))
    except SettingError:
        raise
    except BarwiseError as error:
        shares, failure = np.ones(len(columns)), str(error) or "no solution"
    if shares.shape != given.shape or not ((shares >= 0).all() and 0 < shares.sum() < np.inf):
        raise PluginError(
            f"the allocator {type(allocator).__name__} returned {shares}. "
            f"It must give {len(columns)} finite shares, none negative and not all zero."
        )
    weights = (np.sign(given) * shares / shares.sum() * np.abs(given).sum()).tolist()
    return {c: w for c, w in zip(columns, weights, strict=True) if abs(w) > DUST}, failure
