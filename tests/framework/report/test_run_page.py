import shutil

import numpy as np
import pytest

import barwise as bw
from barwise.report.charts import extremes, mase_chart
from barwise.report.run_page import monthly_returns, run_page
from helpers import make_bars, play, random_walk, target

MARKUP = '</script><img src="missing.png"><a href="x">%{y}&amp;</a>'
QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


def test_monthly_returns_compound_to_the_year():
    time = ["2023-11-29", "2023-11-30", "2023-12-29", "2024-01-31", "2024-03-01"]
    result = play(make_bars(time, A=[100, 100, 110, 99, 198]), target(A=1))
    months = monthly_returns(result.history)
    assert months[2023] == pytest.approx([*[None] * 10, 0, 0.1, 0.1])
    assert months[2024] == pytest.approx([-0.1, None, 1.0, *[None] * 9, 0.8])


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
    assert mase_chart(comparison.results).data[0].y[-1] == pytest.approx(expected)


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
    assert len(run_page(comparison_on(bw.Bars(minutes, ["A"], close), {"mine": {}}))) < 6e6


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


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_page_opens_offline_without_errors_and_text_stays_text(comparison_on, tmp_path):
    from playwright.sync_api import sync_playwright

    bars = random_walk(300, symbols=2).replace(symbols=[MARKUP, "B"], notes=[MARKUP])
    strategies = {MARKUP: {"text": MARKUP, "drawing": "small"}, "other": {"drawing": "raises"}}
    comparison_on(bars, strategies, benchmark="B").save(tmp_path / "out")
    address = (tmp_path / "out" / "report.html").as_uri()
    requests, errors = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(offline=True, timezone_id="America/Los_Angeles")
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", errors.append)
        page.set_default_timeout(120_000)
        page.set_viewport_size({"width": 390, "height": 800})
        page.goto(address)
        page.click("details:not([open]) summary")
        page.wait_for_function("() => !document.querySelector('.figure:empty')")
        page.wait_for_selector("details:last-of-type .scatterlayer .trace", state="attached")

        assert page.locator(".verdict b").first.inner_text().startswith(f"{MARKUP}: ")
        assert page.locator(".legendtext").first.text_content() == MARKUP
        assert page.locator("main img, main a:not([href='#data'])").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        first_axis = page.evaluate("document.querySelector('.figure').layout.xaxis.range")
        assert first_axis[0] == "2000-01-03"

        page.set_viewport_size({"width": 1000, "height": 800})  # too narrow for two such tables
        hidden = "all => all.map(box => box.scrollWidth - box.clientWidth)"
        assert page.eval_on_selector_all("section.pair .scroll", hidden) == [0, 0]
    assert (requests, errors) == ([address], [])
