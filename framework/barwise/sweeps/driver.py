"""A sweep from start to finish."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from barwise.backtest.baselines import check_baseline
from barwise.backtest.comparison import RUN_FILES, flattering_settings
from barwise.backtest.moments import moments
from barwise.backtest.output_folder import STATE, check_folder
from barwise.backtest.progress import Progress, silent
from barwise.config.runfile import BASELINE, RunFile, RunSettings
from barwise.config.sweep_settings import SweepSettings
from barwise.config.validation import validate
from barwise.core.errors import BarwiseError, SettingError
from barwise.sweeps import space
from barwise.sweeps.dispatch import Dispatcher
from barwise.sweeps.folds import Fold, cut_folds
from barwise.sweeps.inputs import Inputs
from barwise.sweeps.jury import Jury
from barwise.sweeps.outcome import SWEEP_FILES, WALK_FILES, Sweep
from barwise.sweeps.pool import Pool
from barwise.sweeps.search import optuna_rounds, random_points
from barwise.sweeps.space import Axis, Point, combined, grid, grid_size
from barwise.sweeps.store import Store
from barwise.sweeps.trial_runner import TrialRunner
from barwise.sweeps.trials import Run, Trial, Trials
from barwise.sweeps.walk_forward import walk
from barwise.sweeps.winners import Objective

MAX_WORKERS = 1024


def sweep(
    path: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    set: Mapping[str, Any] | None = None,
) -> Sweep:
    """Run the `sweep` of a run file or a mapping. `set` overrides keys by dotted path.

    With `out`, results are written there, and a sweep that was interrupted resumes. `workers` is
    a number of processes, by default all cores. `cluster` is the address of a Dask scheduler.

    >>> keys = {
    ...     "data": {"source": "sample", "symbols": ["KO"]},
    ...     "strategies": {"sma_crossover": {}},
    ...     "sweep": {"strategies.sma_crossover.fast": [5, 10]},
    ... }
    >>> bw.sweep(keys, workers=1).winner.tried
    2
    """
    run_file = RunFile.read(path).with_values(set or {})
    return run_sweep(run_file, None if out is None else Path(out), workers, cluster)


def run_sweep(
    run_file: RunFile,
    out: Path | None,
    workers: int | None,
    cluster: str | None,
    progress: Progress = silent,
) -> Sweep:
    if workers is not None and not (isinstance(workers, int) and 1 <= workers <= MAX_WORKERS):
        raise BarwiseError(
            f"workers is {workers!r}. Give a number from 1 to {MAX_WORKERS:,}, "
            "or leave it out to use all cores."
        )
    with run_file.locating_errors():
        outcome = _Sweeper(run_file, progress).run(out, workers, cluster)
    if out:
        progress("writing", 0, 1)
        with closing(outcome):
            outcome.save(out)
    outcome.raise_if_void(out)
    return outcome


class _Sweeper:
    def __init__(self, run_file: RunFile, progress: Progress) -> None:
        self.run_file, self.progress = run_file, progress
        # Only these keys: the others may be incomplete until a trial's values are in.
        own = {key: value for key, value in run_file.keys.items() if key in ("sweep", "seed")}
        settings = validate(RunSettings, own | {"data": None})
        self.settings, self.seed = settings.sweep or SweepSettings.model_validate({}), settings.seed
        metric = self.settings.minimize or self.settings.maximize or "sharpe"
        self.objective = Objective(metric, -1 if self.settings.minimize else 1)
        self.axes = space.read_axes(run_file, self.settings)
        self.inputs = Inputs(run_file)
        self.runner = TrialRunner(run_file, self.inputs.registry, self.inputs.data)
        self.trials = Trials(run_file)
        self.folds: list[Fold] = []
        self.expected = 0
        self.spare_points: list[Point] = []

    def run(self, out: Path | None, workers: int | None, cluster: str | None) -> Sweep:
        if out:
            check_folder(out, WALK_FILES + RUN_FILES if self.settings.walk_forward else SWEEP_FILES)
        if self.settings.walk_forward:
            self.axes.insert(0, self._training_windows())
        rounds = self._rounds()
        opening = next(rounds)
        for condition in self.trials.conditions.values():
            keys = (
                self.run_file.keys
                if self.folds
                else self.run_file.with_values(condition.point.values).keys
            )
            name, labels = str(keys.get("baseline", BASELINE)), keys.get("strategies") or {}
            check_baseline(name, labels, keys.get("benchmark"))
        self.inputs.find_files(self.axes)
        firsts = self._first_valid_runs()
        state = out / STATE / "sweep.sqlite" if out else None
        store = Store(state, self.inputs.fingerprint() if out else "")
        try:
            limit = self.settings.time_limit
            pool = Pool(self.inputs, self.runner, workers, cluster, store.is_resumed, limit)
            dispatcher = Dispatcher(
                self.trials, pool, store, self.objective, self.progress, self.expected
            )
            with closing(pool):
                for trials in chain([opening], rounds):
                    dispatcher.finish((run for trial in trials for run in trial.runs), firsts)
                dispatcher.check_winners()
                while not self.folds and dispatcher.collect_tracks():
                    dispatcher.check_winners()  # a run that does not repeat leaves a new winner
            is_adaptive = bool(self.settings.search and self.settings.search.method == "optuna")
            jury = Jury(
                self.objective, store, self.runner, self.seed, is_adaptive, workers, self.progress
            )
            outcome = Sweep(self.trials, self.axes, self.settings, self.objective, store, jury)
            outcome.resumed = dispatcher.resumed
            if not self.folds:
                outcome.remarks = self._remarks()
                jury.record(() if outcome.is_void else self.trials.conditions.values())
            elif not outcome.is_void:
                choices = [self.objective.best(each) for each in self.trials.conditions.values()]
                outcome.walk = walk(self.runner, self.folds, choices, self.progress)
        except BaseException:
            store.close()
            raise
        return outcome

    def _remarks(self) -> list[str]:
        """As a single run would make them. A walk forward's comparison makes its own."""
        remarks: list[str] = []
        for condition in self.trials.conditions.values():
            if (run := condition.naive.runs[0]).error is None:
                context = self.runner.context(run.values)
                remarks += [*context.bars.notes, *flattering_settings(context.config)]
        return list(dict.fromkeys(remarks))

    def _rounds(self) -> Iterator[list[Trial]]:
        """The trials, all at once unless Optuna needs results before it suggests more."""
        search = self.settings.search
        if search is None:
            space.refuse_too_many(self.axes)
            return iter([[self.trials.add(point) for point in grid(self.axes)]])
        searched = [axis for axis in self.axes if axis.roles == {"parameter"}]
        fixed = [axis for axis in self.axes if axis not in searched]
        if not searched:
            problem = "a search samples strategies' parameters, and none is swept. Take it out."
            raise SettingError(("sweep", "search"), problem)
        budget = int(min(search.budget, grid_size(searched)))
        space.refuse_too_many(fixed, budget)
        if search.method == "optuna" and budget < grid_size(searched):
            self.expected = budget * int(grid_size(fixed))
            # The first round may hold only combinations that the strategy refuses.
            self.spare_points = random_points(searched, 1000, self.seed)
            return optuna_rounds(self.trials, searched, fixed, budget, self.seed, self.objective)
        points = random_points(searched, budget, self.seed)
        return iter([[self.trials.add(combined([a, b])) for a in grid(fixed) for b in points]])

    def _training_windows(self) -> Axis:
        assert self.settings.walk_forward
        for key in (key for axis in self.axes for key in axis.keys):
            if space.role_of(key) == "condition":
                raise SettingError(
                    ("sweep", key),
                    "a walk forward is one account, so only parameters and seeds can vary. "
                    "Run it once for each value of this key, with --set.",
                )
        self.inputs.load({})
        context = self.runner.context({"benchmark": None})
        self.folds = cut_folds(context.bars, context.first, self.settings.walk_forward)
        # A benchmark that falls short should stop the sweep now, and not after the trials.
        self.runner.context({"start": moments(context.bars, [self.folds[0].first])[0]})
        starts = moments(context.bars, [each.train_first for each in self.folds])
        ends = moments(context.bars, [each.train_stop - 1 for each in self.folds])
        # The benchmark need not reach back into the past, unless the choice depends on it.
        is_needed = self.objective.metric in ("alpha", "beta", "information_ratio")
        is_needed |= self.objective.metric in context.extra_metrics
        has_benchmark = self.run_file.keys.get("benchmark") is not None
        rest = {"benchmark": None} if has_benchmark and not is_needed else {}
        spans = enumerate(zip(starts, ends, strict=True), 1)
        points = [Point({"start": a, "end": b, **rest}, {"stretch": n}) for n, (a, b) in spans]
        axis = Axis("stretch", points)
        axis.keys = ["start", "end"]  # the ones to show
        return axis

    def _first_valid_runs(self) -> list[Run]:
        """Each strategy's first run that can be set up. A mistake common to all stops the sweep."""
        by_label: dict[str, list[Run]] = {}
        for run in self.trials.runs.values():
            by_label.setdefault(run.label, []).append(run)
        if len(by_label) == 1:
            problem = "there is only the baseline to sweep. Add a strategy."
            raise SettingError(("strategies",), problem)
        firsts = []
        for label, runs in by_label.items():
            spares = (Run("", label, runs[0].values | point.values) for point in self.spare_points)
            set_up = partial(self.runner.strategy, label=label)
            firsts.append(self._first_valid(chain(runs, spares), set_up))
        for run in by_label[BASELINE]:  # there is one for each condition
            self.inputs.load(run.values)
        self._first_valid(by_label[BASELINE], self.runner.context)
        return firsts

    def _first_valid(self, runs: Iterable[Run], set_up: Callable[[dict[str, Any]], object]) -> Run:
        errors: list[BarwiseError] = []
        for run in runs:
            try:
                with self.run_file.with_values(run.values).locating_errors():
                    set_up(run.values)
                return run
            except BarwiseError as error:
                errors = errors or [error]
        raise errors[0]
