"""Getting runs finished: from the store if they are there, or else from the pool."""

from collections.abc import Iterable, Sequence

from barwise.errors import SettingError, suggest
from barwise.running.comparison import Progress
from barwise.sweeps.pool import Pool
from barwise.sweeps.store import Metrics, Store
from barwise.sweeps.trials import Run, Trials, fingerprint
from barwise.sweeps.winners import Objective
from barwise.sweeps.workshop import Job


class Runner:
    """Failures are not stored, so running the sweep again tries them again.

    Attributes:
        resumed: How many runs came from the store.
        expected: How many runs the whole sweep will have, if a search has not added them all yet.
    """

    def __init__(
        self, trials: Trials, pool: Pool, store: Store, objective: Objective, progress: Progress
    ) -> None:
        self._trials, self._pool, self._store = trials, pool, store
        self._objective, self._progress = objective, progress
        self._columns: dict[tuple[str, ...], dict[str, int]] = {}
        self._finished = self.resumed = self.expected = 0

    def finish(self, runs: Iterable[Run], thoroughly: Sequence[Run] = ()) -> None:
        jobs = []
        for run in dict.fromkeys(runs):
            if run.is_finished:
                continue
            if stored := self._store.is_resumed and self._store.get(run.key):
                self._record(run, stored[0])
                run.is_checked = stored[1]
                self.resumed += 1
                self._finished += 1
            else:
                job = Job(run.key, run.label, run.values, "quick")
                jobs.append(job._replace(task="thorough") if run in thoroughly else job)
        total = max(len(self._trials.runs), self.expected)
        self._do(jobs, "runs", self._finished, total)
        self._finished += len(jobs)

    def check_winners(self) -> None:
        """Give each winner the thorough look-ahead check, and all runs of a strategy that fails."""
        passed: set[str] = set()
        while not any(run.looks_ahead for run in self._trials.runs.values()):
            waiting: dict[str, Run] = {}
            for condition in self._trials.conditions.values():
                if best := self._objective.best(condition):
                    run = self._objective.typical_run(best)
                    keys = self._trials.run_file.with_values(run.values).keys
                    # Features do not depend on the start, the costs or the account.
                    seen = fingerprint([best.key, keys["data"], keys.get("end")])
                    if run.is_checked:
                        passed.add(seen)
                    waiting.setdefault(seen, run)
            if not (runs := [run for seen, run in waiting.items() if seen not in passed]):
                return
            self._check(runs)  # one that fails leaves a new winner
        caught = {run.label for run in self._trials.runs.values() if run.looks_ahead}
        runs = list(self._trials.runs.values())
        self._check([r for r in runs if r.label in caught and not (r.error or r.is_checked)])

    def _check(self, runs: list[Run]) -> None:
        jobs = [Job(run.key, run.label, run.values, "check") for run in runs]
        self._do(jobs, "look-ahead checks", 0, len(jobs))

    def _do(self, jobs: list[Job], what: str, done: int, total: int) -> None:
        for answers in self._pool.run(jobs):
            good = [(job, answer) for job, answer in answers if answer.error is None]
            self._store.put(
                [(job.key, a.metrics, *a.summaries) for job, a in good if a.metrics is not None],
                checked=[job.key for job, _ in good if job.task != "quick"],
            )
            for job, answer in answers:
                run = self._trials.runs[job.key]
                run.error, run.looks_ahead = answer.error, answer.looks_ahead
                run.is_checked = job.task != "quick" and answer.error is None
                if answer.metrics is not None:
                    self._record(run, answer.metrics)
            done += len(answers)
            self._progress(f"{done:,} of {total:,} {what}", done, total)

    def _record(self, run: Run, metrics: Metrics) -> None:
        names = tuple(metrics)
        if names not in self._columns:
            if self._objective.metric not in names:
                key = "maximize" if self._objective.sign > 0 else "minimize"
                remedy = suggest(self._objective.metric, names)
                raise SettingError(("sweep", key), f"the results have no such metric. {remedy}")
            self._columns[names] = {name: column for column, name in enumerate(names)}
        run.finish(metrics, self._columns[names])
