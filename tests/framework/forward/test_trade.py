import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from pytest import approx
from typer.testing import CliRunner

import barwise as bw
from barwise.cli import app
from barwise.config.runfile import RunFile
from barwise.forward.record.database import Record, record_path
from barwise.forward.trade import trade
from evenings import BUY, evening, held, lines, mine

COUNTER = """def on_start(self, market, account):
    self.calls, self.size = 0, 1
    self.bid = account.order('A', 7, limit=50)
def on_bar(self, market, account):
    self.calls += 1
    account.order('A', self.calls * self.size)
    if self.calls == 3: account.cancel(self.bid)"""


def dump(run_file):
    with closing(sqlite3.connect(record_path(run_file))) as record:
        return list(record.iterdump())


def test_an_account_opens_in_cash_and_its_strategy_remembers(project):
    tickets = [mine(project(COUNTER, {"A": [100, 101, 102, 103, 104][:n]})) for n in (3, 4, 5)]
    assert [lines(each, "id") for each in tickets] == [
        [("place", 7, "0"), ("place", 1, "1")],
        [("keep", 7, "0"), ("place", 2, "2")],
        [("cancel", 7, "0"), ("place", 3, "3")],
    ]
    assert [each["cash"] for each in tickets] == [100_000, 100_000 - 103, 100_000 - 103 - 208]


def test_a_strategy_may_keep_its_market_its_methods_and_a_list_on_its_class(project):
    code = """def on_start(self, market, account): self.market, self.later = market, self.note
seen = []
def note(self): self.seen.append(len(self.market))
def on_bar(self, market, account): self.later(); account.order('A', sum(self.seen))"""
    tickets = [mine(project(code, {"A": [100] * count})) for count in (1, 2, 3)]
    assert [lines(each) for each in tickets] == [[("place", n)] for n in (1, 3, 6)]


def test_a_strategy_s_warning_is_on_the_ticket(project):
    assert mine(project("account.warn('thin')", {"A": [100]}))["notes"] == ["thin"]


def test_calling_twice_changes_nothing(project):
    evening(project(COUNTER, {"A": [100] * 3}))
    first = trade(run_file := project(COUNTER, {"A": [100] * 4}))
    record, again = dump(run_file), trade(run_file)
    assert (again.report, again.is_repeated, first.is_repeated) == (first.report, True, False)
    assert dump(run_file) == record


def test_two_calls_at_once_book_the_bar_once(project):
    keys = {"data": bw.Bars(["2024-01-02"], ["A"], [100]), "strategies": {}}
    with ThreadPoolExecutor() as pool:
        calls = list(pool.map(trade, [RunFile.read(keys)] * 3))
    assert sorted(call.is_repeated for call in calls) == [False, True, True]


def test_a_failure_midway_records_nothing(project, monkeypatch):
    evening(run_file := project(COUNTER, {"A": [100] * 3}))
    record, add = dump(run_file), Record.add

    def fail(self, label, *rows):
        add(self, label, *rows)
        if label == "mine":
            raise KeyboardInterrupt

    monkeypatch.setattr(Record, "add", fail)
    with pytest.raises(KeyboardInterrupt):
        evening(project(COUNTER, {"A": [100] * 4}))
    assert dump(run_file) == record


def test_a_revised_price_is_reported_and_changes_no_holding(project):
    code = "if bar == 1 and market.close[-1, 0] > 100: account.order('A', 500)"
    for count in (2, 3):
        evening(project(code, {"A": [100, 100.01, 100][:count]}))
    for closes in ([100] * 3, [100] * 4):
        found = evening(project(code, {"A": closes}))
        account = found["strategies"]["mine"]
        assert (held(account), account["orders"]) == ({"A": 500}, [])
        assert "close of A on 2024-01-02, from 100.01 to 100." in found["notes"][0]
        assert "0 A held instead of 500" in account["notes"][0]
    assert "revised" not in str(evening(project(code, {"A": [100] * 5}))["notes"])


def test_a_future_keeps_the_profit_of_a_revised_close(project):
    keys = {"instruments": {"A": {"multiplier": 10, "margin": 0.1}}}
    for closes in ([100], [100, 100], [100, 100, 101], [100, 100, 103, 104]):
        account = mine(project(BUY, {"A": closes}, **keys))
    assert account["equity"] == 100_000 + 500 * 10 * 4


SPLIT = {"close": 51, "split": 2}
ADJUSTED = [{"close": 100, "adj_close": 50}] * 3 + [{"close": 51, "adj_close": 51}]


@pytest.mark.parametrize("closes", [[100, 100, 100, SPLIT], ADJUSTED, [50, 50, 50, 51]])
def test_a_split_is_booked_however_the_data_tells_of_it(project, closes):
    for count in (2, 3):
        evening(project(BUY, {"A": [100] * count}))
    account = mine(project(BUY, {"A": closes}))
    assert (held(account), account["equity"]) == ({"A": 1000}, approx(101_000))
    assert lines(account, "stop") == [("modify", -1000, 45)]
    assert [(e["kind"], e["units"]) for e in account["events"]] == [("split_or_dividend", 500)]
    after = mine(project(BUY, {"A": [*closes, 44]}))
    assert (held(after), after["equity"]) == ({}, approx(94_000))


@pytest.mark.parametrize("action", [SPLIT, {"close": 110, "roll_gap": 10}])
def test_a_history_that_begins_later_changes_nothing(project, action):
    code = BUY + "\ndef on_bar(self, market, account): account.order('A', len(market), limit=30)"
    data = {"roll": "difference"} if "roll_gap" in action else {}
    code, last = code.replace("90", "40"), action["close"]
    closes = [100, action, last, last, last + 1, last + 2, last + 3]
    for count in (3, 4):
        evening(project(code, {"A": closes[:count]}, data=data))
    shutil.copytree(".barwise", "copy")
    whole = mine(project(code, {"A": closes}, data=data))
    shutil.copytree("copy", ".barwise", dirs_exist_ok=True)
    assert mine(project(code, {"A": closes[3:]}, "2024-01-04")) == whole


def test_a_new_symbol_joins_and_columns_keep_their_place(project):
    code = """def on_start(self, market, account): self.bars = [0] * len(market.symbols)
def on_bar(self, market, account):
    for column in market.tradable[-1].nonzero()[0]:
        self.bars[column] += 1
        account.order(market.symbols[column], self.bars[column])"""
    for count in (2, 3):
        evening(project(code, {"B": [100] * count}))
    found = evening(project(code, {"A": [None] * 3 + [50], "B": [100] * 4}))["strategies"]
    assert lines(found["mine"], "symbol") == [("place", 3, "B"), ("place", 1, "A")]
    assert lines(found["naive"], "symbol") == [("place", 1000, "A"), ("place", -500, "B")]


def test_an_edit_is_reported_and_takes_over_with_the_state(project):
    for count in (2, 3):
        evening(project(COUNTER, {"A": [100] * count}))
    account = mine(project(COUNTER.replace("0, 1", "0, 10"), {"A": [100] * 4}))
    assert held(account) == {"A": 3}
    assert lines(account) == [("cancel", 7), ("place", 30)]
    assert account["notes"][0].startswith("Edited: the code.")
    assert "10 A held instead of 1" in account["notes"][1]


def test_what_on_start_derives_from_a_parameter_follows_its_edit(project):
    for count, weight in (1, 0.5), (2, 0.5), (3, 0.8):
        spec = {"use": "weights", "weights": {"A": weight}, "schedule": "bar"}
        account = mine(project("pass", {"A": [100] * count}).with_values({"strategies.mine": spec}))
    assert (held(account), lines(account)) == ({"A": 500}, [("place", 300)])


def test_a_late_price_is_waited_for_and_a_delisting_must_be_stated(project):
    for count in (2, 3):
        evening(run_file := project(BUY, {"A": [100] * count, "B": [50] * count}))
    record = dump(run_file)
    with pytest.raises(bw.DataError, match="2024-02-09 has no price for A, which 'mine' holds"):
        evening(project(BUY, {"A": [100] * 3, "B": [50] * 30}))
    assert dump(run_file) == record
    halted = mine(project(BUY, {"A": [100] * 3, "B": [50] * 4}, forward={"halted": ["A"]}))
    assert held(halted) == {"A": 500}
    gone = mine(project(BUY, {"B": [50] * 5}, forward={"delisted": ["A"]}))
    assert (held(gone), gone["cash"], lines(gone)) == ({}, 100_000, [("cancel", -500)])


def test_a_forming_bar_is_left_out(project):
    run_file = project(BUY, {"A": [100] * 4}, "2024-01-02", {"calendar": "XNYS"})
    found = evening(run_file, "2024-01-05T20:00")
    assert (found["time"], "still forming" in found["notes"][0]) == ("2024-01-04", True)
    assert evening(run_file, "2024-01-05T21:00")["time"] == "2024-01-05"


def test_only_bars_decided_in_time_count(project):
    def on(count, now):
        return mine(project(COUNTER, {"A": [100] * count}, "2024-01-08", {"calendar": "XNYS"}), now)

    on(1, "2024-01-08T22:00")
    assert on(3, "2024-01-11T14:29")["late_bars"] == ["2024-01-09"]
    assert on(4, "2024-01-12T14:31")["late_bars"] == ["2024-01-11"]
    verdict = on(5, "2024-01-12T22:00")["verdict"]
    assert (verdict["bars"], verdict["counted_bars"]) == (4, 2)


@pytest.mark.parametrize(("data", "late"), [({"calendar": "XNYS"}, 0), ({}, 1)])
def test_a_week_that_a_holiday_ends(project, data, late):
    closes = [100, 100, 100, 100, None, 102]
    for count, now in (3, "2024-03-28T01:00"), (4, "2024-03-29T01:00"), (6, "2024-04-02T01:00"):
        run_file = project(
            "account.order('A', 1)", {"A": closes[:count]}, "2024-03-25", data, "weekly"
        )
        account = mine(run_file, now)
        assert len(account["orders"]) == (count == 4 and not late)
    assert (account["cash"], account["verdict"]["counted_bars"]) == (100_000 - 102, 2 - late)


def test_edited_settings_leave_the_last_ticket_alone(project):
    code = "account.order('A', 150)"
    evening(project(code, {"A": [100]}), "2024-01-02T00:30")
    keys = {"lot": 100, "commission": {"per_trade": 7}, "cash": 5}
    account = mine(project(code, {"A": [100] * 2}, **keys), "2024-01-03T00:30")
    assert (account["cash"], lines(account)) == (85_000, [("place", 100)])
    assert account["verdict"]["counted_bars"] == 1
    assert "`cash` is ignored" in account["notes"][-1]
    assert mine(project(code, {"A": [100] * 3}, **keys))["cash"] == 85_000 - 10_007


def test_an_edited_schedule_decides_no_past_bar(project):
    code = "account.order('A', 1)"
    evening(project(code, {"A": [100]}, schedule="monthly"), "2024-01-02T00:30")
    account = mine(project(code, {"A": [100] * 4}), "2024-01-05T00:30")
    assert (held(account), account["verdict"]["counted_bars"]) == ({}, 3)


def test_a_corrected_close_leaves_no_false_peak(project):
    for closes in (
        [100],
        [100, 100],
        [100, 100, 130],
        [100, 100, 130, 100],
        [100, 100, 102, 100, 100],
    ):
        account = mine(project(BUY, {"A": closes}))
    assert account["verdict"]["drawdown"] == approx(1 - 100_000 / 101_000)


def test_a_jump_like_a_split_is_waited_for(project):
    for count in (1, 2):
        evening(project(BUY, {"A": [100] * count}))
    with pytest.raises(bw.DataError, match="A jumps on 2024-01-03 as in a split"):
        evening(project(BUY, {"A": [100, 100, 51]}))
    account = mine(project(BUY, {"A": [100, 100, 51]}, forward={"not_split": ["A"]}))
    assert account["cash"] == 50_000 + 500 * 51


def test_a_re_adjusted_dividend_leaves_cents_and_no_more_than_is_held(project):
    code = "if bar == 3: account.order('A', 1000, stop_loss=95.5)"
    closes = [100.01, 100.02, 100.03, 100.04, 100]
    for count in (4, 5):
        evening(project(code, {"A": closes[:count]}, lot=1))
    account = mine(project(code, {"A": [c * 0.9932 for c in closes]}, lot=1))
    assert lines(account, "stop") == [("place", -1000, 95.5)]
    bar = {"open": 99.01, "high": 99.52, "low": 98.77, "close": 99.13}
    flat = [dict.fromkeys(bar, c * 0.9932) for c in closes]
    # 1000 / 0.9932 = 1006.85 shares, and 95.5 x 0.9932 = 94.8506.
    assert lines(mine(project(code, {"A": [*flat, bar]}, lot=1)), "stop") == [
        ("modify", -1006, 94.85)
    ]


@pytest.mark.parametrize(
    ("closes", "stop"),
    [
        ([105, 104, 105, 105, 107], 100),  # back-adjusted by difference
        ([105, 103.95, 105, 105, 107], 100),  # and by ratio
        ([100, 99, 100, {"close": 105, "roll_gap": 5}, 107], 99.75),
    ],
)
def test_a_future_earns_on_whole_contracts_across_a_roll(project, closes, stop):
    code = "if bar == 1: account.target({'A': 0.25}); account.protect('A', stop_loss=95)"
    keys = {"instruments": {"A": {"multiplier": 100, "margin": 0.1}}}
    for prices in ([100, 99], [100, 99, 100], closes[:4], closes):
        account = mine(project(code, {"A": prices}, **keys))
    assert (lines(account, "stop"), account["equity"]) == ([("keep", -2, stop)], approx(100_400))


def test_the_command_prints_the_evening(project):
    evening(project(BUY, {"A": [100]}, commission={"per_trade": 2}))
    path = str(project(BUY, {"A": [100, 101]}, commission={"per_trade": 2}).path)
    text = CliRunner().invoke(app, ["trade", path], env={"COLUMNS": "120"}).stdout
    for part in ("fill: +500 A at 101", "stop 90", "too early", "Trading costs: 2.00"):
        assert part in text
    again = CliRunner().invoke(app, ["trade", path, "--csv"])
    assert again.stdout.splitlines()[1].startswith("mine,2024-01-02,place,1,A,-500.0,stop_loss,,")
    assert "Place none twice" in again.stderr


def test_the_page_draws_the_record(project, tmp_path):
    evening(project(BUY, {"A": [100]}))
    path = str(project(BUY, {"A": [100, 100, 110]}).path)
    assert CliRunner().invoke(app, ["trade", path, "--out", str(tmp_path / "out")]).exit_code == 0
    page = (tmp_path / "out/forward.html").read_text("utf-8")
    figure = json.loads(page.partition('<script type="application/json">')[2].partition("</")[0])
    returns = {line["name"]: line["y"] for line in figure["data"]}
    assert returns == {"naive": pytest.approx([0, 0, 0.1]), "mine": pytest.approx([0, 0, 0.05])}
    assert "too early to say" in page


def test_what_cannot_go_forward_is_refused(project):
    with pytest.raises(bw.BarwiseError, match="fill: nobody can trade"):
        evening(project(BUY, {"A": [100]}, fill="close"))
    with pytest.raises(bw.PluginError, match="cannot be stored"):
        evening(project("self.count = (n for n in [1])", {"A": [100]}))
    evening(run_file := project(BUY, {"A": [100] * 2}))
    with pytest.raises(bw.DataError, match="stand at 2024-01-02"):
        evening(project(BUY, {"A": [100]}))
    with closing(sqlite3.connect(record_path(run_file))) as record:
        record.execute("PRAGMA user_version = 2")
    with pytest.raises(bw.BarwiseError, match="newer barwise"):
        evening(run_file)
    record_path(run_file).write_text("no database" * 20)
    with pytest.raises(bw.BarwiseError, match="cannot be used"):
        evening(run_file)


def test_a_record_of_format_1_goes_on(project):
    """It was written after two evenings of COUNTER. Once released, it must never change."""
    run_file = project(COUNTER, {"A": [100, 101, 102, 103, 104]})
    record_path(run_file).parent.mkdir()
    with closing(sqlite3.connect(record_path(run_file))) as record:
        record.executescript(Path(__file__).with_name("format_1.sql").read_text())
    account = mine(run_file)
    assert lines(account, "id") == [("cancel", 7, "0"), ("place", 3, "3")]
    assert (account["cash"], account["verdict"]["bars"]) == (100_000 - 103 - 208, 2)
