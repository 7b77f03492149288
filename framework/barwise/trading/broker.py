"""What an account needs of a broker, simulated or not."""

from collections.abc import Callable, Mapping
from typing import Protocol

from barwise.core.arrays import Floats, Indices
from barwise.trading.basket import Basket
from barwise.trading.orders import OpenTrade, Order, OrderKind, Terms
from barwise.trading.portfolio import Portfolio

Quote = tuple[float, float, float]  # the price paid, the fee, and the slippage in money
Quotes = tuple[Floats, Floats | float, Floats | float]


class Broker(Protocol):
    """Keeps an account's portfolio, and works its orders. `bar` is the one that has just closed.

    Attributes:
        orders: The account's orders by id.
        takes_baskets: Whether it has many symbols, and can work out their costs and terms at once.
        quote: What a trade would come to, given the bar, column, units and market price.
        quotes: The same for arrays of the last three, if it takes baskets.
        cancel: Ends an order that is still open, given the bar and the reason.
    """

    portfolio: Portfolio
    orders: Mapping[int, Order]
    takes_baskets: bool
    quote: Callable[[int, int, float, float], Quote]
    quotes: Callable[[int, Indices, Floats, Floats], Quotes]
    cancel: Callable[[Order, int, str], None]

    def new_order(self, bar: int, column: int, units: float, kind: OrderKind) -> Order:
        """An order that is on record, and not yet at work."""

    def submit(self, order: Order, is_plain: bool = False) -> None:
        """Put an order to work from the next bar. A plain one is a market order with no terms."""

    def submit_basket(self, basket: Basket) -> None:
        """Give its rows their ids, and put those that are open to work from the next bar."""

    def waiting_at_market(self) -> list[Order]:
        """The orders that wait for their symbol's next bar. Some may have ended since."""

    def amend(self, order: Order, bar: int, terms: Terms) -> None:
        """Work an open order on other terms from the next bar."""

    def note_sole_stop(self, order: Order) -> None:
        """Note that a plain stop is the only one of a position that no order will reverse."""

    def move_sole_stop(self, bar: int, column: int, level: float) -> bool:
        """Amend that stop to a price, unless the column's orders have changed since."""

    def working_orders(self, column: int | None = None) -> list[Order]:
        """The open orders, oldest first, of one column or of all."""

    def stop_level(self, order: Order, bar: int) -> float | None:
        """Where an open order's stop stands for the next bar. None once it has been set off."""

    def open_trade(self, bar: int, column: int) -> OpenTrade | None:
        """The trade that a position belongs to."""
