"""A run file's strategies side by side with the baseline."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from barwise.arrays import show_time
from barwise.errors import suggest
from barwise.report.provenance import provenance
from barwise.runfile.runfile import BASELINE, RunFile
from barwise.running.plan import Plan, make_plan
from barwise.running.result import Result
from barwise.verdict.judge import judge
from barwise.verdict.verdict import Verdict

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

FORMAT = 1

# Told what is being done, how many steps are finished, and how many there are.
Progress = Callable[[str, int, int], None]


def run(
    path: str | Path, out: str | Path | None = None, set: Mapping[str, Any] | None = None
) -> Comparison:
    """Run a run file. `set` overrides keys by dotted path. With `out`, write the results there."""
    return run_and_save(RunFile.read(path).with_values(set or {}), out)


def run_and_save(
    run_file: RunFile, out: str | Path | None, progress: Progress | None = None
) -> Comparison:
    if out is None:
        return compare(make_plan(run_file), progress)
    from barwise.report.files import check_folder
    from barwise.report.outputs import RUN_FILES

    check_folder(Path(out), RUN_FILES)
    comparison = compare(make_plan(run_file), progress)
    if progress:
        progress("verdict and report", len(comparison.results), len(comparison.results) + 1)
    comparison.save(out)
    return comparison


def compare(plan: Plan, progress: Progress | None = None) -> Comparison:
    results = {}
    for done, (label, strategy) in enumerate(plan.strategies.items()):
        if progress:
            progress(label, done, len(plan.strategies) + 1)  # the last step is the report
        results[label] = plan.stage.run(strategy, label)
    return Comparison(plan, results)


@dataclass(frozen=True, repr=False)
class Comparison:
    """Results by label, the baseline last. `comparison["label"]` is one of them."""

    plan: Plan
    results: dict[str, Result]

    def __getitem__(self, label: str) -> Result:
        if label not in self.results:
            raise KeyError(f"There is no strategy '{label}'. {suggest(label, self.results)}")
        return self.results[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self.results)

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        """The verdict on each strategy but the baseline."""
        rivals = {label: result for label, result in self.results.items() if label != BASELINE}
        return judge(rivals, self.results[BASELINE])

    @cached_property
    def provenance(self) -> dict[str, Any]:
        """The resolved run file, the versions, and a hash of the data."""
        return provenance(self.plan)

    @property
    def metrics(self) -> pd.DataFrame:
        """Strategy x metric. An undefined one is NaN."""
        import pandas as pd

        rows = [result.metrics for result in self.results.values()]
        return pd.DataFrame(rows, pd.Index(list(self.results), name="strategy"), dtype=float)

    @property
    def warnings(self) -> list[str]:
        """Settings that flatter every strategy."""
        warnings = []
        terms = self.plan.stage.terms
        if terms.fill_at_close:
            warnings.append(
                "fill: close. Market orders traded at the very close on which they were decided, "
                "which cannot be done in practice."
            )
        if terms.commission is None and not terms.slippage:
            warnings.append("Trading was free: the run file sets no commission and no slippage.")
        return warnings

    @property
    def notes(self) -> list[str]:
        """What a reader should know about the run as a whole."""
        return [*self.plan.stage.bars.notes, *self.warnings]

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
                    **({} if label == BASELINE else {"verdict": self.verdicts[label].to_dict()}),
                    "metrics": dict(result.metrics),
                    "costs": result.costs,
                    "ambiguous_bars": result.history.ambiguous_bars,
                    "ruined": result.history.ruined_at is not None,
                    "notes": result.notes,
                }
                for label, result in self.results.items()
            },
            **self.provenance,
        }

    def save(self, folder: str | Path) -> None:
        """Write result.json, report.html and the CSV tables."""
        from barwise.report.files import write_folder
        from barwise.report.outputs import run_files

        write_folder(Path(folder), run_files(self))

    def plot(self) -> go.Figure:
        """Equity and drawdown of every strategy, and of the benchmark."""
        from barwise.report.charts import equity_chart

        return equity_chart(self.results)

    def _repr_html_(self) -> str:
        from barwise.report.run_page import notebook_table

        notes = [f"{label}: {note}" for label, own in self.results.items() for note in own.notes]
        return notebook_table(self.results, self.verdicts, self.notes + notes)

    def __repr__(self) -> str:
        return "\n".join(v.sentence for v in self.verdicts.values()) or "<Comparison: only naive>"
