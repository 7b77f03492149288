"""Orders, their fates, and fills."""

from enum import StrEnum, auto
from typing import NamedTuple

import numpy as np


class Status(StrEnum):
    """An order's fate. Each equals its name in lower case, as `order.status == "filled"`."""

    OPEN = auto()
    FILLED = auto()
    SHRUNK = auto()
    REFUSED = auto()
    EXPIRED = auto()
    CANCELLED = auto()


class OrderKind(StrEnum):
    MARKET = auto()
    TARGET = auto()
    LIMIT = auto()
    STOP = auto()
    STOP_LIMIT = auto()
    TRAILING_STOP = auto()
    STOP_LOSS = auto()
    TAKE_PROFIT = auto()
    MARGIN_CALL = auto()
    RUIN = auto()
    DELISTING = auto()
    LEFT_UNIVERSE = auto()


# A module's names are quicker to look up than an enum's members.
OPEN, FILLED, SHRUNK, REFUSED, EXPIRED, CANCELLED = Status
MARKET, TARGET = OrderKind.MARKET, OrderKind.TARGET
FORCED = {OrderKind.MARGIN_CALL, OrderKind.LEFT_UNIVERSE}  # market orders that cannot be cancelled
TERMS = ("limit", "stop", "trail", "stop_loss", "take_profit", "trailing_stop_loss")
# Sizes this close, relatively, are equal: 0.1 + 0.2 units sold as 0.3 leave nothing.
DUST = 1e-9


class Order:
    """An order and its fate. Read it freely; change it only through `account.cancel`.

    >>> class Bid(bw.Strategy):
    ...     def on_start(self, market, account):
    ...         self.order = account.order("A", 10, limit=90, expires_after=2)
    >>> order = bw.simulate(Bid(), bars).strategy.order
    >>> order, order.status == "expired", order.reason
    (<Order 0: limit +10 A, expired>, True, 'not filled in time')

    Attributes:
        units: The signed size asked for.
        filled: The signed size traded so far.
        stop: The stop as placed. It does not follow a trailing stop's moves.
        kind: "market", "limit", "stop", "stop_limit", "trailing_stop" or "target"; "stop_loss"
            or "take_profit" for a bracket's exits; "margin_call", "ruin", "delisting" or
            "left_universe" for the broker's own orders.
        status: "open", "filled", "shrunk", "refused", "expired" or "cancelled".
        reason: Why the order was not simply filled.
    """

    # Defaults live on the class, so a plain market order pays only for the fields it sets.
    stop: float | None = None
    trail: float | None = None
    stop_loss: float | None = None
    take_profit: float | None = None
    trailing_stop_loss: float | None = None
    tag = ""
    reason = ""
    expires_after: int | None = None
    has_bracket = False
    all_in = False  # spends the cash there is at the fill, whatever the gap
    last_bar: int | None = None  # on which it expires, if the data reaches that far
    sibling: Order | None = None  # the other exit of a bracket

    def __init__(self, id: int, bar: int, symbol: str, column: int, units: float, kind: OrderKind):
        self.id = id
        self.bar = bar
        self.symbol = symbol
        self.column = column
        self.units = units
        self.kind = kind
        self.filled = 0.0
        self.status = OPEN
        self.limit: float | None = None
        self.reduce_only = False
        self.is_plain = True  # it has no bracket and no expiry

    def end(self, status: Status, reason: str) -> None:
        """Settle the fate of an order that is still open."""
        if self.status is OPEN:
            self.status = status
            self.reason = reason

    def __repr__(self) -> str:
        return f"<Order {self.id}: {self.kind} {self.units:+g} {self.symbol}, {self.status}>"


class Fill(NamedTuple):
    """One trade, as `on_fill` receives it. `price` includes slippage.

    >>> class Loud(BuyTen):
    ...     def on_fill(self, fill, market, account):
    ...         print(fill.symbol, fill.units, fill.price)
    >>> result = bw.simulate(Loud(), bars)
    A 10.0 102.0
    """

    time: np.datetime64
    symbol: str
    units: float
    price: float
    fee: float
    tag: str
    order: Order
