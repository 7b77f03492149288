"""What a strategy can do: place orders, and read its positions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from barwise.core.arrays import Floats, read_only
from barwise.core.errors import OrderError, suggest
from barwise.trading.allocator import Allocator, allocated
from barwise.trading.broker import Broker
from barwise.trading.market import Feed, Market
from barwise.trading.order_checks import finite, set_bracket, set_expiry, set_prices
from barwise.trading.orders import CANCELLED, DUST, FORCED, MARKET, REFUSED, Order
from barwise.trading.targets import Weights, place_target


@dataclass
class Records:
    """What a strategy has written down: forecasts by bar, and each table's rows with their bars."""

    forecasts: dict[int, Floats] = field(default_factory=dict)
    tables: dict[str, list[tuple[int, dict[str, Any]]]] = field(default_factory=dict)


class Account:
    """One account for all symbols. Every figure is as of the current bar's close.

    >>> class Report(BuyTen):
    ...     def on_fill(self, fill, market, account):
    ...         print(account.position("A"), account.cash, account.equity)
    >>> result = bw.simulate(Report(), bars, cash=2000)
    10.0 980.0 2000.0

    Attributes:
        allocator: Re-divides the weights given to `target`. It is the strategy's `allocator`.
    """

    def __init__(self, feed: Feed, broker: Broker, records: Records) -> None:
        self.allocator: Allocator | None = None
        self._feed = feed
        self._market = Market(feed)
        self._broker = broker
        self._records = records
        self._portfolio = broker.portfolio
        self._symbols = list(feed.bars.symbols)
        self._columns = {symbol: column for column, symbol in enumerate(self._symbols)}
        self._rescaled = broker.portfolio.instruments.rescaled
        self._equity = -1, 0.0

    @property
    def cash(self) -> float:
        return self._portfolio.settled_cash(self._feed.end - 1)

    @property
    def equity(self) -> float:
        # Kept, since a loop over symbols that asks each time would otherwise be quadratic.
        # Fills are booked only before a bar is revealed, so it holds for the whole bar.
        bar = self._feed.end - 1
        if self._equity[0] != bar:
            self._equity = bar, self._portfolio.equity(bar)
        return self._equity[1]

    @property
    def positions(self) -> Floats:
        """Signed units of each symbol."""
        return self._portfolio.positions.copy()

    @property
    def weights(self) -> Floats:
        """Each position's signed share of the equity, as `target` takes them."""
        portfolio, bar, equity = self._portfolio, self._feed.end - 1, self.equity
        weights = np.zeros(len(self._columns))
        for column, units in portfolio.held.items() if equity else ():
            weights[column] = math.copysign(portfolio.value(bar, column) / equity, units)
        return weights

    @property
    def open_orders(self) -> list[Order]:
        """The orders still working, oldest first, with the exits of brackets."""
        return self._broker.working_orders()

    def position(self, symbol: str) -> float:
        try:
            return self._portfolio.held.get(self._columns[symbol], 0.0)
        except KeyError, TypeError:
            raise self._unknown(symbol) from None

    def target(self, weights: Mapping[str, float] | ArrayLike, tag: str = "") -> None:
        """Trade to these fractions of equity, negative for short. Symbols left out go to zero.

        Orders are sized at this close, and replace the strategy's market orders still waiting.
        A change worth less than its own costs is not made, unless it closes a position.

        >>> class Half(bw.Strategy):
        ...     def on_start(self, market, account):
        ...         account.target({"A": 0.5, "B": -0.25})
        >>> bw.simulate(Half(), bars, cash=2000).fills["units"].tolist()
        [10.0, -10.0]
        """
        wanted = self._by_column(weights)
        if self.allocator and wanted:
            wanted, failure = allocated(self.allocator, self._market, wanted)
            if failure:
                self.record("allocator_failures", reason=failure)
        place_target(self._broker, self._feed.end - 1, self._symbols, wanted, tag)

    def order(
        self,
        symbol: str,
        units: float,
        limit: float | None = None,
        stop: float | None = None,
        stop_loss: float | None = None,
        take_profit: float | None = None,
        *,
        trail: float | None = None,
        trailing_stop_loss: float | None = None,
        expires_after: int | None = None,
        tag: str = "",
    ) -> Order | None:
        """Buy `units`, or sell them if negative. Zero units place no order.

        >>> class Bracket(bw.Strategy):
        ...     def on_start(self, market, account):
        ...         account.order("A", 10, stop_loss=95, take_profit=110)
        >>> bw.simulate(Bracket(), bars).trades["profit"].tolist()
        [80.0]

        Args:
            limit: The worst price to accept.
            stop: Wait until the market reaches this price. With `limit`, a stop-limit order.
            trail: A stop at this distance, in price, from the best price since now.
            stop_loss: Once filled, get out at this price.
            take_profit: Once filled, get out at this price. Either exit cancels the other.
            trailing_stop_loss: A `stop_loss` at this distance from the best price since the fill.
            expires_after: Give up after this many of the symbol's own bars.
            tag: Free text for the tables of orders, fills and trades.
        """
        column = self._column(symbol)
        if type(units) is int:
            units = float(units)
        elif type(units) is not float or units - units != 0.0:
            units = finite(f"the size of an order for {symbol}", units)
        if not units:
            return None
        broker, bar = self._broker, self._feed.end - 1
        if self._rescaled and column in self._rescaled and units.is_integer():
            raise OrderError(
                f"{units:g} units of {symbol} look like contracts, but its prices are adjusted by "
                "ratios, so a unit is not one contract. Give `roll: difference` under `data`, or "
                "size by money, as account.target does."
            )
        order = broker.new_order(bar, column, units, MARKET)
        if tag:
            order.tag = str(tag)
        try:
            if expires_after is not None:
                set_expiry(order, expires_after)
            if limit is not None or stop is not None or trail is not None:
                set_prices(order, self._portfolio.marks[bar, column], limit, stop, trail)
            if stop_loss is not None or take_profit is not None or trailing_stop_loss is not None:
                close = self._portfolio.marks[bar, column]
                set_bracket(order, close, stop_loss, take_profit, trailing_stop_loss)
        except OrderError as error:  # the strategy may catch it and go on
            order.end(REFUSED, str(error))
            raise
        broker.submit(order)
        return order

    def cancel(self, what: Order | str | None = None) -> None:
        """Cancel an order, the working orders of a symbol, or all. The broker's own ones stay."""
        if isinstance(what, Order):
            # By id, since the strategy may hold a copy, such as one that was pickled.
            own = self._broker.orders.get(what.id)
            is_ours = own and (own.symbol, own.kind) == (what.symbol, what.kind)
            orders = [own, what] if own and is_ours else []
        else:
            orders = self._broker.working_orders(None if what is None else self._column(what))
        for order in orders:
            if order.kind not in FORCED:
                order.end(CANCELLED, "cancelled by the strategy")

    def trading_cost(self, symbol: str, weight: float) -> float:
        """What trading this fraction of equity would cost now, one way, as a share of its value."""
        bar, column = self._feed.end - 1, self._column(symbol)
        value, price = abs(weight) * self.equity, self._portfolio.marks[bar, column]
        if not value * abs(price) > 0:
            return math.inf
        units = value / self._portfolio.instruments.value(bar, column, 1.0, abs(price))
        return sum(self._broker.quote(bar, column, units, price)[1:]) / value

    def record(self, table: str, /, **row: Any) -> None:
        """Add a row, stamped with this bar's time, to `result.records[table]` and its CSV file."""
        self._records.tables.setdefault(table, []).append((self._feed.end - 1, row))

    def record_forecast(self, prices: Mapping[str, float] | ArrayLike) -> Floats:
        """Have these prices scored against the next scheduled bar. Returns them as an array."""
        if hasattr(prices, "items"):
            forecast = np.full(len(self._columns), np.nan)
            for symbol, price in prices.items():
                forecast[self._column(symbol)] = price
        else:
            forecast = self._per_symbol("the forecast", prices).copy()
        if np.isinf(forecast).any():
            raise OrderError("a forecast is infinite. Use NaN where there is no forecast.")
        self._records.forecasts[self._feed.end - 1] = forecast
        return read_only(forecast)

    def _column(self, symbol: str) -> int:
        try:
            return self._columns[symbol]
        except KeyError, TypeError:
            raise self._unknown(symbol) from None

    def _unknown(self, symbol: object) -> OrderError:
        return OrderError(f"there is no symbol {symbol!r}. {suggest(symbol, self._columns)}")

    def _per_symbol(self, what: str, values: Any) -> Floats:
        try:
            array = np.array(values, dtype=np.float64, copy=None, ndmin=1)
        except TypeError, ValueError:
            array = None
        if array is None or values is None or array.shape != (len(self._columns),):
            found = repr(values)[:60] if array is None or values is None else f"shape {array.shape}"
            raise OrderError(
                f"{what} must be one number for each of the {len(self._columns)} symbols, not "
                f"{found}. Give a mapping by symbol, or one row such as market['name'][-1]."
            )
        return array

    def _by_column(self, weights: Any) -> Weights:
        """The weights that are not zero, nor a solver's rounding noise."""
        wanted = {}
        if hasattr(weights, "items"):  # a pandas Series too, whose labels must count
            for symbol, weight in weights.items():
                column = self._column(symbol)
                if type(weight) is not float or weight - weight != 0:
                    weight = finite(f"the weight of {symbol}", weight)
                if abs(weight) > DUST:
                    wanted[column] = weight
            return wanted
        array = self._per_symbol("the weights", weights)
        for column in array.nonzero()[0].tolist():
            weight = array.item(column)
            if weight - weight != 0.0:
                finite(f"the weight of {self._symbols[column]}", weight)
            if abs(weight) > DUST:
                wanted[column] = weight
        return wanted
