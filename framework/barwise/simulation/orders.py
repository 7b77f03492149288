"""Orders, their fates, and fills."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

OPEN = "open"
FILLED = "filled"
SHRUNK = "shrunk"
REFUSED = "refused"
EXPIRED = "expired"
CANCELLED = "cancelled"

# Sizes this close, relatively, are equal: 0.1 + 0.2 units sold as 0.3 leave nothing.
DUST = 1e-9


class Order:
    """An order and its fate. Read it freely; change it only through `account.cancel`.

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
    has_bracket = False
    all_in = False  # spends the cash there is at the fill, whatever the gap
    last_bar: int | None = None
    sibling: Order | None = None  # the other exit of a bracket

    def __init__(self, id: int, bar: int, symbol: str, column: int, units: float, kind: str):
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

    def end(self, status: str, reason: str) -> None:
        """Settle the fate of an order that is still open."""
        if self.status is OPEN:
            self.status = status
            self.reason = reason

    def __repr__(self) -> str:
        return f"<Order {self.id}: {self.kind} {self.units:+g} {self.symbol}, {self.status}>"


class Fill(NamedTuple):
    """One trade, as `on_fill` receives it. `price` includes slippage."""

    time: np.datetime64
    symbol: str
    units: float
    price: float
    fee: float
    tag: str
    order: Order
