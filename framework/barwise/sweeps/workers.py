"""Where jobs run: a thread of this process, local processes, or a Dask cluster.

Each worker takes one batch at a time, so that when it dies we know what it was doing.
"""

import logging
import os
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from barwise.errors import BarwiseError
from barwise.sweeps.parcel import Parcel, work
from barwise.sweeps.workshop import ONE_THREAD, Answer, Job, Workshop

CONNECT_SECONDS = 15


class Worker(Protocol):
    def submit(self, jobs: Sequence[Job]) -> Future[list[Answer]]: ...


class OwnThread:
    """Works while processes start. A daemon thread, so that Ctrl-C does not wait for it."""

    def __init__(self, workshop: Workshop) -> None:
        self._workshop = workshop

    def submit(self, jobs: Sequence[Job]) -> Future[list[Answer]]:
        future: Future[list[Answer]] = Future()

        def run() -> None:
            try:
                future.set_result(self._workshop.run(jobs))
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return future


class LocalProcesses:
    """joblib's worker processes, which share one memory-mapped copy of the data."""

    def __init__(self, parcel: Parcel, cleanup: ExitStack) -> None:
        import joblib

        self._cleanup = cleanup
        self._folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="barwise-"))
        file = Path(self._folder, "parcel")
        joblib.dump(parcel, file)
        self._work = partial(work, parcel.name, partial(joblib.load, file, mmap_mode="r"))

    def capacity(self, asked: int | None) -> int:
        import joblib

        return asked or int(joblib.cpu_count())

    def hire(self) -> Worker:
        from joblib.externals.loky import ProcessPoolExecutor

        watch = partial(_follow_parent, os.getpid(), self._folder)
        executor = ProcessPoolExecutor(1, initializer=watch, env=ONE_THREAD)
        self._cleanup.callback(executor.shutdown, kill_workers=True)
        return _Submitter(executor, self._work)


class Cluster:
    """A Dask scheduler's workers, each of which is sent the parcel once."""

    def __init__(self, parcel: Parcel, address: str, cleanup: ExitStack) -> None:
        try:
            from distributed import Client
        except ImportError:
            remedy = "Install it with `pip install 'barwise[dask]'`."
            raise BarwiseError(f"A cluster needs Dask. {remedy}") from None
        # Dask logs a lost connection with tracebacks, where the error below says all there is.
        logger = logging.getLogger("distributed.client")
        cleanup.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
            self._client = cleanup.enter_context(client)
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except Exception as error:
            raise BarwiseError(
                f"There is no Dask cluster with workers at {address}: {error}. Start "
                "`dask scheduler` and `dask worker`, and give the address as tcp://HOST:PORT."
            ) from None
        self._parcel = parcel
        self._sent: Any = None

    def capacity(self, asked: int | None) -> int:
        """Processes, not threads: strategies are Python, and hold the interpreter's lock."""
        with self._connected():
            return asked or len(self._client.nthreads())

    def hire(self) -> Worker:
        with self._connected():
            if self._sent is None or self._sent.status != "finished":  # all that held it have died
                self._sent = self._client.scatter(self._parcel, broadcast=True, hash=False)
        executor = self._client.get_executor(pure=False)
        return _Submitter(executor, work, self._parcel.name, self._sent)

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            if self._client.status != "running":
                raise ConnectionError("the scheduler is gone")
            yield
        except (OSError, RuntimeError) as error:
            remedy = "Run the sweep again to resume it."
            raise BarwiseError(f"The Dask cluster was lost: {error}. {remedy}") from None


class _Submitter:
    def __init__(self, executor: Any, *call: Any) -> None:
        self._executor, self._call = executor, call

    def submit(self, jobs: Sequence[Job]) -> Future[list[Answer]]:
        future: Future[list[Answer]] = Future()
        try:
            future = self._executor.submit(*self._call, jobs)
        except Exception as error:  # it died while it had nothing to do
            future.set_exception(error)
        return future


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
