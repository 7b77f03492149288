import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from barwise.cli import app
from barwise.report.sweep_charts import score_maps

MARKUP = "=<img src=x>[red]\x1b"


def test_a_cell_is_the_median_over_the_other_keys():
    rows = [{"a": a, "b": b, "c": c} for a in (10, 2) for b in "xy" for c in (1, 2, 3)]
    figures = score_maps(rows, [row["a"] * row["c"] ** 2 for row in rows], "score", 1, best=0)
    (cells,), (outline,) = figures[0].data, figures[0].layout.shapes
    assert (len(figures), cells.x, cells.y) == (3, ("2", "10"), ("x", "y"))
    assert cells.z.tolist() == [[8, 40], [8, 40]]
    assert (outline.x0, outline.x1, outline.y0, outline.y1) == (0.5, 1.5, -0.5, 0.5)


def test_scattered_points_are_binned():
    points = np.random.default_rng(0).random((100, 2))
    (figure,) = score_maps([{"a": a, "b": b} for a, b in points], points[:, 0], "score", 1)
    assert figure.data[0].z.shape == (10, 10)


def test_the_command_gives_verdicts_and_keeps_text_as_text(project, tmp_path):
    file, out = project / "run.yaml", tmp_path / "out"
    name = MARKUP.replace("\x1b", "\\e")
    file.write_text(f'{file.read_text()}  cases: [{{name: "{name}", cash: 10}}, {{name: b}}]\n')
    result = CliRunner().invoke(app, ["sweep", str(file), "--out", str(out), "--workers", "1"])
    assert result.output.count("the best of 6: no evidence that it beats naive") == 2
    assert "=<img src=x>[red]\\x1b" in result.output
    assert pd.read_csv(out / "trials.csv")["case"][0] == f"'{MARKUP}"
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "<img src=x>" not in page
    assert page.count('"type":"heatmap"') == 2
    assert {"best-1.yaml", "best-2.yaml"} <= {path.name for path in out.iterdir()}


@pytest.mark.parametrize("values", [[1, 1.0, -1.0, 0.5], [0.5, 1.0], [1, 2]])
def test_a_count_and_a_share_are_written_apart(swept, tmp_path, values):
    key, hold = "strategies.hold.weight", {"hold": {"use": "rules.py:Hold"}}
    sweep = swept({key: values, "seed": [0, 1]}, tmp_path / "out", strategies=hold)
    spelled = list(map(str, values))
    assert list(dict.fromkeys(map(str, sweep.trials[key]))) == spelled
    for name in ("trials.csv", "seeds.csv"):
        table = pd.read_csv(tmp_path / "out" / name, dtype=str).query("strategy == 'hold'")
        assert list(table[key].unique()) == spelled
    (bars,) = score_maps([{key: value} for value in values], range(len(values)), "Sharpe", 1)
    assert len(bars.data[0].x) == len(values)
