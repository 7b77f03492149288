import runpy
from pathlib import Path

import numpy as np
import pandas as pd

import barwise as bw

STRATEGIES = Path(__file__).parents[3] / "strategies"
tables = runpy.run_path(str(STRATEGIES / "dtw_svm_table.py"))["tables"]


def test_the_table_by_hand():
    trials = pd.DataFrame(
        {
            "future": "FDAX",
            "part": [2002, 2002, 2003, 2003],
            "strategies.dtw_svm.kernel": "dtw",
            "strategies.dtw_svm.train": 75,
            "strategy": ["dtw_svm", "naive"] * 2,
            "mase": [0.9, 1, 1.2, 1],
            "hits": [0.4, 0.5, 0.5, 0.6],
            "hit_rate": [0.5, None, 0.6, None],
        }
    )
    header, _, *rows = tables(trials).splitlines()
    assert header == "| FDAX | 2002 | 2003 | mean MASE | HITS | hit rate |"
    assert rows == [
        "| dtw, 75 | 0.900 | 1.200 | 1.050 | 45.0% | 55.0% |",
        "| naive | 1.000 | 1.000 | 1.000 | 55.0% | - |",
    ]


def test_the_run_file_sweeps_both_futures_over_six_parts(tmp_path):
    (tmp_path / "data").mkdir()
    dates = pd.bdate_range("2001-01-01", "2007-12-31")
    for seed, name in enumerate(["FDAX", "FGBL"]):
        gaps = 50.0 * (np.arange(len(dates)) % 63 == 62)
        close = 1000 + np.cumsum(np.random.default_rng(seed).normal(size=len(dates)) + gaps)
        frame = pd.DataFrame({"Date": dates, "Close": close, "RollGap": gaps})
        frame.to_csv(tmp_path / "data" / f"{name}.csv", index=False)
    quick = {"kernel": "dtw", "train": 150, "refit": 500}
    settings = {f"strategies.dtw_svm.{key}": value for key, value in quick.items()}
    settings["data.path"] = str(tmp_path / "data")
    sweep = bw.sweep(
        STRATEGIES / "dtw_svm_paper.yaml", out=tmp_path / "out", workers=1, set=settings
    )
    trials = sweep.trials.query("strategy == 'dtw_svm'")
    assert len(trials.groupby(["future", "part"])) == trials["mase"].nunique() == 12
    assert trials["mase"].between(0.95, 1.1).all()
