"""What an account needs of a broker, simulated or not."""

from typing import Protocol

from barwise.trading.orders import Order, OrderKind
from barwise.trading.portfolio import Portfolio


class Broker(Protocol):
    """Keeps an account's portfolio, and works its orders.

    Attributes:
        orders: The account's orders by id.
        market_orders: Those waiting for their symbol's next bar. Some may have ended since.
    """

    portfolio: Portfolio
    orders: dict[int, Order]
    market_orders: list[Order]

    def new_order(self, bar: int, column: int, units: float, kind: OrderKind) -> Order:
        """An order that is on record, and not yet at work."""

    def submit(self, order: Order) -> None:
        """Put an order to work from the bar after the one that it was placed on."""

    def working_orders(self, column: int | None = None) -> list[Order]:
        """The open orders, oldest first, of one column or of all."""

    def cost(self, bar: int, column: int, units: float, price: float) -> float:
        """The fee and slippage of trading `units` at the market price `price`."""
