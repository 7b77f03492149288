"""Finished runs on disk, so that a sweep resumes and its memory does not grow."""

import json
import sqlite3
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from barwise.analysis.track import Track
from barwise.core.arrays import Floats
from barwise.core.errors import BarwiseError
from barwise.sweeps.trial_runner import TrialResult

# Raise it when a table's columns or their meaning change. Then migrate older states.
FORMAT = 1

Metrics = Mapping[str, float | None]


class Store:
    """An SQLite file. Without a path it is a temporary one, which goes when this object does.

    Attributes:
        is_resumed: Whether an earlier sweep with the same inputs used it.
        discarded: How many runs it held that were made from other inputs.
    """

    def __init__(self, path: Path | None, inputs: str) -> None:
        self._path = path
        with self._explaining():
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(path or "", timeout=0, check_same_thread=False)
            self.close = weakref.finalize(self, self._db.close)
            # The lock is held until `close`, and a killed process loses no finished commit.
            self._db.executescript(
                "PRAGMA locking_mode=EXCLUSIVE; PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
            )
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise BarwiseError(
                    f"{path} was written by a newer barwise. Upgrade, or choose another folder."
                )
            self.is_resumed, self.discarded = False, 0
            if version == FORMAT:
                self.is_resumed = self._db.execute("SELECT * FROM inputs").fetchone() == (inputs,)
            if not self.is_resumed:
                if version == FORMAT:
                    (self.discarded,) = self._db.execute("SELECT count(*) FROM runs").fetchone()
                self._begin_afresh(inputs)

    def get(self, key: str) -> tuple[Metrics, bool] | None:
        """A finished run's metrics, and whether it has passed the thorough look-ahead check."""
        with self._explaining():
            query = "SELECT metrics, checked FROM runs WHERE key = ?"
            row = self._db.execute(query, (key,)).fetchone()
        return (json.loads(row[0]), bool(row[1])) if row else None

    def summary(self, key: str, neutral: bool = False) -> Floats:
        """`summarize` of a run's excess returns, or of those without interest."""
        query = "SELECT summary, neutral FROM runs WHERE key = ?"
        own, without_interest = self._db.execute(query, (key,)).fetchone()
        return np.frombuffer((neutral and without_interest) or own)

    def has_track(self, key: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM tracks WHERE key = ?", (key,)).fetchone())

    def track(self, key: str) -> Track:
        query = "SELECT metrics, tracks.* FROM runs JOIN tracks USING (key) WHERE key = ?"
        metrics, _, per_year, invested, ruined_on, excess, neutral = self._db.execute(
            query, (key,)
        ).fetchone()
        returns = np.frombuffer(excess), None if neutral is None else np.frombuffer(neutral)
        return Track(json.loads(metrics), per_year, invested, ruined_on, *returns)

    def put(self, runs: Mapping[str, TrialResult], checked: Iterable[str]) -> None:
        with self._explaining(), self._db:
            for key, run in runs.items():
                row = key, json.dumps(run.metrics), *run.summaries
                self._db.execute("INSERT OR REPLACE INTO runs VALUES (?, 0, ?, ?, ?)", row)
                if t := run.track:
                    own = key, t.per_year, t.invested, t.ruined_on, t.excess, t.neutral
                    self._db.execute("INSERT OR REPLACE INTO tracks VALUES (?, ?, ?, ?, ?, ?)", own)
            self._db.executemany("UPDATE runs SET checked = 1 WHERE key = ?", zip(checked))

    def _begin_afresh(self, inputs: str) -> None:
        with self._db:
            self._db.execute("BEGIN")
            for table in ("inputs", "runs", "tracks"):
                self._db.execute(f"DROP TABLE IF EXISTS {table}")
            self._db.execute("CREATE TABLE inputs (fingerprint)")
            self._db.execute(
                "CREATE TABLE runs (key TEXT PRIMARY KEY, checked, metrics, summary, neutral)"
            )
            columns = "per_year, invested, ruined_on, excess, neutral"
            self._db.execute(f"CREATE TABLE tracks (key TEXT PRIMARY KEY, {columns})")
            self._db.execute("INSERT INTO inputs VALUES (?)", (inputs,))
            self._db.execute(f"PRAGMA user_version = {FORMAT}")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
                raise BarwiseError(
                    f"Another sweep is using {self._path}. Wait for it, or choose another --out."
                ) from None
            raise BarwiseError(
                f"The sweep's progress cannot be kept in {self._path or 'a temporary file'}: "
                f"{error}. Check the space on the disk, or delete that file to begin afresh."
            ) from None
