"""Where trials run: on loky's executor of local processes, or on a Dask cluster's.

Each is a context manager that gives a function to submit jobs with, and one that counts workers.
"""

import logging
import os
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path

from barwise.core.errors import BarwiseError
from barwise.sweeps.payload import WorkerPayload, work
from barwise.sweeps.trial_runner import ONE_THREAD, Job, TrialResult

CONNECT_SECONDS = 15

Submit = Callable[[Sequence[Job], float | None], Future[list[TrialResult]]]
Executor = tuple[Submit, Callable[[], int]]


@contextmanager
def local_executor(payload: WorkerPayload, workers: int) -> Iterator[Executor]:
    """The processes share one memory-mapped copy of the data."""
    import joblib
    from joblib.externals.loky import ProcessPoolExecutor

    with ExitStack() as stack:
        try:
            # Windows cannot delete a file that a dying worker still has mapped.
            scratch = tempfile.TemporaryDirectory(prefix="barwise-", ignore_cleanup_errors=True)
            folder = stack.enter_context(scratch)
            joblib.dump(payload, file := Path(folder, "payload"))
        except OSError as error:
            raise BarwiseError(
                f"The workers' data cannot be written to the temporary folder: {error}. "
                "Make room there, set TMPDIR to another folder, or use --workers 1."
            ) from None
        load = partial(joblib.load, file, mmap_mode="r")
        watch = partial(_follow_parent, os.getpid(), folder)
        executor = ProcessPoolExecutor(workers, initializer=watch, env=ONE_THREAD)
        try:
            yield partial(executor.submit, work, payload.name, load), lambda: workers
        finally:
            executor.shutdown(kill_workers=True)


@contextmanager
def cluster_executor(
    payload: WorkerPayload, workers: int | None, address: str
) -> Iterator[Executor]:
    """Each worker is sent the payload once."""
    try:
        from distributed import Client
    except ImportError:
        raise BarwiseError("A cluster needs Dask: `pip install 'dask[distributed]'`.") from None
    with ExitStack() as stack:
        # Dask logs a lost connection with tracebacks, where the error below says all there is.
        logger = logging.getLogger("distributed.client")
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
            stack.enter_context(client).wait_for_workers(1, timeout=CONNECT_SECONDS)
            sent = client.scatter(payload, broadcast=True, hash=False)
        except Exception as error:
            raise BarwiseError(
                f"There is no Dask cluster with workers at {address}: {error}. Start "
                "`dask scheduler` and `dask worker`, and give the address as tcp://HOST:PORT. "
                "A sweep that lost its cluster resumes when it is run again."
            ) from None

        @lru_cache(maxsize=1)
        def count(moment: float) -> int:
            """Processes, not threads: strategies are Python, and hold the interpreter's lock."""
            with suppress(OSError, RuntimeError):  # the jobs will tell of a lost cluster
                return len(client.nthreads()) or 1
            return 1

        submit = partial(client.get_executor(pure=False).submit, work, payload.name, sent)
        yield submit, lambda: workers or count(time.monotonic() // 2)  # a cluster can grow


def _follow_parent(parent: int, folder: str) -> None:
    """Leave Ctrl-C to the sweep, and do not outlive it if it is killed."""
    import psutil

    def watch() -> None:
        while psutil.Process().ppid() == first_parent and psutil.pid_exists(parent):
            time.sleep(0.5)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    first_parent = os.getppid()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
