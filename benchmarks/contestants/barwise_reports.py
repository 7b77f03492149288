"""Whole commands in which the verdict and the files weigh most. Answers come from those files."""

import contextlib
import json
import sys
import tempfile
from pathlib import Path

from barwise.cli import main
from contestants.price_file import write_prices
from workloads import CASH, FEE

HERE = Path(__file__).parent


def _keys(strategy, data):
    mine = {"use": f"{HERE}/{strategy}"}
    return {"data": data, "cash": CASH, "commission": {"rate": FEE}, "strategies": {"mine": mine}}


@contextlib.contextmanager
def _in_new_folder():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield


def _run(keys, options=()):
    Path("run.yaml").write_text(json.dumps(keys))
    sys.argv = ["barwise", "run", "run.yaml", "--out=out", *options]
    try:
        main()
    except SystemExit as end:
        if end.code:
            raise
    return json.loads(Path("out/result.json").read_text())["strategies"]["mine"]


def six_years():
    @_in_new_folder()
    def work():
        data = {"source": "file", "path": str(write_prices(Path()))}
        return _run(_keys("barwise_engine.py:Crossover", data))["metrics"]["final_equity"] - CASH

    return work


def challenged():
    @_in_new_folder()
    def work():
        result = _run(_keys("reported.py:Following", {"source": f"{HERE}/reported.py:Trending"}))
        assert result["verdict"]["outcome"] == "beats"
        return result["metrics"]["final_equity"]

    return work


def _wide_keys(size):
    return _keys("reported.py:Restless", {"source": f"{HERE}/sources.py:Panel", **size})


def wide(options, **size):
    @_in_new_folder()
    def work():
        _run(_wide_keys(size), options)
        import pandas as pd

        (path,) = Path("out").glob("equity.*")
        return (pd.read_parquet if options else pd.read_csv)(path)["mine"].iloc[-1]

    return work


def wide_unsaved(**size):
    @_in_new_folder()
    def work():
        import barwise as bw

        return bw.run(_wide_keys(size))["mine"].metrics["final_equity"]

    return work
