"""Running jobs. The same code serves the sweep's own process, local workers and a cluster's."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from threadpoolctl import ThreadpoolController

from barwise.analysis.selection import summarize
from barwise.analysis.track import Track
from barwise.backtest.context import BacktestContext
from barwise.backtest.plan import make_context, make_strategy
from barwise.backtest.reruns import Scenario
from barwise.config.registry import Registry
from barwise.config.runfile import RunFile
from barwise.core.bars import Bars
from barwise.core.errors import BarwiseError, LookAheadError, plugin_failure
from barwise.data import load_data
from barwise.sweeps.trials import fingerprint, shared_fingerprint
from barwise.trading.strategy import Strategy

# Work is handed back this often: it is the most that a kill loses, besides the job under way.
BATCH_SECONDS = 0.1
# A run's returns are kept if they take less than this for each second of running. Those of a
# quicker run are made again if it wins.
KEPT_BYTES_PER_SECOND = 1e6
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class Job(NamedTuple):
    """One strategy, under one trial's values.

    Attributes:
        thorough: Whether the look-ahead check is the thorough one.
        wants: The metrics, the whole track record too, or nothing but that check.
    """

    key: str
    label: str
    values: dict[str, Any]
    thorough: bool
    wants: Literal["metrics", "track", "check"]


class TrialResult(NamedTuple):
    metrics: Mapping[str, float | None] | None = None
    summaries: tuple[bytes, bytes | None] = (b"", None)
    track: Track | None = None
    error: str | None = None
    looks_ahead: bool = False


@dataclass
class TrialRunner:
    run_file: RunFile
    registry: Registry
    data: Mapping[str, Bars | BarwiseError]
    scenario: Scenario | None = None  # of a challenge, which every context then follows
    _latest: tuple[str, BacktestContext] | None = field(default=None, init=False)

    def run(self, jobs: Sequence[Job]) -> list[TrialResult]:
        """The results to as many of `jobs`, from the first on, as fit into `BATCH_SECONDS`."""
        deadline = time.monotonic() + BATCH_SECONDS
        results = []
        with self._one_thread():
            for job in jobs:
                results.append(self._result(job))
                if time.monotonic() > deadline:
                    break
        return results

    def context(self, values: Mapping[str, Any]) -> BacktestContext:
        # Most trials differ in a strategy's parameters only, and share the last one's context.
        key = shared_fingerprint(values)
        if self._latest is None or self._latest[0] != key:
            context = make_context(self.run_file.with_values(values), self.registry, self._loaded)
            self._latest = key, self.scenario.applied_to(context) if self.scenario else context
        return self._latest[1]

    def strategy(self, values: Mapping[str, Any], label: str) -> Strategy:
        return make_strategy(self.run_file.with_values(values), label, self.registry)

    def _loaded(self, section: Any, registry: Registry) -> Bars:
        # A source that was given as an object may have changed since it was loaded.
        bars = self.data.get(fingerprint(section)) or load_data(section, registry)
        if isinstance(bars, BarwiseError):
            raise bars.with_traceback(None)
        return bars

    def _result(self, job: Job) -> TrialResult:
        begun = time.monotonic()
        try:
            context, strategy = self.context(job.values), self.strategy(job.values, job.label)
            if job.wants == "check":
                context.prepare(strategy, job.label, job.thorough)
                return TrialResult()
            track = context.run(strategy, job.label, job.thorough).track
            neutral = None if track.neutral is None else summarize(track, neutral=True).tobytes()
            room = (time.monotonic() - begun) * KEPT_BYTES_PER_SECOND
            kept = track if job.wants == "track" or track.excess.nbytes < room else None
            return TrialResult(track.metrics, (summarize(track).tobytes(), neutral), kept)
        except (Exception, SystemExit) as error:
            is_ours = isinstance(error, BarwiseError)
            text = str(error if is_ours else plugin_failure(f"'{job.label}' failed", error))
            if mirror := self.registry.files.mirror:  # the user knows files by their own paths
                text = text.replace(str(mirror), self.run_file.folder.drive)
            return TrialResult(error=text, looks_ahead=isinstance(error, LookAheadError))

    @cached_property
    def _libraries(self) -> Any:
        return ThreadpoolController()

    @contextmanager
    def _one_thread(self) -> Iterator[None]:
        """The cores go to workers. It also makes sums round alike however many there are."""
        before = {name: os.environ[name] for name in ONE_THREAD if name in os.environ}
        os.environ.update(ONE_THREAD)  # for the DTW kernels, and libraries not loaded yet
        try:
            with self._libraries.limit(limits=1):
                yield
        finally:
            for name in ONE_THREAD:
                os.environ.pop(name, None)
            os.environ.update(before)
