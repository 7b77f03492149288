"""The SQLite file of a run file's forward accounts. An evening is one transaction."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from barwise.backtest.output_folder import STATE
from barwise.backtest.transaction import transaction
from barwise.config.runfile import RunFile
from barwise.core.errors import BarwiseError

# Raise it when a column, or a key of the JSON in one, changes its meaning. Then migrate.
FORMAT = 1
WAIT_SECONDS = 600  # for another call to finish

# `market` and `accounts` hold the newest close, and `earlier_` the one before it, for a real
# account. `bars` and `events` are only added to, unless the newest evening is undone.
_TABLES = """
CREATE TABLE market (id INTEGER PRIMARY KEY, basis, prices);
CREATE TABLE accounts (label PRIMARY KEY, state, memory, memory_at_start);
CREATE TABLE earlier_market (id INTEGER PRIMARY KEY, basis, prices);
CREATE TABLE earlier_accounts (label PRIMARY KEY, state, memory, memory_at_start);
CREATE TABLE bars (
    label, time, equity, gain, risk_free, late, counted, traded, cost, simulated_cost,
    PRIMARY KEY (label, time)
) WITHOUT ROWID;
CREATE TABLE events (label, time, kind, order_id, symbol, units, price, amount)
"""


class BarRow(NamedTuple):
    """An account at one close. `gain` and `risk_free` are the bar's returns."""

    time: str
    equity: float
    gain: float
    risk_free: float
    late: bool  # the strategy decided on this close after the next bar had begun
    counted: bool  # in the verdict
    traded: float
    cost: float
    simulated_cost: float


class EventRow(NamedTuple):
    """As traded. `amount` is a fill's fee, a charge, or the money paid in."""

    time: str
    kind: str
    order_id: str | None = None
    symbol: str | None = None
    units: float | None = None
    price: float | None = None
    amount: float | None = None


class Memory(NamedTuple):
    """A strategy's attributes as pickles: now, and as `on_start` left them."""

    now: bytes = b""
    at_start: bytes = b""


class Record:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._execute, self._execute_many = database.execute, database.executemany

    def market(self) -> tuple[Any, bytes] | None:
        row = self._execute("SELECT basis, prices FROM market").fetchone()
        return row and (json.loads(row[0]), row[1])

    def set_market(self, basis: object, prices: bytes) -> None:
        self._execute("REPLACE INTO market VALUES (1, ?, ?)", (json.dumps(basis), prices))

    def accounts(self) -> dict[str, tuple[Any, Memory]]:
        rows = self._execute("SELECT * FROM accounts")
        return {label: (json.loads(state), Memory(*memory)) for label, state, *memory in rows}

    def set_account(self, label: str, state: object, memory: Memory) -> None:
        row = label, json.dumps(state, allow_nan=False), *memory
        self._execute("REPLACE INTO accounts VALUES (?, ?, ?, ?)", row)

    def checkpoint(self) -> None:
        """Keep what `undo` goes back to."""
        self._copy("", "earlier_")

    def can_undo(self, label: str, time: str) -> bool:
        """Whether the checkpoint is from before this account reached the bar at `time`."""
        query = "SELECT state FROM earlier_accounts WHERE label = ?"
        row = self._execute(query, (label,)).fetchone()
        return row is None or json.loads(row[0])["book"]["time"] < time

    def undo(self) -> None:
        self._copy("earlier_", "")
        times = {label: state["book"]["time"] for label, (state, _) in self.accounts().items()}
        for (label,) in self._execute("SELECT DISTINCT label FROM bars").fetchall():
            for table in ("bars", "events"):
                query = f"DELETE FROM {table} WHERE label = ? AND time > ?"
                self._execute(query, (label, times.get(label, "")))

    def _copy(self, source: str, target: str) -> None:
        for table in ("market", "accounts"):
            self._execute(f"DELETE FROM {target}{table}")
            self._execute(f"INSERT INTO {target}{table} SELECT * FROM {source}{table}")

    def add(self, label: str, bars: Iterable[BarRow], events: Iterable[EventRow]) -> None:
        self._execute_many(f"INSERT INTO bars VALUES (?{', ?' * 9})", ((label, *b) for b in bars))
        rows = ((label, *event) for event in events)
        self._execute_many(f"INSERT INTO events VALUES (?{', ?' * 7})", rows)

    def bars(self, label: str) -> list[BarRow]:
        rows = self._execute("SELECT * FROM bars WHERE label = ? ORDER BY time", (label,))
        return [BarRow(*row[1:]) for row in rows]


def record_path(run_file: RunFile) -> Path:
    folder = run_file.path.absolute().parent if run_file.path else run_file.folder
    return folder / STATE / f"{run_file.name}.forward.sqlite"


@contextmanager
def opened(path: Path) -> Iterator[Record]:
    """Holds the write lock throughout, so a second call waits and then finds the work done."""
    try:
        path.parent.mkdir(exist_ok=True)
        if not (ignore := path.with_name(".gitignore")).exists():
            ignore.write_text("*\n")
    except OSError as error:
        raise BarwiseError(f"{path} cannot be made: {error.strerror}. Check the folder.") from None
    newer = BarwiseError(f"{path} was written by a newer barwise. Upgrade to use it.")
    try:
        with transaction(path, _TABLES, FORMAT, newer, WAIT_SECONDS) as database:
            yield Record(database)
    except sqlite3.Error as error:
        raise BarwiseError(
            f"{path} cannot be used: {error}. Nothing was recorded. Check the disk, and that no "
            "other call is running. If the file is damaged, restore it from a backup."
        ) from None
