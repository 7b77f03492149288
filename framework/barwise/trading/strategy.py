"""What a strategy's author subclasses."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from barwise.core.bars import Bars
from barwise.trading.account import Account
from barwise.trading.market import Market
from barwise.trading.orders import Fill


class Strategy:
    """A trading rule. Typed fields of a subclass are its parameters in a run file.

    Every run works on a copy of the strategy, so state kept on `self` never reaches the next
    run. The copy is `result.strategy`.

    >>> class Rising(bw.Strategy):
    ...     def features(self, bars):
    ...         return {"move": bw.change(bars.close)}
    ...     def on_bar(self, market, account):
    ...         account.target((market["move"][-1] > 0) / 2)
    >>> bw.simulate(Rising(), bars).trades["symbol"].tolist()
    ['A', 'A']

    Attributes:
        schedule: When `on_bar` is called: "bar", the last bar of each period ("daily", "weekly",
            "monthly"), or the name of a boolean feature (bars on which it holds for any symbol).
        seed: Seeds the strategy's random numbers. Left unset, it becomes the run's seed.
        allocator: An allocator plugin that re-divides the weights given to `account.target`.
        forecast_feature: The name of a feature that holds each bar's forecast of the next
            close. It is scored like a `Forecaster`'s forecasts, without a call per bar.
    """

    schedule: str = "bar"
    seed: int | None = None
    allocator: str | dict[str, Any] | None = None
    forecast_feature: ClassVar[str | None] = None

    def features(self, bars: Bars) -> Mapping[str, ArrayLike]:
        """Arrays with a row per bar, computed once and read as `market["name"]`.

        `bars` holds the future too. A row may depend on earlier rows only, and that is checked.
        """
        return {}

    def on_start(self, market: Market, account: Account) -> None:
        """Called once, on the first bar that can place orders, whatever the schedule."""

    def on_bar(self, market: Market, account: Account) -> None:
        """Called at the close of each scheduled bar. Orders fill from the next bar on."""

    def on_fill(self, fill: Fill, market: Market, account: Account) -> None:
        """Called for each fill, at the close of its bar and before `on_bar`."""

    def on_deposit(self, amount: float, market: Market, account: Account) -> None:
        """Called at a close at which money came in or, if negative, went out. Before `on_bar`."""

    def figure(self, bars: Bars) -> Any:
        """A plotly figure for the report, drawn after the run, or None."""
        return None


def hears_fills(strategy: Strategy) -> bool:
    """Whether it has an `on_fill` of its own, be that in its class or assigned to it."""
    return getattr(strategy.on_fill, "__func__", None) is not Strategy.on_fill


class Forecaster(Strategy):
    """A strategy that only forecasts. barwise scores the forecasts and trades on them.

    Each tradable symbol has an equal slot of the equity. A slot changes sides only when the
    expected move is larger than the cost of a round trip, and is otherwise left alone.
    Without a forecast it is emptied.

    >>> class NoChange(bw.Forecaster):
    ...     def forecast(self, market):
    ...         return market.close[-1]
    >>> bw.simulate(NoChange(), bars).metrics["mase"]
    1.0

    Attributes:
        long_short: Sell short on an expected fall, instead of only getting out.
    """

    long_short: bool = False

    def forecast(self, market: Market) -> ArrayLike:
        """The expected price of each symbol at the next scheduled bar, NaN for no forecast."""
        raise NotImplementedError("A Forecaster must define forecast(self, market).")

    def on_bar(self, market: Market, account: Account) -> None:
        expected = account.record_forecast(self.forecast(market))
        positions = account.positions.tolist()
        changes: dict[int, float] = {}
        slot = None
        rows = zip(expected.tolist(), market.close[-1].tolist(), positions, strict=True)
        for column, (forecast, price, units) in enumerate(rows):
            move = forecast - price
            if not abs(move) > 0:
                if units and math.isnan(forecast) and not math.isnan(price):
                    changes[column] = 0.0
                continue
            side = 1.0 if move > 0 else -1.0 if self.long_short else 0.0
            if side * units > 0 or side == units == 0 or not market.tradable[-1, column]:
                continue
            slot = slot or 1 / max(int(np.count_nonzero(market.universe)), 1)
            if abs(move) > 2 * account.trading_cost(market.symbols[column], slot) * abs(price):
                changes[column] = side * slot
        if changes:
            weights = account.weights
            weights[list(changes)] = list(changes.values())
            account.target(weights)
