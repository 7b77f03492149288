"""What a strategy's author subclasses."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from barwise.bars import Bars
    from barwise.simulation.account import Account
    from barwise.simulation.market import Market
    from barwise.simulation.orders import Fill


class Strategy:
    """A trading rule. Typed fields of a subclass are its parameters in a run file.

    Every run works on a copy of the strategy, so state kept on `self` never reaches the next
    run. The copy is `result.strategy`.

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

    def figure(self, bars: Bars) -> Any:
        """A plotly figure for the report, drawn after the run, or None."""
        return None


class Forecaster(Strategy):
    """A strategy that only forecasts. barwise scores the forecasts and trades on them.

    Each tradable symbol has an equal slot of the equity. A slot changes sides only when the
    expected move is larger than the cost of a round trip, and is otherwise left alone.

    Attributes:
        long_short: Sell short on an expected fall, instead of only getting out.
    """

    long_short: bool = False

    def forecast(self, market: Market) -> ArrayLike:
        """The expected price of each symbol at the next scheduled bar, NaN for no forecast."""
        raise NotImplementedError("A Forecaster must define forecast(self, market).")

    def on_bar(self, market: Market, account: Account) -> None:
        expected = account.record_forecast(self.forecast(market))
        tradable = market.tradable[-1]
        if not tradable.any():
            return
        slot = 1 / np.count_nonzero(market.universe)
        price = market.last_close[-1]
        with np.errstate(divide="ignore", invalid="ignore"):
            move = np.where(tradable, (expected - price) / np.abs(price), np.nan)
        held = np.sign(account.positions)
        wanted = np.where(move > 0, 1.0, np.where(move < 0, -float(self.long_short), held))
        for column in np.flatnonzero(wanted != held):
            if abs(move[column]) <= 2 * account.trading_cost(market.symbols[column], slot):
                wanted[column] = held[column]
        if (wanted != held).any():
            account.target(np.where(wanted == held, account.weights, wanted * slot))
