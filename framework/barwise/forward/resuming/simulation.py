"""A simulation that goes on from a stored close, and does not know the bar after the newest."""

import copy
from dataclasses import dataclass, replace

from barwise.backtest.context import BacktestContext
from barwise.core.arrays import Indices
from barwise.core.bars import Bars
from barwise.core.calendar import PERIODS
from barwise.forward.market.clock import ends_period
from barwise.forward.resuming import memory
from barwise.forward.resuming.marks import Mark, marks_of, revalued
from barwise.forward.resuming.recall import Recall
from barwise.simulator.broker import SimulatedBroker
from barwise.simulator.deposits import Deposits
from barwise.simulator.engine import PreparedStrategy, Simulation
from barwise.simulator.schedule import scheduled_bars
from barwise.simulator.state import AccountState
from barwise.trading.strategy import Strategy


@dataclass(frozen=True)
class _PromptDeposits(Deposits):
    def by_bar(self, bars: Bars) -> dict[int, float]:
        """The newest bar has its deposit too, if the calendar says that it ends the period."""
        due, last = super().by_bar(bars), len(bars) - 1
        if self.is_periodic and ends_period(bars, str(self.schedule)):
            due |= {b: n for b, n in Deposits(self.amount, "bar").by_bar(bars).items() if b == last}
        return due


class Resumed(Simulation):
    """Calls `on_bar` on the bars in `calls`, which may include the stored close itself.

    Attributes:
        is_owed_call: Whether to call it on the stored close in any case, for a blend.
    """

    def __init__(
        self,
        context: BacktestContext,
        state: AccountState,
        delisted: Indices,
        broker_type: type[SimulatedBroker] = SimulatedBroker,
        has_deposits: bool = True,
    ) -> None:
        bars, given = context.bars, context.config.deposits
        deposits = _PromptDeposits(given.amount, given.schedule) if given and has_deposits else None
        config = replace(copy.deepcopy(context.config, {id(bars): bars}), deposits=deposits)
        self.broker_type = broker_type
        super().__init__(bars, config, state=state, delisted=delisted)
        self.calls: list[int] = []
        self.is_owed_call = False
        self._next = self.opened

    def state(self) -> AccountState:
        state = super().state()
        if (deposits := self.config.deposits) and state["may_be_owed_deposit"]:
            state["may_be_owed_deposit"] = not ends_period(self.bars, str(deposits.schedule))
        return state

    def marks(self) -> dict[str, Mark]:
        return marks_of(self.broker.ledger, len(self.bars) - 1)

    def handed_over(
        self, context: BacktestContext, ready: PreparedStrategy, unused: Strategy
    ) -> Resumed:
        """The account at the newest close under other settings, with the strategy moved to it."""
        book = revalued(self.state(), self.marks(), context)
        other = Resumed(context, book, self._feed.delisted, self.broker_type)
        for id, order in self.broker.orders.items():  # the ticket tells why they ended
            other.broker.order_log.objects.setdefault(id, order)
        kept = memory.remembered(ready.strategy, unused, ready.name)
        Recall(context).give(ready, other, kept)
        return other

    def _scheduled(self, ready: PreparedStrategy, first: int, stop: int) -> list[int]:
        calls = [self.first] * self.is_owed_call + self.calls
        return [bar for bar in calls if first <= bar < stop]


def due_bars(ready: PreparedStrategy, bars: Bars, first: int, schedule: str = "") -> list[int]:
    """The strategy's scheduled bars from `first` on. The newest ends a period only if it is due."""
    schedule = schedule or ready.strategy.schedule
    calendar = bars.trading_day if schedule in PERIODS else bars.time
    due = list(scheduled_bars(schedule, calendar, ready.features, first, len(bars)))
    return due[:-1] if schedule in PERIODS and not ends_period(bars, schedule) else due


def in_cash(time: str, cash: float) -> AccountState:
    return AccountState(
        time=time,
        cash=cash,
        positions={},
        trades={},
        orders=[],
        next_order=0,
        volume_used={},
        may_be_owed_deposit=False,
        is_called=False,
        is_ruined=False,
    )
