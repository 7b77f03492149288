"""Checking what a strategy asks of an order, and writing it on the order."""

import math
from numbers import Integral, Real

import numpy as np

from barwise.core.errors import OrderError
from barwise.trading.orders import Order, OrderKind

LIMIT, STOP, STOP_LIMIT = OrderKind.LIMIT, OrderKind.STOP, OrderKind.STOP_LIMIT
_NUMBERS = (float, Real, np.bool_)  # the first is only quicker to check


def set_prices(
    order: Order, close: float, limit: float | None, stop: float | None, trail: float | None
) -> None:
    if trail is not None:
        if limit is not None or stop is not None:
            raise OrderError("trail sets the stop itself. Leave out stop and limit.")
        order.kind, order.trail = OrderKind.TRAILING_STOP, _distance("trail", trail)
        if math.isnan(close):
            raise OrderError(f"{order.symbol} has no price to trail yet. Wait for its bars.")
        order.stop = close + math.copysign(order.trail, order.units)
        return
    order.limit = None if limit is None else finite("limit", limit)
    order.stop = None if stop is None else finite("stop", stop)
    order.kind = LIMIT if stop is None else STOP if limit is None else STOP_LIMIT


def set_bracket(
    order: Order,
    close: float,
    stop_loss: float | None,
    take_profit: float | None,
    trailing_stop_loss: float | None,
) -> None:
    if trailing_stop_loss is not None:
        if stop_loss is not None:
            raise OrderError("an order has both stop_loss and trailing_stop_loss. Keep one.")
        order.trailing_stop_loss = _distance("trailing_stop_loss", trailing_stop_loss)
    order.stop_loss = None if stop_loss is None else finite("stop_loss", stop_loss)
    order.take_profit = None if take_profit is None else finite("take_profit", take_profit)

    # Where the order is expected to fill: the last close, unless a stop or limit moves that.
    side = math.copysign(1, order.units)
    entry = close
    if order.stop is not None and not side * entry > side * order.stop:
        entry = order.stop
    if order.limit is not None and not side * entry < side * order.limit:
        entry = order.limit
    for name, price, direction in (
        ("stop_loss", order.stop_loss, -side),
        ("take_profit", order.take_profit, side),
    ):
        if price is not None and direction * (price - entry) <= 0:
            raise OrderError(
                f"{name} {price:g} is on the wrong side for a {'buy' if side > 0 else 'sale'} "
                f"of {order.symbol} at {entry:g}. It is a price, not a distance or a rate: "
                f"put it {'above' if direction > 0 else 'below'} {entry:g}."
            )
    order.has_bracket, order.is_plain = True, False


def set_expiry(order: Order, count: int) -> None:
    if not isinstance(count, Integral) or count < 1:
        raise OrderError(f"expires_after is {count!r}. Give a whole number of bars, from 1.")
    order.expires_after, order.is_plain = int(count), False


def finite(what: str, value: object) -> float:
    if isinstance(value, np.ndarray) and value.size == 1:  # a row of a one-symbol market
        value = value.item()
    if not isinstance(value, _NUMBERS):
        raise OrderError(f"{what} is {value!r:.60}. Give one number.")
    if not math.isfinite(value):
        raise OrderError(
            f"{what} is {value}. Give a finite number: indicators are NaN until they have "
            "enough bars, and prices are NaN where a symbol has no bar."
        )
    return float(value)


def _distance(what: str, value: object) -> float:
    distance = finite(what, value)
    if distance <= 0:
        raise OrderError(f"{what} is {distance:g}. Give a distance in price, above zero.")
    return distance
