"""The journal's SQLite file. Each use is one transaction, so it is whole whatever happens."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from barwise.backtest.output_folder import STATE
from barwise.backtest.transaction import transaction
from barwise.core.errors import BarwiseError

# Raise it when a table's columns or their meaning change. Then migrate older journals.
FORMAT = 1
WAIT_SECONDS = 60  # for another run to finish writing

# A window is some data with the bars that were scored on it. A run is one command's look at a
# window. A try is a strategy with its parameters, code and settings, as first seen by some run.
_TABLES = """
CREATE TABLE windows (id INTEGER PRIMARY KEY, key UNIQUE, data, symbols, start, end, sample, edges);
CREATE TABLE runs (id INTEGER PRIMARY KEY, time, kind, file, window INTEGER, settings);
CREATE TABLE sources (code PRIMARY KEY, files);
CREATE TABLE tries (
    id INTEGER PRIMARY KEY, key UNIQUE, run INTEGER, label, plugin, parameters, code, metrics,
    digest, leads
);
CREATE INDEX runs_by_window ON runs (window);
CREATE INDEX tries_by_run ON tries (run)
"""


class JournalError(BarwiseError):
    """The journal cannot be used. Its file is left as it was."""


def journal_path(folder: Path) -> Path:
    return folder / STATE / "journal.sqlite"


@contextmanager
def opened(folder: Path, writing: bool = True) -> Iterator[sqlite3.Connection]:
    path = journal_path(folder)
    try:
        if writing and not path.exists():
            path.parent.mkdir(exist_ok=True)
            path.with_name(".gitignore").write_text("*\n")
        newer = JournalError(f"{path} was written by a newer barwise. Upgrade to use it")
        with transaction(path, _TABLES, FORMAT, newer, WAIT_SECONDS, writing) as database:
            yield database
    except (sqlite3.Error, OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        remedy = "Check the folder and the disk. If the file is damaged, move it away to begin anew"
        raise JournalError(f"{path} cannot be used: {cause}. {remedy}") from None
