"""Orders, their fates, and fills."""

from dataclasses import dataclass
from enum import StrEnum, auto
from operator import attrgetter
from typing import Any, NamedTuple, NoReturn

import numpy as np

from barwise.core.errors import OrderError
from barwise.trading.versions import Versions


class _Text(StrEnum):
    def __repr__(self) -> str:
        """That of plain text, since a list of them may be written to a table."""
        return repr(self.value)


class Status(_Text):
    """An order's fate. Each equals its name in lower case, as `order.status == "filled"`."""

    OPEN = auto()
    FILLED = auto()
    SHRUNK = auto()
    REFUSED = auto()
    EXPIRED = auto()
    CANCELLED = auto()


class OrderKind(_Text):
    MARKET = auto()
    TARGET = auto()
    MARKET_ON_CLOSE = auto()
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
    WITHDRAWAL = auto()


# A module's names are quicker to look up than an enum's members.
OPEN, FILLED, SHRUNK, REFUSED, EXPIRED, CANCELLED = Status
MARKET, TARGET, MARKET_ON_CLOSE = OrderKind.MARKET, OrderKind.TARGET, OrderKind.MARKET_ON_CLOSE
STOP_LOSS, TAKE_PROFIT = OrderKind.STOP_LOSS, OrderKind.TAKE_PROFIT
FORCED = {OrderKind.MARGIN_CALL, OrderKind.LEFT_UNIVERSE}  # market orders that cannot be cancelled
AT_MARKET = {MARKET, TARGET, MARKET_ON_CLOSE, *FORCED}
AT_CLOSE = {MARKET_ON_CLOSE, OrderKind.WITHDRAWAL}
NO_ROOM = "not enough cash or margin"
NO_PRICE = "the symbol has no price to size the order by"
NOT_WORTH_IT = "worth less than its costs"
WAS_DELISTED = "the symbol was delisted"
# Sizes this close, relatively, are equal: 0.1 + 0.2 units sold as 0.3 leave nothing.
DUST = 1e-9


@dataclass(frozen=True)
class Percent:
    """What `percent` returns."""

    value: float

    def __repr__(self) -> str:
        return f"percent({self.value:g})"


Level = float | Percent | None


class Terms(NamedTuple):
    """The prices and distances that an order was given."""

    limit: float | None = None
    stop: float | None = None
    trail: Level = None
    stop_loss: Level = None
    take_profit: Level = None
    trailing_stop_loss: Level = None


TERMS = Terms._fields
_new_tuple = tuple.__new__  # in a third of the time of calling a NamedTuple
DISTANCES = ("trail", "trailing_stop_loss")


def _read_only(path: str) -> Any:
    """An attribute that the broker would not notice a change of."""

    def refuse(order: Order, value: object) -> NoReturn:
        raise OrderError(
            "assigning to an order changes nothing at the broker. Use account.modify(order, "
            "limit=..., stop=...), or account.protect(symbol, stop_loss=..., take_profit=...) "
            "for the exits of a position."
        )

    return property(attrgetter(path), refuse)


class Order:
    """An order and its fate. Read it freely; change it with `account.modify` or `account.cancel`.

    >>> class Bid(bw.Strategy):
    ...     def on_start(self, market, account):
    ...         self.order = account.order("A", 10, limit=90, expires_after=2)
    >>> order = bw.simulate(Bid(), bars).strategy.order
    >>> order, order.status == "expired", order.reason
    (<Order 0: limit +10 A, expired>, True, 'not filled in time')

    Attributes:
        units: The signed size asked for.
        filled: The signed size traded so far.
        stop: As placed or last moved. A trailing stop's own moves show once it has ended.
        kind: "market", "market_on_close", "limit", "stop", "stop_limit", "trailing_stop" or
            "target"; "stop_loss" or "take_profit" for exits; "margin_call", "ruin", "delisting",
            "left_universe" or "withdrawal" for the broker's own orders.
        status: "open", "filled", "shrunk", "refused", "expired" or "cancelled".
        reason: Why the order was not simply filled.
        versions: Once its terms have changed, each of them with the bar on which it was set.
    """

    units = _read_only("quantity")
    expires_after = _read_only("lifetime")
    limit = _read_only("terms.limit")
    stop = _read_only("terms.stop")
    trail = _read_only("terms.trail")
    stop_loss = sl = _read_only("terms.stop_loss")
    take_profit = tp = _read_only("terms.take_profit")
    trailing_stop_loss = _read_only("terms.trailing_stop_loss")

    # Defaults live on the class, so a plain market order pays only for the fields it sets.
    terms = Terms()
    versions: Versions | tuple[()] = ()
    tag = ""
    reason = ""
    lifetime: int | None = None
    has_bracket = False
    covers_position = False  # it, or its bracket's exits, follow the position's size
    all_in = False  # spends the cash there is at the fill, whatever the gap
    last_bar: int | None = None  # on which it expires, if the data reaches that far
    cancelled_at: int | None = None  # the last close up to which a resting order worked
    trails_own_bar = False  # an exit whose entry came before the extremes of that bar
    parent: int | None = None  # the id of the entry whose bracket it belongs to
    sibling: Order | None = None  # the other exit of a bracket

    def __init__(self, id: int, bar: int, symbol: str, column: int, units: float, kind: OrderKind):
        self.id = id
        self.bar = bar
        self.symbol = symbol
        self.column = column
        self.quantity = units
        self.kind = kind
        self.filled = 0.0
        self.status = OPEN
        self.reduce_only = False

    def end(self, status: Status, reason: str) -> None:
        """Settle the fate of an order that is still open."""
        if self.status is OPEN:
            self.status = status
            self.reason = reason

    def revise(self, bar: int, terms: Terms) -> None:
        """Take on new terms, and keep the old ones on record."""
        if terms != self.terms:
            if not isinstance(self.versions, Versions):
                self.versions = Versions(self.bar, self.terms)
            self.versions.add(bar, terms)
            self.terms = terms

    def move_stop(self, bar: int, stop: float) -> None:
        """`revise`, for an order whose only term is a stop."""
        terms = _new_tuple(Terms, (None, stop, None, None, None, None))
        if type(versions := self.versions) is not Versions:
            self.revise(bar, terms)
        else:
            versions.bars.append(bar)
            versions.stops.append(stop)
            self.terms = terms

    @property
    def first_terms(self) -> Terms:
        return self.versions[0][1] if self.versions else self.terms

    @property
    def revised_at(self) -> int:
        """The bar on which its terms were last set."""
        return self.versions[-1][0] if self.versions else self.bar

    def all_versions(self) -> list[tuple[int, Terms]]:
        return list(self.versions) or [(self.bar, self.terms)]

    def __repr__(self) -> str:
        return f"<Order {self.id}: {self.kind} {self.units:+g} {self.symbol}, {self.status}>"


class Fill(NamedTuple):
    """One trade, as `on_fill` receives it. `price` includes slippage.

    >>> class Loud(BuyTen):
    ...     def on_fill(self, fill, market, account):
    ...         print(fill.kind, fill.symbol, fill.units, fill.price)
    >>> result = bw.simulate(Loud(), bars)
    market A 10.0 102.0
    """

    time: np.datetime64
    symbol: str
    units: float
    price: float
    fee: float
    tag: str
    order: Order

    @property
    def kind(self) -> OrderKind:
        """The kind of the order that it came from."""
        return self.order.kind


class OpenTrade(NamedTuple):
    """A position since it was last flat or on the other side, as of the current close.

    >>> class Report(BuyTen):
    ...     schedule = "weekly"
    ...     def on_bar(self, market, account):
    ...         trade = account.open_trade("A")
    ...         print(trade.entry_price, trade.bars_held, trade.profit)
    >>> result = bw.simulate(Report(), bars)
    102.0 3 80.0

    Attributes:
        entry_price: The average cost of the units held, slippage included.
        bars_held: The symbol's own bars since the first fill: 0 on that bar.
        profit: In the account's currency, after fees, with the parts already closed.
        stop_loss: Where the nearest stop-loss now stands, if there is one. So for `take_profit`.
    """

    symbol: str
    units: float
    entry_price: float
    entry_time: np.datetime64
    bars_held: int
    profit: float
    stop_loss: float | None
    take_profit: float | None

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise OrderError(
            f"assigning to a trade's {name} changes nothing at the broker. "
            f"Use account.protect({self.symbol!r}, stop_loss=..., take_profit=...)."
        )
