"""Auditing a whole strategy, by running it again on perturbed prices and on stress data."""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from barwise.backtest.context import BacktestContext, allocator_of
from barwise.backtest.decisions import Decision, Recorder
from barwise.backtest.stress_data import with_flat_prices, with_gaps, with_late_listings
from barwise.core.arrays import AnyArray, Floats, read_only
from barwise.core.bars import Bars
from barwise.core.calendar import show_time
from barwise.core.errors import BarwiseError, LookAheadError, PluginError
from barwise.lookahead.differences import first_difference
from barwise.lookahead.outputs import computed_features
from barwise.lookahead.outside import OutsideState
from barwise.lookahead.outside_data import outside_data
from barwise.lookahead.perturbations import perturbed
from barwise.lookahead.state import differing_attributes
from barwise.simulator.engine import PreparedStrategy
from barwise.trading.account import OUTSIDE_WEIGHTS
from barwise.trading.strategy import Strategy

MAX_CUTS = 12
STRESS_BARS = 300  # how long a stress test goes on after the strategy's first decision


class Finding(NamedTuple):
    check: str
    error: BarwiseError | None = None
    doubt: str | None = None  # why passing means little


class _Replay(NamedTuple):
    decisions: list[Decision]
    forecasts: dict[int, Floats]
    called: list[int]
    features: Mapping[str, AnyArray] | None  # if computing them left no trace anywhere
    is_from_outside: bool


class Audit:
    """The checks of `barwise check` and `barwise.testing`, for one strategy."""

    def __init__(self, strategy: Strategy, name: str, context: BacktestContext) -> None:
        self.strategy, self.name, self.bars = strategy, name, context.all_bars
        self.context = context

    def findings(self) -> Iterator[Finding]:
        """A finding per check. Each of the first three is needed by those that follow it."""
        for check, run in {
            "features use no later bar": self._features,
            "runs twice with the same result": self._repeat,
            "orders and forecasts use no later bar": self._perturbed,
        }.items():
            yield (finding := _finding(check, run))
            if finding.error:
                return
        begins = min(self._active_bars, default=self.context.opened)
        bars = self.context.bars.head(begins + STRESS_BARS)
        for check, stressed in {
            "late listings": with_late_listings(bars, (begins + len(bars)) // 2),
            "gaps": with_gaps(bars),
            "flat prices": with_flat_prices(bars),
        }.items():
            yield _finding(f"copes with {check}", self._stress, check, stressed)

    def _features(self) -> None:
        self.context.prepare(self.strategy, self.name)

    def _repeat(self) -> None:
        if difference := self._difference(self._replay(self.context), len(self.bars)):
            raise PluginError(
                f"Strategy '{self.name}' is not repeatable. In a second run, {difference}. Draw "
                "random numbers from np.random.default_rng(self.seed), and keep state on self, "
                "not on the class or in a module."
            )

    def _perturbed(self) -> str | None:
        for number, cut in enumerate(self._cuts()):
            for future in ("higher", "lower"):
                context = self.context.on(perturbed(self.bars, cut, future))
                replay = self._replay(context, cut, reuses=number > 0)
                if difference := self._difference(replay, cut):
                    raise LookAheadError(
                        f"Strategy '{self.name}' looks ahead. With other prices after "
                        f"{self._time(cut - 1)}, {difference}. Read prices only through the "
                        "arrays of `market`, and pass nothing from features() but its result."
                    )
        if self._real.is_from_outside:
            return "its weights were made elsewhere, and no other prices change them"
        if source := outside_data(self.strategy):
            return f"it uses {source}, which may know the future, and which no other prices change"
        return None if self._active_bars else "it made no order or forecast to compare"

    def _stress(self, stress: str, bars: Bars) -> None:
        try:
            self.context.on(bars).run(self.strategy, self.name, thorough=stress == "late listings")
        except BarwiseError as error:
            error.args = (f"With {stress} put into the data: {error}",)
            raise

    @cached_property
    def _real(self) -> _Replay:
        return self._replay(self.context)

    @cached_property
    def _active_bars(self) -> list[int]:
        return sorted({each.bar for each in self._real.decisions} | self._real.forecasts.keys())

    def _cuts(self) -> list[int]:
        """Just after bars on which it acted, mostly early ones, since a replay ends at its cut."""
        ordered = sorted({each.bar for each in self._real.decisions})
        active, called = self._active_bars, self._real.called
        rows = {*called[:2], *active[:1], *ordered[:1], *active[len(active) // 2 :][:1]}
        left = len(self.context.bars) - self.context.opened
        for row in ordered[1:MAX_CUTS]:
            left -= row - self.context.opened
            if left > 0:
                rows.add(row)
        return sorted(row + 1 for row in rows if row + 1 < len(self.bars))

    def _replay(
        self, context: BacktestContext, until: int | None = None, reuses: bool = False
    ) -> _Replay:
        """If it `reuses`, the real features serve up to `until`: they have passed their check."""
        # Not `context.prepare`: its recomputations would hide what features() leaves in a module.
        fresh = partial(context.fresh, self.strategy, self.name)
        strategy = fresh()
        outside, real = OutsideState(strategy), self._real.features if reuses else None
        if real is None:
            features = computed_features(strategy, context.bars, self.name)
        else:  # their later rows in reverse, for a strategy that reads past its view
            features = {
                n: read_only(np.concatenate([f[:until], f[until:][::-1]])) for n, f in real.items()
            }
        unused = fresh()
        is_pure = not (outside.has_changed or differing_attributes(strategy, unused))
        if outside.has_stale_cache(fresh, context.bars, self.name):
            outside.restore()
        simulation = context.simulation()
        recorder = Recorder(strategy, simulation)
        allocator = allocator_of(strategy, context.registry)
        simulation.run(PreparedStrategy(recorder, self.name, features, allocator), until)
        forecasts = {}
        history = simulation.finish()
        if recorded := history.forecasts:
            some = ~np.isnan(recorded.prices).all(axis=1)
            forecasts = dict(zip(recorded.made[some].tolist(), recorded.prices[some], strict=True))
        return _Replay(
            recorder.decisions,
            forecasts,
            recorder.called,
            features if is_pure else None,
            OUTSIDE_WEIGHTS in history.tables,
        )

    def _difference(self, other: _Replay, cut: int) -> str | None:
        """How `other` departs from the real run before `cut`, if it does."""
        real = self._real
        none = np.full(len(self.bars.symbols), np.nan)
        for bar in sorted(real.forecasts.keys() | other.forecasts.keys()):
            # A replay drops its last forecast if the bar that it is about never comes.
            if bar >= cut or (bar not in other.forecasts and bar >= max(other.called, default=0)):
                break
            was, now = real.forecasts.get(bar, none), other.forecasts.get(bar, none)
            if place := first_difference(was[np.newaxis], now[np.newaxis], 1):
                column = place[1]
                return (
                    f"its forecast for {self.bars.symbols[column]} on {self._time(bar)} changed "
                    f"from {was[column]:.10g} to {now[column]:.10g}"
                )
        for one, two in zip_longest((d for d in real.decisions if d.bar < cut), other.decisions):
            if not (one and two and _alike(one, two)):
                bar = min(each.bar for each in (one, two) if each)
                return (
                    f"its orders on {self._time(bar)} changed from {_describe(one, bar)} "
                    f"to {_describe(two, bar)}"
                )
        return None

    def _time(self, bar: int) -> str:
        return show_time(self.bars.local_time[bar])


def _finding(check: str, run: Callable[..., str | None], *arguments: object) -> Finding:
    try:
        with warnings.catch_warnings(action="ignore"):
            return Finding(check, doubt=run(*arguments))
    except BarwiseError as error:
        return Finding(check, error)


def _alike(one: Decision, two: Decision) -> bool:
    """The same but for rounding."""
    return (
        one[:4] == two[:4]
        and one.terms.keys() == two.terms.keys()
        and math.isclose(one.units, two.units, rel_tol=1e-7)
        and all(math.isclose(price, two.terms[name]) for name, price in one.terms.items())
    )


def _describe(decision: Decision | None, bar: int) -> str:
    if decision is None or decision.bar != bar:
        return "nothing"
    terms = "".join(f", {name} {price:.10g}" for name, price in decision.terms.items())
    action = "" if decision.action == "place" else f"{decision.action} "
    return f"({action}{decision.units:+.8g} {decision.symbol}{terms})"
