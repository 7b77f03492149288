"""One transaction on an SQLite file that carries a format number."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path


@contextmanager
def transaction(
    path: Path, tables: str, format: int, if_newer: Exception, wait: float, writing: bool = True
) -> Iterator[sqlite3.Connection]:
    """A new file gets `tables` and `format`. `wait` is the seconds to wait for another writer."""
    with closing(sqlite3.connect(path, timeout=wait)) as database, database:
        database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > format:
            raise if_newer
        if version == 0:
            for statement in (*tables.split(";"), f"PRAGMA user_version = {format}"):
                database.execute(statement)
        yield database
