"""What a sweep found. Tables and statistics are worked out when they are first read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from barwise.backtest.output_folder import write_folder
from barwise.config.runfile import BASELINE
from barwise.config.sweep_settings import SweepSettings
from barwise.core.arrays import Floats
from barwise.core.errors import BarwiseError, LookAheadError
from barwise.sweeps.jury import Jury
from barwise.sweeps.space import Axis, Point, role_of, value_at
from barwise.sweeps.store import Store
from barwise.sweeps.trials import Candidate, Condition, Run, Trials, figures_of
from barwise.sweeps.winners import Objective, Winner

if TYPE_CHECKING:
    import pandas as pd

    from barwise.backtest.comparison import Comparison
    from barwise.sweeps.walk_forward import Walk

FORMAT = 1
SWEEP_FILES = ("trials.csv", "seeds.csv", "sweep.json", "report.html", "best.yaml", "best-*.yaml")
WALK_FILES = ("trials.csv", "seeds.csv", "sweep.json", "stretches.csv")


@dataclass(repr=False, eq=False)
class Sweep:
    """The trials of a sweep, and its winners or its walk forward.

    Attributes:
        resumed: How many runs were taken over from an earlier sweep.
        remarks: What was noticed in the data, and settings that flatter every trial.
    """

    tried: Trials
    axes: Sequence[Axis]
    settings: SweepSettings
    objective: Objective
    _store: Store
    _jury: Jury
    resumed: int = 0
    remarks: Sequence[str] = ()
    walk: Walk | None = None

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row per trial and strategy: the swept keys, `strategy`, the metrics and `error`."""
        import pandas as pd

        trials = self.tried.all
        runs = [run for trial in trials for run in trial.runs]
        numbers = np.repeat(np.arange(len(trials)), [len(trial.runs) for trial in trials])
        table = self._swept([trial.point for trial in trials]).iloc[numbers]
        columns = {
            "strategy": [run.label for run in runs],
            **self._figures(runs),
            "error": pd.array([run.error for run in runs], dtype="string"),
        }
        parts = [{"trial": numbers + 1}, table.reset_index(drop=True), columns]
        return pd.concat(map(pd.DataFrame, parts), axis=1)

    @cached_property
    def seeds(self) -> pd.DataFrame:
        """A row per candidate and baseline: each metric's median, least and most over the seeds."""
        import pandas as pd

        rows = [
            (candidate, self.shown(condition) | self.told_apart(candidate))
            for condition in self.tried.conditions.values()
            for candidate in filter(
                None, (*condition.candidates.values(), condition.baseline, condition.naive)
            )
        ]
        candidates = [candidate for candidate, _ in rows]
        runs = [run for candidate in candidates for run in candidate.runs]
        counts = [len(candidate.runs) for candidate in candidates]
        figures = pd.DataFrame(self._figures(runs))
        spread = figures.groupby(np.repeat(np.arange(len(counts)), counts))
        spread = spread.agg(["median", "min", "max"])
        spread.columns = [f"{name}_{kind}" for name, kind in spread.columns]
        about = {
            "strategy": [candidate.label for candidate in candidates],
            "seeds": counts,
            "failed": [sum(run.error is not None for run in each.runs) for each in candidates],
        }
        swept = _table(_columns([values for _, values in rows]))
        return pd.concat([swept, pd.DataFrame(about), spread], axis=1)

    @cached_property
    def winners(self) -> list[Winner]:
        """One for each condition. A walk forward has none: see `comparison`."""
        if self.is_void or self.settings.walk_forward:
            return []
        conditions = [(self.shown(each), each) for each in self.tried.conditions.values()]
        return self._jury.winners(conditions)

    @property
    def winner(self) -> Winner:
        """The winner of a sweep that has one condition."""
        if len(self.winners) != 1:
            raise BarwiseError(
                f"This sweep has {len(self.winners)} winners, one for each set of conditions. "
                "Read `winners`, or `comparison` after a walk forward."
            )
        return self.winners[0]

    @property
    def comparison(self) -> Comparison | None:
        """A walk forward's out-of-sample account, beside the baseline."""
        return self.walk.comparison if self.walk else None

    @cached_property
    def stretches(self) -> pd.DataFrame:
        """What a walk forward traded when."""
        return _table(_columns(self.walk.stretches if self.walk else []))

    @cached_property
    def failures(self) -> list[Run]:
        return [run for run in self.tried.runs.values() if run.error is not None]

    @property
    def has_repeats(self) -> bool:
        conditions = self.tried.conditions.values()
        return any(len(each.runs) > 1 for c in conditions for each in c.candidates.values())

    @property
    def is_void(self) -> bool:
        """Whether a strategy looked ahead, or every run failed. Then nothing is a winner."""
        rivals = (run for run in self.tried.runs.values() if run.label != BASELINE)
        return any(run.looks_ahead for run in self.failures) or all(run.error for run in rivals)

    @property
    def notes(self) -> list[str]:
        notes = list(self.remarks)
        if self.resumed:
            notes.append(f"Resumed: {self.resumed:,} of {len(self.tried.runs):,} runs were done.")
        if self._store.discarded:
            notes.append("Begun afresh: the run file, the data or the code has changed.")
        if self.failures:
            notes.append(
                f"{len(self.failures):,} of {len(self.tried.runs):,} runs failed. "
                f"The first, {_described(self.failures[0])}"
            )
        return notes

    def shown(self, condition: Condition) -> dict[str, Any]:
        """What tells a condition from the others: its cases' names, and its values."""
        own = {axis.name for axis in self.axes if axis.roles <= {"condition"}}
        names = {key: name for key, name in condition.point.names.items() if key in own}
        shown = {key for axis in self.axes for key in axis.keys}
        return names | {key: value for key, value in condition.values.items() if key in shown}

    def told_apart(self, candidate: Candidate) -> dict[str, Any]:
        """The same for a candidate among its rivals."""
        parameters = candidate.parameters
        own = {axis.name for axis in self.axes if parameters.keys() & axis.keys}
        return {k: name for k, name in candidate.point.names.items() if k in own} | parameters

    def raise_if_void(self, out: Path | None) -> None:
        if not self.is_void:
            return
        where = f"\nThe trials are in {out / 'trials.csv'}." if out else ""
        if caught := next((run for run in self.failures if run.looks_ahead), None):
            # Among its other trials, the best would be those whose leak went unnoticed.
            raise LookAheadError(f"The sweep has no winner, because of {_described(caught)}{where}")
        raise BarwiseError(f"Every trial failed. The first, {_described(self.failures[0])}{where}")

    def to_dict(self) -> dict[str, Any]:
        """The content of sweep.json."""
        return {
            "format": FORMAT,
            "trials": len(self.tried.all),
            "runs": len(self.tried.runs),
            "failed": len(self.failures),
            "maximize" if self.objective.sign > 0 else "minimize": self.objective.metric,
            "winners": [each.to_dict() for each in self.winners],
            "stretches": self.walk.stretches if self.walk else [],
        }

    def save(self, folder: str | Path) -> None:
        """Write trials.csv, the best run file and the report."""
        from barwise.report.sweep_outputs import sweep_files

        write_folder(Path(folder), sweep_files(self))

    def close(self) -> None:
        """Let go of the runs on disk. Winners that were not read before cannot be judged after."""
        self._store.close()

    def __repr__(self) -> str:
        return f"<Sweep: {len(self.tried.all):,} trials, {len(self.failures):,} failed runs>"

    def _figures(self, runs: Sequence[Run]) -> dict[str, Floats]:
        every = chain.from_iterable(run.metric_names for run in self.tried.runs.values())
        names = list(dict.fromkeys(every))
        return dict(zip(names, figures_of(runs, names).T, strict=True))

    def _swept(self, points: list[Point]) -> pd.DataFrame:
        """Where a case leaves a key out, the run file's own value is shown."""
        names = dict.fromkeys(name for point in points for name in point.names)
        columns = {name: [point.names.get(name) for point in points] for name in names}
        for key in (key for axis in self.axes for key in axis.keys):
            own = value_at(self.tried.run_file.keys, key)
            columns[key] = [point.values.get(key, own) for point in points]
        return _table(columns)


def _table(columns: Mapping[str, list[Any]]) -> pd.DataFrame:
    """pandas would make 1.0 of a 1 beside a 0.5, but to a strategy 1 may be a count."""
    import pandas as pd

    def as_given(key: str, values: list[Any]) -> Any:
        is_whole = {isinstance(value, Integral) for value in values}
        is_mixed = role_of(key) == "parameter" and len(is_whole) > 1
        return pd.Series(values, dtype=object) if is_mixed else values

    return pd.DataFrame({key: as_given(key, values) for key, values in columns.items()})


def _columns(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    keys = dict.fromkeys(chain.from_iterable(rows))
    return {key: [row.get(key, np.nan) for row in rows] for key in keys}


def _described(run: Run) -> str:
    values = ", ".join(f"{key}={value}" for key, value in run.values.items())
    return f"the trial with {values}: {run.error}"
