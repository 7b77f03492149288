"""Follows the tutorial and the plugin guide as a reader would, installing their packages."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import barwise as bw
from barwise.cli import app

DOCS = Path(__file__).parents[1] / "docs"
UV = os.environ.get("UV") or shutil.which("uv")


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Writes the blocks that begin with a file's name, runs the commands, and compares output."""
    if not UV:
        pytest.skip("installing a plugin needs uv")
    monkeypatch.chdir(tmp_path)
    modules = set(sys.modules)

    def run(line):
        program, *arguments = shlex.split(line, comments=True)
        if program == "cd":
            monkeypatch.chdir(*arguments)
        elif program == "pip":
            site = tmp_path / "site"
            options = ["--quiet", "--no-deps", "--python", sys.executable, "--target", site]
            subprocess.run([UV, "pip", "install", *options, arguments[-1]], check=True)
            monkeypatch.syspath_prepend(site)
        elif program == "pytest":
            subprocess.run([sys.executable, "-m", "pytest", *arguments], check=True)
        else:
            done = CliRunner().invoke(app, arguments, env={"COLUMNS": "200"})
            if line.endswith("# fails"):
                assert isinstance(done.exception, bw.BarwiseError)
                return str(done.exception)
            assert done.exit_code == 0, f"{line}: {done.exception!r}\n{done.output}"
            return done.output
        return ""

    def follow(page):
        output = ""
        for kind, text in re.findall(r"^```(\w+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
            if kind == "sh":
                output = "".join(map(run, text.splitlines()))
            elif kind == "text":
                assert text.strip().partition(" (")[0] in output
            else:
                Path(text.partition("\n")[0].removeprefix("# ")).write_text(text, "utf-8")

    yield follow
    for name in {"desk", "dip", "fresh"} - modules:
        sys.modules.pop(name, None)


def test_the_tutorial(follow, tmp_path):
    follow((DOCS / "tutorial.md").read_text("utf-8"))
    compared = json.loads((tmp_path / "results/compare/result.json").read_text())["strategies"]
    assert list(compared) == ["dip", "deep_dip", "naive"]


def test_from_a_factor_to_a_verdict(follow, tmp_path):
    follow((DOCS / "factors.md").read_text("utf-8").partition("\n## ")[0])
    assert len((tmp_path / "mix.py").read_text().splitlines()) < 20
    assert "Out-of-sample rank IC" in (tmp_path / "results/mix/report.html").read_text("utf-8")


def test_a_new_plugin_passes_its_own_tests(follow, tmp_path):
    follow("```sh\nbarwise new fresh\ncd fresh\npytest -q\n```")
    assert (tmp_path / "fresh/test_fresh.py").exists()


def test_a_separate_package_supplies_a_strategy_a_commission_a_source_and_a_metric(follow):
    follow((DOCS / "plugins.md").read_text("utf-8"))
    result = json.loads(Path("results/result.json").read_text())
    metrics = result["strategies"]["buy_once"]["metrics"]
    assert (metrics["final_equity"], metrics["fees"], metrics["best_day"]) == (10_155, 5, 20)


def test_the_api_page_names_everything_that_is_exported():
    page = (DOCS / "api.md").read_text("utf-8")
    assert [name for name in bw.__all__ if not re.search(rf"`(bw\.)?{name}\b", page)] == []
