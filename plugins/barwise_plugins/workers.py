"""Processes that take a share of the symbols' searches or fits, once a run has proved long.

Threads would not do: the work is many short NumPy calls, which would queue for the interpreter's
lock. A job needs nothing but its arguments, so it gives the same result anywhere.
"""

import os
import signal
import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

MAX_CORES = 8
WORTH_WORKERS_SECONDS = 1.0  # of such work, before any is started
IDLE_SECONDS = 10  # after which a worker ends


class Workers:
    def __init__(self) -> None:
        self._seconds = 0.0
        self._executor: Any = None
        self._started: Any = None
        self._size = 0
        self._is_broken = False

    def width(self, wanted: int) -> int:
        """How many of `wanted` processes can work now, this one included. It waits for none."""
        if wanted < 2 or self._is_broken or self._seconds < WORTH_WORKERS_SECONDS:
            return 1
        if (count := min(wanted, free_cores())) < 2:
            return 1
        if self._executor is None:
            self._start(count - 1)
        return min(count, self._size + 1) if self._started and self._started.done() else 1

    def run[Value](self, jobs: Sequence[Callable[[], Value]], width: int) -> list[Value]:
        """The results, in order. What fails on a worker is done here, as is all later work."""
        begun, futures = time.monotonic(), {}
        try:
            futures = {n: self._executor.submit(job) for n, job in enumerate(jobs) if n % width}
        except RuntimeError, OSError:  # a worker has died, or cannot start
            self._is_broken = True
        results = {n: job() for n, job in enumerate(jobs) if n not in futures}
        for number, future in futures.items():
            self._is_broken |= (has_failed := future.exception() is not None)
            results[number] = jobs[number]() if has_failed else future.result()
        self._seconds += time.monotonic() - begun
        return [results[number] for number in range(len(jobs))]

    def _start(self, size: int) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
        try:
            self._executor = ProcessPoolExecutor(
                size, timeout=IDLE_SECONDS, initializer=_leave_ctrl_c_to_the_run, env=one_thread
            )
            self._size, self._started = size, self._executor.submit(int)
        except RuntimeError, OSError:
            self._is_broken = True


def free_cores() -> int:
    """One in a sweep, and in any worker process: the other workers have the rest."""
    from multiprocessing import parent_process

    from barwise_native.matrices import default_threads

    return 1 if parent_process() else min(default_threads(), MAX_CORES)


def workers() -> Workers:
    """Not kept on the strategy, which is copied and stored. A forked process gets its own."""
    return _workers_of(os.getpid())


@cache
def _workers_of(process: int) -> Workers:
    return Workers()


def _leave_ctrl_c_to_the_run() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
