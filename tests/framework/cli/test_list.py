import subprocess
import sys


def barwise(*arguments, flags=()):
    command = [sys.executable, *flags, "-m", "barwise", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_list_shows_plugins_with_their_parameters():
    shown = barwise("list").stdout
    assert all(text in shown for text in ("naive", "persistence: bool = False", "per_trade: float"))
    assert "broken" not in shown


def test_help_loads_no_numpy():
    done = barwise("--help", flags=["-X", "importtime"])
    assert "run" in done.stdout
    assert "numpy" not in done.stderr


def test_a_mistake_exits_non_zero_without_a_traceback(write_run, tmp_path):
    done = barwise("run", write_run("comission: {}"), "--out", tmp_path / "out")
    assert done.returncode == 1
    assert done.stderr.endswith("line 2: comission: unknown key. Did you mean 'commission'?\n")
    assert "Traceback" not in done.stderr
