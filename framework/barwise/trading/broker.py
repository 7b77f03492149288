"""What an account needs of a broker, simulated or not."""

from collections.abc import Callable
from typing import Protocol

from barwise.trading.orders import OpenTrade, Order, OrderKind, Terms
from barwise.trading.portfolio import Portfolio

Quote = tuple[float, float, float]  # the price paid, the fee, and the slippage in money


class Broker(Protocol):
    """Keeps an account's portfolio, and works its orders. `bar` is the one that has just closed.

    Attributes:
        orders: The account's orders by id.
        market_orders: Those waiting for their symbol's next bar. Some may have ended since.
        quote: What a trade would come to, given the bar, column, units and market price.
        cancel: Ends an order that is still open, given the bar and the reason.
    """

    portfolio: Portfolio
    orders: dict[int, Order]
    market_orders: list[Order]
    quote: Callable[[int, int, float, float], Quote]
    cancel: Callable[[Order, int, str], None]

    def new_order(self, bar: int, column: int, units: float, kind: OrderKind) -> Order:
        """An order that is on record, and not yet at work."""

    def submit(self, order: Order, is_plain: bool = False) -> None:
        """Put an order to work from the next bar. A plain one is a market order with no terms."""

    def amend(self, order: Order, bar: int, terms: Terms) -> None:
        """Work an open order on other terms from the next bar."""

    def working_orders(self, column: int | None = None) -> list[Order]:
        """The open orders, oldest first, of one column or of all."""

    def stop_level(self, order: Order, bar: int) -> float | None:
        """Where an open order's stop stands for the next bar. None once it has been set off."""

    def open_trade(self, bar: int, column: int) -> OpenTrade | None:
        """The trade that a position belongs to."""
