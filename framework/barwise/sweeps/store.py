"""Finished runs on disk, so that a sweep resumes and its memory does not grow."""

import json
import sqlite3
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_json

from barwise.analysis.track import Track
from barwise.core.arrays import Floats
from barwise.core.errors import BarwiseError
from barwise.sweeps.trial_runner import TrialResult

# Raise it when a table's columns or their meaning change. Then migrate older states.
FORMAT = 1
_TABLES = """
CREATE TABLE IF NOT EXISTS inputs (fingerprint);
CREATE TABLE IF NOT EXISTS runs (key TEXT PRIMARY KEY, checked, metrics, summary, neutral);
CREATE TABLE IF NOT EXISTS tracks (key TEXT PRIMARY KEY, facts, excess, neutral);
"""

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
            if self._one("PRAGMA user_version")[0] > FORMAT:
                raise BarwiseError(
                    f"{path} was written by a newer barwise. Upgrade, or choose another folder."
                )
            self._db.executescript(f"BEGIN; {_TABLES} PRAGMA user_version = {FORMAT}; COMMIT;")
            self.is_resumed = self._one("SELECT * FROM inputs") == (inputs,)
            self.discarded = 0 if self.is_resumed else self._one("SELECT count(*) FROM runs")[0]
            if not self.is_resumed:
                with self._db:
                    for table in ("inputs", "runs", "tracks"):
                        self._db.execute(f"DELETE FROM {table}")
                    self._db.execute("INSERT INTO inputs VALUES (?)", (inputs,))

    def get(self, key: str) -> tuple[Metrics, bool] | None:
        """A finished run's metrics, and whether it has passed the thorough look-ahead check."""
        row = self._one("SELECT metrics, checked FROM runs WHERE key = ?", key)
        return (json.loads(row[0]), bool(row[1])) if row else None

    def summaries(self, keys: Sequence[str], neutral: bool = False) -> list[Floats]:
        """`summarize` of each run's excess returns, or of those without interest."""
        column = "coalesce(neutral, summary)" if neutral else "summary"
        query = f"SELECT key, {column} FROM runs WHERE key IN ({','.join('?' * len(keys))})"
        with self._explaining():
            found = dict(self._db.execute(query, keys))
        return [np.frombuffer(found[key]) for key in keys]

    def has_track(self, key: str) -> bool:
        return bool(self._one("SELECT 1 FROM tracks WHERE key = ?", key))

    def track(self, key: str) -> Track:
        query = "SELECT metrics, tracks.* FROM runs JOIN tracks USING (key) WHERE key = ?"
        metrics, _, facts, excess, neutral = self._one(query, key)
        returns = np.frombuffer(excess), None if neutral is None else np.frombuffer(neutral)
        per_year, invested, idle, ruined_on = json.loads(facts)
        return Track(json.loads(metrics), per_year, invested, idle, ruined_on, *returns)

    def put(self, runs: Mapping[str, TrialResult], checked: Iterable[str]) -> None:
        with self._explaining(), self._db:
            for key, run in runs.items():
                row = key, to_json(run.metrics).decode(), *run.summaries
                self._db.execute("INSERT OR REPLACE INTO runs VALUES (?, 0, ?, ?, ?)", row)
                if t := run.track:
                    facts = json.dumps([t.per_year, t.invested, t.idle, t.ruined_on])
                    own = key, facts, t.excess, t.neutral
                    self._db.execute("INSERT OR REPLACE INTO tracks VALUES (?, ?, ?, ?)", own)
            self._db.executemany("UPDATE runs SET checked = 1 WHERE key = ?", zip(checked))

    def _one(self, query: str, *values: str) -> Any:
        with self._explaining():
            return self._db.execute(query, values).fetchone()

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
