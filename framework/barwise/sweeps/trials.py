"""Trials, runs, candidates and conditions.

A trial is the run file with one point's values. It needs a run of each of its strategies, and
trials share the runs that they have in common, such as naive's. Runs that differ only in
their seeds are repeats of one candidate. Candidates are rivals if they share a condition: the
same data, dates, costs and account.
"""

import hashlib
import json
import math
import pickle
from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from barwise.backtest.provenance import data_hash
from barwise.config.runfile import BASELINE, RunFile
from barwise.core.arrays import Floats
from barwise.core.bars import Bars
from barwise.core.errors import SettingError
from barwise.sweeps.space import SEED_NAMES, Point, role_of

_hashes: WeakKeyDictionary[Bars, str] = WeakKeyDictionary()


@dataclass(slots=True, eq=False)
class Run:
    """One simulation. `values` are those of the first trial that needed it."""

    key: str
    label: str
    values: dict[str, Any]
    error: str | None = None
    looks_ahead: bool = False
    is_checked: bool = False  # thoroughly, for look-ahead
    # An array and shared names take a tenth of a dictionary's memory.
    _columns: Mapping[str, int] = field(default_factory=dict)
    _figures: array[float] | None = None

    @property
    def is_finished(self) -> bool:
        return self._figures is not None or self.error is not None

    @property
    def metric_names(self) -> Iterable[str]:
        return self._columns

    @property
    def metrics(self) -> dict[str, float | None]:
        if self._figures is None or self.error is not None:
            return {}
        pairs = zip(self._columns, self._figures, strict=True)
        return {name: None if math.isnan(value) else value for name, value in pairs}

    def metric(self, name: str) -> float | None:
        if self._figures is None or self.error is not None or name not in self._columns:
            return None
        value = self._figures[self._columns[name]]
        return None if math.isnan(value) else value

    def finish(self, metrics: Mapping[str, float | None], columns: Mapping[str, int]) -> None:
        self._columns = columns
        self._figures = array("d", [math.nan if v is None else v for v in metrics.values()])


@dataclass(slots=True, eq=False)
class Candidate:
    """One strategy with one set of parameters, under one condition. It has a run for each seed."""

    key: str
    label: str
    point: Point
    runs: list[Run] = field(default_factory=list)

    @property
    def values(self) -> dict[str, Any]:
        """The swept values that give this candidate again, with no seed picked."""
        return {
            key: _without_seeds(value) if role_of(key) == "parameter" else value
            for key, value in self.point.values.items()
            if role_of(key) != "seed"
        }

    @property
    def parameters(self) -> dict[str, Any]:
        """The swept values that make this candidate."""
        own = f"strategies.{self.label}."
        return {
            key: value
            for key, value in self.values.items()
            if role_of(key) == "parameter" and (key.startswith(own) or own.startswith(f"{key}."))
        }


@dataclass(slots=True, eq=False)
class Condition:
    point: Point
    naive: Candidate
    candidates: dict[str, Candidate] = field(default_factory=dict)
    baseline: Candidate | None = None  # if the run file names a strategy, which is then no rival

    @property
    def values(self) -> dict[str, Any]:
        """The swept values that make this condition."""
        return {k: value for k, value in self.point.values.items() if role_of(k) == "condition"}


@dataclass(slots=True, eq=False)
class Trial:
    """`runs` and `candidates` go in step, a pair for each strategy, with naive last."""

    point: Point
    runs: list[Run]
    candidates: list[Candidate]


class Trials:
    """All that a sweep has tried or is about to, in an order that no worker affects."""

    def __init__(self, run_file: RunFile) -> None:
        self.run_file = run_file
        self.all: list[Trial] = []
        self.runs: dict[str, Run] = {}
        self.conditions: dict[str, Condition] = {}
        self._condition_keys: dict[tuple[str, str], str] = {}

    def add(self, point: Point) -> Trial:
        keys = self.run_file.with_values(point.values).keys
        specs = keys.get("strategies") or {}
        if not isinstance(specs, dict) or not all(
            isinstance(s, dict | None) for s in specs.values()
        ):
            problem = "a swept value replaces a mapping here. Sweep strategies.LABEL.NAME."
            raise SettingError(("sweep",), problem)
        # The keys may hold a large table, which is hashed once and not for each trial.
        swept = shared_fingerprint(point.values), fingerprint(specs.get(BASELINE) or {})
        if (condition_key := self._condition_keys.get(swept)) is None:
            shared = {k: v for k, v in keys.items() if k not in ("strategies", "seed", "sweep")}
            condition_key = fingerprint([shared, specs.get(BASELINE) or {}])
            self._condition_keys[swept] = condition_key
        if condition_key not in self.conditions:
            # Naive draws no random numbers, so one run serves every seed.
            run = self.runs[condition_key] = Run(condition_key, BASELINE, point.values)
            naive = Candidate(BASELINE, BASELINE, point, [run])
            self.conditions[condition_key] = Condition(point, naive)
        condition = self.conditions[condition_key]

        trial = Trial(point, [], [])
        for label, spec in specs.items():
            if label == BASELINE:
                continue
            spec = dict(sorted((spec or {}).items()))
            key = fingerprint([label, _without_seeds(spec)], sort=False)
            if label == keys.get("baseline"):
                candidate = condition.baseline = condition.baseline or Candidate(key, label, point)
                if candidate.key != key:
                    problem = f"'{label}' is the baseline, so it cannot be swept. Sweep a copy."
                    raise SettingError(("sweep",), problem)
            else:
                candidate = condition.candidates.setdefault(key, Candidate(key, label, point))
            key = fingerprint([condition_key, keys.get("seed", 0), label, spec], sort=False)
            if key not in self.runs:
                self.runs[key] = Run(key, label, point.values)
                candidate.runs.append(self.runs[key])
            trial.runs.append(self.runs[key])
            trial.candidates.append(candidate)
        trial.runs.append(condition.naive.runs[0])
        trial.candidates.append(condition.naive)
        self.all.append(trial)
        return trial


def figures_of(runs: Sequence[Run], names: Sequence[str]) -> Floats:
    """Run x metric, with NaN where there is no figure."""
    table = np.full((len(runs), len(names)), np.nan)
    alike: dict[int, list[int]] = {}  # the rows of the runs that have the same metrics
    for row, run in enumerate(runs):
        if run._figures is not None and run.error is None:
            alike.setdefault(id(run._columns), []).append(row)
    for rows in alike.values():
        columns = [names.index(name) for name in runs[rows[0]]._columns]
        table[np.ix_(rows, columns)] = np.array([runs[row]._figures for row in rows])
    return table


def fingerprint(value: Any, sort: bool = True) -> str:
    """A short name that equal settings share. Order can matter within a strategy's parameters."""
    return hashlib.sha256(_encoder(sort).encode(value).encode()).hexdigest()[:24]


def shared_fingerprint(values: Mapping[str, Any]) -> str:
    """Of those swept values that hold for all strategies. It is empty if there are none."""
    shared = [item for item in values.items() if item[0].partition(".")[0] != "strategies"]
    return fingerprint(shared) if shared else ""


@cache
def _encoder(sort: bool) -> json.JSONEncoder:
    return json.JSONEncoder(sort_keys=sort, default=_spelled_out)


def _spelled_out(value: object) -> str:
    """For objects that were given in Python. Their `repr` may leave things out."""
    if isinstance(value, Bars):  # whose pickle changes as it works out more of its arrays
        return _hashes.get(value) or _hashes.setdefault(value, data_hash(value))
    try:
        return hashlib.sha256(pickle.dumps(value)).hexdigest()
    except Exception as error:
        problem = f"a sweep cannot send {value!r:.60} to its workers ({error}). Give plain values."
        raise SettingError((), problem) from None


def _without_seeds(spec: Any) -> Any:
    if isinstance(spec, dict):
        return {key: _without_seeds(v) for key, v in spec.items() if key not in SEED_NAMES}
    return [_without_seeds(item) for item in spec] if isinstance(spec, list) else spec
