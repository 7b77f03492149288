import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import barwise as bw

STRATEGIES = Path(__file__).parents[2] / "strategies"
TABLE = runpy.run_path(STRATEGIES / "tsdm_table.py")


@pytest.fixture
def files(tmp_path):
    """Two stocks that gain 1% in every week, and an index that gains 0.5%."""
    weeks = np.arange(40)
    fridays = pd.Index(np.datetime64("2002-01-04") + weeks.astype("m8[W]"), name="Date")
    pd.DataFrame({"A": 1.01**weeks, "B": 5 * 1.01**weeks}, fridays).to_csv(tmp_path / "stocks.csv")
    pd.DataFrame({"Close": 1.005**weeks}, fridays).to_csv(tmp_path / "index.csv")
    return str(tmp_path / "stocks.csv"), str(tmp_path / "index.csv")


def test_the_replication_gives_weekly_means_and_costs(files, tmp_path):
    period = {"name": "2002", "start": "2002-07-26", "end": "2002-10-04"}  # ten weeks
    changes = {"sweep.seed": [0, 1], "sweep.cases.period": [period]}
    changes |= {"data.path": files[0], "benchmark.path": files[1]}
    trials = bw.sweep(STRATEGIES / "tsdm_paper.yaml", tmp_path / "out", 1, set=changes).trials
    gross, net = TABLE["tables"](trials)
    # With `fill: next` the account opens a bar earlier, and is invested for ten weeks of eleven.
    assert "| 2002 | 0.50 | 1.00 | 1.00 | 1.00 | 0.91 | 0.91 |" in gross
    # Two purchases at $20 take 0.4% of $10,000, once in ten weeks.
    assert (
        net.splitlines()[-1] == "| 2002 | $10,000, $20 | 0.96 | 0.96 | 0.96 | 4 (4 to 4) | 0.87 |"
    )


def test_the_variants_run(files):
    changes = {"data.path": files[0], "start": "2002-09-20"}
    results = bw.run(STRATEGIES / "tsdm_paper_variants.yaml", set=changes).results
    for label in ("defaults", "searches_9", "horizon_4", "capm", "equal"):
        assert results[label].metrics["weekly_gross"] == pytest.approx(0.01)


def test_ruin_is_never_averaged_with_a_return():
    assert TABLE["over_seeds"](pd.Series([-1, 0.002])) == "ruined (ruined to 0.20)"
    assert TABLE["over_seeds"](pd.Series([-1, 0.001, 0.003, 0.004])) == "0.20 (ruined to 0.40)"
