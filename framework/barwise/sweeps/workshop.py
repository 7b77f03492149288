"""Running jobs. The same code serves the sweep's own process, local workers and a cluster's."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from barwise.bars import Bars
from barwise.errors import BarwiseError, LookAheadError, SettingError, plugin_failure
from barwise.plugins.registry import Registry
from barwise.runfile.runfile import BASELINE, RunFile, RunSettings
from barwise.running.result import Result
from barwise.running.stage import Stage
from barwise.strategy import Strategy
from barwise.sweeps.inputs import data_sections
from barwise.sweeps.statistics import summarize
from barwise.sweeps.trials import fingerprint
from barwise.validation import under, validate
from barwise.verdict.financing import excess_returns, neutral_returns

# Work is handed back this often: it is the most that a kill loses, besides the job under way.
BATCH_SECONDS = 0.1
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class Job(NamedTuple):
    """`task` is a run with the quick or the thorough look-ahead check, or that check alone."""

    key: str
    label: str
    values: dict[str, Any]
    task: Literal["quick", "thorough", "check"]


class Answer(NamedTuple):
    metrics: Mapping[str, float | None] | None = None
    summaries: tuple[bytes, bytes | None] = (b"", None)
    error: str | None = None
    looks_ahead: bool = False


class Workshop:
    def __init__(
        self, run_file: RunFile, registry: Registry, data: Mapping[str, Bars | BarwiseError]
    ) -> None:
        self._run_file = run_file
        self._registry = registry
        self._data = data
        self._latest: tuple[str, Stage] | None = None

    def run(self, jobs: Sequence[Job]) -> list[Answer]:
        """The answers to as many of `jobs`, from the first on, as fit into `BATCH_SECONDS`."""
        deadline = time.monotonic() + BATCH_SECONDS
        answers = []
        with self._one_thread():
            for job in jobs:
                answers.append(self._answer(job))
                if time.monotonic() > deadline:
                    break
        return answers

    def stage(self, values: Mapping[str, Any]) -> Stage:
        keys = self._run_file.with_values(values).keys
        shared = {
            name: value for name, value in keys.items() if name not in ("strategies", "sweep")
        }
        key = fingerprint(shared)
        if self._latest is None or self._latest[0] != key:
            loaded = {name: self._bars(section) for name, section in data_sections(keys).items()}
            settings = validate(RunSettings, shared | loaded)
            self._latest = key, Stage(loaded["data"], settings, self._registry)
        return self._latest[1]

    def strategy(self, values: Mapping[str, Any], label: str) -> Strategy:
        spec = (self._run_file.with_values(values).keys.get("strategies") or {}).get(label)
        with under("strategies", label):
            if label == BASELINE and (spec or {}).get("use", BASELINE) != BASELINE:
                raise SettingError(("use",), "this label belongs to the baseline. Choose another.")
            strategy: Strategy = self._registry.make("strategy", spec or {}, default=label)
        return strategy

    def _bars(self, section: Any) -> Bars:
        bars = self._data[fingerprint(section)]
        if isinstance(bars, BarwiseError):
            raise bars.with_traceback(None)
        return bars

    def _answer(self, job: Job) -> Answer:
        try:
            stage, strategy = self.stage(job.values), self.strategy(job.values, job.label)
            if job.task == "check":
                stage.prepare(strategy, job.label, thorough=True)
                return Answer()
            result = stage.run(strategy, job.label, thorough=job.task == "thorough")
            return Answer(dict(result.metrics), _summaries(result))
        except (Exception, SystemExit) as error:
            is_ours = isinstance(error, BarwiseError)
            text = str(error if is_ours else plugin_failure(f"'{job.label}' failed", error))
            if mirror := self._registry.files.mirror:
                text = text.replace(str(mirror), "")  # the user knows files by their own paths
            return Answer(error=text, looks_ahead=isinstance(error, LookAheadError))

    @cached_property
    def _libraries(self) -> Any:
        return ThreadpoolController()

    @contextmanager
    def _one_thread(self) -> Iterator[None]:
        """The cores go to workers. It also makes sums round alike however many there are."""
        before = {name: os.environ.get(name) for name in ONE_THREAD}
        os.environ.update(ONE_THREAD)  # for the DTW kernels, and libraries not loaded yet
        try:
            with self._libraries.limit(limits=1):
                yield
        finally:
            for name, value in before.items():
                if value is None:
                    os.environ.pop(name, None)
                else:
                    os.environ[name] = value


def _summaries(result: Result) -> tuple[bytes, bytes | None]:
    """Of the excess returns, and of those with interest taken out, if that is something else."""
    history, neutral = result.history, neutral_returns(result)
    invested = max(int(np.count_nonzero(history.gross_exposure)), len(result.round_trips.profit))
    own = summarize(excess_returns(result), invested).tobytes()
    return own, None if neutral is history.returns else summarize(neutral, invested).tobytes()
