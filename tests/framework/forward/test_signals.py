import json

import numpy as np
import pytest
from typer.testing import CliRunner

from barwise.cli import app
from barwise.config.runfile import RunFile
from barwise.forward.signals import signals
from helpers import weekdays

PLUGIN = """
import numpy as np
import barwise as bw

class Prices(bw.DataSource):
    times: list[str] = []
    factor: float = 1

    def load(self):
        count = len(self.times)
        close, factor = 100 + np.arange(count), np.full(count, self.factor)
        return bw.Bars(self.times, ["A"], close, share_factor=factor)

class Scripted(bw.Strategy):
    def on_bar(self, market, account):
        print("chatter")
        if len(market) == 1:
            account.order("A", 10, stop_loss=90)
            self.bid = account.order("A", 1, limit=50)
        if len(market) == 5:
            account.cancel(self.bid)
            account.order("A", -4, tag="[bold]trim\\x1b[2J")

class Resting(bw.Strategy):
    def on_start(self, market, account):
        account.order("A", 10, trailing_stop_loss=3)
        account.order("A", 2.7, stop=102, limit=50)

class Half(bw.Forecaster):
    def forecast(self, market):
        return market.close[-1] + 1
"""
WEEK = weekdays(5)  # Monday 1 to Friday 5 January 2024


@pytest.fixture
def run_file(tmp_path):
    def write(times=WEEK, use="Scripted", factor=1, schedule="bar", **keys):
        (tmp_path / "p.py").write_text(PLUGIN)
        data = {"source": "p.py:Prices", "times": [str(t) for t in times], "factor": factor}
        strategies = {"mine": {"use": f"p.py:{use}", "schedule": schedule}}
        (tmp_path / "run.yaml").write_text(
            json.dumps({"data": data, "strategies": strategies} | keys)
        )
        return RunFile.read(tmp_path / "run.yaml")

    return write


def orders(found):
    return [(o["action"], o["kind"], o["units"]) for o in found["strategies"]["mine"]["orders"]]


@pytest.mark.parametrize("keys", [{}, {"fill": "close"}, {"end": "2024-01-03"}])
def test_signals_are_the_newest_bar_s_orders_and_those_still_working(run_file, keys):
    found = signals(run_file(**keys), np.datetime64("2024-01-06"))
    assert found["time"] == "2024-01-05"
    assert orders(found) == [
        ("cancel", "limit", 1),
        ("keep", "stop_loss", -10),
        ("place", "market", -4),
    ]
    assert found["strategies"]["mine"]["positions"]["A"]["units"] == 10
    assert found["strategies"]["naive"]["orders"] == []
    assert [note.partition(":")[0] for note in found["notes"]] == list(keys)


def test_sizes_and_prices_are_as_traded(run_file):
    stop = signals(run_file(factor=2))["strategies"]["mine"]["orders"][1]
    assert (stop["units"], stop["stop"]) == (-20, 45)


def test_working_orders_are_shown_as_they_stand_now(run_file):
    found = signals(run_file(use="Resting", lot=1))
    triggered, trailing = found["strategies"]["mine"]["orders"]
    assert (triggered["kind"], triggered["units"], "stop" in triggered) == ("limit", 2, False)
    assert trailing["stop"] == 104 - 3


def test_a_symbol_missing_from_the_newest_bar_is_named(write_run):
    path = write_run("strategies: {}")
    with path.with_name("prices.csv").open("a") as prices:
        prices.write("2024-01-03,B,7\n2024-01-04,B,7\n")
    assert "The newest bar lacks B" in "".join(signals(RunFile.read(path))["notes"])


def test_a_forecaster_s_newest_forecast_is_given(run_file):
    assert signals(run_file(use="Half"))["strategies"]["mine"]["forecasts"] == {"A": 105}


def hours(days, last):
    return [
        day + np.timedelta64(hour, "h")
        for day in days
        for hour in range(10, last + 1 if day == days[-1] else 17)
    ]


@pytest.mark.parametrize(
    ("times", "schedule", "provisional"),
    [
        (weekdays(10), "weekly", False),
        (weekdays(8), "weekly", True),
        (weekdays(3), "weekly", True),
        (np.arange("2024-01-01", "2024-01-13", dtype="M8[D]"), "weekly", True),  # trades on Sundays
        (np.arange("2024-01-01", "2024-01-15", dtype="M8[D]"), "weekly", False),
        (weekdays(21, "2024-03-01"), "monthly", False),  # Friday 29 March
        (weekdays(20, "2024-03-01"), "monthly", True),
        (weekdays(20)[::5], "weekly", False),  # weekly bars dated Monday
        (hours(weekdays(3), 16), "daily", False),
        (hours(weekdays(3), 12), "daily", True),
        (weekdays(8), "bar", False),
    ],
)
def test_it_says_when_the_period_is_not_over(run_file, times, schedule, provisional):
    mine = signals(run_file(times, "Half", schedule=schedule))["strategies"]["mine"]
    assert mine["provisional"] is provisional
    assert any("is not over" in note for note in mine["notes"]) is provisional


@pytest.mark.parametrize(
    ("now", "stale"),
    [("2024-01-07", False), ("2024-01-08T09:00", False), ("2024-01-09T09:00", True)],
)
def test_friday_s_bar_is_stale_once_monday_is_over(run_file, now, stale):
    found = signals(run_file(), np.datetime64(now))
    assert found["stale"] is stale
    assert any("4 days old" in note for note in found["notes"]) is stale


def test_the_command_prints_a_table_or_json(run_file):
    path = str(run_file().path)
    table = CliRunner().invoke(app, ["signals", path], env={"COLUMNS": "120"}).stdout
    assert all(text in table for text in ("stale", "stop 90", r"[bold]trim\x1b[2J", "No orders."))
    as_json = CliRunner().invoke(app, ["signals", path, "--json"]).stdout
    assert orders(json.loads(as_json))[-1] == ("place", "market", -4)
