"""What a strategy decided, written down at the moment when it did."""

from collections.abc import Callable
from typing import Any, NamedTuple

from barwise.simulator.engine import Simulation
from barwise.trading.account import Account
from barwise.trading.market import Market
from barwise.trading.orders import OPEN, Fill, Order, Percent
from barwise.trading.strategy import Strategy, hears_fills


class Decision(NamedTuple):
    """An order placed, modified or cancelled. A copy, since the broker goes on to change it."""

    bar: int
    action: str  # "place", "modify" or "cancel"
    symbol: str
    kind: str
    units: float
    terms: dict[str, float]
    tag: str
    order: int
    reduce_only: bool

    @classmethod
    def of(cls, order: Order, bar: int, action: str) -> Decision:
        terms = {}
        for name, term in order.terms._asdict().items():
            if isinstance(term, Percent):
                terms[f"{name}_percent"] = term.value
            elif term is not None:
                terms[name] = float(term)
        units = float(order.units - order.filled)
        kind, tag = str(order.kind), order.tag
        return cls(bar, action, order.symbol, kind, units, terms, tag, order.id, order.reduce_only)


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
        if hears_fills(self.strategy):
            self._call(self.strategy.on_fill, market, account, fill)

    def on_deposit(self, amount: float, market: Market, account: Account) -> None:
        if type(self.strategy).on_deposit is not Strategy.on_deposit:
            self._call(self.strategy.on_deposit, market, account, amount)

    def _call(
        self, method: Callable[..., None], market: Market, account: Account, *event: Any
    ) -> None:
        bar, broker = len(market) - 1, self.broker
        working = [(order, order.terms, order.units) for order in account.open_orders]
        first = broker.next_id
        method(*event, market, account)
        self.called.append(bar)
        for order, terms, units in working:
            if order.status is not OPEN:
                self.decisions.append(Decision.of(order, bar, "cancel"))
            elif (order.terms, order.units) != (terms, units):
                self.decisions.append(Decision.of(order, bar, "modify"))
        placed = [broker.orders[id] for id in range(first, broker.next_id)]
        self.decisions += [Decision.of(o, bar, "place") for o in placed if o.status is OPEN]
