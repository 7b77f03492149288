"""Checks of `barwise trade` that are too slow for the tests. They need a POSIX system.

python benchmarks/forward.py replay RUN_FILE   250 evenings, unbroken and killed at random
python benchmarks/forward.py speed RUN_FILE    an evening's CPU time, new and after 10 years
python benchmarks/forward.py claims            false wins when looking every day for 10 years

The run file's data must be one CSV file with a header, whose first column is an ISO date.
"""

import json
import os
import random
import resource
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

import barwise as bw
from barwise.config.runfile import RunFile
from barwise.forward.record.database import record_path
from barwise.forward.trade import trade
from barwise.forward.verdict import MIN_BARS, radius, sharpe_lead

EVENINGS = 250


def growing(given: RunFile, folder: Path) -> tuple[RunFile, list[str], Callable[[str], None]]:
    """A copy of the run file, the data's days, and what cuts its data off after one of them."""
    path = given.folder / given.keys["data"]["path"]
    table = pd.read_csv(path, dtype=str)
    dates, prices = table.iloc[:, 0], folder / path.name.removesuffix(".gz")
    keys = given.with_values({"data.path": str(prices), "folder": str(given.folder)}).keys
    (folder / "run.yaml").write_text(json.dumps(keys, default=str))

    def cut(day: str) -> None:
        table[dates <= day].to_csv(prices, index=False)

    return RunFile.read(folder / "run.yaml"), sorted(set(dates)), cut


def query(run_file: RunFile, statement: str) -> list[tuple[object, ...]]:
    with closing(sqlite3.connect(record_path(run_file))) as record:
        return record.execute(statement).fetchall()


def call(run_file: RunFile, now: np.datetime64, kill_after: float | None = None) -> bool:
    """In a process of its own. Returns whether that was killed."""
    if not (child := os.fork()):
        try:
            trade(run_file, now)
            os._exit(0)
        except BaseException as error:
            print(error)
            os._exit(1)
    if kill_after is not None:
        time.sleep(kill_after)
        os.kill(child, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return bool(status)


def replay(given: RunFile, folder: Path) -> None:
    warnings.filterwarnings("ignore", ".*fork")  # the reader's threads are idle by then
    whole, days, cut = growing(given, folder)
    broken, days, rng = (
        RunFile(folder / "broken.yaml", whole.keys),
        days[-EVENINGS:],
        random.Random(0),
    )
    cut(days[-1])
    backtest = bw.run(whole.with_values({"start": days[1], "journal": False}).keys)
    kills = writing = 0
    trade(RunFile(folder / "warm.yaml", whole.keys))  # so that no child has anything to import
    for day in days:
        cut(day)
        now, began = np.datetime64(day) + np.timedelta64(25, "h"), time.perf_counter()
        call(whole, now)
        kills += call(broken, now, rng.uniform(0.3, 1.05) * (time.perf_counter() - began))
        writing += Path(f"{record_path(broken)}-journal").exists()
        call(broken, now)
    for table in ("market", "accounts", "bars", "events"):
        assert query(whole, f"SELECT * FROM {table}") == query(broken, f"SELECT * FROM {table}")
    print(f"The records are equal after {kills} kills, {writing} of them in mid-transaction.")
    for (label,) in query(whole, "SELECT label FROM accounts"):
        own = f"FROM events WHERE label = '{label}'"
        fills = query(whole, f"SELECT units, price, amount {own} AND kind = 'fill'")
        expected = backtest[str(label)].fills[["units", "price", "fee"]]
        np.testing.assert_allclose(np.array(fills, float), expected, rtol=1e-8, atol=1e-8)
        events = query(whole, f"SELECT kind, COUNT(*) {own} GROUP BY kind")
        print(f"{label}: the fills are the backtest's. Events: {events}")


def speed(given: RunFile, folder: Path) -> None:
    run_file, days, cut = growing(given, folder)
    command = [sys.executable, "-m", "barwise", "trade", str(run_file.path), "--json"]
    steps = {"opening": -2522, "second evening": -2521, "ten years at once": -3}
    steps |= {"the evening after that": -2, "an ordinary evening": -1}
    for name, row in steps.items():
        cut(days[row])
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        print(f"{name}, on {days[row]}: {sum(after[:2]) - sum(before[:2]):.1f} s")


def claims(markets: int = 400, days: int = 2520) -> None:
    """Two accounts with equal Sharpe ratios, fat tails and a shared, clustered volatility."""
    rng, counts = np.random.default_rng(0), np.arange(MIN_BARS, days + 1)
    sequence = ordinary = 0
    for _ in range(markets):
        volatility = np.exp(np.convolve(rng.normal(0, 0.06, days + 49), np.ones(50), "valid"))
        shocks = rng.standard_t(5, (3, days))
        mine, naive = 0.0003 + (shocks[:2] + shocks[2]) * volatility * 0.005
        leads = np.array([sharpe_lead(mine[:count], naive[:count]) for count in counts])
        scores = leads[:, 0] / leads[:, 1]
        sequence += (scores > radius(counts)).any()
        ordinary += (scores > 1.645 / np.sqrt(counts)).any()
    print(f"False wins: {sequence / markets:.1%}. An ordinary test: {ordinary / markets:.1%}.")


if __name__ == "__main__":
    if sys.argv[1:] == ["claims"]:
        claims()
    elif len(sys.argv) == 3 and (check := {"replay": replay, "speed": speed}.get(sys.argv[1])):
        with tempfile.TemporaryDirectory() as scratch:
            check(RunFile.read(sys.argv[2]), Path(scratch))
    else:
        sys.exit(__doc__)
