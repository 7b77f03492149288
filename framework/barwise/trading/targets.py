"""From target weights to orders. The rules take a number or an array alike."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from barwise.core.arrays import Floats
from barwise.trading.basket import MIN_BASKET, Basket, Fate
from barwise.trading.broker import Broker
from barwise.trading.instruments import NO_LOT, Instruments
from barwise.trading.orders import (
    CANCELLED,
    DUST,
    MARKET,
    MARKET_ON_CLOSE,
    NO_PRICE,
    NOT_WORTH_IT,
    REFUSED,
    TARGET,
)

Weights = dict[int, float]  # by column, without zeros
_REPLACED = (TARGET, MARKET, MARKET_ON_CLOSE)


def place_target(
    broker: Broker, bar: int, wanted: Weights | Floats, tag: str, only: Collection[int] | None
) -> None:
    """Place the orders, sized at this bar's close, that turn the positions into `wanted`.

    With `only`, all other columns are left alone. A row of weights has at least `MIN_BASKET`.
    """
    for order in broker.waiting_at_market():
        if (only is None or order.column in only) and order.kind in _REPLACED:
            order.end(CANCELLED, "replaced by a later target")
    if not isinstance(wanted, dict):
        _place_basket(broker, bar, wanted, tag, only)
    elif len(wanted) < MIN_BASKET or not broker.takes_baskets:
        _place_orders(broker, bar, wanted, tag, only)
    else:
        row = np.zeros(len(broker.portfolio.positions))
        row[list(wanted)] = list(wanted.values())
        _place_basket(broker, bar, row, tag, only)


def _only_reduces(position: Any, units: Any) -> Any:
    return (position * units < 0.0) & (position * (position + units) >= 0.0)


def _may_be_skipped(position: Any, units: Any) -> Any:
    """A change that closes or reverses a position is made whatever it costs."""
    return ((position + units) * position >= 0.0) & (units != -position)


def _is_worthless(value: Any, costs: Any, equity: float) -> Any:
    return (value <= costs) | (value < DUST * equity)


def _in_lots(
    instruments: Instruments, bar: int, column: int, position: float, goal: float
) -> float:
    """The order that comes nearest to `goal` from below. NaN if that leaves nothing to open."""
    # Reinvested dividends leave a part of a lot, which only closing can sell.
    odd = position - instruments.in_lots(bar, column, position)
    if whole := instruments.in_lots(bar, column, goal - odd):
        return instruments.in_lots(bar, column, whole + odd - position, slack=0.5)
    return -position or math.nan


def _place_orders(
    broker: Broker, bar: int, wanted: Weights, tag: str, only: Collection[int] | None
) -> None:
    portfolio = broker.portfolio
    held, instruments, symbols = portfolio.held, portfolio.instruments, portfolio.bars.symbols
    equity, marks, quote = portfolio.equity(bar), portfolio.marks, broker.quote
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
                refusal = NO_PRICE
            elif instruments.lots[column]:
                whole = _in_lots(instruments, bar, column, position, goal)
                units, refusal = (whole, "") if whole == whole else (units, NO_LOT)
            if not refusal and _may_be_skipped(position, units):
                _, fee, slippage = quote(bar, column, units, price) if units else (0, 0, 0)
                if _is_worthless(abs(units) * unit_value, fee + slippage, equity):
                    if position:
                        continue
                    refusal = NOT_WORTH_IT

        order = broker.new_order(bar, column, units, TARGET)
        if _only_reduces(position, units):
            order.reduce_only = True
        elif weight == 1.0 and instruments.margin[column] == 1.0 and len(wanted) == 1:
            order.all_in = only is None
        if tag:
            order.tag = str(tag)
        if refusal:
            order.end(REFUSED, refusal)
        else:
            broker.submit(order, True)


def _place_basket(
    broker: Broker, bar: int, wanted: Floats, tag: str, only: Collection[int] | None
) -> None:
    portfolio = broker.portfolio
    is_named = np.logical_or(wanted, portfolio.positions)
    if only is not None:
        is_named &= np.isin(np.arange(len(wanted)), list(only))
    columns = portfolio.by_name[is_named[portfolio.by_name]]
    weight, position = wanted[columns], portfolio.positions[columns]
    price, equity = portfolio.bars.last_close[bar][columns], portfolio.equity(bar)
    unit_value = portfolio.instruments.notionals(price, bar, columns)
    if is_priced := unit_value.min() > 0.0:
        units = weight * equity / unit_value - position
    else:
        goal = weight * equity / np.where(unit_value > 0.0, unit_value, np.nan)
        units = np.where(weight, goal, 0.0) - position
    _, fee, slippage = broker.quotes(bar, columns, units, price)
    is_small = _is_worthless(np.abs(units) * unit_value, fee + slippage, equity)
    if has_small := np.count_nonzero(is_small):
        is_small &= _may_be_skipped(position, units)
        rows = (~is_small | (position == 0.0)).nonzero()[0]
        columns, units, position, is_small = (x[rows] for x in (columns, units, position, is_small))
    basket = Basket(bar, columns, units, _only_reduces(position, units), str(tag))
    if has_small:
        basket.fates[is_small] = Fate.NOT_WORTH_IT
    if not is_priced:
        basket.fates[np.isnan(units)] = Fate.NO_PRICE
    if len(columns):
        broker.submit_basket(basket)
