"""A run file with its plugins built and its data loaded."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from barwise.bars import Bars
from barwise.data import load_data
from barwise.errors import SettingError
from barwise.plugins.registry import Registry
from barwise.runfile.runfile import BASELINE, RunFile
from barwise.running.stage import Stage
from barwise.strategy import Strategy
from barwise.validation import under


@dataclass(frozen=True)
class Plan:
    """Everything is checked before anything runs. `strategies` ends with the baseline."""

    run_file: RunFile
    stage: Stage
    strategies: dict[str, Strategy]


def make_plan(
    run_file: RunFile, registry: Registry | None = None, bars: Bars | None = None
) -> Plan:
    """`registry` and `bars` can be passed by a caller that already has this file's."""
    settings = run_file.settings()
    registry = registry or Registry(run_file.folder)
    with run_file.locating_errors():
        strategies = _strategies(settings.strategies, registry)  # first: data is slower to fail
        if bars is None:
            with under("data"):
                bars = load_data(settings.data, registry)
        stage = Stage(bars, settings, registry)
        for label, strategy in strategies.items():
            with under("strategies", label):
                stage.allocator_of(strategy)
    return Plan(run_file, stage, strategies)


def _strategies(
    specs: Mapping[str, Mapping[str, Any] | None], registry: Registry
) -> dict[str, Strategy]:
    baseline = specs.get(BASELINE) or {}
    if baseline.get("use", BASELINE) != BASELINE:
        problem = f"the label '{BASELINE}' belongs to the baseline. Choose another label."
        raise SettingError(("strategies", BASELINE, "use"), problem)
    strategies = {}
    for label in [*(label for label in specs if label != BASELINE), BASELINE]:
        with under("strategies", label):
            strategies[label] = registry.make("strategy", specs.get(label) or {}, default=label)
    naive = strategies[BASELINE]
    for key in ("schedule", "allocator"):
        if getattr(naive, key) != getattr(type(naive), key):
            problem = (
                "every verdict takes the baseline to buy equal parts and hold them. "
                f"Give the variant another label, with `use: {BASELINE}`."
            )
            raise SettingError(("strategies", BASELINE, key), problem)
    return strategies
