"""Writing tries into the journal, and counting those that were made on the same market."""

import hashlib
import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import batched
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic_core import to_json

from barwise.analysis.selection import CHUNK, Tried, luck_of, slice_edges
from barwise.backtest.context import BacktestContext
from barwise.backtest.journal.database import JournalError, opened
from barwise.backtest.journal.markets import is_same_market, sample_of
from barwise.backtest.journal.sources import source_of
from barwise.backtest.provenance import resolved_settings
from barwise.config.runfile import RunFile
from barwise.core.arrays import AnyArray, Floats
from barwise.core.calendar import show_time

MIN_OVERLAP = 0.25  # of the shorter window; a try on other years is no rival

Kind = Literal["run", "sweep", "reveal", "signals", "factors"]


class Try(NamedTuple):
    """`leads` has what each slice of time adds to its lead over its baseline."""

    label: str
    plugin: type
    parameters: Mapping[str, Any]
    metrics: Mapping[str, float | None]
    leads: Floats


@dataclass
class Journal:
    """One command's use of the journal, for the bars that its context scores."""

    run_file: RunFile
    context: BacktestContext
    data_sha256: str

    def __post_init__(self) -> None:
        bars, opened = self.context.bars, self.context.opened
        self.edges = bars.time.view(np.int64)[opened + slice_edges(len(bars) - opened - 1)]
        self.digests: set[bytes] = set()  # the digests of this command's tries
        self.unjudged: set[bytes] = set()
        self.settings = resolved_settings(self.run_file)
        self._problem = None if self.settings["journal"] else "`journal` is false"

    def add(self, kind: Kind, tries: Iterable[Try] = (), unjudged: Iterable[Try] = ()) -> None:
        """A try that is there already is not added again.

        The `unjudged`, such as a sweep's other seeds, count against later commands only.
        """
        if self._problem:
            return
        try:
            with opened(self.run_file.folder) as database:
                run = self._add_run(database, kind)
                self.digests |= self._add_tries(database, run, tries)
                self.unjudged |= self._add_tries(database, run, unjudged)
        except JournalError as error:
            self._problem = str(error)

    def tried(self, own: Collection[bytes] = (), ignored: Collection[bytes] = ()) -> Tried:
        """All tries on this market, those just added too. `own` has the command's other digests."""
        try:
            if self._problem:
                raise JournalError(self._problem)
            with opened(self.run_file.folder, writing=False) as database:
                leads = {k: lead for k, lead in self._leads(database) if k not in ignored}
        except JournalError as error:
            return Tried(None, problem=str(error))
        if all(each in self.digests or each in own for each in leads) or len(self.edges) < 4:
            return Tried(len(leads))
        chunks = (
            np.array(chunk, np.float32) for chunk in batched(leads.values(), CHUNK, strict=False)
        )
        bars = len(self.context.bars) - self.context.opened - 1
        return Tried(
            len(leads), luck_of(chunks, len(self.edges) - 1, bars, self.context.settings.seed)[1]
        )

    def looks_at_holdout(self, is_revealed: bool) -> Counter[str]:
        """How many commands of each kind have seen some of the hold-out.

        If it `is_revealed`, it is the scored bars. Otherwise it follows them.
        """
        looks: Counter[str] = Counter()
        if self._problem or not (is_revealed or self.settings["holdout"]):
            return looks
        last_unsealed = self.context.bars.time[self.context.first - 1 if is_revealed else -1]
        with suppress(JournalError), opened(self.run_file.folder) as database:
            for window, edges in self._windows(database):
                if edges[-1] > last_unsealed.astype(np.int64):
                    kinds = database.execute("SELECT kind FROM runs WHERE window = ?", (window,))
                    looks.update(kind for (kind,) in kinds)
        return looks

    def factor_analyses(self) -> int:
        """How many have seen the scored bars. They are no tries, but they do guide the choice."""
        if self._problem:
            return 0
        query, count = "SELECT count(*) FROM runs WHERE window = ? AND kind = 'factors'", 0
        with suppress(JournalError), opened(self.run_file.folder, writing=False) as database:
            for window, edges in self._windows(database):
                if self._overlaps(edges):
                    count += database.execute(query, (window,)).fetchone()[0]
        return count

    def _overlaps(self, edges: AnyArray) -> bool:
        overlap = min(edges[-1], self.edges[-1]) - max(edges[0], self.edges[0])
        return bool(overlap >= MIN_OVERLAP * min(np.ptp(edges), np.ptp(self.edges)))

    def _add_run(self, database: sqlite3.Connection, kind: Kind) -> int | None:
        bars, settings = self.context.bars, json.dumps(self.settings)
        key = _digest(self.data_sha256.encode(), self.edges.tobytes())
        span = (show_time(bars.local_time[row]) for row in (self.context.first, -1))
        row = key, self.data_sha256, json.dumps(bars.symbols), *span, sample_of(bars), self.edges
        database.execute("INSERT OR IGNORE INTO windows VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)
        now = datetime.now().astimezone().isoformat(" ", "seconds")
        return database.execute(
            "INSERT INTO runs SELECT NULL, ?, ?, ?, id, ? FROM windows WHERE key = ?",
            (now, kind, self.run_file.path and self.run_file.name, settings, key),
        ).lastrowid

    def _add_tries(
        self, database: sqlite3.Connection, run: int | None, tries: Iterable[Try]
    ) -> set[bytes]:
        sources, digests, settings = {}, set(), json.dumps(self.settings)
        for label, plugin, parameters, metrics, leads in tries:
            source, given = source_of(plugin), json.dumps(parameters)
            sources[source.sha256] = source.files
            # Tries count as one if they earned the same, whatever their labels and comments.
            summary = leads.astype(np.float16).tobytes()
            digests.add(digest := _digest(self.edges.tobytes(), summary))
            identity = _digest(digest, json.dumps([label, source.sha256, given, settings]).encode())
            name, figures = f"{plugin.__module__}:{plugin.__qualname__}", to_json(metrics).decode()
            row = identity, run, label, name, given, source.sha256, figures, digest, summary
            database.execute(f"INSERT OR IGNORE INTO tries VALUES (NULL{', ?' * 9})", row)
        rows = [(code, json.dumps(files)) for code, files in sources.items()]
        database.executemany("INSERT OR IGNORE INTO sources VALUES (?, ?)", rows)
        return digests

    def _windows(self, database: sqlite3.Connection) -> Iterator[tuple[int, AnyArray]]:
        """Those on this market, with the times at which their slices begin and end."""
        same = {self.data_sha256: True}
        for window, data, symbols, sample, edges in database.execute(
            "SELECT id, data, symbols, sample, edges FROM windows"
        ).fetchall():
            if data not in same:
                same[data] = is_same_market(sample, json.loads(symbols), self.context.all_bars)
            if same[data]:
                yield window, np.frombuffer(edges, np.int64)

    def _leads(self, database: sqlite3.Connection) -> Iterator[tuple[bytes, AnyArray]]:
        """Each try's digest, and its lead spread over this window's slices."""
        query = "SELECT digest, leads FROM runs JOIN tries ON tries.run = runs.id WHERE window = ?"
        for window, edges in self._windows(database):
            if not self._overlaps(edges):
                continue
            for rows in batched(database.execute(query, (window,)), CHUNK, strict=False):
                digests, blobs = zip(*rows, strict=True)
                leads = np.frombuffer(b"".join(blobs), np.float16).reshape(
                    len(rows), len(edges) - 1
                )
                yield from zip(digests, _resliced(leads, edges, self.edges), strict=True)


def _resliced(values: AnyArray, edges: AnyArray, wanted: AnyArray) -> AnyArray:
    """Sums over other slices of time, as if each value were spread evenly over its own."""
    if np.array_equal(edges, wanted):
        return values
    if len(edges) < 2:
        return np.zeros((len(values), len(wanted) - 1), np.float16)
    places = np.interp(wanted, edges, np.arange(len(edges)))
    whole = np.minimum(places.astype(int), len(edges) - 2)
    values = values.astype(np.float32)
    rest = (whole + 1 - places).astype(np.float32)  # of the slice that each wanted edge cuts
    so_far = values.cumsum(axis=1)[:, whole] - values[:, whole] * rest
    resliced: AnyArray = np.diff(so_far, axis=1)
    return resliced


def _digest(*parts: bytes) -> bytes:
    return hashlib.sha256(b"".join(parts)).digest()[:16]
