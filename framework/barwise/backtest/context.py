"""Bars and settings made ready, so that any number of strategies meet the same conditions."""

import copy
import math
from collections.abc import Iterable, Mapping
from typing import Any

from barwise.analysis.metrics import METRICS, Scoring
from barwise.backtest.blend import Blend
from barwise.backtest.broker_config import broker_config
from barwise.backtest.result import Result
from barwise.backtest.strategy_checks import refuse_class_mistakes, refuse_unfit_forecasts
from barwise.backtest.window import benchmark_prices, scored_range
from barwise.config.registry import Registry
from barwise.config.settings import Settings
from barwise.config.validation import under, validate
from barwise.core.arrays import AnyArray, Floats, Indices
from barwise.core.bars import Bars
from barwise.core.calendar import periods_per_year
from barwise.core.errors import BarwiseError, SettingError, in_plugin
from barwise.data import load_data
from barwise.lookahead.features import checked_features
from barwise.simulator.engine import PreparedStrategy, Simulation
from barwise.simulator.rates import Rates
from barwise.trading.allocator import Allocator
from barwise.trading.strategy import Strategy


def simulate(strategy: Strategy, bars: Bars, **settings: Any) -> Result:
    """Run one strategy on `bars`. Keywords are a run file's settings. Costs are off by default.

    The strategy object is not changed: a copy of it runs, and is `result.strategy`.

    >>> bw.simulate(BuyTen(), bars, cash=2000, commission={"per_trade": 1}).equity.tolist()
    [2000.0, 1999.0, 1989.0, 2029.0, 2079.0]
    """
    check_arguments("simulate", [strategy], bars)
    return BacktestContext(bars, validate(Settings, settings), Registry()).run(strategy)


def check_arguments(function: str, strategies: Iterable[object], bars: object) -> None:
    for each in strategies:
        if not isinstance(each, Strategy):
            raise BarwiseError(
                f"{function} needs an instance of a barwise.Strategy, like Trend(), not {each!r}."
            )
    if not isinstance(bars, Bars):
        raise BarwiseError(
            f"{function} needs Bars, not {type(bars).__name__}. "
            "Make them with barwise.read_bars(path) or barwise.Bars.from_frame(frame)."
        )


def allocator_of(strategy: Strategy, registry: Registry) -> Allocator | None:
    if strategy.allocator is None:
        return None
    with under("allocator"):
        allocator: Allocator = registry.make("allocator", strategy.allocator)
    return allocator


class BacktestContext:
    """What the strategies of a run share: the scored bars, the broker's terms and the scoring.

    Attributes:
        bars: The data up to the last scored bar.
        all_bars: The data with any bars after `end`.
        first: The first scored bar.
    """

    def __init__(self, bars: Bars, settings: Settings, registry: Registry) -> None:
        self.settings = settings
        self.registry = registry
        self.first, stop = scored_range(bars, settings.start, settings.end)
        self.all_bars = bars
        self.bars = bars.head(stop)
        self.config = broker_config(settings, registry, self.bars)
        self.opened = self.config.opening_bar(self.first)
        # One bar has no returns, so any count will do.
        per_year = periods_per_year(self.bars.local_time[self.opened :]) or 1.0
        self.scoring = Scoring(per_year, self._risk_free(), self._benchmark())
        with under("metrics"):
            self.extra_metrics = _extra_metrics(settings.metrics, registry)

    def on(self, bars: Bars) -> BacktestContext:
        """The same terms on other bars, with no benchmark or further metrics."""
        settings = self.settings.model_copy(update={"benchmark": None, "metrics": []})
        return BacktestContext(bars, settings, self.registry)

    def run(self, strategy: Strategy, name: str | None = None, thorough: bool = True) -> Result:
        """Without `thorough` the look-ahead check is cut short, for a sweep's many trials."""
        ready = self.prepare(strategy, name or type(strategy).__name__, thorough)
        simulation = self.simulation()
        simulation.run(ready)
        return self.result(ready, simulation)

    def result(self, ready: PreparedStrategy, simulation: Simulation) -> Result:
        result = Result(ready.name, ready.strategy, simulation.finish(), self.scoring)
        for metric, compute in self.extra_metrics.items():
            with in_plugin(f"The metric '{metric}' failed on '{ready.name}'"):
                value = compute(result)
                is_defined = value is not None and math.isfinite(value)
                result.metrics[metric] = float(value) if is_defined else None
        return result

    def prepare(self, strategy: Strategy, name: str, thorough: bool = True) -> PreparedStrategy:
        """A fresh copy of the strategy, with its checked features and its allocator."""
        strategy = self.fresh(strategy, name)
        allocator = allocator_of(strategy, self.registry)
        features = self._checked(strategy, name, thorough)
        refuse_unfit_forecasts(strategy, features, self.bars, name)
        return PreparedStrategy(strategy, name, features, allocator)

    def fresh(self, strategy: Strategy, name: str) -> Strategy:
        """A seeded copy of the strategy, so that no state carries from one run to the next."""
        refuse_class_mistakes(strategy)
        with in_plugin(f"Strategy '{name}' cannot be copied for its run. Open files in on_start"):
            strategy = copy.deepcopy(strategy)
        _seed(strategy, self.settings.seed)
        return strategy

    def simulation(self, delisted: Indices | None = None) -> Simulation:
        """A new account. Cost models may keep state, so each account gets its own."""
        config = copy.deepcopy(self.config, {id(self.bars): self.bars})  # not the bars
        return Simulation(self.all_bars, config, self.first, len(self.bars), delisted=delisted)

    def _checked(self, strategy: Strategy, name: str, thorough: bool) -> dict[str, AnyArray]:
        """Each part of a blend meets the very check that it would meet alone."""
        if isinstance(strategy, Blend) and type(strategy).features is Blend.features:
            return strategy.joined(lambda part, own: self._checked(part, f"{name}/{own}", thorough))
        return checked_features(strategy, self.bars, name, thorough)

    def _risk_free(self) -> float | Floats:
        """From a column, each return has the rate that was known when it began."""
        rate = self.settings.risk_free
        return Rates(self.bars, rate).since(self.opened)[:-1] if isinstance(rate, str) else rate

    def _benchmark(self) -> Floats | None:
        benchmark = self.settings.benchmark
        if benchmark is None:
            return None
        with under("benchmark"):
            if isinstance(benchmark, Mapping):
                benchmark = load_data(benchmark, self.registry)
            return benchmark_prices(benchmark, self.bars, self.config, self.first)


def _seed(strategy: Strategy, seed: int) -> None:
    if strategy.seed is None:
        vars(strategy)["seed"] = seed
    for part in strategy.strategies.values() if isinstance(strategy, Blend) else ():
        _seed(part, strategy.seed or 0)


def _extra_metrics(uses: list[str], registry: Registry) -> dict[str, Any]:
    """By name. None may take the place of another, since verdicts and sweeps read them by name."""
    metrics = {}
    for use in uses:
        name = use.rpartition(":")[2]
        if name in METRICS or name in metrics:
            raise SettingError((), f"there already is a metric '{name}'. Rename or remove it.")
        metrics[name] = registry.find("metric", use)
    return metrics
