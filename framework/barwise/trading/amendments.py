"""Changing what is already at work: an order's terms, and the exits of a position."""

import math

from barwise.core.errors import OrderError
from barwise.trading.broker import Broker
from barwise.trading.order_checks import Pricing, finite, has_bracket
from barwise.trading.orders import (
    AT_MARKET,
    DUST,
    FORCED,
    OPEN,
    STOP_LOSS,
    TAKE_PROFIT,
    Order,
    OrderKind,
    Terms,
)


def modify(broker: Broker, bar: int, order: Order, given: Terms, units: float | None) -> None:
    """Change the terms that are `given`, and the size. The order keeps its kind and its side."""
    if order.status is not OPEN or order.kind in FORCED:
        state = "the broker's own" if order.status is OPEN else order.status
        raise OrderError(
            f"{order} is {state}, so it cannot be modified. Check order.status first. "
            "To move the exits of a position, use account.protect."
        )
    changes = {name: value for name, value in given._asdict().items() if value is not None}
    side, terms = math.copysign(1, order.units), order.terms
    for name in changes:
        if order.reduce_only if name not in Terms._fields[:3] else getattr(terms, name) is None:
            raise OrderError(
                f"{order} has no {name} to modify. Give a term that it has, or cancel it and "
                "place another. To move the exits of a position, use account.protect."
            )
    if units is not None:
        units = finite("units", units)
        if order.covers_position or order.sibling or not side * (units - order.filled) > 0:
            raise OrderError(
                f"{order} cannot be given {units:g} units: an order keeps its side and what has "
                "filled, and an exit's size is its position's. Cancel it and place another."
            )
    pricing = Pricing(broker.portfolio, bar, order.column)
    if given.stop_loss is not None or given.trailing_stop_loss is not None:
        terms = terms._replace(
            stop_loss=None, trailing_stop_loss=None
        )  # one takes the other's place
    terms = terms._replace(**changes)
    if terms.trail is None:
        terms = pricing.checked(terms, side)
    else:
        terms = pricing.checked(terms._replace(stop=None), side)
        if given.stop is None:
            terms = _never_looser(broker, bar, order, terms)
        else:
            terms = terms._replace(stop=pricing.checked(Terms(stop=given.stop), side).stop)
    if units is not None:
        order.quantity = units
    order.has_bracket = has_bracket(terms)
    broker.amend(order, bar, terms)


def protect(broker: Broker, bar: int, column: int, asked: Terms, tag: str) -> None:
    """Set or move the exits in `asked`, of the position or of the orders that are to open it."""
    if not has_bracket(asked):
        raise OrderError("protect was given no exit. To remove one, use account.cancel(order).")
    pricing = Pricing(broker.portfolio, bar, column)
    asked = Terms(*pricing.numbers(asked))
    working = broker.working_orders(column)
    position = broker.portfolio.held.get(column, 0.0)
    if entries := _entries(working, position):
        for entry in entries:
            modify(broker, bar, entry, asked, None)
            entry.covers_position = True
        return
    trade = broker.open_trade(bar, column)
    if trade is None:
        raise OrderError(
            f"there is no position in {broker.portfolio.bars.symbols[column]} to protect, and no "
            "order that opens one. Place the order first, or check account.position(symbol)."
        )
    side = math.copysign(1, position)
    pricing.refuse_unreachable("stop_loss", asked.stop_loss, pricing.close, -side)
    pricing.refuse_unreachable("take_profit", asked.take_profit, pricing.close, side)
    trails_from = pricing.close if asked.trailing_stop_loss is not None else trade.entry_price
    stop = pricing.exit_terms(STOP_LOSS, asked, side, trails_from)
    profit = pricing.exit_terms(TAKE_PROFIT, asked, side, trade.entry_price)
    are_prices = isinstance(asked.stop_loss, float) and isinstance(asked.take_profit, float)
    if are_prices and stop and profit and side * (stop.stop - profit.limit) >= 0:  # type: ignore
        raise OrderError(
            f"stop_loss {stop.stop:g} and take_profit {profit.limit:g} are the wrong way round for "
            f"a {'long' if side > 0 else 'short'} position in {trade.symbol}. Swap them."
        )
    sole_stop = None
    for kind, terms in ((STOP_LOSS, stop), (TAKE_PROFIT, profit)):
        if terms:
            existing = [order for order in working if order.kind is kind]
            order = _cover(broker, bar, column, kind, terms, existing, tag)
            if (
                kind is STOP_LOSS
                and terms.trail is None
                and not broker.portfolio.instruments.varies
            ):
                sole_stop = order
    if sole_stop:
        broker.note_sole_stop(sole_stop)


def _entries(working: list[Order], position: float) -> list[Order]:
    """The waiting orders that will open a position, or turn it to the other side."""
    entries = [order for order in working if not order.reduce_only]
    if not position:
        return entries
    against = [o for o in entries if o.kind in AT_MARKET and o.units * position < 0]
    reverses = sum(order.units - order.filled for order in against) / -position > 1 + DUST
    return against if reverses else []


def _cover(
    broker: Broker,
    bar: int,
    column: int,
    kind: OrderKind,
    terms: Terms,
    existing: list[Order],
    tag: str,
) -> Order:
    """Leave one exit of this kind, for the whole position: the oldest, or else a new one."""
    position = broker.portfolio.held[column]
    order, *others = existing or [broker.new_order(bar, column, -position, kind)]
    for other in others:
        broker.cancel(other, bar, "replaced by protect")
    if sibling := order.sibling:
        sibling.sibling = order.sibling = None
    order.reduce_only = order.covers_position = True
    order.quantity, order.tag = order.filled - position, str(tag or order.tag)
    if not existing:
        order.terms = terms
        broker.submit(order)
    else:
        broker.amend(order, bar, _never_looser(broker, bar, order, terms) if terms.trail else terms)
    return order


def _never_looser(broker: Broker, bar: int, order: Order, terms: Terms) -> Terms:
    """Trailing terms that keep the ground which the stop has gained."""
    level, side = broker.stop_level(order, bar), math.copysign(1, order.units)
    if level is None or terms.stop is None or side * terms.stop < side * level:
        return terms
    return terms._replace(stop=level)
