"""The prices that orders meet: each bar's range, its quotes, and what it tells of their order."""

import math
from typing import Any, NamedTuple

import numpy as np

from barwise.core.arrays import Floats, Indices, forward_filled
from barwise.core.bars import Bars
from barwise.core.quotes import quotes
from barwise.trading.instruments import Instruments
from barwise.trading.orders import AT_CLOSE, DUST, Order


class Candle(NamedTuple):
    """A bar, or the part of one that is left after an order was triggered."""

    open: float
    high: float
    low: float
    close: float

    def after(self, price: float) -> Candle:
        """What certainly happened after the bar first reached `price`."""
        if price > self.open:
            return Candle(price, self.high, min(price, self.close), self.close)
        if price < self.open:
            return Candle(price, max(price, self.close), self.low, self.close)
        return self


class _Spreads(NamedTuple):
    """How far one side's quote lies from the price: at the close, and within the bar."""

    at_close: Floats
    usual: Floats
    doubt: Floats


class Tape:
    """`side` is 1 for a purchase, which meets the ask, and -1 for a sale, which meets the bid.

    Attributes:
        half_spreads: By side, how far the quote lies from the bar's prices. Empty without quotes.
    """

    def __init__(self, bars: Bars, instruments: Instruments, on_touch: bool) -> None:
        self.bars = bars
        self.instruments = instruments
        sides = _spreads(bars, instruments).items()
        self.half_spreads = {side: own.usual for side, own in sides}
        self._spreads = dict(sides)
        self._on_touch = on_touch
        self._own_rows: dict[int, Indices] = {}
        self._prices: Any = [table.data for table in (bars.open, bars.high, bars.low, bars.close)]
        self.highs, self.lows, self.length = self._prices[1], self._prices[2], len(bars)

    def candle(self, bar: int, column: int) -> Candle:
        opens, highs, lows, closes = self._prices
        cell = bar, column
        return Candle(opens[cell], highs[cell], lows[cell], closes[cell])

    def own_rows(self, column: int) -> Indices:
        """The bars on which a symbol has a price."""
        if column not in self._own_rows:
            self._own_rows[column] = np.flatnonzero(~np.isnan(self.bars.close[:, column]))
        return self._own_rows[column]

    def own_bar_after(self, bar: int, column: int, count: int) -> int | None:
        own = self.own_rows(column)
        index = own.searchsorted(bar, side="right") + count - 1
        return int(own[index]) if index < len(own) else None

    def has_open(self, bar: int, column: int) -> bool:
        """Without one the close stands in for the open, yet comes last."""
        return self.bars.has_opens and bool(self.bars.opened[bar, column])

    def half_spread(self, bar: int, column: int, side: float) -> float:
        return self.half_spreads[side].item(bar, column) if self.half_spreads else 0.0

    def distance_to_quote(self, bar: int, column: int, side: float, traded: float) -> float:
        """For a fill at this price as traded. The quotes themselves are those of the close."""
        close = abs(self._prices[3][bar, column] - self.instruments.shift(bar, column))
        own = self._spreads[side]
        return (own.at_close if traded == close else own.usual).item(bar, column)

    def doubt(self, bar: int, column: int, side: float) -> float:
        """How much further off than usual the quote may have been. A limit allows for it."""
        return self._spreads[side].doubt.item(bar, column)

    def passed_by(self, limit: float) -> float:
        """How far the price must pass a limit. More than rounding, so 2 - 0.01 is 1.99."""
        return 0.0 if self._on_touch else DUST * (abs(limit) or 1.0)

    def is_at_limit(self, bar: int, order: Order, price: float) -> bool:
        """Whether an order that trades at this market price had waited there, in the book."""
        side, limit = math.copysign(1, order.quantity), order.terms.limit
        quote = price + side * self.half_spread(bar, order.column, side)
        return limit is not None and math.isclose(quote, limit, rel_tol=1e-12, abs_tol=1e-15)

    def is_over(self, bar: int, order: Order, price: float) -> bool:
        """Whether an order that trades at this market price does so as the bar closes."""
        if order.kind in AT_CLOSE:
            return True
        return not self.has_open(bar, order.column) and price == self._prices[3][bar, order.column]

    def after(self, bar: int, order: Order, price: float) -> Candle:
        """What certainly happened in the bar after an order traded at this market price."""
        candle = self.candle(bar, order.column)
        to_close = Candle(price, max(price, candle.close), min(price, candle.close), candle.close)
        if order.kind in AT_CLOSE or not self.has_open(bar, order.column):
            return to_close
        if not self.is_at_limit(bar, order, price):
            return candle.after(price)
        # A stop-limit that filled on the way back may have been set off by the bar's extreme.
        if order.stop is not None and (order.stop - order.limit) * order.quantity > 0:
            return to_close
        passed = price - math.copysign(self.passed_by(price), order.quantity)
        return candle.after(passed)._replace(open=price)


def _spreads(bars: Bars, instruments: Instruments) -> dict[float, _Spreads]:
    """A quote on the wrong side of the close costs nothing. A bar with none has the last spread."""
    if not (given := quotes(bars)):
        return {}
    bid, ask = given.values()
    # Quotes may be as traded where the prices are adjusted. They lie around one of the two.
    traded, middle = instruments.traded_prices(bars.close, *[slice(None)] * 2), (bid + ask) / 2
    as_traded = np.nansum(abs(middle - traded), axis=0) < np.nansum(
        abs(middle - bars.close), axis=0
    )
    close = np.where(as_traded, traded, bars.close)
    scale = np.where(as_traded, instruments.shares(slice(None), slice(None)), 1.0)
    spread = np.nan_to_num(forward_filled(((ask - bid) * scale).clip(0)))
    found = {}
    for side, quote in (-1.0, bid), (1.0, ask):
        # Prices may be bids, midpoints, or trades at either side. The closes so far tell which.
        distance = (side * (quote - close) * scale).clip(0)
        share = (distance / np.where(spread > 0, spread, np.nan)).clip(max=1)
        mean = np.nancumsum(share, axis=0) / np.cumsum(~np.isnan(share), axis=0).clip(1)
        most = np.nan_to_num(np.fmax.accumulate(share, axis=0))
        at_close, has_range = np.nan_to_num(forward_filled(distance)), bars.high > bars.low
        usual = np.where(has_range, mean * spread, at_close)
        found[side] = _Spreads(at_close, usual, (most - mean) * spread * has_range)
    return found
