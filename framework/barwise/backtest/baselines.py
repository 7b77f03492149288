"""The rival that `baseline` names: naive, cash, the benchmark, or another strategy of the run."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from barwise.analysis.mirror import Mirror
from barwise.analysis.track import Track
from barwise.analysis.verdict import CASH
from barwise.backtest.context import BacktestContext
from barwise.backtest.reruns import Rerunnable, Scenario
from barwise.backtest.window import benchmark_prices
from barwise.config.runfile import BASELINE
from barwise.core.arrays import Floats
from barwise.core.bars import Bars
from barwise.core.errors import SettingError, suggest

BENCHMARK = "benchmark"
UNTRADED = (CASH, BENCHMARK)


def check_baseline(name: str, labels: Collection[str], benchmark: object) -> None:
    if name not in (known := {BASELINE, *UNTRADED, *labels}):
        problem = f"'{name}' is not naive, cash, benchmark or a label. {suggest(name, known)}"
    elif name in UNTRADED and name in labels:
        problem = f"a strategy is labelled '{name}' too. Give that one another label."
    elif name == BENCHMARK and benchmark is None:
        problem = "no benchmark is set. Add `benchmark`, as a symbol or a data section."
    else:
        return
    raise SettingError(("baseline",), problem)


@dataclass(frozen=True)
class Baseline:
    """Cash and the benchmark have no `account`: they are not simulated, and pay no costs."""

    name: str
    context: BacktestContext
    account: Rerunnable | None

    def untraded_track(self) -> Track:
        context = self.context
        if self.name == BENCHMARK:
            return self._track_of(context.scoring.benchmark, context)
        return self._track_of(None, context)

    def rerun(self, scenario: Scenario, signs: Floats | None = None) -> Track:
        """`signs` are those of a random market, by which a benchmark of its own is flipped too."""
        if self.account:
            return self.account.rerun(scenario).track
        context, prices = scenario.applied_to(self.context), None
        if self.name == BENCHMARK:
            given = self.context.settings.benchmark
            prices = benchmark_prices(given, context.bars, context.config, context.first)
            if signs is not None and not isinstance(given, str | int | float):
                series = Bars(context.bars.time[context.opened :], [BENCHMARK], prices)
                prices = Mirror(series, 1, len(series)).bars(signs).close[:, 0]
        return self._track_of(prices, context)

    def _track_of(self, prices: Floats | None, context: BacktestContext) -> Track:
        count, scoring = len(context.bars) - context.opened - 1, context.scoring
        excess, growth = np.zeros(count), 0.0
        if prices is not None:
            excess = np.diff(prices) / prices[:-1] - scoring.risk_free / scoring.per_year
            growth = float(prices[-1] / prices[0] - 1)
        return Track({"total_return": growth}, scoring.per_year, count, 0, None, excess, None)
