"""Running an account again on other prices, or with every order a bar late."""

import contextlib
import io
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from barwise.backtest.context import BacktestContext, allocator_of
from barwise.backtest.result import Result
from barwise.core.arrays import Flags
from barwise.core.bars import Bars
from barwise.core.errors import OrderError
from barwise.lookahead.outputs import computed_features
from barwise.lookahead.outside import OutsideState
from barwise.simulator.engine import PreparedStrategy
from barwise.simulator.listings import carried_over_gaps, delisting_bars
from barwise.simulator.schedule import scheduled_bars
from barwise.trading.account import Account
from barwise.trading.market import Feed, Market
from barwise.trading.orders import Fill
from barwise.trading.strategy import Strategy


@dataclass(frozen=True)
class Scenario:
    """Other bars on the same time axis, fills on the next bar, and perhaps every order late."""

    bars: Bars
    is_late: bool = False

    def applied_to(self, context: BacktestContext) -> BacktestContext:
        changes: dict[str, Any] = {"benchmark": None, "metrics": [], "fill": "next"}
        kind = _LateContext if self.is_late else _RerunContext
        return kind(self.bars, context.settings.model_copy(update=changes), context.registry)


class Rerunnable(Protocol):
    """An account that can be made again: a strategy's, or a walk forward's."""

    @property
    def context(self) -> BacktestContext: ...

    @property
    def strategy(self) -> Strategy: ...

    def rerun(self, scenario: Scenario) -> Result: ...


@dataclass(frozen=True)
class StrategyRun:
    context: BacktestContext
    strategy: Strategy
    label: str

    def rerun(self, scenario: Scenario) -> Result:
        return scenario.applied_to(self.context).run(self.strategy, self.label)


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """What a strategy prints or warns of was said in its real run."""
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        yield


class _RerunContext(BacktestContext):
    def prepare(self, strategy: Strategy, name: str, thorough: bool = True) -> PreparedStrategy:
        """Without the look-ahead check, which the strategy has passed."""
        own = self.fresh(strategy, name)
        outside = OutsideState(own)
        features = computed_features(own, self.bars, name)
        if outside.has_stale_cache(partial(self.fresh, strategy, name), self.bars, name):
            outside.restore()
        return PreparedStrategy(own, name, features, allocator_of(own, self.registry))


class _LateContext(_RerunContext):
    def prepare(self, strategy: Strategy, name: str, thorough: bool = True) -> PreparedStrategy:
        ready, bars = super().prepare(strategy, name), self.bars
        feed = Feed(bars, delisting_bars(self.all_bars))
        feed.features = bars.extras | carried_over_gaps(ready.features, bars, feed.delisted)
        due, calendar = np.zeros(len(bars), bool), self.all_bars.trading_day
        due[scheduled_bars(ready.strategy.schedule, calendar, ready.features, 0, len(bars))] = True
        return ready._replace(strategy=_Late(ready.strategy, feed, due))


class _Late(Strategy):
    """Has a strategy decide a bar after it should have, on the market as it was then."""

    def __init__(self, strategy: Strategy, feed: Feed, due: Flags) -> None:
        self._strategy, self._feed, self._due = strategy, feed, due
        self._market = Market(feed)

    def on_start(self, market: Market, account: Account) -> None:
        self._start = len(market)

    def on_bar(self, market: Market, account: Account) -> None:
        then = len(market) - 1
        if then == self._start:
            self._call(then, self._strategy.on_start, self._market, account)
        if then >= self._start and self._due[then - 1]:
            self._call(then, self._strategy.on_bar, self._market, account)

    def on_fill(self, fill: Fill, market: Market, account: Account) -> None:
        self._call(len(market) - 1, self._strategy.on_fill, fill, self._market, account)

    def on_deposit(self, amount: float, market: Market, account: Account) -> None:
        self._call(len(market) - 1, self._strategy.on_deposit, amount, self._market, account)

    def _call(self, end: int, method: Callable[..., None], *arguments: Any) -> None:
        self._feed.end = end
        with contextlib.suppress(OrderError):  # the price may have passed its stop meanwhile
            method(*arguments)
