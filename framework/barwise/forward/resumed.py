"""A simulation that goes on from a stored close, and does not know the bar after the newest."""

import copy
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from barwise.backtest.context import BacktestContext
from barwise.core.arrays import Indices
from barwise.core.bars import Bars
from barwise.core.calendar import PERIODS
from barwise.core.errors import SettingError
from barwise.forward import memory
from barwise.forward.clock import ends_period
from barwise.simulator.broker import SimulatedBroker
from barwise.simulator.deposits import Deposits
from barwise.simulator.engine import PreparedStrategy, Simulation
from barwise.simulator.schedule import scheduled_bars
from barwise.simulator.state import AccountState, row_of
from barwise.trading.strategy import Strategy


class Mark(TypedDict):
    """How a position was valued at the stored close."""

    price: float
    point_value: float
    is_future: bool


@dataclass(frozen=True)
class _PromptDeposits(Deposits):
    def by_bar(self, bars: Bars) -> dict[int, float]:
        """The newest bar has its deposit too, if the calendar says that it ends the period."""
        due, last = super().by_bar(bars), len(bars) - 1
        if self.is_periodic and ends_period(bars, str(self.schedule)):
            due |= {b: n for b, n in Deposits(self.amount, "bar").by_bar(bars).items() if b == last}
        return due


class Resumed(Simulation):
    """Calls `on_bar` on the bars in `calls`, which may include the stored close itself."""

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
        self._next = self.opened

    def state(self) -> AccountState:
        state = super().state()
        if (deposits := self.config.deposits) and state["may_be_owed_deposit"]:
            state["may_be_owed_deposit"] = not ends_period(self.bars, str(deposits.schedule))
        return state

    def marks(self) -> dict[str, Mark]:
        ledger, bar = self.broker.ledger, len(self.bars) - 1
        return {
            self.bars.symbols[column]: Mark(
                price=ledger.marks[bar, column],
                point_value=ledger.instruments.point_value(bar, column),
                is_future=ledger.instruments.is_future[column],
            )
            for column in ledger.held
        }

    def handed_over(
        self, context: BacktestContext, ready: PreparedStrategy, unused: Strategy
    ) -> Resumed:
        """The account at the newest close under other settings, with the strategy moved to it."""
        book = revalued(self.state(), self.marks(), context)
        other = Resumed(context, book, self._feed.delisted, self.broker_type)
        for id, order in self.broker.orders.items():  # the ticket tells why they ended
            other.broker.orders.setdefault(id, order)
        kept = memory.remembered(ready.strategy, unused, ready.name)
        for name, value in memory.recalled(kept, ready.strategy, other, ready.name).items():
            object.__setattr__(ready.strategy, name, value)
        return other

    def _scheduled(self, ready: PreparedStrategy, first: int, stop: int) -> list[int]:
        return [bar for bar in self.calls if first <= bar < stop]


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


def revalued(state: AccountState, marks: dict[str, Mark], context: BacktestContext) -> AccountState:
    """The state for today's data, in which the stored close may have been revised.

    A future's cash was settled at the old close, and the difference must not be lost.
    """
    bars, state = context.bars, copy.deepcopy(state)
    bar = row_of(bars, state["time"])
    instruments = context.config.instruments_of(bars, bar)
    columns: dict[str, Any] = {symbol: column for column, symbol in enumerate(bars.symbols)}
    for symbol, then in marks.items():
        column, units = columns[symbol], state["positions"][symbol]
        price, point = bars.last_close.item(bar, column), instruments.point_value(bar, column)
        if price != price:
            raise SettingError(("data",), f"it has lost the past prices of {symbol}. Restore them.")
        if abs(point / then["point_value"] - 1) > 0.05:
            problem = "its multiplier or currency has changed while it is held. Change it back."
            raise SettingError(("instruments", symbol), problem)
        revision = units * (price - then["price"]) * point
        state["trades"][symbol]["profit"] += revision
        state["cash"] += revision * then["is_future"]
        # Its first roll makes a symbol a future, whose worth is in the cash.
        change = instruments.is_future[column] - then["is_future"]
        state["cash"] += change * instruments.value(bar, column, units, price)
    return state
