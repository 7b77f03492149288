"""A run file's strategies side by side with the baseline."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from barwise.arrays import show_time
from barwise.runfile.runfile import RunFile
from barwise.running.plan import Plan, make_plan
from barwise.running.result import Result

FORMAT = 1

# Told what is being done, how many steps are finished, and how many there are.
Progress = Callable[[str, int, int], None]


def run(
    path: str | Path, out: str | Path | None = None, set: Mapping[str, Any] | None = None
) -> "Comparison":
    """Run a run file. `set` overrides keys by dotted path. With `out`, write the results there."""
    comparison = compare(make_plan(RunFile.read(path).with_values(set or {})))
    if out is not None:
        comparison.save(out)
    return comparison


def compare(plan: Plan, progress: Progress | None = None) -> "Comparison":
    results = {}
    for done, (label, strategy) in enumerate(plan.strategies.items()):
        if progress:
            progress(label, done, len(plan.strategies))
        results[label] = plan.stage.run(strategy, label)
    return Comparison(plan, results)


@dataclass(frozen=True, repr=False)
class Comparison:
    """Results by label, the baseline last. `comparison["label"]` is one of them."""

    plan: Plan
    results: dict[str, Result]

    def __getitem__(self, label: str) -> Result:
        return self.results[label]

    @property
    def notes(self) -> list[str]:
        """What a reader should know about the run as a whole."""
        stage = self.plan.stage
        notes = list(stage.bars.notes)
        if stage.terms.fill_at_close:
            notes.append(
                "fill: close. Market orders traded at the very close on which they were decided, "
                "which cannot be done in practice."
            )
        return notes

    def to_dict(self) -> dict[str, Any]:
        """The content of result.json."""
        stage = self.plan.stage
        return {
            "format": FORMAT,
            "start": show_time(stage.bars.local_time[stage.first]),
            "end": show_time(stage.bars.local_time[-1]),
            "bars": len(stage.bars) - stage.first,
            "symbols": len(stage.bars.symbols),
            "periods_per_year": stage.per_year,
            "fill": stage.settings.fill,
            "notes": self.notes,
            "strategies": {
                label: {
                    "metrics": dict(result.metrics),
                    "costs": result.costs,
                    "ambiguous_bars": result.history.ambiguous_bars,
                    "ruined": result.history.ruined_at is not None,
                    "notes": result.notes,
                }
                for label, result in self.results.items()
            },
        }

    def save(self, folder: str | Path) -> None:
        """Write result.json and the CSV tables."""
        from barwise.report.files import write_folder
        from barwise.report.outputs import run_files

        write_folder(Path(folder), run_files(self))
