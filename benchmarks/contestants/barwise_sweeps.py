import json
import tempfile
from pathlib import Path

from workloads import CASH, FASTS, FEE, SLOWS, minute_bars

import barwise as bw


def _sweep(keys, workers, report):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "run.yaml").write_text(json.dumps(keys))
        out = Path(folder, "out") if report else None
        trials = bw.sweep(Path(folder, "run.yaml"), out, workers).trials
    return (trials.final_equity[trials.strategy == "mine"] - keys["cash"]).sum()


class Minutes(bw.DataSource):
    count: int = 0

    def load(self):
        return bw.Bars(symbols=["A"], **minute_bars(self.count))


def sweep(count, strategy, report=False):
    keys = {
        "data": {"source": f"{__file__}:Minutes", "count": count},
        "cash": CASH,
        "commission": {"rate": FEE},
        "strategies": {"mine": {"use": f"{Path(__file__).parent}/barwise_engine.py:{strategy}"}},
        "sweep": {"strategies.mine.fast": FASTS, "strategies.mine.slow": SLOWS},
    }
    return lambda: _sweep(keys, None, report)


def heavy_sweep(workers):
    keys = {
        "data": {"source": "sample"},
        "start": "2003",
        "cash": CASH,
        "strategies": {"mine": {"use": "tsdm"}},
        "sweep": {"seed": list(range(16))},
    }
    return lambda: _sweep(keys, workers, report=False)
