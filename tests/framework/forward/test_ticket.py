import csv
import io

import numpy as np
import pytest
from typer.testing import CliRunner

from barwise.cli import app
from barwise.forward.signals import signals
from evenings import lines

BRACKET = "if bar == 0: account.order('A', 10, stop_loss=90, take_profit=120)\n"
FUTURE = {"A": {"multiplier": 100, "margin": 0.1, "tick": 0.05}}


def mine(run_file, now=None):
    return signals(run_file, now and np.datetime64(now))["strategies"]["mine"]


@pytest.mark.parametrize(("silent", "held"), [(1, True), (9, True), (10, False)])
def test_a_late_price_is_no_delisting(project, silent, held):
    prices = {"A": [100] * 12, "B": [50] * (12 - silent)}
    account = mine(project("account.target(market.universe / market.universe.sum())", prices))
    units = {symbol: each["units"] for symbol, each in account["positions"].items()}
    assert units == ({"A": 500, "B": 1000} if held else {"A": 1000})
    assert account["orders"] == []


def test_exits_shrink_with_the_position_and_are_linked(project):
    code = BRACKET + "if bar == 2: account.order('A', -5)"
    assert lines(mine(project(code, {"A": [100] * 4})), "id", "oco", "parent") == [
        ("modify", -5, "1", "2", "0"),
        ("modify", -5, "2", "1", "0"),
    ]
    assert lines(mine(project(code, {"A": [100] * 5}))) == [("keep", -5)] * 2


def test_stops_share_the_position_and_the_nearest_comes_first(project):
    code = """if bar == 0:
    for stop in (80, 95, 90): account.order('A', 10, stop_loss=stop)
if bar == 1: account.order('A', -16)"""
    assert lines(mine(project(code, {"A": [100] * 3})), "stop") == [
        ("cancel", -10, 80),
        ("keep", -10, 95),
        ("modify", -4, 90),
    ]


def test_an_expiry_is_shown_and_a_cancel_follows(project):
    code = "if bar == 0: account.order('A', 10, limit=90, expires_after=2)"
    tickets = [
        mine(project(code, {"A": [100] * count}, "2024-03-27", {"calendar": "XNYS"}))
        for count in (1, 2)
    ]
    assert [lines(each, "expires_after", "expires") for each in tickets] == [
        [("place", 10, 2, "2024-04-01")],  # after Good Friday
        [("keep", 10, 1, "2024-04-01")],
    ]
    assert lines(mine(project(code, {"A": [100] * 3})), "reason") == [("cancel", 10, "expired")]
    assert lines(mine(project(code, {"A": [100] * 4}))) == []


def test_a_market_exit_cancels_the_bracket(project):
    code = BRACKET + "if bar == 2: account.order('A', -10)"
    assert "may exceed the position" in mine(project(code, {"A": [100] * 3}))["notes"][0]
    after = mine(project(code, {"A": [100] * 4}))
    assert lines(after, "reason") == [("cancel", -10, "the position was closed")] * 2


def test_a_filled_exit_cancels_only_the_other(project):
    assert lines(mine(project(BRACKET, {"A": [100, 100, 89]})), "kind") == [
        ("cancel", -10, "take_profit")
    ]


def test_a_dividend_moves_a_stop_in_whole_shares_and_cents(project):
    code = "if bar == 0: account.order('A', 500, stop_loss=95.5)"
    prices = {"A": [100, 100, 100, {"close": 99, "dividend": 1}]}
    account = mine(project(code, prices, lot=1, data={"already_adjusted": "nothing"}))
    # 500 x 100/99 = 505.05 shares, and 95.5 x 99/100 = 94.545, rounded away from the market.
    assert lines(account, "stop") == [("modify", -505, 94.54)]
    assert "500 shares 505.0505" in account["notes"][0]


def test_a_roll_has_its_orders_and_moves_the_stop(project):
    code = "if bar == 0: account.order('A', 3, stop_loss=95)"
    prices = {"A": [100, 100, 100, {"close": 102, "roll_gap": 2}]}
    account = mine(project(code, prices, data={"roll": "difference"}, instruments=FUTURE))
    assert lines(account, "contract", "stop") == [
        ("place", -3, "old", None),
        ("place", 3, "new", None),
        ("modify", -3, None, 97),
    ]


def test_contracts_are_whole_and_on_the_tick_under_ratio(project):
    code = "if bar == 0: account.target({'A': 2}); account.protect('A', stop_loss=95)"
    prices = {"A": [100, 100, 100, {"close": 107, "roll_gap": 7}, 107.5]}
    rolled = mine(project(code, {"A": prices["A"][:4]}, instruments=FUTURE))
    # 20 contracts become 20 x 100/107 = 18.69, and the stop 95 x 1.07 = 101.65.
    assert lines(rolled, "stop") == [
        ("place", -20, None),
        ("place", 19, None),
        ("modify", -19, 101.65),
    ]
    closing = mine(project(code + "\nif bar == 4: account.target({})", prices, instruments=FUTURE))
    assert lines(closing)[-1] == ("place", -19)
    assert closing["positions"]["A"]["units"] == 19


def test_a_margin_call_is_on_the_ticket(project):
    run_file = project("if bar == 0: account.order('A', 2000)", {"A": [100, 100, 60]}, leverage=2)
    # Equity of 20,000 carries 40,000 / 60 = 666.67 shares.
    assert lines(mine(run_file), "kind") == [("place", pytest.approx(-1333.3333), "market")]


def test_the_calendar_ends_the_week_before_good_friday(project):
    def on(count, **data):
        prices = {"A": [100, 100, 100, 100, None, 100][:count]}
        return mine(project("account.order('A', 1)", prices, "2024-03-25", data, "weekly"))

    assert not on(4, calendar="XNYS")["provisional"]
    assert on(4)["provisional"]
    assert "ended early, on 2024-03-28" in on(6)["notes"][-1]


@pytest.mark.parametrize(
    ("data", "now", "forming"),
    [
        ({"calendar": "XNYS"}, "2024-01-05T20:59", True),
        ({"calendar": "XNYS"}, "2024-01-05T21:00", False),
        ({}, "2024-01-05T23:59", True),
        ({}, "2024-01-06T00:00", False),
        ({"resample": "weekly"}, "2024-01-07T12:00", True),
        ({"resample": "weekly"}, "2024-01-08T00:00", False),
    ],
)
def test_a_bar_that_may_be_forming_is_provisional(project, data, now, forming):
    prices = {"A": [100] * 3} if "calendar" in data else {"A": [100] * 15}
    start = "2024-01-03" if "calendar" in data else "2023-12-18"
    found = signals(project("pass", prices, start, data), np.datetime64(now))
    assert found["strategies"]["mine"]["provisional"] is forming
    assert any("forming" in note for note in found["notes"]) is forming


def test_csv_is_utf8_whatever_the_code_page(project):
    run_file = project("account.order('A', 1, tag='\\u0141\\xf3d\\u017a')", {"A": [100]})
    done = CliRunner(charset="cp1252").invoke(app, ["signals", str(run_file.path), "--csv"])
    assert "Łódź".encode() in done.stdout_bytes


def test_csv_keeps_text_as_text(project):
    run_file = project("account.order('A', -2, limit=101.5, tag='=1+1')", {"A": [100]})
    text = CliRunner().invoke(app, ["signals", str(run_file.path), "--csv"]).stdout
    row = next(csv.DictReader(io.StringIO(text)))
    assert [row[key] for key in ("strategy", "units", "limit", "tag")] == [
        "mine",
        "-2.0",
        "101.5",
        "'=1+1",
    ]
