"""What a strategy can do: place orders, and read its positions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from barwise.core.arrays import Floats, read_only
from barwise.core.errors import OrderError
from barwise.trading import amendments
from barwise.trading.allocator import Allocator, allocated
from barwise.trading.broker import Broker
from barwise.trading.market import Feed, Market
from barwise.trading.order_checks import Pricing, finite, has_bracket, kind_of, set_expiry
from barwise.trading.orders import (
    DUST,
    FORCED,
    MARKET,
    MARKET_ON_CLOSE,
    REFUSED,
    Level,
    OpenTrade,
    Order,
    Terms,
)
from barwise.trading.symbols import Symbols
from barwise.trading.targets import Weights, place_target

# Tables that the result and the verdict look for.
WARNINGS, OUTSIDE_WEIGHTS = "warnings", "outside_weights"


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
        self._symbols = Symbols(feed.bars.symbols)
        self._columns = self._symbols.columns
        self._rescaled = broker.portfolio.instruments.rescaled
        self._equity = -1, 0.0
        self._named: tuple[int, Mapping[int, float]] = -1, {}  # the last target given by symbol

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
        return self._portfolio.notionals(self._feed.end - 1) / (self.equity or math.inf)

    @property
    def open_orders(self) -> list[Order]:
        """The orders still working, oldest first, with the exits of brackets."""
        return self._broker.working_orders()

    def position(self, symbol: str) -> float:
        try:
            return self._portfolio.held.get(self._columns[symbol], 0.0)
        except KeyError, TypeError:
            raise self._symbols.unknown(symbol) from None

    def open_trade(self, symbol: str) -> OpenTrade | None:
        """The entry, age, profit and exits of a position. None if there is no position."""
        return self._broker.open_trade(self._feed.end - 1, self._symbols.column(symbol))

    def target(
        self,
        weights: Mapping[str, float] | ArrayLike,
        tag: str = "",
        *,
        keep_others: bool = False,
        allocate: bool = True,
        made_elsewhere: bool = False,
    ) -> None:
        """Trade to these fractions of equity, negative for short.

        Symbols that are left out go to zero, unless `keep_others` is set.
        Orders are sized at this close, and replace the strategy's market orders still waiting.
        A change worth less than its own costs is not made, unless it closes a position.
        `allocate=False` passes by the allocator. `made_elsewhere` tells the verdict that the
        weights were not worked out from `market`, and so cannot be audited.

        >>> class Half(bw.Strategy):
        ...     def on_start(self, market, account):
        ...         account.target({"A": 0.5, "B": -0.25})
        >>> bw.simulate(Half(), bars, cash=2000).fills["units"].tolist()
        [10.0, -10.0]
        """
        bar, only = self._feed.end - 1, None
        wanted: Any
        if hasattr(weights, "items"):  # a pandas Series too, whose labels must count
            named = self._symbols.named_weights(weights)
            wanted = {column: weight for column, weight in named.items() if abs(weight) > DUST}
            if keep_others:
                only = named
            else:
                self._refuse_undoing(bar, named)
                self._named = bar, wanted
        elif self._broker.takes_baskets and not (self.allocator and allocate):
            wanted = self._symbols.wide_weights(weights)
        else:
            wanted = self._symbols.nonzero_weights(weights)
        if self.allocator and allocate:
            wanted = self._allocated(wanted)
        if made_elsewhere:
            count = len(wanted) if isinstance(wanted, dict) else int(np.count_nonzero(wanted))
            self.record(OUTSIDE_WEIGHTS, symbols=count)
        place_target(self._broker, bar, wanted, tag, only)

    def allocated(self, weights: ArrayLike) -> Floats:
        """A row of weights as the allocator divides them, to be adjusted before `target`."""
        row, wanted = np.zeros(len(self._columns)), self._symbols.nonzero_weights(weights)
        wanted = self._allocated(wanted)
        row[list(wanted)] = list(wanted.values())
        return row

    def order(
        self,
        symbol: str,
        units: float,
        limit: float | None = None,
        stop: float | None = None,
        stop_loss: Level = None,
        take_profit: Level = None,
        *,
        trail: Level = None,
        trailing_stop_loss: Level = None,
        expires_after: int | None = None,
        reduce_only: bool = False,
        at: Literal["open", "close"] = "open",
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
            trail: A stop at this distance, or `percent`, from the best price since now.
            stop_loss: Once filled, get out at this price, or this `percent` from the fill.
            take_profit: Once filled, get out at this price. Either exit cancels the other.
            trailing_stop_loss: A `stop_loss` at this distance from the best price since the fill.
            expires_after: Give up after this many of the symbol's own bars.
            reduce_only: Never trade more than closes the position, and end with the position.
            at: Where in the next bar a market order fills.
            tag: Free text for the tables of orders, fills and trades.
        """
        column = self._symbols.column(symbol)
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
        is_plain = (
            at == "open"
            and (limit is stop is trail is stop_loss is take_profit is trailing_stop_loss is None)
            and expires_after is None
        )
        if reduce_only:
            order.reduce_only = True
        if not is_plain:
            given = Terms(limit, stop, trail, stop_loss, take_profit, trailing_stop_loss)
            try:
                self._set_terms(order, given, expires_after, at)
            except OrderError as error:  # the strategy may catch it and go on
                order.end(REFUSED, str(error))
                raise
        broker.submit(order, is_plain)
        return order

    def protect(
        self,
        symbol: str,
        stop_loss: Level = None,
        take_profit: Level = None,
        *,
        trailing_stop_loss: Level = None,
        tag: str = "",
    ) -> None:
        """Set or move the exits of a position, however it was opened. Those not named stay.

        They follow the position's size, and end with it. A `percent` counts from the entry price.
        If an order is waiting to open or reverse the position, they begin with its fill.

        >>> class BreakEven(BuyTen):
        ...     def on_fill(self, fill, market, account):
        ...         if trade := account.open_trade("A"):
        ...             account.protect("A", stop_loss=trade.entry_price)
        >>> bw.simulate(BreakEven(), bars).trades["exit_reason"].tolist()
        ['stop_loss']
        """
        bar, column = self._feed.end - 1, self._symbols.column(symbol)
        if take_profit is trailing_stop_loss is None and isinstance(stop_loss, float) and not tag:
            # A stop is often moved on every bar, and one near the close passes every check.
            level, close = float(stop_loss), self._portfolio.marks[bar, column]
            if 0.5 * close < level < 2.0 * close and self._broker.move_sole_stop(
                bar, column, level
            ):
                return
        asked = Terms(None, None, None, stop_loss, take_profit, trailing_stop_loss)
        amendments.protect(self._broker, bar, column, asked, tag)

    def modify(
        self,
        order: Order,
        *,
        units: float | None = None,
        limit: float | None = None,
        stop: float | None = None,
        trail: Level = None,
        stop_loss: Level = None,
        take_profit: Level = None,
        trailing_stop_loss: Level = None,
    ) -> None:
        """Change an open order from the next bar on. It stays one order, of the same kind.

        >>> class Chase(bw.Strategy):
        ...     def on_start(self, market, account):
        ...         account.modify(account.order("A", 10, limit=90), limit=101.5)
        >>> bw.simulate(Chase(), bars).levels["limit"].tolist()
        [90.0, 101.5]
        """
        if not (own := self._own(order)):
            raise OrderError(f"{order!r:.60} is no order of this account. Give one that is.")
        given = Terms(limit, stop, trail, stop_loss, take_profit, trailing_stop_loss)
        amendments.modify(self._broker, self._feed.end - 1, own, given, units)

    def cancel(self, what: Order | str | None = None) -> None:
        """Cancel an order, the working orders of a symbol, or all. The broker's own ones stay."""
        if isinstance(what, Order):
            orders = [own, what] if (own := self._own(what)) else []
        else:
            column = None if what is None else self._symbols.column(what)
            orders, self._named = self._broker.working_orders(column), (-1, {})
        for order in orders:
            if order.kind not in FORCED:
                self._broker.cancel(order, self._feed.end - 1, "cancelled by the strategy")

    def point_value(self, symbol: str) -> float:
        """What one unit gains when its price rises by one, in the account's currency now."""
        column = self._symbols.column(symbol)
        return self._portfolio.instruments.point_value(self._feed.end - 1, column)

    def trading_cost(self, symbol: str, weight: float) -> float:
        """What trading this fraction of equity would cost now, one way, as a share of its value."""
        bar, column = self._feed.end - 1, self._symbols.column(symbol)
        value, price = abs(weight) * self.equity, self._portfolio.marks[bar, column]
        unit_value = self._portfolio.instruments.notional(bar, column, 1.0, price)
        if not value * unit_value > 0:
            return math.inf
        units = value / unit_value
        return sum(self._broker.quote(bar, column, units, price)[1:]) / value

    def record(self, table: str, /, **row: Any) -> None:
        """Add a row, stamped with this bar's time, to `result.records[table]` and its CSV file."""
        self._records.tables.setdefault(table, []).append((self._feed.end - 1, row))

    def warn(self, text: str) -> None:
        """Add `text` to the result's notes, which say how often it was given."""
        self.record(WARNINGS, text=str(text))

    def record_forecast(self, prices: Mapping[str, float] | ArrayLike) -> Floats:
        """Have these prices scored against the next scheduled bar. Returns them as an array."""
        if hasattr(prices, "items"):
            forecast = np.full(len(self._columns), np.nan)
            for symbol, price in prices.items():
                forecast[self._symbols.column(symbol)] = price
        else:
            forecast = self._symbols.row("the forecast", prices).copy()
        if np.isinf(forecast).any():
            raise OrderError("a forecast is infinite. Use NaN where there is no forecast.")
        self._records.forecasts[self._feed.end - 1] = forecast
        return read_only(forecast)

    def _allocated(self, wanted: Weights) -> Weights:
        if self.allocator and wanted:
            wanted, failure = allocated(self.allocator, self._market, wanted)
            if failure:
                self.record("allocator_failures", reason=failure)
        return wanted

    def _own(self, order: object) -> Order | None:
        """By id, since the strategy may hold a copy, such as one that was pickled."""
        if not isinstance(order, Order) or not (own := self._broker.orders.get(order.id)):
            return None
        return own if (own.symbol, own.kind) == (order.symbol, order.kind) else None

    def _set_terms(self, order: Order, given: Terms, expires_after: int | None, at: str) -> None:
        if expires_after is not None:
            set_expiry(order, expires_after)
        pricing = Pricing(self._portfolio, order.bar, order.column)
        order.terms = terms = pricing.checked(given, math.copysign(1, order.quantity))
        order.kind, order.has_bracket = kind_of(terms), has_bracket(terms)
        if at == "close" and order.kind is MARKET:
            order.kind = MARKET_ON_CLOSE
        elif at != "open":
            raise OrderError(f"at is {at!r}. Give 'open', or 'close' with no limit, stop or trail.")

    def _refuse_undoing(self, bar: int, named: Mapping[int, float]) -> None:
        """A loop that sets one symbol's weight at a time would hold only the last."""
        when, earlier = self._named
        if when == bar and named and earlier and earlier.keys().isdisjoint(named):
            symbol = self._market.symbols[next(iter(earlier))]
            raise OrderError(
                f"this target leaves out {symbol}, and so undoes an earlier one of the same bar. "
                "Give all weights in one target, or pass keep_others=True. To replace the "
                f"earlier target, name {symbol} with a weight of 0."
            )
