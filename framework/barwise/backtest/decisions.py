"""What a strategy decided, written down at the moment when it did."""

from collections.abc import Callable
from typing import Any, NamedTuple

from barwise.simulator.engine import Simulation
from barwise.trading.account import Account
from barwise.trading.market import Market
from barwise.trading.orders import OPEN, TERMS, Fill, Order
from barwise.trading.strategy import Strategy


class Decision(NamedTuple):
    """An order placed or cancelled. A copy, since the broker goes on to change the order."""

    bar: int
    action: str  # "place" or "cancel"
    symbol: str
    kind: str
    units: float
    terms: dict[str, float]
    tag: str

    @classmethod
    def of(cls, order: Order, bar: int, action: str) -> Decision:
        terms = {
            name: float(price) for name in TERMS if (price := getattr(order, name)) is not None
        }
        units = float(order.units - order.filled)
        return cls(bar, action, order.symbol, str(order.kind), units, terms, order.tag)


class Recorder(Strategy):
    """Stands in for a strategy in `simulation`, and notes its decisions.

    Attributes:
        called: The bars on which the strategy had its say.
    """

    def __init__(self, strategy: Strategy, simulation: Simulation) -> None:
        self.strategy = strategy
        self.broker = simulation.broker
        vars(self).update(schedule=strategy.schedule, forecast_feature=strategy.forecast_feature)
        self.decisions: list[Decision] = []
        self.called: list[int] = []

    def on_start(self, market: Market, account: Account) -> None:
        self._call(self.strategy.on_start, market, account)

    def on_bar(self, market: Market, account: Account) -> None:
        self._call(self.strategy.on_bar, market, account)

    def on_fill(self, fill: Fill, market: Market, account: Account) -> None:
        if type(self.strategy).on_fill is not Strategy.on_fill:
            self._call(self.strategy.on_fill, market, account, fill)

    def _call(
        self, method: Callable[..., None], market: Market, account: Account, *fill: Any
    ) -> None:
        bar, broker = len(market) - 1, self.broker
        working, first = account.open_orders, broker.next_id
        method(*fill, market, account)
        self.called.append(bar)
        self.decisions += [Decision.of(o, bar, "cancel") for o in working if o.status is not OPEN]
        placed = [broker.orders[id] for id in range(first, broker.next_id)]
        self.decisions += [Decision.of(o, bar, "place") for o in placed if o.status is OPEN]
