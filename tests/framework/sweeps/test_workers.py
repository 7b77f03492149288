import json
import os
import socket
import subprocess
import sys
import time
import tracemalloc

import pytest

import barwise as bw
from barwise.sweeps import executors, payload, pool, trial_runner

FAST, SLOW = "strategies.trend.fast", "strategies.trend.slow"
OPTUNA = {
    FAST: {"from": 1, "to": 12},
    SLOW: {"from": 10, "to": 60},
    "search": {"method": "optuna", "budget": 20},
}
SPIES = ["rules.py:process", "rules.py:threads"]


def same_rows(one, other):
    return one.trials.drop(columns="process").equals(other.trials.drop(columns="process"))


@pytest.fixture
def cluster(tmp_path):
    """The address of a scheduler with two workers, all on loopback and without dashboards."""
    dask = [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    local += ["--scheduler-file", "scheduler.json"]
    (folder := tmp_path / "cluster").mkdir()
    commands = [["scheduler", "--port", "0"], *[["worker", "--no-nanny", "--nthreads", "2"]] * 2]
    processes = [
        subprocess.Popen([*dask, *command, *local], cwd=folder, stderr=subprocess.DEVNULL)
        for command in commands
    ]
    try:
        from distributed import Client

        file = folder / "scheduler.json"
        for _ in range(1200):
            if file.exists() and file.read_text().endswith("}"):
                break
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.parametrize("section", [None, OPTUNA])
def test_rows_do_not_depend_on_the_number_of_workers(swept, section):
    one, two = (swept(section, workers=count, metrics=SPIES) for count in (1, 2))
    assert same_rows(one, two)
    assert one.winner.p_value == two.winner.p_value
    assert os.getpid() not in set(two.trials["process"])
    assert set(one.trials["threads"].dropna()) == {1}


def test_trials_that_share_their_conditions_share_a_context(swept, monkeypatch):
    made, make = [], trial_runner.make_context
    monkeypatch.setattr(trial_runner, "make_context", lambda *a: made.append(1) or make(*a))
    counts = []
    for fasts in ([2, 3], [2, 3, 5, 7]):
        swept({"strategies.trend.fast": fasts, "cash": [1000, 2000], "seed": [0, 1]})
        counts.append(len(made))
        made.clear()
    assert counts[0] == counts[1]


def test_a_light_sweep_starts_no_workers_and_a_heavy_one_does(swept, monkeypatch):
    monkeypatch.setattr(pool, "WORTH_WORKERS_SECONDS", 1e9)
    light = swept(workers=None, metrics=SPIES)
    assert set(light.trials["process"]) == {os.getpid()}
    monkeypatch.setattr(pool, "WORTH_WORKERS_SECONDS", 0)
    heavy = swept(workers=None, metrics=SPIES, strategies__trend__mishap="dawdle")
    assert set(heavy.trials["process"]) - {os.getpid()}
    assert same_rows(light, heavy)


def test_a_cluster_without_the_files_gives_the_same_rows(swept, project, cluster, monkeypatch):
    strategies = {
        "trend": {"use": "rules.py:Trend", "mishap": "raise"},
        "absolute": {"use": f"{project}/rules.py:Hold"},
    }
    local = swept(strategies=strategies, metrics=SPIES)
    pack = payload.WorkerPayload.__init__

    def pack_and_hide(self, inputs):
        pack(self, inputs)
        project.rename(project.with_name("hidden"))

    monkeypatch.setattr(payload.WorkerPayload, "__init__", pack_and_hide)
    remote = swept(strategies=strategies, metrics=SPIES, workers=None, cluster=cluster)
    assert same_rows(local, remote)
    assert len(remote.failures) == 2
    assert os.getpid() not in set(remote.trials["process"])


def test_an_address_without_a_scheduler_is_explained(swept, monkeypatch):
    monkeypatch.setattr(executors, "CONNECT_SECONDS", 0.2)
    with socket.socket() as silent, pytest.raises(bw.BarwiseError, match="no Dask cluster"):
        silent.bind(("127.0.0.1", 0))
        swept(cluster=f"tcp://127.0.0.1:{silent.getsockname()[1]}")


def test_an_edit_during_a_sweep_does_not_reach_its_workers(swept, project, monkeypatch):
    before = swept()
    pack = payload.WorkerPayload.__init__

    def pack_and_edit(self, inputs):
        pack(self, inputs)
        (project / "lengths.py").write_text("STRETCH = 10")

    monkeypatch.setattr(payload.WorkerPayload, "__init__", pack_and_edit)
    assert swept(workers=2).trials.equals(before.trials)


def test_a_worker_with_other_code_is_refused(swept, monkeypatch):
    monkeypatch.setattr(payload, "installed_code", lambda: {"barwise": "another"})
    with pytest.raises(bw.BarwiseError, match="copy of 'barwise' differs"):
        swept(workers=2)


@pytest.mark.parametrize(("mishap", "message"), [("raise", "KeyError"), ("exit", "SystemExit")])
def test_a_trial_that_raises_is_recorded_and_the_rest_go_on(swept, mishap, message):
    table = swept(strategies__trend__mishap=mishap).trials.query("strategy == 'trend'")
    assert list(table["error"].str.contains(message).fillna(False)) == list(table[FAST] == 3)
    assert list(table["sharpe"].isna()) == list(table[FAST] == 3)


def test_a_condition_that_cannot_run_is_recorded_too(swept):
    table = swept({"start": ["2024-02-01", "2050-01-01"]}).trials
    assert list(table["error"].str.contains("no bars").fillna(False)) == [False, False, True, True]


def test_a_sweep_in_which_everything_fails_is_an_error(swept):
    with pytest.raises(bw.BarwiseError, match=r"(?s)Every trial failed.*KeyError"):
        swept({FAST: [3]}, strategies__trend__mishap="raise")


def test_a_killed_workers_trials_go_to_another(swept, project):
    (project / "fuse").touch()
    survived = swept(workers=2, strategies__trend__mishap="die once")
    assert not (project / "fuse").exists()
    assert survived.trials.equals(swept().trials)


def test_a_trial_that_always_kills_its_worker_fails_alone(swept):
    sweep = swept({FAST: [2, 3, 5]}, workers=2, strategies__trend__mishap="die")
    assert [run.values for run in sweep.failures] == [{FAST: 3}]
    assert "its worker died" in sweep.failures[0].error


def test_a_trial_that_hangs_is_named_and_the_rest_are_kept(swept, project, tmp_path):
    (project / "fuse").touch()
    keys = {"out": tmp_path / "out", "strategies__trend__mishap": "hang"}
    (failure,) = swept({FAST: [2, 3, 5], "time_limit": 2}, **keys).failures
    assert failure.values == {FAST: 3} and "over the `time_limit` of 2 seconds" in failure.error
    (project / "fuse").unlink()
    assert swept({FAST: [2, 3, 5]}, **keys).resumed == 3


def test_a_temporary_folder_that_cannot_take_the_data(swept, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("joblib.dump", full)
    with pytest.raises(bw.BarwiseError, match=r"No space left.*TMPDIR"):
        swept(workers=2)


def test_memory_after_200_trials_is_about_what_it_was_after_20(swept, monkeypatch):
    monkeypatch.setattr("barwise.sweeps.jury.CHUNK", 16)  # of summaries that are in memory at once

    def peak(count):
        tracemalloc.start()
        swept({SLOW: list(range(300, 300 + count))}, data__count=5000, strategies__trend__fast=250)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    # One trial's returns alone take 40,000 bytes.
    assert peak(200) - peak(20) < 180 * 8000
