"""The pages in Chromium, with real clicks. What they show is set against the CSV files."""

import shutil
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

import barwise as bw
from helpers import Script, random_walk

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")

MARKUP = '</script><img src="missing.png"><a href="x">%{y}&amp;</a>'
QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
CELLS = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent.trim()))"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@contextmanager
def opened(browser, folder, **options):
    """The report, which must fetch nothing and raise nothing."""
    address, requests, errors = (folder / "report.html").as_uri(), [], []
    page = browser.new_page(offline=True, timezone_id="America/Los_Angeles", **options)
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", errors.append)
    page.set_default_timeout(120_000)
    page.goto(address)
    page.wait_for_selector("body[data-drawn]")
    yield page
    page.close()
    assert (requests, errors) == ([address], [])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A run with deposits and interest, in which B splits two for one on bar 60."""
    bars, factor = random_walk(120, symbols=2), np.ones((120, 2))
    factor[:60, 1] = 0.5
    bars = bars.replace(symbols=[MARKUP, "B"], notes=[MARKUP], share_factor=factor)

    def enter(account):
        if not account.position(MARKUP):
            account.order(MARKUP, 300, trailing_stop_loss=bw.percent(2), tag=MARKUP)

    steps = dict.fromkeys(range(0, 120, 3), enter) | {
        40: lambda account: account.order("B", -100),
        70: lambda account: account.protect("B", stop_loss=150, take_profit=50),
        80: lambda account: account.order("B", 100),
    }
    settings = {"commission": {"rate": 0.001}, "cash_rate": 0.02, "journal": False}
    settings["deposits"] = {"amount": 1_000, "schedule": "monthly"}
    out = tmp_path_factory.mktemp("run")
    bw.compare({MARKUP: Script(steps)}, bars, **settings).save(out)
    return out


@pytest.fixture(scope="module")
def shared_page(browser, folder):
    with opened(browser, folder, color_scheme="dark") as page:
        yield page


@pytest.fixture
def page(shared_page):
    shared_page.select_option("#symbol", "")
    shared_page.click("text=Whole run")
    return shared_page


def table(folder, name):
    rows = pd.read_csv(folder / name)
    return rows[rows["strategy"] == MARKUP] if "strategy" in rows else rows.set_index("time")


def number(text):
    return float(text.replace(",", "").rstrip("%"))


def cells(page, where):
    return page.eval_on_selector_all(f"{where} tbody tr", CELLS)


def facts(page, where):
    names, values = (page.locator(f"{where} {tag}").all_inner_texts() for tag in ("dt", "dd"))
    return dict(zip(names, values, strict=True))


def drawn(page, where):
    """By name, the traces of a figure."""
    traces = page.eval_on_selector(f"{where} .figure", "box => box.data")
    return {trace["name"]: trace for trace in traces}


def test_text_stays_text(page):
    assert page.locator(".verdict b").inner_text().startswith(f"{MARKUP}: ")
    assert page.locator(".legendtext").first.text_content() == MARKUP
    assert MARKUP in [row[0] for row in cells(page, "#holdings")]
    assert page.locator("main img, main a[href]:not([href='#data'])").count() == 0


def test_a_drawdown_is_explained_in_money_that_adds_up(page, folder):
    _, peak, trough, *_ = cells(page, ".drawdowns")[0]
    page.locator(".drawdowns .choice").first.click()
    page.wait_for_selector(f"#period-title:has-text('{peak} to that of {trough}')")
    shown = {name: number(text) for name, text in facts(page, "#period").items()}
    _, start, *changes, end = shown.values()
    equity = table(folder, "equity.csv")[MARKUP]
    assert [start, end] == pytest.approx([equity[peak], equity[trough]], abs=0.005)
    assert start + sum(changes) == pytest.approx(end, abs=0.03)
    assert shown["Net deposits"] > 0
    trades = table(folder, "trades.csv").query("entry_time <= @trough and exit_time > @peak")
    assert page.inner_text("#trades .count").split()[2] == str(len(trades))


def test_dragging_across_the_equity_chart_chooses_a_period(page):
    area = page.locator("#equity .nsewdrag").first
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    bar_at = [box["x"] + box["width"] * (bar + 0.5) / 120 for bar in (20, 50)]
    page.mouse.move(bar_at[0], box["y"] + 50)
    page.wait_for_selector("#equity .hoverlayer :text('2000-01-31')")
    page.mouse.down()
    page.mouse.move(bar_at[1], box["y"] + 50, steps=2)
    page.mouse.up()
    page.wait_for_selector("#period-title:has-text('2000-01-31 to that of 2000-03-13')")
    assert "2000-02-14" in page.locator("#equity .xtick").all_text_contents()


def test_trades_sort_and_filter_and_agree_with_the_file(page, folder):
    trades = table(folder, "trades.csv").sort_values("profit", ascending=False)
    page.click("#trades [name=profit]")
    for row, trade in zip(cells(page, "#trades"), trades[:10].itertuples(), strict=True):
        assert [row[0], *row[2:4]] == [trade.symbol, trade.entry_time, trade.exit_time]
        expected = [trade.profit, trade.units, trade.entry_price, trade.exit_price]
        assert [number(row[i]) for i in (1, 4, 5, 6)] == pytest.approx(expected, abs=0.005)
    page.fill("#search", "stop_loss")
    assert page.inner_text("#trades .count").split()[2] == str(
        (trades["exit_reason"] == "stop_loss").sum()
    )
    page.fill("#search", "")


def test_a_trade_is_drawn_as_traded_with_its_exits(page, folder):
    page.click("#holdings button:text-is('B')")
    page.wait_for_selector("#trade-title:text('Short B')")
    traces, fills = drawn(page, "#trade"), table(folder, "fills.csv").query("symbol == 'B'")
    assert traces["sell"]["y"] + traces["buy"]["y"] == pytest.approx(fills["price"], rel=1e-5)
    assert (traces["sell"]["x"], traces["buy"]["x"]) == ([41], [81])
    bars = np.arange(21, 102)
    assert traces["price"]["x"] == bars.tolist()
    highs = random_walk(120, symbols=2).high[bars, 1] * np.where(bars < 60, 2, 1)
    assert traces["price"]["high"] == pytest.approx(highs, rel=1e-5)
    assert (traces["stop"]["x"], traces["stop"]["y"][0]) == ([70.5, 76, 81.5, None], 150)
    assert traces["profit target"]["y"][0] == 50
    assert facts(page, "#trade")["Exit reason"] == "market"


def test_paper_gets_everything_in_light_colours_and_the_screen_is_restored(page):
    state = """() => ({
        closed: document.querySelectorAll("details:not([open])").length,
        ground: document.querySelector(".figure")._fullLayout.paper_bgcolor,
        fits: [...document.querySelectorAll("table, .main-svg")].every(
            each => each.getBoundingClientRect().width <= 186 / 25.4 * 96),
    })"""
    page.evaluate(f"addEventListener('beforeprint', () => window.onPaper = ({state})())")
    page.pdf(format="A4")
    assert page.evaluate("onPaper") == {"closed": 0, "ground": "white", "fits": True}
    page.wait_for_function("() => document.querySelector('.figure').layout.width > 1000")
    assert page.evaluate(state) == {"closed": 1, "ground": "#1a202b", "fits": False}


@pytest.fixture(scope="module")
def walk(browser, tmp_path_factory):
    """On a phone."""
    out, own = tmp_path_factory.mktemp("walk"), "strategies.sma_crossover"
    grid = {f"{own}.fast": [2, 3], f"{own}.slow": [5, 8], "walk_forward": {"train": 40, "test": 40}}
    keys = {"data": random_walk(120), "strategies": {"sma_crossover": {"fast": 4}}, "sweep": grid}
    bw.sweep(keys | {"journal": False}, out, workers=1)
    phone = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True}
    with opened(browser, out, **phone) as page:
        yield page, out


def test_a_finger_on_a_chart_scrolls_the_page(walk):
    page, _ = walk
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.evaluate("document.getElementById('equity').scrollIntoView()")
    before, touch = page.evaluate("scrollY"), page.context.new_cdp_session(page)
    for kind, y in (("Start", 300), ("Move", 250), ("Move", 200), ("Move", 150), ("End", 150)):
        points = [{"x": 200, "y": y}]
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    page.wait_for_function(f"() => scrollY > {before + 50}", timeout=20_000)


def test_each_fold_has_its_score_in_training_and_when_traded(walk):
    page, out = walk
    trials = pd.read_csv(out / "trials.csv").query("strategy != 'naive'")
    equity = np.append(100_000, table(out, "equity.csv")["sma_crossover"])
    returns = (np.diff(equity) / equity[:-1]).reshape(2, 40)
    traded = returns.mean(axis=1) / returns.std(axis=1, ddof=1) * 252**0.5
    best = trials.loc[trials.groupby("stretch")["sharpe"].idxmax()]
    names = [f"fast={fast}, slow={slow}" for fast, slow in best.filter(like="sma_").to_numpy()]
    expected = [
        [n, f"{a:.2f}", f"{b:.2f}"] for n, a, b in zip(names, best.sharpe, traded, strict=True)
    ]
    assert [row[3:6] for row in cells(page, "#folds")] == expected
    assert "fast: 4" not in page.inner_text("pre")


def test_the_winners_cell_gives_its_names_and_value(walk):
    page, _ = walk
    _, _, _, names, score, *_ = cells(page, "#folds")[0]
    page.tap("text=Candidates for fold 1")
    page.wait_for_selector("details[open] .heatmaplayer text")
    outline = page.locator("details[open] .shapelayer path").last
    outline.scroll_into_view_if_needed()
    box = outline.bounding_box()
    page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.wait_for_selector(".hovertext")
    first, second = page.locator(".hovertext tspan.line").all_text_contents()
    assert (first, f"{float(second.split()[-1].replace('\N{MINUS SIGN}', '-')):.2f}") == (
        names,
        score,
    )
