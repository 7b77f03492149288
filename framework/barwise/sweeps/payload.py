"""What a worker is sent, once: the run file, the loaded data and the user's files."""

import copy
import faulthandler
import os
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from barwise.config.plugin_files import mirrored
from barwise.config.registry import Registry
from barwise.core.arrays import read_only
from barwise.core.bars import Bars
from barwise.core.errors import BarwiseError
from barwise.sweeps.inputs import Inputs, installed_code
from barwise.sweeps.trial_runner import BATCH_SECONDS, Job, TrialResult, TrialRunner

MAX_SHIPPED_BYTES = 64_000_000  # of one file; a larger one must be on the worker's own disk


class WorkerPayload:
    def __init__(self, inputs: Inputs) -> None:
        self.name = uuid.uuid4().hex
        self._run_file = inputs.run_file
        self._folder = inputs.registry.folder
        self._data = dict(inputs.data)
        self._code = installed_code()
        self._files = {
            path: source.read_bytes()
            for path, source in inputs.files.items()
            if source.stat().st_size <= MAX_SHIPPED_BYTES
        }
        for key, bars in self._data.items():
            if isinstance(bars, Bars):
                self._data[key] = bars = copy.copy(bars)
                vars(bars).pop("index", None)  # it would make every worker import pandas

    def unpack(self) -> tuple[TrialRunner, object]:
        """A runner, and an object that keeps its files on disk for as long as it lives."""
        for package, digest in installed_code().items():
            if self._code.get(package, digest) != digest:
                raise BarwiseError(
                    f"A worker's copy of '{package}' differs from the one that began the sweep, so "
                    "their results cannot be mixed. Install the same everywhere, and run it again."
                )
        registry, copies = Registry(self._folder), None
        if not all(p.is_file() and p.read_bytes() == content for p, content in self._files.items()):
            copies = tempfile.TemporaryDirectory(prefix="barwise-")
            mirror = Path(copies.name).resolve()
            registry.folder, registry.files.mirror = mirrored(self._folder, mirror), mirror
            registry.folder.mkdir(parents=True)
            for path, content in self._files.items():
                mirrored(path, mirror).parent.mkdir(parents=True, exist_ok=True)
                mirrored(path, mirror).write_bytes(content)
        for bars in self._data.values():
            if isinstance(bars, Bars):
                _protect(vars(bars))
                _protect(bars.extras)
        return TrialRunner(self._run_file, registry, self._data), copies


_lock = threading.Lock()  # a Dask worker has several threads, and imports are process-wide
_open: dict[str, tuple[TrialRunner, object]] = {}


def work(
    name: str,
    payload: WorkerPayload | Callable[[], WorkerPayload],
    jobs: Sequence[Job],
    time_limit: float | None,
) -> list[TrialResult]:
    """What a worker is asked to call. It keeps the latest sweep's runner open."""
    with _lock:
        if name not in _open:
            _open.clear()
            _open[name] = (payload if isinstance(payload, WorkerPayload) else payload()).unpack()
        with _dying_after(time_limit + BATCH_SECONDS) if time_limit else nullcontext():
            return _open[name][0].run(jobs)


@contextmanager
def _dying_after(seconds: float) -> Iterator[None]:
    """faulthandler's timer ends the process even where C code holds the interpreter."""
    with Path(os.devnull).open("w") as nowhere:
        faulthandler.dump_traceback_later(seconds, file=nowhere, exit=True)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()


def _protect(tables: dict[str, Any]) -> None:
    """Arrays arrive writable, or as memory maps, which are slow to slice."""
    for name, table in tables.items():
        if isinstance(table, np.ndarray):
            tables[name] = read_only(np.asarray(table))
