"""Sharing independent jobs among the cores.

Threads suit work that is mostly NumPy or LibSVM, which release the interpreter's lock. They start
in no time, and share a strategy's state on every system.
"""

from collections import deque
from collections.abc import Callable, Sequence
from contextvars import copy_context
from functools import cache
from typing import Any

MAX_THREADS = 8  # more would only queue for the lock


def free_cores() -> int:
    """One in a sweep, and in any worker process: the other workers have the rest."""
    from multiprocessing import parent_process

    from barwise_native.matrices import default_threads

    return 1 if parent_process() else min(default_threads(), MAX_THREADS)


def in_threads(jobs: Sequence[Callable[[], object]], threads: int) -> None:
    """Run each job on whichever thread is free. This thread is one of them."""
    waiting = iter(jobs)

    def work() -> None:
        try:
            for job in waiting:
                job()
        finally:
            deque(waiting, maxlen=0)  # after an error or Ctrl-C, leave the others nothing to do

    if (helpers := min(threads, len(jobs)) - 1) < 1:
        return work()
    from concurrent.futures import ThreadPoolExecutor

    with one_blas_thread(), ThreadPoolExecutor(helpers) as pool:
        futures = [pool.submit(copy_context().run, work) for _ in range(helpers)]
        work()
    for future in futures:
        future.result()
    return None


def one_blas_thread() -> Any:
    """A context manager. BLAS's own threads slow small matrices down."""
    return _blas().limit(limits=1)


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
