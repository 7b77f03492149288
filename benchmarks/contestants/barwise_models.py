"""Models on a made-up index: twenty years of daily bars, of which the last ten are scored."""

import json
import os
import tempfile
from pathlib import Path

import numpy as np

import barwise as bw
from barwise.cli import app
from workloads import CASH, FEE, TOP, daily_closes

DAYS, SCORED = 5280, 2500


def index_bars(symbols):
    """As in a real index, many symbols list late, so their fits fall on days of their own."""
    time, names, close = daily_closes(DAYS, symbols)
    rng = np.random.default_rng(1)
    listed = np.where(rng.random(symbols) < 0.45, rng.integers(DAYS * 2 // 3, size=symbols), 0)
    close[np.arange(DAYS)[:, np.newaxis] < listed] = np.nan
    open = close * np.exp(rng.normal(0, 0.015, close.shape))
    high = np.maximum(open, close) * (1 + rng.exponential(0.005, close.shape))
    low = np.minimum(open, close) / (1 + rng.exponential(0.005, close.shape))
    return bw.Bars(time, names, close, open=open, high=high, low=low)


class Index(bw.DataSource):
    count: int = 0

    def load(self):
        return index_bars(self.count)


class LongShort(bw.Strategy):
    schedule = "monthly"

    def features(self, bars):
        return {"rise": bw.change(bars.close, 252)}

    def on_bar(self, market, account):
        rise = market["rise"][-1]
        order = np.argsort(rise)[: np.count_nonzero(~np.isnan(rise))]
        weights = np.zeros(len(rise))
        weights[order[:TOP]], weights[order[-TOP:]] = -0.5 / TOP, 0.5 / TOP
        account.target(weights)


def whole_run(strategy, symbols, one_core=False):
    """The command, with its verdict and report. The answer is the final equity."""
    if one_core:
        os.environ["OMP_NUM_THREADS"] = "1"
    keys = {
        "data": {"source": f"{__file__}:Index", "count": symbols},
        "start": str(np.busday_offset("2001-01-01", DAYS - SCORED)),
        "cash": CASH,
        "commission": {"rate": FEE},
        "strategies": {strategy: {}},
    }

    def work():
        with tempfile.TemporaryDirectory() as folder:
            run_file, out = Path(folder, "run.yaml"), Path(folder, "out")
            run_file.write_text(json.dumps(keys))
            app(["run", str(run_file), "--out", str(out)], standalone_mode=False)
            result = json.loads((out / "result.json").read_text())
        return result["strategies"][strategy]["metrics"]["final_equity"]

    return work


def long_short(symbols, slippage):
    bars = index_bars(symbols)
    settings = {"start": bars.time[-SCORED], "cash": CASH, "slippage": slippage}
    return lambda: bw.simulate(LongShort(), bars, **settings).metrics["final_equity"]
