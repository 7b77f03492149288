"""What a strategy can do: place orders, and read its positions."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from barwise.arrays import Floats, Indices, read_only
from barwise.errors import BarwiseError, OrderError, PluginError, suggest
from barwise.simulation.broker import Broker
from barwise.simulation.market import Market
from barwise.simulation.orders import CANCELLED, DUST, OPEN, REFUSED, Order
from barwise.simulation.terms import Allocator

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Account:
    """One account for all symbols. Every figure is as of the current bar's close."""

    def __init__(self, market: Market, broker: Broker) -> None:
        self._market = market
        self._broker = broker
        self._ledger = broker.ledger
        self._columns = {symbol: column for column, symbol in enumerate(market.symbols)}
        self._delisted: list[int] = market._delisted.tolist()
        self._allocator: Allocator | None = None
        self._own_bars: dict[int, Indices] = {}
        self._forecasts: dict[int, Floats] = {}
        self._tables: defaultdict[str, list[tuple[int, dict[str, Any]]]] = defaultdict(list)

    @property
    def cash(self) -> float:
        return self._ledger.settled_cash(self._market._end - 1)

    @property
    def equity(self) -> float:
        return self._ledger.equity(self._market._end - 1)

    @property
    def positions(self) -> Floats:
        """Signed units of each symbol."""
        held = self._ledger.held
        positions = np.zeros(len(self._columns))
        positions[list(held)] = list(held.values())
        return positions

    @property
    def weights(self) -> Floats:
        """Each position's signed share of the equity, as `target` takes them."""
        prices = np.abs(np.nan_to_num(self._market.last_close[-1]))
        weights: Floats = self.positions * prices * self._ledger.multiplier / self.equity
        return weights

    @property
    def open_orders(self) -> list[Order]:
        """The orders still working, oldest first, with the exits of brackets."""
        return self._broker.working_orders()

    def position(self, symbol: str) -> float:
        try:
            return self._ledger.held.get(self._columns[symbol], 0.0)
        except (KeyError, TypeError):
            raise self._unknown(symbol) from None

    def target(self, weights: Mapping[str, float] | ArrayLike, tag: str = "") -> None:
        """Trade to these fractions of equity, negative for short. Symbols left out go to zero.

        Orders are sized at this close, and replace the strategy's market orders still waiting.
        A change worth less than its own costs is not made, unless it closes a position.
        """
        wanted = self._by_column(weights)
        if self._allocator and wanted:
            wanted = self._allocated(self._allocator, wanted)
        broker, ledger, bar = self._broker, self._ledger, self._market._end - 1
        executor, held = broker.executor, ledger.held
        for order in broker.queue:
            if order.kind in ("target", "market"):
                order.end(CANCELLED, "replaced by a later target")
        equity = ledger.equity(bar)
        # By name, so that the order of the data's columns changes nothing.
        for column in sorted({**held, **wanted}, key=self._market.symbols.__getitem__):
            position = held.get(column, 0.0)
            weight = wanted.get(column)
            units = -position
            if weight:
                price = ledger.marks[bar, column]
                unit_value = abs(price) * ledger.multiplier[column]
                if not unit_value > 0:
                    order = broker.new_order(bar, column, math.nan, "target")
                    order.end(REFUSED, "the symbol has no price to size the order by")
                    continue
                goal = weight * equity / unit_value
                if executor.lots[column]:
                    whole = executor.in_lots(bar, column, goal)
                    if not whole and not position:
                        order = broker.new_order(bar, column, goal, "target")
                        order.end(REFUSED, "not a whole lot")
                        continue
                    if whole:
                        units = executor.in_lots(bar, column, whole - position, 0.5)
                else:
                    units += goal
                if position * (position + units) > 0:
                    value = abs(units) * unit_value
                    if value < DUST * equity or value <= executor.cost(bar, column, units, price):
                        continue
            order = broker.new_order(bar, column, units, "target")
            if position * units < 0 <= position * (position + units):
                order.reduce_only = True
            elif weight == 1 == ledger.margin[column] and len(wanted) == 1:
                order.all_in = True
            if tag:
                order.tag = str(tag)
            if self._delisted[column] <= bar:
                order.end(REFUSED, "the symbol was delisted")
            else:
                broker.queue.append(order)
                broker.due = bar + 1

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
        try:
            column = self._columns[symbol]
        except (KeyError, TypeError):
            raise self._unknown(symbol) from None
        if type(units) is not float or units - units != 0:
            units = _finite(f"the size of an order for {symbol}", units)
        if not units:
            return None
        broker, bar = self._broker, self._market._end - 1
        order = broker.new_order(bar, column, units, "market")
        if tag:
            order.tag = str(tag)
        if expires_after is not None:
            order.last_bar = self._bar_after(bar, column, expires_after)
        if limit is not None or stop is not None or trail is not None:
            self._set_prices(order, limit, stop, trail)
        if stop_loss is not None or take_profit is not None or trailing_stop_loss is not None:
            self._set_bracket(order, stop_loss, take_profit, trailing_stop_loss)

        if self._delisted[column] <= bar:
            order.end(REFUSED, "the symbol was delisted")
        elif order.kind == "market":
            broker.queue.append(order)
            broker.due = bar + 1
        else:
            broker.resting.add(order, bar)
            broker.due = min(broker.due, broker.resting.due)
        return order

    def cancel(self, what: Order | str | None = None) -> None:
        """Cancel an order, the working orders of a symbol, or all. The broker's own ones stay."""
        if isinstance(what, Order):
            orders = [what]
        elif what is None or what in self._columns:
            orders = [order for order in self.open_orders if what in (None, order.symbol)]
        else:
            raise self._unknown(what)
        for order in orders:
            if order.status is OPEN and order.kind not in ("margin_call", "left_universe"):
                order.end(CANCELLED, "cancelled by the strategy")

    def trading_cost(self, symbol: str, weight: float) -> float:
        """What trading this fraction of equity would cost now, one way, as a share of its value."""
        if symbol not in self._columns:
            raise self._unknown(symbol)
        bar, column = self._market._end - 1, self._columns[symbol]
        value, price = abs(weight) * self.equity, self._ledger.marks[bar, column]
        if not value * abs(price) > 0:
            return math.inf
        units = value / abs(price) / self._ledger.multiplier[column]
        return self._broker.executor.cost(bar, column, units, price) / value

    def record(self, table: str, /, **row: Any) -> None:
        """Add a row, stamped with this bar's time, to `result.records[table]` and its CSV file."""
        self._tables[table].append((self._market._end - 1, row))

    def record_forecast(self, prices: Mapping[str, float] | ArrayLike) -> Floats:
        """Have these prices scored against the next scheduled bar. Returns them as an array."""
        if hasattr(prices, "items"):
            forecast = np.full(len(self._columns), np.nan)
            for symbol, price in prices.items():
                if symbol not in self._columns:
                    raise self._unknown(symbol)
                forecast[self._columns[symbol]] = price
        else:
            forecast = self._per_symbol("the forecast", prices).copy()
        if np.isinf(forecast).any():
            raise OrderError("a forecast is infinite. Use NaN where there is no forecast.")
        self._forecasts[self._market._end - 1] = forecast
        return read_only(forecast)

    def _unknown(self, symbol: object) -> OrderError:
        return OrderError(f"there is no symbol {symbol!r}. {suggest(symbol, self._columns)}")

    def _per_symbol(self, what: str, values: Any) -> Floats:
        try:
            array = np.array(values, dtype=np.float64, copy=None, ndmin=1)
        except (TypeError, ValueError):
            array = None
        if array is None or values is None or array.shape != (len(self._columns),):
            found = repr(values)[:60] if array is None or values is None else f"shape {array.shape}"
            raise OrderError(
                f"{what} must be one number for each of the {len(self._columns)} symbols, not "
                f"{found}. Give a mapping by symbol, or one row such as market['name'][-1]."
            )
        return array

    def _by_column(self, weights: Any) -> dict[int, float]:
        """The weights that are not zero."""
        wanted = {}
        if hasattr(weights, "items"):  # a pandas Series too, whose labels must count
            for symbol, weight in weights.items():
                if symbol not in self._columns:
                    raise self._unknown(symbol)
                if type(weight) is not float or weight - weight != 0:
                    weight = _finite(f"the weight of {symbol}", weight)
                if weight:
                    wanted[self._columns[symbol]] = weight
            return wanted
        array = self._per_symbol("the weights", weights)
        for column in array.nonzero()[0].tolist():
            wanted[column] = weight = array.item(column)
            if weight - weight != 0:
                _finite(f"the weight of {self._market.symbols[column]}", weight)
        return wanted

    def _allocated(self, allocator: Allocator, wanted: dict[int, float]) -> dict[int, float]:
        """The same picks, sides and gross exposure, divided as the allocator says."""
        columns = sorted(wanted, key=self._market.symbols.__getitem__)
        given = np.array([wanted[column] for column in columns])
        try:
            shares = np.asarray(allocator.weights(self._market, np.array(columns), np.sign(given)))
        except BarwiseError as error:
            self.record("allocator_failures", reason=str(error))
            shares = np.ones(len(columns))
        if shares.shape != given.shape or not ((shares >= 0).all() and 0 < shares.sum() < np.inf):
            raise PluginError(
                f"the allocator {type(allocator).__name__} returned {shares}. "
                f"It must give {len(columns)} finite shares, none negative and not all zero."
            )
        weights = np.sign(given) * shares / shares.sum() * np.abs(given).sum()
        return {c: weight for c, weight in zip(columns, weights.tolist(), strict=True) if weight}

    def _bar_after(self, bar: int, column: int, count: int) -> int | None:
        if not isinstance(count, Integral) or count < 1:
            raise OrderError(f"expires_after is {count!r}. Give a whole number of bars, from 1.")
        if column not in self._own_bars:
            self._own_bars[column] = np.flatnonzero(~np.isnan(self._broker.bars.close[:, column]))
        own = self._own_bars[column]
        index = own.searchsorted(bar, side="right") + count - 1
        return int(own[index]) if index < len(own) else None

    def _set_prices(
        self, order: Order, limit: float | None, stop: float | None, trail: float | None
    ) -> None:
        if trail is not None:
            if limit is not None or stop is not None:
                raise OrderError("trail sets the stop itself. Leave out stop and limit.")
            order.kind, order.trail = "trailing_stop", _distance("trail", trail)
            price = self._ledger.marks[order.bar, order.column]
            if price != price:
                raise OrderError(f"{order.symbol} has no price to trail yet. Wait for its bars.")
            order.stop = price + math.copysign(order.trail, order.units)
            return
        order.limit = None if limit is None else _finite("limit", limit)
        order.stop = None if stop is None else _finite("stop", stop)
        order.kind = "limit" if stop is None else "stop" if limit is None else "stop_limit"

    def _set_bracket(
        self,
        order: Order,
        stop_loss: float | None,
        take_profit: float | None,
        trailing_stop_loss: float | None,
    ) -> None:
        if trailing_stop_loss is not None:
            if stop_loss is not None:
                raise OrderError("an order has both stop_loss and trailing_stop_loss. Keep one.")
            order.trailing_stop_loss = _distance("trailing_stop_loss", trailing_stop_loss)
        order.stop_loss = None if stop_loss is None else _finite("stop_loss", stop_loss)
        order.take_profit = None if take_profit is None else _finite("take_profit", take_profit)

        # Where the order is expected to fill: the last close, unless a stop or limit moves that.
        side = math.copysign(1, order.units)
        entry = self._ledger.marks[order.bar, order.column]
        if order.stop is not None and not side * entry > side * order.stop:
            entry = order.stop
        if order.limit is not None and not side * entry < side * order.limit:
            entry = order.limit
        for name, price, direction in (
            ("stop_loss", order.stop_loss, -side),
            ("take_profit", order.take_profit, side),
        ):
            if price is not None and direction * (price - entry) <= 0:
                raise OrderError(
                    f"{name} {price:g} is on the wrong side for a {'buy' if side > 0 else 'sale'} "
                    f"of {order.symbol} at {entry:g}. It is a price, not a distance or a rate: "
                    f"put it {'above' if direction > 0 else 'below'} {entry:g}."
                )
        order.has_bracket = True
        self._broker.resting.use()


def _finite(what: str, value: object) -> float:
    if isinstance(value, np.ndarray) and value.size == 1:  # a row of a one-symbol market
        value = value.item()
    if not isinstance(value, Real | np.bool_):
        raise OrderError(f"{what} is {value!r:.60}. Give one number.")
    if not math.isfinite(value):
        raise OrderError(
            f"{what} is {value}. Give a finite number: indicators are NaN until they have "
            "enough bars, and prices are NaN where a symbol has no bar."
        )
    return float(value)


def _distance(what: str, value: object) -> float:
    distance = _finite(what, value)
    if distance <= 0:
        raise OrderError(f"{what} is {distance:g}. Give a distance in price, above zero.")
    return distance
