import io

import numpy as np
import plotly.graph_objects as go
import pytest
from rich.console import Console

import barwise as bw
from barwise.analysis.challenge import Challenge
from barwise.analysis.verdict import Verdict
from barwise.report.charts import challenge_charts, extremes, mase_chart
from barwise.report.periods import baseline_curve, monthly_returns, months_table
from barwise.report.run_page import run_page
from barwise.report.terminal import print_comparison
from helpers import Script, make_bars, play, random_walk, target


def test_monthly_returns_compound_to_the_year():
    time = ["2023-11-29", "2023-11-30", "2023-12-29", "2024-01-31", "2024-03-01"]
    result = play(make_bars(time, A=[100, 100, 110, 99, 198]), target(A=1))
    months = monthly_returns(result.history, result.history.curve)
    assert months[2023] == pytest.approx([*[None] * 10, 0, 0.1, 0.1])
    assert months[2024] == pytest.approx([-0.1, None, 1.0, *[None] * 9, 0.8])


@pytest.mark.parametrize(
    ("baseline", "expected"), [("naive", 0.05), ("benchmark", 0.0), ("cash", 0.12 / 12)]
)
def test_months_stand_beside_the_baselines_without_deposits(baseline, expected):
    time = ["2024-01-31", "2024-02-29", "2024-03-28", "2024-04-30"]
    bars = make_bars(time, A=[100, 100, 110, 110], B=[50] * 4)
    settings = {"baseline": baseline, "benchmark": "B", "risk_free": 0.12, "fill": "close"}
    deposits = {"amount": 50_000, "schedule": "quarterly"}
    results = bw.compare({"a": Script([target(A=1)])}, bars, deposits=deposits, **settings).results
    assert results["a"].equity.iloc[2] == pytest.approx(160_000)
    table = months_table(results["a"].history, baseline_curve(baseline, results))
    march = [row[2] for row in table["years"][2024]]
    assert march == pytest.approx([0.1, expected, 0.1 - expected])


def test_a_challenge_shows_the_real_figure_among_its_draws():
    challenges = (
        Challenge("next_bar", True, "on the next bar", 0.9),
        Challenge("random_markets", False, "as a rule", 0.8, (0.1, 0.2, 0.2, 0.9)),
    )
    ((title, _, figure),) = challenge_charts(
        Verdict("a", "no_evidence", challenges=challenges), "red"
    )
    draws, real = go.Figure(figure).data
    assert (title, real.x) == ("Random markets: failed", (0.8, 0.8))
    assert np.repeat(draws.x, draws.y) == pytest.approx([0.1, 0.2, 0.2, 0.9], abs=0.02)


def test_only_the_metrics_that_fit_the_run_are_shown(comparison_on):
    bars = random_walk(30)
    trading = bw.compare({"a": Script([target(S000=1)])}, bars, benchmark="S000")
    for comparison, forecasts in ((trading, False), (comparison_on(bars, {"a": {}}), True)):
        screen = io.StringIO()
        print_comparison(comparison, Console(file=screen, width=200))
        headings = screen.getvalue().splitlines()[2].split()
        assert ("MASE" in headings, "Beta" in headings) == (forecasts, not forecasts)
        assert "Turnover" in headings
        assert (">MASE<" in comparison._repr_html_()) == forecasts


def test_sealed_bars_make_no_difference_to_the_page():
    closes = 100 + np.arange(40.0) % 7
    pages = {
        run_page(bw.compare({"a": Script([target(A=1)])}, bars, holdout=10, journal=False))
        for bars in (make_bars(A=closes), make_bars(A=[*closes[:30], *closes[30:] * 1.1]))
    }
    assert len(pages) == 1


def test_thinning_keeps_the_ends_and_every_spike():
    values = np.zeros(1_000_003)
    values[[12_345, 999_999, 5]] = 7, -3, np.nan
    rows = extremes(values, 1_000)
    assert len(rows) <= 1_002
    assert {0, 12_345, 999_999, 1_000_002} <= set(rows.tolist())


def test_rolling_mase_is_the_mase_of_its_window(comparison_on):
    comparison = comparison_on(random_walk(300), {"mine": {}})
    last = comparison["mine"].forecasts.tail(30)
    expected = (last.actual - last.forecast).abs().sum() / (last.actual - last.previous).abs().sum()
    assert go.Figure(mase_chart(comparison.results)).data[0].y[-1] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("drawing", "shown"),
    [
        ("small", "<h3>My picture</h3>"),
        ("raises", "ZeroDivisionError"),
        ("text", "must return a plotly Figure"),
        ("huge", "Draw fewer points"),
    ],
)
def test_a_strategys_figure_is_shown_or_explained(comparison_on, drawing, shown):
    assert shown in run_page(comparison_on(random_walk(9), {"mine": {"drawing": drawing}}))


@pytest.mark.parametrize(
    "closes", [[100], [100, 101], [100] * 70, [9, 9, *np.linspace(9, -9, 70)], [None, None, 5, 6]]
)
def test_odd_runs_still_get_all_their_files(comparison_on, tmp_path, closes):
    comparison_on(make_bars(A=closes), {"mine": {}}).save(tmp_path / "out")
    assert "mine: " in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_a_million_bars_make_a_small_page(comparison_on):
    minutes = np.datetime64("2020-01-01T00:00") + np.arange(1_000_000).astype("m8[m]")
    close = 100 * np.cumprod(1 + np.random.default_rng(0).normal(0, 1e-4, len(minutes)))
    assert len(run_page(comparison_on(bw.Bars(minutes, ["A"], close), {"mine": {}}))) < 7e6


def test_a_notebook_gets_tables_and_plots(comparison_on):
    comparison = comparison_on(random_walk(60), {"<b>": {}}, benchmark="S000")
    result = comparison["<b>"]
    for table in (comparison._repr_html_(), result._repr_html_()):
        assert "<th>&lt;b&gt;</th>" in table
        assert f"<th>Sharpe</th><td>{result.metrics['sharpe']:.2f}</td>" in table
    assert comparison.metrics.loc["<b>", "sharpe"] == result.metrics["sharpe"]
    assert [line.name for line in comparison.plot().data[::2]] == [
        "&lt;b&gt;",
        "naive",
        "benchmark",
    ]
    assert result.plot().data[0].y[-1] == result.equity.iloc[-1]
