"""The README's examples run, and the manual's links lead somewhere."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
README = (ROOT / "README.md").read_text("utf-8")


def python(*arguments, cwd):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=True).stdout


def test_the_quick_start(tmp_path):
    run_file = re.search(r"uv run barwise run (\S+)", README)[1]
    printed = python("-m", "barwise", "run", ROOT / run_file, cwd=tmp_path)
    strategies = json.loads((tmp_path / "results/quickstart/result.json").read_text())["strategies"]
    assert list(strategies) == ["tsdm", "dtw_svm", "naive"]
    assert all(label in printed and own["metrics"]["fees"] for label, own in strategies.items())
    assert strategies["naive"]["metrics"]["mase"] == 1


def test_a_small_run_leaves_the_slow_libraries_alone(tmp_path):
    script = """import sys, barwise as bw
data = {"source": "sample", "dataset": "nasdaq"}
bw.run({"data": data, "strategies": {"sma_crossover": {}}}, out="out")
print({"arch", "scipy", "skfolio", "sklearn", "statsmodels"} & set(sys.modules))"""
    assert python("-c", script, cwd=tmp_path) == "set()\n"


def test_your_own_strategy(tmp_path):
    for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", README, re.DOTALL):
        (tmp_path / name).write_text(text)
    script = re.search(r"```python\n(import.*?)```", README, re.DOTALL)[1]
    assert python("-c", script, cwd=tmp_path).startswith("trend: no evidence that it beats naive")


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
