"""Checking what a strategy asks of an order, and turning it into the order's terms."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from barwise.core.errors import OrderError
from barwise.trading.orders import (
    DISTANCES,
    STOP_LOSS,
    TERMS,
    Level,
    Order,
    OrderKind,
    Percent,
    Terms,
)
from barwise.trading.portfolio import Portfolio

MAX_RATIO = 5  # an exit further than this factor from the price is a rate or a distance
_NUMBERS = (float, Real, np.bool_)  # the first is only quicker to check


def percent(value: float) -> Percent:
    """An exit this many percent from the fill price, or a trailing stop from the best price.

    >>> class Guarded(bw.Strategy):
    ...     def on_start(self, market, account):
    ...         account.order("A", 10, stop_loss=bw.percent(5))
    >>> bw.simulate(Guarded(), bars).orders["stop"].tolist()
    [nan, 96.9]
    """
    if (number := finite("a percent", value)) < 0:
        raise OrderError(f"percent({number:g}) is negative. Leave out the sign: the side sets it.")
    return Percent(number)


def kind_of(terms: Terms) -> OrderKind:
    if terms.trail is not None:
        return OrderKind.TRAILING_STOP
    if terms.stop is None:
        return OrderKind.MARKET if terms.limit is None else OrderKind.LIMIT
    return OrderKind.STOP if terms.limit is None else OrderKind.STOP_LIMIT


def has_bracket(terms: Terms) -> bool:
    return not (terms.stop_loss is terms.take_profit is terms.trailing_stop_loss is None)


class Pricing:
    """Turns what a strategy gives into prices, for one symbol at one bar.

    `side` is 1 for an order that buys and -1 for one that sells.
    """

    def __init__(self, portfolio: Portfolio, bar: int, column: int) -> None:
        self.close: float = portfolio.marks[bar, column]
        self._instruments = portfolio.instruments
        self._bars = portfolio.bars
        self._cell = bar, column
        self._symbol = portfolio.bars.symbols[column]

    def checked(self, given: Terms, side: float) -> Terms:
        """The terms of an order, as floats on the tick."""
        if given.trail is not None and (given.limit is not None or given.stop is not None):
            raise OrderError("trail sets the stop itself. Leave out stop and limit.")
        limit, stop, trail, stop_loss, take_profit, trailing = given
        is_bare = stop is trail is stop_loss is take_profit is trailing is None
        if is_bare and isinstance(limit, float) and math.isfinite(limit):  # placed by the million
            return Terms(self._instruments.on_tick(*self._cell, float(limit), -side))
        limit, stop, trail, stop_loss, take_profit, trailing = self.numbers(given)
        if trail is not None:
            if math.isnan(self.close):
                raise OrderError(f"{self._symbol} has no price to trail yet. Wait for its bars.")
            stop = self.away(self.close, trail, side)
        elif stop is not None and self._is_no_price(stop, self.close):
            raise OrderError(
                f"stop {stop:g} is too far from {self.close:g}, the price of {self._symbol}, to be "
                "meant as one. Give a price, or trail=bw.percent(5) for a stop that follows."
            )
        # Never beyond the limit that was given, nor sooner than the stop.
        limit = None if limit is None else self._on_tick(limit, -side)
        stop = None if stop is None else self._on_tick(stop, side)
        terms = Terms(limit, stop, trail, stop_loss, take_profit, trailing)
        if not (stop_loss is take_profit is None):
            self._check_bracket(terms, side)
        return terms

    def numbers(self, given: Terms) -> list[Any]:
        """`given`, with each term a finite float or a percent where that makes sense."""
        if given.stop_loss is not None and given.trailing_stop_loss is not None:
            raise OrderError("both stop_loss and trailing_stop_loss are given. Keep one.")
        numbers = list(given)
        for index, value in enumerate(given):
            if value is not None:
                numbers[index] = self._number(TERMS[index], value)
        return numbers

    def away(self, price: float, distance: float | Percent, direction: float) -> float:
        """The price that lies this far above (1) or below (-1) another."""
        if isinstance(distance, Percent):
            distance = distance.value / 100 * abs(price - self._instruments.shift(*self._cell))
        return self._on_tick(price + direction * distance, direction)

    def exit_terms(self, kind: OrderKind, asked: Terms, side: float, entry: float) -> Terms | None:
        """The terms of an exit that `asked` wants for a position on `side`, if it wants one."""
        is_stop = kind is STOP_LOSS
        if is_stop and (trail := asked.trailing_stop_loss) is not None:
            return Terms(stop=self.away(entry, trail, -side), trail=trail)
        level, direction = (asked.stop_loss, -side) if is_stop else (asked.take_profit, side)
        if level is None:
            return None
        if isinstance(level, Percent):
            price = self.away(entry, level, direction)
        else:
            price = self._on_tick(level, direction)
        return Terms(None, price) if is_stop else Terms(price)

    def refuse_unreachable(self, name: str, level: Level, price: float, direction: float) -> None:
        """Refuse an exit that would rest for ever, so that the position has none."""
        if isinstance(level, Percent):
            if direction < 0 and level.value >= 100:
                raise OrderError(f"{name} is {level}, a fall to nothing. Give less than 100.")
        elif level is not None and self._is_no_price(level, price):
            raise OrderError(
                f"{name} {level:g} is too far from {price:g}, the price of {self._symbol}, to be "
                f"meant as one. Give a price, or a percent as {name}=bw.percent(5)."
            )

    def _on_tick(self, price: float, direction: float) -> float:
        bar, column = self._cell
        return self._instruments.on_tick(bar, column, price, direction)

    def _check_bracket(self, terms: Terms, side: float) -> None:
        # Where the order is expected to fill: the last close, unless a stop or limit moves that.
        entry = self.close
        if terms.stop is not None and not side * entry > side * terms.stop:
            entry = terms.stop
        if terms.limit is not None and not side * entry < side * terms.limit:
            entry = terms.limit
        for name, level, direction in (
            ("stop_loss", terms.stop_loss, -side),
            ("take_profit", terms.take_profit, side),
        ):
            if isinstance(level, float) and direction * (level - entry) <= 0:
                raise OrderError(
                    f"{name} {level:g} is on the wrong side for a {'buy' if side > 0 else 'sale'} "
                    f"of {self._symbol} at {entry:g}. It is a price, not a distance or a rate: put "
                    f"it {'above' if direction > 0 else 'below'} {entry:g}, or use bw.percent(5)."
                )
            self.refuse_unreachable(name, level, entry, direction)

    def _is_no_price(self, level: float, price: float) -> bool:
        bar, column = self._cell
        shift = self._instruments.shift(bar, column)
        level, price = level - shift, price - shift
        if not (level <= price / MAX_RATIO or level > price * MAX_RATIO):
            return False
        # Ratios mean nothing for a spread, whose price passes through zero.
        return price > 0 and bool(shift or not (self._bars.low[: bar + 1, column] <= 0).any())

    def _number(self, name: str, value: float | Percent) -> float | Percent:
        if isinstance(value, float) and math.isfinite(value):
            value = number = float(value)
        elif isinstance(value, Percent):
            if name in ("limit", "stop"):
                raise OrderError(f"{name} is {value}, but only exits take one. Give a price.")
            number = value.value
        elif isinstance(value, str) and "%" in value:
            raise OrderError(f"{name} is {value!r}. Give a price, or a percent as bw.percent(5).")
        else:
            value = number = finite(name, value)
        if name in DISTANCES and number <= 0:
            raise OrderError(f"{name} is {number:g}. Give a distance in price, above zero.")
        return value


def set_expiry(order: Order, count: int) -> None:
    if not isinstance(count, Integral) or count < 1:
        raise OrderError(f"expires_after is {count!r}. Give a whole number of bars, from 1.")
    order.lifetime = int(count)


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
