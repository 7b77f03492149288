"""Feeding jobs to an executor in batches, and finding the job that kills its worker."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

from barwise.core.errors import BarwiseError
from barwise.sweeps.executors import Submit, cluster_executor, local_executor
from barwise.sweeps.inputs import Inputs
from barwise.sweeps.payload import WorkerPayload
from barwise.sweeps.trial_runner import Job, TrialResult, TrialRunner

MAX_BATCH = 128
# With less work than this in sight, starting processes costs more than they save.
WORTH_WORKERS_SECONDS = 2.0
MIN_TIMING_SECONDS = 0.4  # a shorter timing is mostly the first job's imports

Results = list[tuple[Job, TrialResult]]


@dataclass
class Pool:
    """With no number of workers, this process begins, and takes on every core if it pays.

    A sweep that `is_resumed` goes to processes at once: a job may be what killed it last time. So
    does one with a `time_limit`, since only a process can be stopped.
    """

    inputs: Inputs
    runner: TrialRunner
    workers: int | None
    cluster: str | None
    is_resumed: bool
    time_limit: float | None

    def __post_init__(self) -> None:
        self._is_eager = bool(self.workers or self.cluster or self.is_resumed or self.time_limit)
        self._stack = ExitStack()
        self._submit: Submit | None = None
        self._worker_count: Callable[[], int] = lambda: 1
        self._batch = 1
        self._begun, self._finished = time.monotonic(), 0

    def run(self, jobs: Sequence[Job]) -> Iterator[Results]:
        """Every job's result, a batch at a time, in no particular order."""
        queue = deque(jobs)
        running: dict[Future[list[TrialResult]], list[Job]] = {}
        while queue and self.workers == 1 and not (self.cluster or self.time_limit):
            batch = self._take(queue)
            yield self._matched(batch, self.runner.run(batch), queue)
        while queue or running:
            if (
                queue
                and not self._submit
                and (self._is_eager or self._is_worth_workers(len(queue)))
            ):
                self._spawn(len(queue))
            while queue and len(running) < self._worker_count():
                batch = self._take(queue)
                running[self._start(batch)] = batch
            wait(running, timeout=0.1, return_when=FIRST_COMPLETED)
            for future in [each for each in running if each.done()]:
                if (results := self._outcome(future)) is not None:
                    yield self._matched(running.pop(future), results, queue)
            if any(each.done() and self._outcome(each) is None for each in running):
                yield from self._on_worker_death([job for b in running.values() for job in b])
                running.clear()

    def close(self) -> None:
        self._submit = None
        self._stack.close()

    @cached_property
    def _payload(self) -> WorkerPayload:
        return WorkerPayload(self.inputs)

    def _is_worth_workers(self, waiting: int) -> bool:
        spent = time.monotonic() - self._begun
        ahead = spent / max(self._finished, 1) * waiting
        return spent > MIN_TIMING_SECONDS and max(spent, ahead) > WORTH_WORKERS_SECONDS

    def _spawn(self, waiting: int) -> None:
        from joblib import cpu_count

        self._is_eager = True
        if self.cluster:
            executor = cluster_executor(self._payload, self.workers, self.cluster)
        else:  # a search brings further jobs, a few at a time
            count = min(self.workers or cpu_count(), max(waiting, self._worker_count(), 8))
            executor = local_executor(self._payload, count)
        self._submit, self._worker_count = self._stack.enter_context(executor)
        if self._outcome(probe := self._start([])) is None:
            cause = "cancelled" if probe.cancelled() else repr(probe.exception())
            raise BarwiseError(
                f"Workers fail as they start: {cause}. Check that barwise is installed on "
                "them and that there is memory to spare, or use --workers 1."
            )

    def _start(self, batch: list[Job]) -> Future[list[TrialResult]]:
        future: Future[list[TrialResult]] = Future()

        def run_here() -> None:
            try:
                future.set_result(self.runner.run(batch))
            except BaseException as error:
                future.set_exception(error)

        try:
            if self._submit:
                return self._submit(batch, self.time_limit)
            # On a thread, so that a long job cannot delay the workers. Ctrl-C skips a daemon.
            threading.Thread(target=run_here, daemon=True).start()
        except Exception as error:  # the executor broke while it had nothing to do
            future.set_exception(error)
        return future

    def _outcome(self, future: Future[list[TrialResult]]) -> list[TrialResult] | None:
        """None if a worker died."""
        try:
            return future.result()
        except BarwiseError:
            raise
        except Exception:
            return None

    def _on_worker_death(self, suspects: list[Job]) -> Iterator[Results]:
        """A death breaks the whole executor. Run alone, the job that caused it shows itself."""
        self.close()
        for job in suspects:
            if not self._submit:
                self._spawn(0)
            begun = time.monotonic()
            if (results := self._outcome(self._start([job]))) is None:
                problem = "its worker died each time that it ran. It may crash, or lack memory."
                if self.time_limit and time.monotonic() - begun > self.time_limit:
                    problem = f"it ran for over the `time_limit` of {self.time_limit:g} seconds."
                self.close()
                results = [TrialResult(error=f"Strategy '{job.label}': {problem}")]
            yield [(job, results[0])]

    def _take(self, queue: deque[Job]) -> list[Job]:
        size = min(self._batch, MAX_BATCH, -(-len(queue) // self._worker_count()))
        return [queue.popleft() for _ in range(size)]

    def _matched(self, batch: list[Job], results: list[TrialResult], queue: deque[Job]) -> Results:
        """What a worker had no time for goes back to the head of the queue."""
        queue.extendleft(reversed(batch[len(results) :]))
        self._finished += len(results)
        self._batch = len(results) * (2 if len(results) == len(batch) else 1)
        return list(zip(batch, results, strict=False))
