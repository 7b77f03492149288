"""From a run file to strategies and their context, for a run and for each trial of a sweep."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from barwise.backtest.baselines import check_baseline
from barwise.backtest.context import BacktestContext, allocator_of
from barwise.backtest.holdout import sealed
from barwise.backtest.moments import moments
from barwise.config.registry import Registry
from barwise.config.runfile import BASELINE, RunFile, RunSettings
from barwise.config.validation import under, validate
from barwise.core.bars import Bars
from barwise.core.errors import SettingError
from barwise.data import load_data
from barwise.trading.strategy import Strategy

Load = Callable[[Any, Registry], Bars]


@dataclass(frozen=True)
class Plan:
    """Everything is checked before anything runs. `strategies` ends with the baseline."""

    run_file: RunFile
    context: BacktestContext
    strategies: dict[str, Strategy]


def make_plan(run_file: RunFile, load: Load = load_data) -> Plan:
    settings = run_file.settings()
    labels = [label for label in settings.strategies if label != BASELINE]
    registry = Registry(run_file.folder)
    with run_file.locating_errors():
        check_baseline(settings.baseline, labels, settings.benchmark)
        # The strategies first, since data is slower to fail.
        strategies = {each: make_strategy(run_file, each, registry) for each in [*labels, BASELINE]}
        return Plan(run_file, make_context(run_file, registry, load), strategies)


def plans_to_reveal(run_file: RunFile) -> list[Plan]:
    """For the bars before the hold-out, and for the hold-out alone."""
    loaded: dict[int, Bars] = {}

    def load_once(section: Any, registry: Registry) -> Bars:
        return loaded.get(id(section)) or loaded.setdefault(
            id(section), load_data(section, registry)
        )

    before = make_plan(run_file, load_once)
    bars, first = loaded[id(run_file.keys["data"])], len(before.context.all_bars)
    if first == len(bars):
        with run_file.locating_errors():
            raise SettingError(
                ("holdout",),
                "no bars are sealed, so there is nothing to reveal. Set it, as `holdout: 2 years`.",
            )
    keys = {"holdout": None, "start": moments(bars, [first])[0]}
    if len(before.context.bars) < first:  # `end` lies before the hold-out
        keys["end"] = None
    return [before, make_plan(run_file.with_values(keys), load_once)]


def make_strategy(run_file: RunFile, label: str, registry: Registry) -> Strategy:
    spec = (run_file.keys.get("strategies") or {}).get(label)
    with under("strategies", label):
        strategy: Strategy = registry.make("strategy", {} if spec is None else spec, default=label)
        if label == BASELINE:
            _refuse_other_baseline(strategy, registry.find("strategy", BASELINE))
        allocator_of(strategy, registry)
    return strategy


def make_context(run_file: RunFile, registry: Registry, load: Load = load_data) -> BacktestContext:
    keys = run_file.shared_keys
    settings = validate(RunSettings, keys)
    loaded = {}
    for name, section in data_sections(keys).items():
        with under(name):
            loaded[name] = load(section, registry)
    loaded["data"] = sealed(loaded["data"], settings)
    return BacktestContext(loaded["data"], settings.model_copy(update=loaded), registry)


def data_sections(keys: Mapping[str, Any]) -> dict[str, Any]:
    """A benchmark is either data of its own or the name of a symbol."""
    names = ["data", "benchmark"] if isinstance(keys.get("benchmark"), Mapping) else ["data"]
    return {name: keys.get(name) for name in names}


def _refuse_other_baseline(strategy: Strategy, naive: type) -> None:
    if type(strategy) is not naive:
        problem = f"the label '{BASELINE}' belongs to the baseline. Choose another label."
        raise SettingError(("use",), problem)
    for key in ("schedule", "allocator"):
        if getattr(strategy, key) != getattr(naive, key):
            problem = (
                "every verdict takes the baseline to buy equal parts and hold them. "
                f"Give the variant another label, with `use: {BASELINE}`."
            )
            raise SettingError((key,), problem)
