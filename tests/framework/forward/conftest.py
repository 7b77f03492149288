import json

import pytest

from barwise.config.runfile import RunFile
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
