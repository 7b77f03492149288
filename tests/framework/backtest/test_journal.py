import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import barwise as bw
from barwise.backtest.journal import database
from barwise.cli import app
from helpers import Script, random_walk, target

WALK = random_walk(600, symbols=3)
JOURNAL = Path(".barwise/journal.sqlite")
PLUGIN = """
import barwise as bw
from sizes import SIZE

class Trend(bw.Strategy):
    window: int = 10
    api_key: str = ""
    schedule = "weekly"

    def features(self, bars):
        return {"up": bars.close > bw.sma(bars.close, self.window)}

    def on_bar(self, market, account):
        account.target(market["up"][-1] * SIZE)
"""


@dataclass
class Coin(bw.Strategy):
    seed: int = 0
    schedule = "weekly"

    def on_bar(self, market, account):
        rng = np.random.default_rng([self.seed, int(market.time[-1].astype(int))])
        account.target(np.full(len(market.symbols), rng.choice([-0.3, 0.3])))


def verdict(seed, bars=WALK, **settings):
    return bw.compare({"coin": Coin(seed)}, bars, **settings).verdicts["coin"]


def barwise(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), env={"COLUMNS": "200"})
    assert done.exit_code == 0, repr(done.exception)
    return done.output


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "project").mkdir()
    WALK.to_frame().to_parquet(folder / "prices.parquet")
    (folder / "trend.py").write_text(PLUGIN)
    (folder / "sizes.py").write_text("SIZE = 0.3")
    (folder / "run.yaml").write_text(
        'data: {path: prices.parquet}\nstrategies: {trend: {use: "trend.py:Trend", api_key: k3y}}\n'
    )
    return folder / "run.yaml"


def test_each_try_counts_once_and_raises_the_bar():
    first = [verdict(seed) for seed in range(8)]
    assert [each.tries for each in first] == list(range(1, 9))
    assert "tries here" not in first[0].sentence
    best = min(range(8), key=lambda seed: first[seed].p_value_alone)
    again = verdict(best)
    assert (again.tries, again.p_value_alone) == (8, first[best].lead.p_value)
    assert again.p_value > 1.5 * again.p_value_alone
    assert "as the best of 8 tries here" in again.sentence
    assert list(bw.journal().index) == list(range(1, 9))
    assert Path(".barwise/.gitignore").read_text() == "*\n"


def test_near_twins_cost_less_than_unrelated_ideas(tmp_path, monkeypatch):
    seed = min(range(20), key=lambda seed: verdict(seed, journal=False).p_value)
    for rate in range(1, 9):
        verdict(seed, commission={"rate": rate * 1e-6})
    among_twins = verdict(seed)
    (tmp_path / "other").mkdir()
    monkeypatch.chdir(tmp_path / "other")
    for other in range(20, 28):
        verdict(other)
    among_others = verdict(seed)
    assert among_twins.tries == among_others.tries == 9
    assert among_twins.p_value == pytest.approx(among_twins.p_value_alone, abs=0.03)
    assert among_others.p_value > 2 * among_twins.p_value


@pytest.mark.parametrize(
    ("bars", "settings", "tries"),
    [
        (WALK, {"start": "2001"}, 3),
        (WALK.head(590), {}, 3),
        (WALK, {"commission": {"rate": 0.001}}, 3),
        (bw.Bars(WALK.time, WALK.symbols[:2], WALK.close[:, :2]), {}, 3),
        (bw.Bars(WALK.time, list("XYZ"), (WALK.close * 3.7).round(3)), {}, 3),
        (WALK.resample("weekly"), {}, 3),
        (bw.Bars(WALK.time + np.timedelta64(16, "h"), list("XYZ"), WALK.close), {}, 3),
        (random_walk(600, symbols=3, seed=1), {}, 1),
        (bw.Bars(WALK.time, WALK.symbols, WALK.close * random_walk(600, 3, 2, 0.003).close), {}, 1),
    ],
    ids=["start", "days", "fee", "symbol", "adjusted", "weekly", "clock", "other", "correlated"],
)
def test_what_is_the_same_market(bars, settings, tries):
    verdict(0), verdict(1)
    assert verdict(2, bars, **settings).tries == tries


def test_one_symbol_of_a_wide_panel_is_the_same_market():
    wide = random_walk(300, symbols=150)
    bw.compare({"first": Script([target(S000=1)])}, wide)
    assert verdict(0, wide.taken(np.arange(300), [77])).tries == 2


def test_tries_on_other_years_do_not_count():
    verdict(0, end="2000")
    assert verdict(1, start="2001").tries == 1


def test_switched_off_it_writes_nothing_and_says_so():
    found = verdict(0, journal=False)
    assert (found.tries, JOURNAL.parent.exists()) == (None, False)
    assert "other tries not counted" in found.sentence and "`journal` is false" in found.cautions[0]


@pytest.mark.parametrize("harm", ["garbage", "truncated", "newer", "no folder", "full"])
def test_a_journal_that_cannot_be_used_stops_nothing_and_is_kept(harm, monkeypatch):
    verdict(0)
    if harm == "newer":
        with closing(sqlite3.connect(JOURNAL)) as journal:
            journal.execute(f"PRAGMA user_version = {database.FORMAT + 1}")
    elif harm == "full":
        connect = sqlite3.connect

        def cramped(path, timeout):
            (connection := connect(path)).execute("PRAGMA max_page_count = 1")
            return connection

        monkeypatch.setattr(sqlite3, "connect", cramped)
    elif harm == "no folder":
        JOURNAL.parent.rename("moved")
        JOURNAL.parent.write_text("a file")
    else:
        JOURNAL.write_bytes(b"garbage" * 999 if harm == "garbage" else JOURNAL.read_bytes()[:5000])
    kept = JOURNAL.parent if harm == "no folder" else JOURNAL
    before = kept.read_bytes()
    found = verdict(1, start="2000-06")
    assert (found.tries, found.lead is None, kept.read_bytes()) == (None, False, before)
    assert "other tries were not counted" in found.cautions[0]


def test_runs_at_once_and_a_kill_in_mid_write_lose_nothing(project):
    killed = """
import os, barwise.backtest.journal.tries as tries
digest = tries._digest  # called within the transaction
calls = []
tries._digest = lambda *parts: os._exit(9) if len(calls) == 2 else calls.append(0) or digest(*parts)
"""
    run = "import sys, barwise as bw; _, file, window = sys.argv\n"
    run += "bw.run(file, set={'strategies.trend.window': int(window)})"
    commands = [
        [sys.executable, "-c", killed * (n == 9) + run, project, str(n)] for n in (5, 9, 7, 8)
    ]
    assert [each.wait() for each in [subprocess.Popen(c) for c in commands]] == [0, 9, 0, 0]
    assert sorted(each["window"] for each in bw.journal(project)["parameters"]) == [5, 7, 8]


def test_secrets_are_hidden_and_the_code_is_hashed(project):
    recorded = bw.run(project).to_dict()["strategies"]["trend"]
    assert b"k3y" not in (project.parent / JOURNAL).read_bytes()
    assert bw.journal(project).loc[1, "code"] == recorded["code_sha256"]
    project.with_name("sizes.py").write_text("SIZE = 0.3  # a remark")
    edited = bw.run(project).to_dict()["strategies"]["trend"]
    assert edited["code_sha256"] != recorded["code_sha256"]
    assert edited["verdict"]["tries"] == 1  # it earned just the same


def test_sweeps_and_runs_count_each_others_tries(project):
    bw.run(project, set={"strategies.trend.window": 40})
    section = {"sweep": {"strategies.trend.window": [5, 10, 20]}}
    winner = bw.sweep(project, out="swept", workers=1, set=section).winner
    assert (winner.tried, winner.verdict.tries) == (3, 4)
    assert "as the best of 4 tries here" in winner.sentence
    assert bw.run("swept/best.yaml").verdicts["trend"].tries == 4


def test_looking_back_and_writing_a_try_out_again(project):
    first = bw.run(project)["trend"].metrics
    project.with_name("sizes.py").write_text("SIZE = -0.2")
    bw.run(project, set={"strategies.trend.window": 30, "data.symbols": ["S000", "S001"]})
    listing = barwise("journal", project)
    assert "trend window=10" in listing and "Tries in the journal: 2." in listing
    differences = barwise("journal", project, 1, 2)
    for line in ("+SIZE = -0.2", "window: 10 -> 30", "symbols dropped: S002", "sharpe: "):
        assert line in differences
    assert "Fill in api_key: <hidden>" in barwise("journal", project, 1, "--out", "again")
    assert bw.run("again/run.yaml")["trend"].metrics == first
    for arguments, words in [((1, "--out", "again"), "new folder"), ((7, 1), "no try 7")]:
        done = CliRunner().invoke(app, ["journal", str(project), *map(str, arguments)])
        assert words in str(done.exception)


@pytest.mark.parametrize(
    ("holdout", "last"),
    [
        ("6 months", "2001-10-18"),
        ("2002", "2001-12-31"),
        ("2001-07-02", "2001-06-29"),
        ("100 bars", "2001-11-30"),
    ],
)
def test_nothing_sees_the_hold_out(holdout, last):
    ends = []

    class Watching(Coin):
        def features(self, bars):
            ends.append(bars.time[-1])
            return {}

    bars = WALK.replace(notes=["A jump on 2000-05-01.", "A jump on 2002-04-01."])
    comparison = bw.compare({"coin": Watching()}, bars, holdout=holdout)
    assert (max(ends), comparison.to_dict()["end"]) == (np.datetime64(last), last)
    assert "2000-05-01" in comparison.notes[0] and "hold-out is sealed" in comparison.notes[1]


def test_sweeps_keep_the_seal_and_signals_are_counted(project):
    project.write_text(project.read_text() + "holdout: 2002\n")
    section = {"strategies.trend.window": [5, 10], "walk_forward": {"train": 100, "test": 200}}
    assert (
        bw.sweep(project, workers=1, set={"sweep": section}).comparison.to_dict()["end"]
        == "2001-12-31"
    )
    assert json.loads(barwise("signals", project, "--json"))["time"] == "2002-04-19"
    assert (
        "signals have used the hold-out"
        in bw.run(project, reveal=True).verdicts["trend"].cautions[-1]
    )


def test_a_reveal_scores_the_hold_out_alone_and_is_counted(project):
    project.write_text(project.read_text() + "holdout: 2001-07\n")
    for window in (5, 20):
        bw.run(project, set={"strategies.trend.window": window})
    printed = barwise("run", project, "--reveal")
    assert printed.index("Before the hold-out") < printed.index("The hold-out\n")
    found = json.loads(Path("results/run-holdout/result.json").read_text())
    plain = bw.run(project, set={"holdout": None, "start": "2001-07", "journal": False})
    assert found["strategies"]["trend"]["metrics"] == plain["trend"].metrics
    assert (found["start"], found["holdout"]["before"]["end"]) == ("2001-07-02", "2001-06-29")
    assert (found["holdout"]["reveals"], found["holdout"]["seen_by"]) == (1, 0)
    assert found["strategies"]["trend"]["verdict"]["tries"] == 1
    assert "Before the hold-out" in Path("results/run-holdout/report.html").read_text("utf-8")
    second = bw.run(project, set={"strategies.trend.window": 5}, reveal=True)
    assert (second.to_dict()["holdout"]["reveals"], second.verdicts["trend"].tries) == (2, 2)
    assert "revealed before (1 time)" in second.verdicts["trend"].cautions[-1]


def test_a_hold_out_that_was_seen_before_it_was_sealed_is_said_to_be():
    verdict(0)
    assert "have seen the hold-out" in bw.compare({}, WALK, holdout="1 year").notes[-1]
    assert "have seen the hold-out" in verdict(1, holdout="1 year", reveal=True).cautions[-1]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"holdout": "5 years"}, "seal all of the data"),
        ({"holdout": "soon"}, "not a length"),
        ({"holdout": "1 year", "start": "2002"}, "lies in the hold-out"),
        ({"reveal": True}, "nothing to reveal"),
    ],
)
def test_a_hold_out_that_cannot_be_is_explained(settings, words):
    with pytest.raises(bw.SettingError, match=words):
        verdict(0, **settings)


def test_the_seeds_of_a_sweep_count_against_a_later_run_of_one(project):
    (project.parent / "coin.py").write_text(
        "import numpy as np\nimport barwise as bw\n"
        "class Coin(bw.Strategy):\n"
        "    def on_start(self, market, account):\n"
        "        account.target(np.random.default_rng(self.seed).random(3) / 3)\n"
    )
    coin = {"strategies": {"coin": {"use": "coin.py:Coin"}}}
    for _ in range(2):
        section = {"seed": [0, 1, 2, 3, 4], "commission.rate": [0, 0.01]}
        swept = bw.sweep(project, workers=1, set=coin | {"sweep": section})
        assert [each.verdict.tries for each in swept.winners] == [2, 2]
    assert bw.run(project, set=coin | {"seed": 3}).verdicts["coin"].tries == 10


def test_a_seal_hides_later_symbols_and_groups():
    close = np.where((np.arange(600) < 550)[:, np.newaxis] & [0, 0, 1], np.nan, WALK.close)
    mood = np.broadcast_to(np.where(np.arange(600) < 560, 1.0, 0.0)[:, np.newaxis], close.shape)
    extras, labels = {"mood": mood}, {"mood": ["crash", "quiet"]}
    bars = bw.Bars(WALK.time, WALK.symbols, close, extras=extras, labels=labels)
    seen = bw.compare({}, bars, holdout=100).naive.history.bars
    assert (seen.symbols, seen.labels) == (WALK.symbols[:2], {"mood": ("quiet",)})
    assert not seen["mood"].any()


@pytest.mark.filterwarnings("error")
def test_a_try_that_stayed_in_cash_is_a_rival_like_any_other():
    bw.compare({"idle": bw.Strategy()}, WALK, risk_free=0.05)
    found = verdict(0, risk_free=0.05)
    assert found.tries == 2 and found.p_value_alone <= found.p_value <= 1
