"""A strategy on a paper account of its own, taken bar by bar beside a real one."""

import copy
from dataclasses import replace

import numpy as np

from barwise.core.arrays import Flags, Floats
from barwise.core.bars import Bars
from barwise.core.calendar import PERIODS, period_ends
from barwise.core.errors import OrderError
from barwise.core.resampling import Periods
from barwise.simulator.broker import SimulatedBroker
from barwise.simulator.engine import PreparedStrategy, Simulation
from barwise.simulator.ledger import Event
from barwise.simulator.listings import carried_over_gaps
from barwise.trading.account import OUTSIDE_WEIGHTS, WARNINGS, Account
from barwise.trading.market import Feed
from barwise.trading.orders import FORCED, TARGET, OrderKind
from barwise.trading.strategy import Strategy

_FOLLOWED = {TARGET, OrderKind.DELISTING, *FORCED}
_SHARED_TABLES = (OUTSIDE_WEIGHTS, "allocator_failures")


def ends_of(bars: Bars, period: str) -> Flags:
    """The last bar of each period. The newest counts only if its period is over.

    A blend has no schedule of its own, so signals could not call such a rebalance provisional.
    """
    ends = period_ends(bars.trading_day, period)
    ends[-1] = Periods(bars, period, "start").is_closing[-1]
    return ends


class Sleeve(Simulation):
    """It opens at the close of `bar`, with a `share` of the `real` account and its deposits.

    It has the real one's terms, but no lots: its rounding would be scaled up with its weights.
    """

    def __init__(
        self, ready: PreparedStrategy, real: SimulatedBroker, feed: Feed, bar: int, share: float
    ) -> None:
        bars = real.bars
        config = copy.deepcopy(real.config, {id(bars): bars})  # cost models may keep state
        instruments = {symbol: replace(own, lot=None) for symbol, own in config.instruments.items()}
        cash = share * real.portfolio.equity(bar)
        config = replace(config, cash=cash, lot=None, instruments=instruments)
        super().__init__(bars, config, bar + (not config.fill_at_close), delisted=feed.delisted)
        self.broker.deposits = {
            row: share * paid for row, paid in real.deposits.items() if row > bar
        }
        self._feed.features = bars.extras | carried_over_gaps(ready.features, bars, feed.delisted)
        self.account.allocator = ready.allocator
        self._ready, self._seen = ready, 0
        self._due = set(self._scheduled(ready, bar, len(bars)))
        if ready.strategy.schedule in PERIODS and not ends_of(bars, ready.strategy.schedule)[-1]:
            self._due.discard(len(bars) - 1)

    def paid_in(self, bar: int) -> float:
        """At this close. A withdrawal may have found less than it asked for."""
        if bar not in self.broker.deposits:
            return 0.0
        events = self.broker.ledger.events()
        return -float(
            events["value"][(events["kind"] == Event.DEPOSIT) & (events["bar"] == bar)].sum()
        )

    def step(self, bar: int) -> set[int]:
        """Go through the next bar, and return the columns in which there are new orders."""
        strategy, broker = self._ready.strategy, self.broker
        listens = getattr(strategy.on_fill, "__func__", None) is not Strategy.on_fill
        listener = strategy if listens or broker.deposits else None
        if broker.ruined_at is not None:
            return set()
        if not self._advance(bar, listener):
            self.account.warn("it was ruined, and stays out")
        else:
            self._feed.end = bar + 1
            if bar == self.opened:
                strategy.on_start(self.market, self.account)
            if bar in self._due:
                strategy.on_bar(self.market, self.account)
        orders = [broker.orders[id] for id in range(self._seen, broker.next_id)]
        self._seen = broker.next_id
        if broker.ruined_at is None and any(order.kind not in _FOLLOWED for order in orders):
            raise OrderError(
                "it places orders of its own, and only targets can be netted. Have it trade by "
                "account.target, or run it outside the blend."
            )
        return {order.column for order in orders}

    def intended_weights(self, bar: int) -> Floats:
        if self.broker.ruined_at is not None or self.account.equity <= 0:
            return np.zeros(len(self.bars.symbols))
        return super().intended_weights(bar)

    def pass_on_records(self, account: Account) -> None:
        """Under this part's name, but for the tables that the result and the verdict look for."""
        name, tables = self._ready.name, self._records.tables
        for table, rows in tables.items():
            for _, row in rows:
                if table == WARNINGS:
                    account.warn(f"{name}: {row['text']}")
                else:
                    account.record(table if table in _SHARED_TABLES else f"{name}.{table}", **row)
        tables.clear()
        self._records.forecasts.clear()
