"""What a release wrote still works. Each archive has a run and a sweep, without their pages."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import barwise as bw


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.zip")), ids=lambda path: path.stem)
def study(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


def keys_of(value, path=""):
    if not isinstance(value, dict):
        return {path}
    return {path}.union(*(keys_of(each, f"{path}.{key}") for key, each in value.items()))


def test_a_run_replaces_its_results_with_the_same_keys_columns_and_equity(study):
    def read():
        tables = {path.name: pd.read_csv(path) for path in (study / "run").glob("*.csv")}
        return json.loads((study / "run/result.json").read_text()), tables

    old, old_tables = read()
    bw.run(study / "run.yaml", out=study / "run")
    new, new_tables = read()
    # Which libraries do the work is no part of the format.
    assert all(key.startswith(".versions.") for key in keys_of(old) - keys_of(new))
    for name, table in old_tables.items():
        assert set(table) <= set(new_tables[name])
    pd.testing.assert_frame_equal(old_tables["equity.csv"], new_tables["equity.csv"])


def test_a_sweeps_state_opens_and_its_winner_runs(study):
    old = json.loads((study / "sweep/sweep.json").read_text())["winners"][0]
    best = bw.run(study / "sweep/best.yaml", set={"folder": str(study)})
    assert best["sma_crossover"].metrics["sharpe"] == pytest.approx(old["metrics"]["sharpe"])
    sweep = bw.sweep(study / "run.yaml", out=study / "sweep", workers=1)
    assert sweep.winner.parameters == old["parameters"]
    assert bw.sweep(study / "run.yaml", out=study / "sweep", workers=1).resumed == 4
