"""A sweep's time runs from the run file to the table of trials.

It includes making the data, the baseline's run, starting any workers, and for every trial the
look-ahead check, all metrics and the entry in the journal. The verdict comes only with the report.
"""

import json
import tempfile
from pathlib import Path

# Imports come before the clock, as the peers' do. `bw.sweep` and `trials` would make them later.
import pandas  # noqa: F401

import barwise as bw
import barwise.sweeps.driver
from workloads import CASH, FEE, GRIDS

HERE = Path(__file__).parent


def _sweep(keys, workers, report):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "run.yaml").write_text(json.dumps(keys))
        out = Path(folder, "out") if report else None
        trials = bw.sweep(Path(folder, "run.yaml"), out, workers).trials
    return (trials.final_equity[trials.strategy == "mine"] - keys["cash"]).sum()


def sweep(count, pairs, strategy, report=False, workers=None):
    fasts, slows = GRIDS[pairs]
    keys = {
        "data": {"source": f"{HERE}/sources.py:Minutes", "count": count},
        "cash": CASH,
        "commission": {"rate": FEE},
        "strategies": {"mine": {"use": f"{HERE}/barwise_engine.py:{strategy}"}},
        "sweep": {"strategies.mine.fast": fasts, "strategies.mine.slow": slows},
    }
    return lambda: _sweep(keys, workers, report)


def heavy_sweep(workers):
    keys = {
        "data": {"source": "sample"},
        "start": "2003",
        "cash": CASH,
        "strategies": {"mine": {"use": "tsdm"}},
        "sweep": {"seed": list(range(16))},
    }
    return lambda: _sweep(keys, workers, report=False)
