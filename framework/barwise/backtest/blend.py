"""Several strategies in one account.

Each part trades a paper account as if it were alone, and the real account holds their sum.
"""

import html
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge

from barwise.backtest.netting import NETTING, Netting
from barwise.backtest.strategy_checks import refuse_class_mistakes
from barwise.config.parameters import checked_fields
from barwise.config.registry import Registry
from barwise.core.arrays import AnyArray
from barwise.core.bars import Bars
from barwise.core.errors import BarwiseError, SettingError, suggest
from barwise.lookahead.outputs import computed_features
from barwise.lookahead.state import private_copy
from barwise.simulator.engine import PreparedStrategy
from barwise.trading.account import Account
from barwise.trading.market import Market
from barwise.trading.strategy import Strategy

MAX_POINTS = 1_000  # of a line in the figure


@dataclass
class Blend(Strategy):
    """Strategies that trade by `target` share one account. Their trades net out.

    >>> from barwise_plugins.weights import Weights
    >>> sides = {"bull": Weights({"A": 1}), "bear": Weights({"A": -0.5})}
    >>> bw.simulate(bw.Blend(sides), bars, cash=2000).orders["units"].round(9).tolist()[0]
    5.0

    Attributes:
        strategies: By label, each as under the run file's `strategies`.
        parts: Each one's share of the equity, by label. By default they are equal.
        rebalance: How often the shares are restored. In between, each grows with its profits.
    """

    strategies: dict[str, Strategy]
    parts: dict[str, Annotated[float, Ge(0)]] | None = None
    rebalance: Literal["daily", "weekly", "monthly", "quarterly", "yearly", "never"] = "monthly"

    def __post_init__(self) -> None:
        vars(self).update(checked_fields(self))
        # A copy each, or one object under two labels would share its state.
        self.strategies = {label: private_copy(part) for label, part in self.strategies.items()}
        for part in self.strategies.values():
            refuse_class_mistakes(part)
        if not self.strategies:
            raise SettingError(("strategies",), "there are none. Give each under a label.")
        if NETTING in self.strategies:
            problem = "that label is for what the parts do not explain. Choose another."
            raise SettingError(("strategies", NETTING), problem)
        if self.parts is None:
            return
        for label in self.parts.keys() - self.strategies.keys():
            problem = f"there is no such strategy in the blend. {suggest(label, self.strategies)}"
            raise SettingError(("parts", label), problem)
        for label in self.strategies.keys() - self.parts.keys():
            raise SettingError(("parts",), f"'{label}' has no share. Give each strategy one.")
        if not 0 < (total := sum(self.parts.values())) <= 1 + 1e-9:
            problem = f"they add up to {total:g}. Give shares of up to 1 in all, as 0.6 and 0.4."
            raise SettingError(("parts",), problem)

    def features(self, bars: Bars) -> dict[str, AnyArray]:
        return self.joined(partial(_unchecked, bars))

    def joined(
        self, features_of: Callable[[Strategy, str], Mapping[str, AnyArray]]
    ) -> dict[str, AnyArray]:
        """The features of all parts, each after its label."""
        return {
            f"{label}/{name}": values
            for label, part in self.strategies.items()
            for name, values in features_of(part, label).items()
        }

    def set_up(self, bars: Bars, features: Mapping[str, AnyArray]) -> Netting:
        """Make the parts ready, each with its own of the blend's `features`. None has begun."""
        for key in ("schedule", "allocator"):
            if getattr(self, key) != getattr(Strategy, key):
                raise BarwiseError(f"a blend has no {key}. Give one to each of its strategies.")
        shares = self.parts or dict.fromkeys(self.strategies, 1 / len(self.strategies))
        shares, parts = {label: shares[label] for label in self.strategies if shares[label]}, {}
        for label in shares:
            part, prefix = self.strategies[label], f"{label}/"
            own = {n.removeprefix(prefix): f for n, f in features.items() if n.startswith(prefix)}
            allocator = Registry().make("allocator", part.allocator) if part.allocator else None
            parts[label] = PreparedStrategy(part, label, own, allocator)
        self._netting = Netting(parts, shares, self.rebalance, bars)
        return self._netting

    def on_start(self, market: Market, account: Account) -> None:
        features = {name: market._feed.features[name] for name in market.features}
        self.set_up(market._feed.bars, features).open_sleeves(account, len(market) - 1)

    def on_deposit(self, amount: float, market: Market, account: Account) -> None:
        if hasattr(self, "_netting"):
            deposits, bar = self._netting.tally["deposits"], len(market) - 1
            deposits[bar] = deposits.get(bar, 0.0) + amount

    def on_bar(self, market: Market, account: Account) -> None:
        self._netting.step(account, len(market) - 1)

    def figure(self, bars: Bars) -> Any:
        import plotly.graph_objects as go

        if not hasattr(self, "_netting") or not (profits := self._netting.profits):
            return None
        shown = slice(None, None, -(-len(profits) // MAX_POINTS))
        time = np.datetime_as_string(bars.local_time[list(profits)][shown], "auto")
        totals = np.cumsum(list(profits.values()), axis=0)
        lines = [
            go.Scatter(x=time, y=own[shown], name=f"{html.escape(label)}: {own[-1]:+,.0f}")
            for label, own in zip([*self._netting.parts, NETTING], totals.T, strict=True)
        ]
        title = {
            "text": "What each part added",
            "subtitle": {"text": "In money, after the costs that it would have paid alone."},
        }
        return go.Figure(lines, {"title": title, "height": 340, "xaxis": {"type": "date"}})


def _unchecked(bars: Bars, part: Strategy, label: str) -> dict[str, AnyArray]:
    return computed_features(part, bars, label)
