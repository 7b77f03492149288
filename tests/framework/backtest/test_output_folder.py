import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import barwise as bw
from barwise.backtest.output_folder import STATE, check_folder, write_folder
from helpers import Script, make_bars, order

FIRST = {"result.json": "1", "a.csv": "a1", "b.csv": "b1"}
SECOND = {"result.json": "2", "a.csv": "a2", "c.csv": "c2"}


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


def test_a_new_set_replaces_the_old_one_and_spares_the_rest(tmp_path):
    write_folder(tmp_path, FIRST)
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / STATE / "trials").write_text("kept")
    write_folder(tmp_path, SECOND)
    assert contents(tmp_path) == SECOND | {"notes.txt": "mine"}
    assert (tmp_path / STATE / "trials").read_text() == "kept"


@pytest.mark.parametrize("name", ["a.csv", "A.CSV"])
def test_a_users_file_is_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(bw.BarwiseError, match="was not written by barwise"):
        check_folder(tmp_path, ["*.csv"])
    with pytest.raises(bw.BarwiseError, match="was not written by barwise"):
        write_folder(tmp_path, FIRST)
    assert contents(tmp_path) == {name: "mine"}


@pytest.mark.parametrize("name", ["a.csv", "b.csv"])
def test_an_edited_file_is_neither_overwritten_nor_deleted(tmp_path, name):
    write_folder(tmp_path, FIRST)
    (tmp_path / name).write_text("my")
    with pytest.raises(bw.BarwiseError, match="was changed after"):
        write_folder(tmp_path, SECOND)
    assert contents(tmp_path) == FIRST | {name: "my"}


@pytest.mark.skipif(sys.platform != "win32", reason="elsewhere an open file can be replaced")
@pytest.mark.parametrize("step", [check_folder, write_folder])
def test_a_file_that_is_open_elsewhere_is_named(tmp_path, step):
    write_folder(tmp_path, FIRST)
    with (tmp_path / "b.csv").open(), pytest.raises(bw.BarwiseError, match=r"Close .*b\.csv"):
        step(tmp_path, SECOND)
    assert contents(tmp_path) == FIRST


@pytest.mark.skipif(sys.platform == "win32", reason="making a link takes a privilege")
def test_a_link_is_not_replaced(tmp_path):
    (tmp_path / "a.csv").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(bw.BarwiseError, match=r"a\.csv"):
        write_folder(tmp_path, FIRST)
    assert (tmp_path / "a.csv").is_symlink()


def test_a_file_in_place_of_the_folder_is_refused_at_once(tmp_path):
    (tmp_path / "file").write_text("mine")
    for folder in (tmp_path / "file", tmp_path / "file" / "below"):
        with pytest.raises(bw.BarwiseError, match="cannot be written"):
            check_folder(folder, FIRST)


def test_checking_leaves_no_trace(tmp_path):
    check_folder(tmp_path / "new" / "out", FIRST)
    assert not list(tmp_path.iterdir())


def test_a_full_disk_leaves_the_earlier_set(tmp_path):
    def fail(path):
        raise OSError(28, "No space left on device")

    write_folder(tmp_path, FIRST)
    with pytest.raises(bw.BarwiseError, match="No space left"):
        write_folder(tmp_path, SECOND | {"c.csv": fail})
    assert contents(tmp_path) == FIRST


@pytest.mark.parametrize("renames", range(7))
def test_ctrl_c_between_any_two_renames_leaves_the_earlier_set(tmp_path, monkeypatch, renames):
    write_folder(tmp_path, FIRST)
    replace, calls = Path.replace, iter(range(100))

    def interrupted(source, target):
        replace(source, target)
        if next(calls) == renames:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_folder(tmp_path, SECOND)
    assert contents(tmp_path) == FIRST
    write_folder(tmp_path, SECOND)
    assert contents(tmp_path) == SECOND


def test_a_killed_run_leaves_the_earlier_set_and_its_draft_is_cleared_later(tmp_path):
    write_folder(tmp_path, FIRST)
    script = (
        "import os, sys, pathlib; from barwise.backtest.output_folder import write_folder;"
        "write_folder(pathlib.Path(sys.argv[1]), {'a.csv': 'x', 'b.csv': lambda _: os._exit(9)})"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 9
    assert contents(tmp_path) == FIRST
    write_folder(tmp_path, SECOND)
    assert not list((tmp_path / STATE).glob("draft-*"))


def test_runs_that_save_at_once_each_leave_a_whole_set(tmp_path):
    def save(files):
        check_folder(tmp_path, files)
        write_folder(tmp_path, files)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(save, [FIRST, SECOND] * 20))
    assert contents(tmp_path) in (FIRST, SECOND)


def test_text_that_cannot_be_written_is_named(tmp_path):
    comparison = bw.compare({"a": Script([order("A", 1, tag="x\ud800")])}, make_bars(A=[1, 2, 3]))
    with pytest.raises(bw.BarwiseError, match=r"'x.ud800' is not valid text"):
        comparison.save(tmp_path / "out")
