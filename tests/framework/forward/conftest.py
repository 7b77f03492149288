import json
from pathlib import Path

import numpy as np
import pytest

from barwise.config.runfile import RunFile
from barwise.forward.trade import trade
from helpers import weekdays


@pytest.fixture
def project(tmp_path):
    """Writes prices, a strategy and a run file. `code` is the body of `on_bar`, or of the class.

    Each symbol has a close per weekday, None for no bar, or a mapping of columns.
    """

    def write(code, prices, start="2024-01-01", data=None, schedule="bar", **keys):
        rows = [
            {"date": day, "symbol": symbol} | (bar if isinstance(bar, dict) else {"close": bar})
            for symbol, bars in prices.items()
            for day, bar in zip(weekdays(len(bars), start), bars, strict=True)
            if bar is not None
        ]
        names = list(dict.fromkeys(name for row in rows for name in row))
        lines = [names, *([str(row.get(name, "")) for name in names] for row in rows)]
        (tmp_path / "prices.csv").write_text("".join(",".join(line) + "\n" for line in lines))
        if not code.startswith("def "):
            body = "".join(f"\n    {line}" for line in code.splitlines())
            code = f"def on_bar(self, market, account):\n    bar = len(market) - 1{body}"
        body = "".join(f"    {line}\n" for line in code.splitlines())
        (tmp_path / "mine.py").write_text(f"import barwise as bw\nclass Mine(bw.Strategy):\n{body}")
        keys |= {
            "data": {"path": "prices.csv"} | (data or {}),
            "strategies": {"mine": {"use": "mine.py:Mine", "schedule": schedule}},
        }
        (tmp_path / "run.yaml").write_text(json.dumps(keys))
        return RunFile.read(tmp_path / "run.yaml")

    return write


@pytest.fixture
def evening(project):
    """A real account. Each row of the holdings is type,symbol,units,price,fee,order,date."""

    def call(code, closes, cash, *rows, forward=None, hours=25, **keys):
        header = "type,symbol,units,price,fee,order,date"
        Path("holdings.csv").write_text("\n".join([header, f"cash,,{cash}", *rows]))
        broker = {"use": "manual", "holdings": "holdings.csv"}
        prices = closes if isinstance(closes, dict) else {"A": closes}
        run_file = project(
            code, prices, forward={"broker": broker} | (forward or {}), lot=1, **keys
        )
        now = weekdays(len(prices["A"]))[-1] + np.timedelta64(hours, "h")
        return trade(run_file, now).report["strategies"]["mine"]

    return call
