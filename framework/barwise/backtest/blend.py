"""Several strategies in one account.

Each part trades a paper account as if it were alone, and the real account holds their sum.
"""

import copy
import html
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge

from barwise.backtest.sleeves import Sleeve, ends_of
from barwise.backtest.strategy_checks import refuse_class_mistakes
from barwise.config.parameters import checked_fields
from barwise.config.registry import Registry
from barwise.core.arrays import AnyArray, Floats
from barwise.core.bars import Bars
from barwise.core.errors import BarwiseError, SettingError, suggest
from barwise.lookahead.outputs import computed_features
from barwise.simulator.broker import SimulatedBroker
from barwise.simulator.engine import PreparedStrategy
from barwise.trading.account import Account
from barwise.trading.market import Market
from barwise.trading.strategy import Strategy

NETTING = "netting"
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
        self.strategies = {label: copy.deepcopy(part) for label, part in self.strategies.items()}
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

    def on_start(self, market: Market, account: Account) -> None:
        for key in ("schedule", "allocator"):
            if getattr(self, key) != getattr(Strategy, key):
                raise BarwiseError(f"a blend has no {key}. Give one to each of its strategies.")
        feed, broker, bar = account._feed, account._broker, len(market) - 1
        assert isinstance(broker, SimulatedBroker)
        shares = self.parts or dict.fromkeys(self.strategies, 1 / len(self.strategies))
        self._labels = [label for label in self.strategies if shares[label]]
        self._shares = np.array([shares[label] for label in self._labels])
        self._sleeves = []
        for label in self._labels:
            part, prefix = self.strategies[label], f"{label}/"
            features = {
                name.removeprefix(prefix): market._feed.features[name]
                for name in market.features
                if name.startswith(prefix)
            }
            allocator = Registry().make("allocator", part.allocator) if part.allocator else None
            ready = PreparedStrategy(part, label, features, allocator)
            self._sleeves.append(Sleeve(ready, broker, feed, bar, shares[label]))
        self._restores = np.zeros(len(feed.bars), bool)
        if self.rebalance != "never":
            self._restores = ends_of(feed.bars, self.rebalance)
        self._equity, self._deposited = account.equity, 0.0
        self._equities = self._shares * account.equity
        self._scales = np.ones(len(self._labels))  # real money for each unit of paper money
        self._profits: dict[int, Floats] = {}

    def on_deposit(self, amount: float, market: Market, account: Account) -> None:
        if hasattr(self, "_sleeves"):
            self._deposited += amount

    def on_bar(self, market: Market, account: Account) -> None:
        bar = len(market) - 1
        traded = set().union(*(self._step(label, bar, account) for label in self._labels))
        equities = np.array([sleeve.account.equity for sleeve in self._sleeves])
        paid_in = np.array([sleeve.paid_in(bar) for sleeve in self._sleeves])
        self._attribute(bar, account, self._scales * (equities - paid_in - self._equities))
        if self._restores[bar] or self._deposited:
            # A part that was ruined stays out, and its share stays in cash.
            self._scales = self._shares * account.equity / np.where(equities > 0, equities, np.inf)
            traded = set(range(len(market.symbols)))
        self._equity, self._equities, self._deposited = account.equity, equities, 0.0
        if traded:
            weights = [sleeve.intended_weights(bar) for sleeve in self._sleeves]
            total = self._scales * equities @ np.array(weights) / account.equity
            # Symbols that no part has traded are left to drift, as they do on paper.
            wanted = {market.symbols[column]: total.item(column) for column in sorted(traded)}
            account.target(wanted, keep_others=True)

    def figure(self, bars: Bars) -> Any:
        import plotly.graph_objects as go

        if not (profits := getattr(self, "_profits", None)):
            return None
        shown = slice(None, None, -(-len(profits) // MAX_POINTS))
        time = np.datetime_as_string(bars.local_time[list(profits)][shown], "auto")
        totals = np.cumsum(list(profits.values()), axis=0)
        lines = [
            go.Scatter(x=time, y=own[shown], name=f"{html.escape(label)}: {own[-1]:+,.0f}")
            for label, own in zip([*self._labels, NETTING], totals.T, strict=True)
        ]
        title = {
            "text": "What each part added",
            "subtitle": {"text": "In money, after the costs that it would have paid alone."},
        }
        return go.Figure(lines, {"title": title, "height": 340, "xaxis": {"type": "date"}})

    def _step(self, label: str, bar: int, account: Account) -> set[int]:
        sleeve = self._sleeves[self._labels.index(label)]
        try:
            traded = sleeve.step(bar)
        except BarwiseError as error:
            error.args = (f"its part '{label}': {error}",)
            raise
        sleeve.pass_on_records(account)
        return traded

    def _attribute(self, bar: int, account: Account, profits: Floats) -> None:
        rest = account.equity - self._equity - self._deposited - profits.sum()
        self._profits[bar] = np.append(profits, rest)
        for label, profit in zip(
            [*self._labels, NETTING], self._profits[bar].tolist(), strict=True
        ):
            account.record("parts", part=label, profit=profit)


def _unchecked(bars: Bars, part: Strategy, label: str) -> dict[str, AnyArray]:
    return computed_features(part, bars, label)
