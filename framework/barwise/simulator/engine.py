"""The loop that reveals bars to a strategy, and jumps over those on which nothing happens."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from barwise.core.arrays import AnyArray, Floats, Indices
from barwise.core.bars import Bars
from barwise.core.calendar import PERIODS, show_time
from barwise.core.errors import BarwiseError, plugin_failure
from barwise.simulator.broker import SimulatedBroker
from barwise.simulator.config import BrokerConfig
from barwise.simulator.history import Forecasts, History
from barwise.simulator.ledger import FILL, Event
from barwise.simulator.listings import carried_over_gaps, delisting_bars
from barwise.simulator.schedule import scheduled_bars
from barwise.simulator.state import AccountState, account_state, restore, row_of
from barwise.trading.account import Account, Records
from barwise.trading.allocator import Allocator
from barwise.trading.habits import advice_for
from barwise.trading.market import Feed, Market
from barwise.trading.orders import OPEN, Fill
from barwise.trading.strategy import Strategy, hears_fills


class PreparedStrategy(NamedTuple):
    """A copy of a strategy that is ready to run. Errors call it by `name`."""

    strategy: Strategy
    name: str
    features: Mapping[str, AnyArray] = {}
    allocator: Allocator | None = None


class Simulation:
    """One account, scored over the bars from `first` up to `stop`.

    The account opens at the close before `first`, if there is one, so that the first scored bar
    can be traded. Call `run`, once or for one strategy after another, and then `finish`.

    With a `state`, the account goes on from that close, on which a strategy has already decided.
    `delisted` takes the place of the `delisting_bars` that the prices suggest.
    """

    broker_type = SimulatedBroker

    def __init__(
        self,
        bars: Bars,
        config: BrokerConfig,
        first: int = 0,
        stop: int | None = None,
        state: AccountState | None = None,
        delisted: Indices | None = None,
    ) -> None:
        self.bars = bars.head(len(bars) if stop is None else stop)
        self.config = config
        self.first = row_of(bars, state["time"]) if state else first
        self.opened = self.first if state else config.opening_bar(first)
        self._all_bars = bars
        self._feed = Feed(self.bars, delisting_bars(bars) if delisted is None else delisted)
        self._records = Records()
        self.market = Market(self._feed)
        self.broker = self.broker_type(self.bars, config, self._feed.delisted, self.opened)
        self.account = Account(self._feed, self.broker, self._records)
        if state:
            restore(self.broker, state)
        self._starting_cash = self.broker.ledger.equity(self.opened)
        self._next = self.opened + bool(state)
        self._reported = 0  # the events that on_fill has seen
        self._forecasts: list[tuple[Indices, Indices, Floats]] = []

    def state(self) -> AccountState:
        """The account at the last close that a strategy has decided on."""
        return account_state(self.broker, self._next - 1)

    def intended_weights(self, bar: int) -> Floats:
        """The positions together with the orders still waiting, over the equity."""
        units = self.account.positions
        for order in self.account.open_orders:
            units[order.column] += order.units - order.filled
        instruments = self.broker.portfolio.instruments
        worth = units * instruments.notionals(self.bars.last_close[bar], bar, slice(None))
        return np.divide(worth, self.account.equity, out=np.zeros(len(units)), where=units != 0)

    def run(self, ready: PreparedStrategy, until: int | None = None, started: bool = False) -> None:
        """Let a strategy decide on each close not yet run, up to but not on bar `until`.

        A strategy that is `started` has had its `on_start`, on this account or on another.
        """
        strategy, name, features, allocator = ready
        feed, market, account, broker = self._feed, self.market, self.account, self.broker
        if (first := self._next) == len(self.bars):
            return
        self._next = stop = len(self.bars) if until is None else until
        feed.features = self.bars.extras | carried_over_gaps(features, self.bars, feed.delisted)
        feed.end = first + 1
        account.allocator = allocator
        self._reported = broker.ledger.count  # an earlier strategy's fills are not news
        on_bar, advance = strategy.on_bar, self._advance
        listener = strategy if hears_fills(strategy) or broker.deposits else None
        try:
            bars = self._scheduled(ready, first, stop)
            if self._advance(first, listener):
                feed.end = first + 1
                if not started:
                    strategy.on_start(market, account)
                for bar in bars:
                    if broker.due <= bar and not advance(bar, listener):
                        break
                    feed.end = bar + 1
                    on_bar(market, account)
            self._advance(stop - 1, listener)
            self._collect_forecasts(ready, bars, first, stop)
        except Exception as error:
            where = f"Strategy '{name}' on {show_time(self.bars.local_time[feed.end - 1])}"
            if isinstance(error, BarwiseError):
                error.args = (f"{where}: {error}",)
                raise
            failure = plugin_failure(f"{where} raised", error)
            failure.args = (f"{failure}\n{advice_for(error)}".rstrip(),)
            raise failure from error

    def finish(self) -> History:
        broker, ledger = self.broker, self.broker.ledger
        if self.config.fill_at_close:
            broker.fill_at_close(len(self.bars) - 1)
        broker.waiting_at_market()
        for order in [o for o in broker.order_log.objects.values() if o.status is OPEN]:
            order.reason = "still working when the run ended"
            broker.resting.record_level(order, self._next - 1)
        forecasts = None
        if self._forecasts:
            parts = zip(*self._forecasts, strict=True)
            forecasts = Forecasts(*(p[0] if len(p) == 1 else np.concatenate(p) for p in parts))
        return History(
            bars=self.bars,
            opened=self.opened,
            first=self.first,
            starting_cash=self._starting_cash,
            instruments=ledger.instruments,
            events=ledger.events(),
            slippage_kinds=broker.costs.kinds,
            order_log=broker.order_log,
            ambiguous_bars=len(broker.resting.ambiguous_bars),
            ruined_at=broker.ruined_at,
            forecasts=forecasts,
            tables=self._records.tables,
        )

    def _scheduled(self, ready: PreparedStrategy, first: int, stop: int) -> range | list[int]:
        schedule, bars = ready.strategy.schedule, self._all_bars
        # Trading days take time to work out, and only a period needs them.
        calendar = bars.trading_day if schedule in PERIODS else bars.time
        return scheduled_bars(schedule, calendar, ready.features, first, stop)

    def _advance(self, bar: int, listener: Strategy | None) -> bool:
        """Process the bars on which something is due, through `bar`. False once ruined."""
        broker = self.broker
        while (due := broker.due) <= bar:
            self._feed.end = due + 1
            broker.step(due)
            if broker.ruined_at is not None:
                break
            if listener:
                self._report_events(listener)
        return broker.ruined_at is None

    def _report_events(self, strategy: Strategy) -> None:
        ledger = self.broker.ledger
        events = ledger.events(self._reported).tolist()
        self._reported = ledger.count
        for kind, _, bar, order_id, units, price, value, fee, *_ in events:
            if kind == FILL:
                order = self.broker.orders[order_id]
                fill = Fill(self.bars.time[bar], order.symbol, units, price, fee, order.tag, order)
                strategy.on_fill(fill, self.market, self.account)
            elif kind == Event.DEPOSIT:
                strategy.on_deposit(-value, self.market, self.account)

    def _collect_forecasts(
        self, ready: PreparedStrategy, scheduled: range | list[int], first: int, stop: int
    ) -> None:
        """Pair each forecast of these bars with the bar that it is about."""
        strategy, _, features, _ = ready
        recorded, end = self._records.forecasts, len(self.bars)
        if strategy.forecast_feature:
            made = np.arange(first, stop)
            prices = features[strategy.forecast_feature][first:stop].reshape(len(made), -1)
            self._forecasts.append((made, made[made + 1 < end] + 1, prices))
        elif recorded:
            made = np.fromiter(recorded, np.intp)
            later = self._scheduled(ready, stop, end)
            calls = np.array([*scheduled, *later[:1]], dtype=np.intp)
            following = calls.searchsorted(made, side="right")
            due = calls[following[following < len(calls)]]
            keep = len(made) if stop == end else len(due)
            self._forecasts.append((made[:keep], due, np.array(list(recorded.values()))[:keep]))
            recorded.clear()
