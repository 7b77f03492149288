import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from functools import partial

import psutil
import pytest

import barwise as bw
from barwise.sweeps import store, trial_runner


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def state(out):
    return out / ".barwise/sweep.sqlite"


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("waited in vain")


def test_an_interrupted_sweep_resumes_to_the_same_rows(swept, project, out, monkeypatch):
    monkeypatch.setattr(trial_runner, "BATCH_SECONDS", -1)
    (project / "fuse").touch()
    with pytest.raises(KeyboardInterrupt):
        swept(out=out, strategies__trend__mishap="interrupt")
    assert not (out / "trials.csv").exists()
    (project / "fuse").unlink()
    resumed = swept(out=out, strategies__trend__mishap="interrupt")
    assert resumed.resumed == 3  # the two trials with fast=2, and the baseline
    whole = swept()
    assert resumed.trials.equals(whole.trials)
    assert resumed.winner == whole.winner


# On Windows SIGTERM kills at once, and Ctrl-C cannot be sent to one process alone.
@pytest.mark.parametrize("how", ["SIGTERM"] if sys.platform == "win32" else ["SIGKILL", "SIGINT"])
def test_a_stopped_command_leaves_no_workers_and_resumes(swept, project, out, how):
    (fuse := project / "fuse").touch()
    section = {"strategies.trend.slow": [10], "strategies.trend.fast": [2, 4, 5, 6, 7, 3]}
    command = [sys.executable, "-m", "barwise", "sweep", project / "run.yaml", "--out", out]
    command += ["--workers=2", "--set=strategies.trend.mishap=hang", f"--set=sweep={section}"]
    listen = partial(signal.signal, signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=listen if how == "SIGINT" else None
    ) as process:
        wait_until(fuse.read_text)
        worker = psutil.Process(int(fuse.read_text()))
        process.send_signal(getattr(signal, how))
        errors = process.communicate(timeout=50)[1]  # workers hold the pipe while they live
    assert how != "SIGINT" or (process.returncode, errors[:8]) == (130, "Stopped.")
    wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    fuse.unlink()
    resumed = swept(section, out=out, strategies__trend__mishap="hang")
    assert 0 < resumed.resumed < 7
    assert resumed.trials.equals(swept(section).trials)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("run.yaml", "0.001", "0.002"),
        ("market.py", "0, 0.01", "0, 0.02"),
        ("rules.py", "* 1.0", "* 0.5"),
        ("averages.py", "/ length", "/ (length + 0.01)"),
        ("lengths.py", "1", "2"),
    ],
)
def test_any_change_begins_afresh(swept, project, out, file, old, new):
    before = swept(out=out)
    (project / file).write_text((project / file).read_text().replace(old, new))
    after = swept(out=out)
    assert after.resumed == 0
    assert not after.trials.equals(before.trials)
    assert "Begun afresh" in " ".join(after.notes)


def test_a_change_to_a_library_elsewhere_begins_afresh(swept, project, out, tmp_path, monkeypatch):
    (library := tmp_path / "library").mkdir()
    (library / "house_rules.py").write_text("LIMIT = 1")
    monkeypatch.syspath_prepend(library)
    with (project / "rules.py").open("a") as rules:
        rules.write("def limit():\n    import house_rules\n")
    swept(out=out)
    (library / "house_rules.py").write_text("LIMIT = 2")
    assert swept(out=out).resumed == 0


def test_a_comment_is_no_change(swept, project, out):
    swept(out=out)
    (project / "run.yaml").write_text((project / "run.yaml").read_text() + "# a remark\n")
    assert swept(out=out).resumed == 7


def test_the_state_of_the_first_release_opens(swept, out, state):
    state.parent.mkdir(parents=True)
    with closing(sqlite3.connect(state)) as database:
        database.executescript(
            "CREATE TABLE inputs (fingerprint); INSERT INTO inputs VALUES ('of other code');"
            "CREATE TABLE runs (key TEXT PRIMARY KEY, checked, metrics, summary, neutral);"
            "INSERT INTO runs VALUES ('a', 0, '{}', x'', NULL); PRAGMA user_version = 1;"
        )
    assert "Begun afresh" in " ".join(swept(out=out).notes)
    assert swept(out=out).resumed == 7


def test_a_newer_state_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "state")) as database:
        database.execute(f"PRAGMA user_version = {store.FORMAT + 1}")
    with pytest.raises(bw.BarwiseError, match="newer barwise"):
        store.Store(tmp_path / "state", "")


def test_two_sweeps_cannot_share_a_folder(swept, out, state):
    with closing(store.Store(state, "")), pytest.raises(bw.BarwiseError, match="Another sweep"):
        swept(out=out)


def test_a_damaged_state_is_explained(swept, out, state):
    state.parent.mkdir(parents=True)
    state.write_text("something else" * 100)
    with pytest.raises(bw.BarwiseError, match="delete that file"):
        swept(out=out)


def test_the_users_own_files_are_not_replaced(swept, out):
    out.mkdir()
    (out / "trials.csv").write_text("mine")
    with pytest.raises(bw.BarwiseError, match="not written by barwise"):
        swept(out=out)
    assert (out / "trials.csv").read_text() == "mine"
