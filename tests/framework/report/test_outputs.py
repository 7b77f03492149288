import io
import json
from fnmatch import fnmatch

import numpy as np
import pandas as pd
import pytest
import yaml
from rich.console import Console
from typer.testing import CliRunner

import barwise as bw
from barwise.backtest.comparison import RUN_FILES
from barwise.backtest.provenance import data_hash
from barwise.cli import app
from barwise.report.terminal import print_comparison
from helpers import random_walk


def test_the_command_gives_one_verdict_in_all_three_places(run_file, tmp_path):
    out = tmp_path / "out"
    printed = CliRunner().invoke(app, ["run", str(run_file), "--out", str(out)]).stdout
    strategies = json.loads((out / "result.json").read_text())["strategies"]
    verdict = strategies["mine"]["verdict"]
    assert verdict["sentence"] in printed.splitlines()
    assert verdict["sentence"] in (out / "report.html").read_text("utf-8").replace("</b>", "")
    assert isinstance(verdict["beats_naive"], bool)
    assert verdict["forecasts"]["mase"] == pytest.approx(strategies["mine"]["metrics"]["mase"])
    assert "verdict" not in strategies["naive"]


def test_the_files_hold_what_python_gets(run_file, tmp_path):
    out = tmp_path / "out"
    comparison = bw.run(run_file, out)
    mine = comparison["mine"]

    def table(name):
        return pd.read_csv(out / name, parse_dates=["time"]).set_index("time")

    assert json.loads((out / "result.json").read_text()) == comparison.to_dict()
    assert table("equity.csv")["mine"].tolist() == pytest.approx(mine.equity.tolist())
    fills = table("fills.csv").query("strategy == 'mine'")
    assert fills["price"].tolist() == pytest.approx(mine.fills["price"].tolist())
    assert len(table("forecasts.csv")) == len(mine.forecasts) > 100
    held = table("positions.csv").query("strategy == 'mine'")[["A", "B"]]
    assert np.allclose(held.reindex(mine.positions.index, method="ffill"), mine.positions)
    assert table("records-tag.csv").to_numpy().tolist() == [["mine", "tag", "[0.5, 2.0]"]]
    for path in out.glob("[!.]*"):
        assert any(fnmatch(path.name, pattern) for pattern in RUN_FILES)


def test_parquet_holds_what_csv_does_and_takes_its_place(run_file, tmp_path):
    out = tmp_path / "out"
    bw.run(run_file, out)
    tables = {path.stem: pd.read_csv(path) for path in out.glob("*.csv")}
    assert (
        not CliRunner().invoke(app, ["run", str(run_file), f"--out={out}", "--parquet"]).exit_code
    )
    assert not list(out.glob("*.csv"))
    assert {path.stem for path in out.glob("*.parquet")} == set(tables)
    for name, expected in tables.items():
        found = pd.read_parquet(out / f"{name}.parquet")
        as_csv = pd.read_csv(io.StringIO(found.to_csv(index=False)))
        pd.testing.assert_frame_equal(as_csv, expected, check_dtype=False)


def test_parquet_keeps_text_and_time_zones_as_they_are(tmp_path):
    walk = random_walk(30, 2)
    bars = bw.Bars(walk.time, ["=A", "time"], walk.close, timezone="Asia/Tokyo")
    comparison = bw.compare({}, bars)
    comparison.save(tmp_path, parquet=True)
    fills = pd.read_parquet(tmp_path / "fills.parquet").drop(columns="strategy")
    pd.testing.assert_frame_equal(fills, comparison.naive.fills, check_dtype=False)
    positions = pd.read_parquet(tmp_path / "positions.parquet")
    assert list(positions) == ["strategy", "time", "=A", "time.1"]


def test_a_parquet_file_of_the_users_is_in_the_way_of_parquet_only(run_file, tmp_path):
    (tmp_path / "fills.parquet").write_text("mine")
    bw.run(run_file, tmp_path)
    with pytest.raises(bw.BarwiseError, match=r"fills\.parquet was not written by barwise"):
        bw.run(run_file, tmp_path, set={"data.path": "missing.csv"}, parquet=True)


def test_a_folder_in_the_way_is_refused_before_the_data_is_read(run_file, tmp_path):
    (tmp_path / "fills.csv").write_text("mine")
    with pytest.raises(bw.BarwiseError, match=r"fills\.csv was not written by barwise"):
        bw.run(run_file, tmp_path, set={"data.path": "missing.csv"})


def test_tables_of_an_earlier_run_go(run_file, tmp_path):
    bw.run(run_file, tmp_path / "out")
    bw.run(run_file, tmp_path / "out", set={"strategies": {}})
    assert not list((tmp_path / "out").glob("records-*"))


def test_any_table_name_gets_a_file_of_its_own_in_the_folder(comparison_on, tmp_path):
    strategies = {"time": {"text": "../a"}, "b": {"text": "..\\A"}}
    comparison_on(random_walk(20), strategies).save(tmp_path / "out")
    names = {path.name for path in (tmp_path / "out").glob("records-*")}
    assert names == {"records-_a.csv", "records-_a-2.csv"}


def test_a_strategy_labelled_time_is_told_from_the_time(comparison_on, tmp_path):
    comparison_on(random_walk(20), {"time": {"text": "a"}}).save(tmp_path / "out")
    header = (tmp_path / "out/equity.csv").read_text().splitlines()[0]
    assert header == '"time","time (strategy)","naive"'


def test_the_resolved_run_file_repeats_the_run(run_file):
    first = bw.run(run_file, set={"cash": 5_000, "start": "2020-03"}).to_dict()
    assert first["run_file"]["strategies"]["mine"]["long_short"] is False
    run_file.write_text(yaml.safe_dump(first["run_file"]))
    second = bw.run(run_file).to_dict()
    assert second == first


def test_a_data_sources_key_is_not_passed_on(tmp_path):
    (tmp_path / "vendor.py").write_text(
        "import barwise as bw\nclass Vendor(bw.DataSource):\n    api_key: str = ''\n"
        "    def load(self):\n        return bw.Bars(['2024-01-02'], ['A'], [1])"
    )
    data = {"source": f"{tmp_path}/vendor.py:Vendor", "api_key": "k3y"}
    assert bw.run({"data": data}).to_dict()["run_file"]["data"] == data | {"api_key": "<hidden>"}


def test_the_hash_follows_the_prices():
    bars = random_walk(50, symbols=2)
    volume = bars.volume.copy()
    volume[7, 1] += 1
    assert data_hash(bars) == data_hash(bars.replace()) != data_hash(bars.replace(volume=volume))


def test_the_terminal_shows_labels_as_text(comparison_on):
    screen = io.StringIO()
    print_comparison(comparison_on(random_walk(20), {"[red]\x1b[2J": {}}), Console(file=screen))
    assert "\x1b" not in screen.getvalue()
    assert "[red]\\x1b[2J: no verdict (too few bars" in screen.getvalue()
    assert "Trading was free" in screen.getvalue()


@pytest.mark.parametrize("width", [30, 45, 60, 80])
def test_a_narrow_terminal_cuts_no_label_and_no_figure(comparison_on, width):
    comparison = comparison_on(random_walk(40), {"a_long_label": {}})
    narrow, wide = io.StringIO(), io.StringIO()
    print_comparison(comparison, Console(file=narrow, width=width))
    print_comparison(comparison, Console(file=wide, width=200))
    words = [{w for w in screen.getvalue().split() if "─" not in w} for screen in (narrow, wide)]
    assert words[0] == words[1]
