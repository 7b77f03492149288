"""A strategy on a paper account of its own, taken bar by bar beside a real one."""

import copy
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from barwise.core.arrays import Flags, Floats
from barwise.core.bars import Bars
from barwise.core.calendar import PERIODS, period_ends
from barwise.core.errors import BarwiseError, OrderError
from barwise.core.resampling import Periods
from barwise.simulator.broker import SimulatedBroker
from barwise.simulator.engine import PreparedStrategy, Simulation
from barwise.simulator.ledger import Event
from barwise.simulator.listings import carried_over_gaps
from barwise.simulator.state import AccountState, account_state
from barwise.trading.account import OUTSIDE_WEIGHTS, WARNINGS, Account
from barwise.trading.orders import CANCELLED, FORCED, OPEN, TARGET, OrderKind
from barwise.trading.strategy import hears_fills

_FOLLOWED = {TARGET, OrderKind.DELISTING, OrderKind.WITHDRAWAL, *FORCED}
_SHARED_TABLES = (OUTSIDE_WEIGHTS, "allocator_failures")


def ends_of(bars: Bars, period: str) -> Flags:
    """The last bar of each period. The newest counts only if its period is over.

    A blend has no schedule of its own, so signals could not call such a rebalance provisional.
    """
    ends = period_ends(bars.trading_day, period)
    ends[-1] = Periods(bars, period, "start").is_closing[-1]
    return ends


class _PaperBroker(SimulatedBroker):
    def pay_in(self, bar: int, amount: float) -> None:
        """At the close of the next bar. Real deposits are not known in advance."""
        self.deposits[bar], self._uses_close = amount, True
        self.wake(bar)


class Sleeve(Simulation):
    """It opens at the close of `bar`, with a `share` of the `real` account and its deposits.

    It has the real one's terms, but no lots: its rounding would be scaled up with its weights.
    With a `state` it goes on from that close.

    Attributes:
        bar: The last close that it has reached.
        due: The bars on which its strategy is still to be called.
        was_called: Whether it was at that close.
    """

    broker_type = _PaperBroker
    broker: _PaperBroker

    def __init__(
        self,
        ready: PreparedStrategy,
        real: Account,
        bar: int,
        share: float,
        state: AccountState | None = None,
    ) -> None:
        broker, delisted = real._broker, real._feed.delisted
        assert isinstance(broker, SimulatedBroker)
        bars = broker.bars
        config = copy.deepcopy(broker.config, {id(bars): bars})  # cost models may keep state
        instruments = {symbol: replace(own, lot=None) for symbol, own in config.instruments.items()}
        cash = share * broker.portfolio.equity(bar)
        config = replace(config, cash=cash, lot=None, instruments=instruments, deposits=None)
        first = bar + (not config.fill_at_close)
        super().__init__(bars, config, first, state=state, delisted=delisted)
        self.ready, self.share, self.bar, self.was_called = ready, share, self.opened, False
        self._feed.features = bars.extras | carried_over_gaps(ready.features, bars, delisted)
        self._feed.end = self.bar + 1
        self.account.allocator = ready.allocator
        self._seen = self.broker.next_id
        self._waiting = [order.id for order in self.account.open_orders]
        self.due = set(self._scheduled(ready, self.bar, len(bars)))
        if ready.strategy.schedule in PERIODS and not ends_of(bars, ready.strategy.schedule)[-1]:
            self.due.discard(len(bars) - 1)
        if not state:
            try:
                ready.strategy.on_start(self.market, self.account)
            except BarwiseError as error:
                self._name_in(error)
                raise

    def state(self) -> AccountState:
        return account_state(self.broker, self.bar)

    def paid_in(self, bar: int) -> float:
        """At this close. A withdrawal may have found less than it asked for."""
        if bar not in self.broker.deposits:
            return 0.0
        events = self.broker.ledger.events()
        return -float(
            events["value"][(events["kind"] == Event.DEPOSIT) & (events["bar"] == bar)].sum()
        )

    def go_to(self, last: int, deposits: Mapping[int, float]) -> set[int]:
        """With the real account's `deposits`. Returns the columns of new and cancelled orders."""
        try:
            for bar in range(self.bar + (self.bar not in self.due), last + 1):
                if self.broker.ruined_at is None:
                    self._step(bar, deposits.get(bar, 0.0))
                self.bar = bar
            return self._traded()
        except BarwiseError as error:
            self._name_in(error)
            raise

    def intended_weights(self, bar: int) -> Floats:
        if self.broker.ruined_at is not None or self.account.equity <= 0:
            return np.zeros(len(self.bars.symbols))
        return super().intended_weights(bar)

    def pass_on_records(self, account: Account) -> None:
        """Under this part's name, but for the tables that the result and the verdict look for."""
        name, tables = self.ready.name, self._records.tables
        for table, rows in tables.items():
            for _, row in rows:
                if table == WARNINGS:
                    account.warn(f"{name}: {row['text']}")
                else:
                    account.record(table if table in _SHARED_TABLES else f"{name}.{table}", **row)
        tables.clear()
        self._records.forecasts.clear()

    def _step(self, bar: int, deposit: float) -> None:
        strategy = self.ready.strategy
        if deposit and bar > self.bar:
            self.broker.pay_in(bar, self.share * deposit)
        if not self._advance(
            bar, strategy if hears_fills(strategy) or self.broker.deposits else None
        ):
            self.account.warn("it was ruined, and stays out")
            return
        self._feed.end, self.was_called = bar + 1, bar in self.due
        if self.was_called:
            self.due.remove(bar)
            strategy.on_bar(self.market, self.account)

    def _traded(self) -> set[int]:
        broker = self.broker
        if not self._waiting and self._seen == broker.next_id:
            return set()
        earlier = [broker.orders[id] for id in self._waiting]
        new = [broker.orders[id] for id in range(self._seen, broker.next_id)]
        if broker.ruined_at is None and any(order.kind not in _FOLLOWED for order in new):
            raise OrderError(
                "it places orders of its own, and only targets can be netted. Have it trade by "
                "account.target, or run it outside the blend."
            )
        self._seen = broker.next_id
        self._waiting = [order.id for order in earlier + new if order.status is OPEN]
        cancelled = [order for order in earlier if order.status is CANCELLED]
        return {order.column for order in cancelled + new}

    def _name_in(self, error: BarwiseError) -> None:
        error.args = (f"its part '{self.ready.name}': {error}",)
