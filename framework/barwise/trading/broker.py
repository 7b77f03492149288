"""What an account needs of a broker, simulated or not."""

from collections.abc import Callable
from typing import Protocol

from barwise.trading.orders import Order, OrderKind
from barwise.trading.portfolio import Portfolio

Quote = tuple[float, float, float]  # the price paid, the fee, and the slippage in money


class Broker(Protocol):
    """Keeps an account's portfolio, and works its orders.

    Attributes:
        orders: The account's orders by id.
        market_orders: Those waiting for their symbol's next bar. Some may have ended since.
        quote: What a trade would come to, given the bar, column, units and market price.
    """

    portfolio: Portfolio
    orders: dict[int, Order]
    market_orders: list[Order]
    quote: Callable[[int, int, float, float], Quote]

    def new_order(self, bar: int, column: int, units: float, kind: OrderKind) -> Order:
        """An order that is on record, and not yet at work."""

    def submit(self, order: Order) -> None:
        """Put an order to work from the bar after the one that it was placed on."""

    def working_orders(self, column: int | None = None) -> list[Order]:
        """The open orders, oldest first, of one column or of all."""
