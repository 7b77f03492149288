"""Handing jobs to workers, and handing them out again when a worker dies."""

import math
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack

from barwise.errors import BarwiseError
from barwise.sweeps.inputs import Inputs
from barwise.sweeps.parcel import Parcel
from barwise.sweeps.workers import Cluster, LocalProcesses, OwnThread, Worker
from barwise.sweeps.workshop import Answer, Job, Workshop

MOST_BATCH = 128
# With less work than this in sight, starting processes costs more than they save.
WORTH_WORKERS_SECONDS = 2.0
MOST_DEATHS = 2  # of workers that ran one job alone, before the job is given up
MOST_FAILED_STARTS = 3

Answers = list[tuple[Job, Answer]]


class Pool:
    """With no number of workers, this process begins, and takes on every core if it pays.

    A sweep that `is_resumed` goes to processes at once: a job may be what killed it last time.
    """

    def __init__(
        self,
        inputs: Inputs,
        workshop: Workshop,
        workers: int | None,
        cluster: str | None,
        is_resumed: bool,
    ) -> None:
        self._inputs, self._workshop = inputs, workshop
        self._workers, self._cluster = workers, cluster
        self._cleanup = ExitStack()
        self._employer: LocalProcesses | Cluster | None = None
        self._own = None if workers or cluster or is_resumed else OwnThread(workshop)
        self._idle: list[Worker] = [self._own] if self._own else []
        self._busy: dict[Future[list[Answer]], tuple[Worker, list[Job]]] = {}
        self._queue: deque[Job] = deque()
        self._deaths: Counter[str] = Counter()
        self._failed_starts = 0
        self._limit, self._limit_read = 1, -math.inf
        self._begun, self._answered = time.monotonic(), 0

    def run(self, jobs: Sequence[Job]) -> Iterator[Answers]:
        """Every job's answer, a batch at a time, in no particular order."""
        self._queue.extend(jobs)
        if self._workers == 1 and not self._cluster:
            while batch := self._take():
                yield self._matched(batch, self._workshop.run(batch))
        while self._queue or self._working():
            self._hire()
            self._hand_out()
            done, _ = wait(self._busy, timeout=0.1, return_when=FIRST_COMPLETED)
            done |= {future for future in self._busy if future.cancelled()}
            answers = [answer for future in done for answer in self._collect(future)]
            self._hand_out()  # before the caller takes its time over the answers
            yield answers

    def close(self) -> None:
        self._cleanup.close()

    def _working(self) -> int:
        return sum(bool(batch) for _, batch in self._busy.values())

    def _hire(self) -> None:
        if not self._queue or (self._employer is None and self._own and not self._pays()):
            return
        if self._employer is None:
            parcel = Parcel(self._inputs)
            self._employer = (
                Cluster(parcel, self._cluster, self._cleanup)
                if self._cluster
                else LocalProcesses(parcel, self._cleanup)
            )
        if time.monotonic() > self._limit_read + 2:  # a cluster can grow
            self._limit = max(self._employer.capacity(self._workers), 1)
            self._limit_read = time.monotonic()
        hired = [*self._idle, *(worker for worker, _ in self._busy.values())]
        count = sum(not isinstance(worker, OwnThread) for worker in hired)
        for _ in range(min(self._limit, len(self._queue) + self._working()) - count):
            worker = self._employer.hire()
            self._busy[worker.submit([])] = worker, []  # it is ready once it answers

    def _pays(self) -> bool:
        spent = time.monotonic() - self._begun
        ahead = spent / max(self._answered, 1) * len(self._queue)
        return spent > 0.2 and max(spent, ahead) > WORTH_WORKERS_SECONDS

    def _hand_out(self) -> None:
        while self._idle and self._queue and self._working() < self._limit:
            worker, batch = self._idle.pop(), self._take()
            self._busy[worker.submit(batch)] = worker, batch

    def _take(self) -> list[Job]:
        """A share of the queue. A job that was on a worker when it died goes alone."""
        size = min(MOST_BATCH, math.ceil(len(self._queue) / (2 * self._limit)))
        batch: list[Job] = []
        while len(batch) < size:
            if self._queue[0].key in self._deaths:
                return batch or [self._queue.popleft()]
            batch.append(self._queue.popleft())
        return batch

    def _matched(self, batch: list[Job], answers: list[Answer]) -> Answers:
        """What a worker had no time for goes back to the head of the queue."""
        self._queue.extendleft(reversed(batch[len(answers) :]))
        self._answered += len(answers)
        return list(zip(batch, answers, strict=False))

    def _collect(self, future: Future[list[Answer]]) -> Answers:
        worker, batch = self._busy.pop(future)
        try:
            answers = future.result()
        except BarwiseError:
            raise
        except Exception as error:
            return self._mourn(batch, error)
        if not batch:
            self._failed_starts = 0
            self._own = None  # processes take over
            self._idle = [each for each in self._idle if not isinstance(each, OwnThread)]
        if self._own or not isinstance(worker, OwnThread):
            self._idle.append(worker)
        return self._matched(batch, answers)

    def _mourn(self, batch: list[Job], error: Exception) -> Answers:
        if not batch:
            self._failed_starts += 1
            if self._failed_starts >= MOST_FAILED_STARTS * self._limit:
                raise BarwiseError(
                    f"Workers fail as they start: {error!r}. Check that barwise is installed on "
                    "them and that there is memory to spare, or use --workers 1."
                ) from error
        for job in batch:
            self._deaths[job.key] += len(batch) == 1
        if len(batch) == 1 and self._deaths[batch[0].key] >= MOST_DEATHS:
            problem = "its worker died each time that it ran. It may crash, or run out of memory."
            return self._matched(batch, [Answer(error=f"Strategy '{batch[0].label}': {problem}")])
        return self._matched(batch, [])
