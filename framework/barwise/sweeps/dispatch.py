"""Getting runs finished: from the store if they are there, or else from the pool."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain

from barwise.backtest.progress import Progress
from barwise.core.errors import SettingError, suggest
from barwise.sweeps.pool import Pool
from barwise.sweeps.store import Metrics, Store
from barwise.sweeps.trial_runner import Job
from barwise.sweeps.trials import Run, Trials, fingerprint, shared_fingerprint
from barwise.sweeps.winners import Objective


@dataclass
class Dispatcher:
    """Failures are not stored, so running the sweep again tries them again.

    Attributes:
        resumed: How many runs came from the store.
        expected: How many runs the whole sweep will have, if a search has not added them all yet.
    """

    trials: Trials
    pool: Pool
    store: Store
    objective: Objective
    progress: Progress
    expected: int
    resumed: int = 0
    _finished: int = 0
    _columns: dict[tuple[str, ...], dict[str, int]] = field(default_factory=dict)

    def finish(self, runs: Iterable[Run], thoroughly: Sequence[Run] = ()) -> None:
        # Grouped by the values that make a context, since a worker keeps only its latest one.
        groups: dict[str, list[Job]] = {}
        for run in dict.fromkeys(runs):
            if run.is_finished:
                continue
            if stored := self.store.is_resumed and self.store.get(run.key):
                self._record(run, stored[0])
                run.is_checked = stored[1]
                self.resumed += 1
                self._finished += 1
            else:
                job = Job(run.key, run.label, run.values, run in thoroughly, "metrics")
                groups.setdefault(shared_fingerprint(run.values), []).append(job)
        jobs = list(chain.from_iterable(groups.values()))
        total = max(len(self.trials.runs), self.expected)
        self._do(jobs, "runs", self._finished, total)
        self._finished += len(jobs)

    def check_winners(self) -> None:
        """Give each winner the thorough look-ahead check, and all runs of a strategy that fails."""
        passed: set[str] = set()
        while not any(run.looks_ahead for run in self.trials.runs.values()):
            waiting: dict[str, Run] = {}
            for condition in self.trials.conditions.values():
                if best := self.objective.best(condition):
                    run = self.objective.typical_run(best)
                    keys = self.trials.run_file.with_values(run.values).keys
                    # Features do not depend on the start, the costs or the account.
                    seen = fingerprint([best.key, keys["data"], keys.get("end")])
                    if run.is_checked:
                        passed.add(seen)
                    waiting.setdefault(seen, run)
            if not (runs := [run for seen, run in waiting.items() if seen not in passed]):
                return
            self._check(runs)  # one that fails leaves a new winner
        caught = {run.label for run in self.trials.runs.values() if run.looks_ahead}
        runs = list(self.trials.runs.values())
        self._check([r for r in runs if r.label in caught and not (r.error or r.is_checked)])

    def collect_tracks(self) -> bool:
        """Run again the winners and baselines whose returns were not kept. False if none was."""
        runs: list[Run] = []
        for condition in self.trials.conditions.values():
            if best := self.objective.best(condition):
                needed = filter(None, (best, condition.naive, condition.baseline))
                runs += map(self.objective.typical_run, needed)
        runs = [run for run in runs if not (run.error or self.store.has_track(run.key))]
        jobs = [Job(run.key, run.label, run.values, False, "track") for run in runs]
        self._do(jobs, "winners", 0, len(jobs))
        return bool(jobs)

    def _check(self, runs: list[Run]) -> None:
        jobs = [Job(run.key, run.label, run.values, True, "check") for run in runs]
        self._do(jobs, "look-ahead checks", 0, len(jobs))

    def _do(self, jobs: list[Job], what: str, done: int, total: int) -> None:
        for results in self.pool.run(jobs):
            runs = [self.trials.runs[job.key] for job, _ in results]
            for run, (job, result) in zip(runs, results, strict=True):
                run.error, run.looks_ahead = result.error, result.looks_ahead
                run.is_checked = (job.thorough or run.is_checked) and result.error is None
                if result.metrics is not None:
                    self._record(run, result.metrics)
            finished = {job.key: result for job, result in results if result.metrics is not None}
            self.store.put(finished, checked=[run.key for run in runs if run.is_checked])
            done += len(results)
            self.progress(f"{done:,} of {total:,} {what}", done, total)

    def _record(self, run: Run, metrics: Metrics) -> None:
        names = tuple(metrics)
        if names not in self._columns:
            if self.objective.metric not in names:
                key = "maximize" if self.objective.sign > 0 else "minimize"
                remedy = suggest(self.objective.metric, names)
                raise SettingError(("sweep", key), f"the results have no such metric. {remedy}")
            self._columns[names] = {name: column for column, name in enumerate(names)}
        run.finish(metrics, self._columns[names])
