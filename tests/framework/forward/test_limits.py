import json

import numpy as np
import pytest
from typer.testing import CliRunner

import barwise as bw
from barwise.cli import app
from evenings import BUY, evening, held, lines, mine


@pytest.mark.parametrize(
    ("limit", "reason"),
    [
        ({"max_order": 39_999}, "worth 40,000.00"),
        ({"max_turnover": 0.44}, "turnover is 44.4%"),
        ({"max_drawdown": 0.09}, "drawdown is 10.0%"),
    ],
)
def test_a_limit_holds_the_ticket_back_until_it_is_raised(project, limit, reason):
    code = "account.order('A', 500 * (bar != 1))"
    for count in (1, 2):
        evening(project(code, {"A": [100] * count}))
    path = str(project(code, {"A": [100, 100, 80]}, forward=limit).path)
    result = CliRunner().invoke(app, ["trade", path, "--json"])
    account = json.loads(result.stdout)["strategies"]["mine"]
    assert (result.exit_code, account["orders"], len(account["withheld"])) == (3, [], 1)
    assert reason in result.stderr
    assert lines(mine(project(code, {"A": [100, 100, 80]}))) == [("place", 500)]
    assert held(mine(project(code, {"A": [100, 100, 80, 80]}))) == {"A": 1000}


def test_the_turnover_of_an_intraday_ticket_includes_the_day_so_far(project):
    run_file = project("account.order('A', 100)", {"A": [100]}, forward={"max_turnover": 0.25})
    times = np.datetime64("2024-01-02T15:00") + np.arange(3) * np.timedelta64(1, "h")
    for count in (1, 2, 3):
        bars = bw.Bars(times[:count], ["A"], [100] * count, timezone="UTC")
        account = mine(run_file.with_values({"data": bars}))
    assert account["held_back"] == ["the turnover is 30.0%, above max_turnover 0.25"]


def test_a_ticket_that_stays_held_back_does_not_fill(project):
    for count in (1, 2):
        account = mine(project(BUY, {"A": [100] * count}, forward={"max_order": 100}))
    assert (held(account), account["orders"]) == ({}, [])
    assert "held back" in account["notes"][0]


def test_what_reduces_risk_goes_out_past_any_limit(project):
    code = """if bar == 0: account.order('A', 500)
if bar == 2: account.protect('A', stop_loss=60); account.order('A', 1)
if bar == 3: account.order('A', -800)"""
    limits = {"max_drawdown": 0.05, "max_order": 50_000}
    closes = [100, 100, 80, 80, 80]
    tickets = [mine(project(code, {"A": closes[:n]}, forward=limits)) for n in range(1, 6)]
    assert [lines(each, "kind") for each in tickets[2:]] == [
        [("place", -500, "stop_loss")],
        [("keep", -500, "stop_loss"), ("place", -500, "market")],
        [("cancel", -500, "stop_loss")],
    ]
    assert [line["units"] for each in tickets for line in each["withheld"]] == [1, -800]
    assert (held(tickets[-1]), tickets[-1]["cash"]) == ({}, 90_000)


def test_an_order_cannot_grow_past_a_limit(project):
    code = """if bar == 0: account.order('A', 5, limit=99)
if bar == 1: account.modify(account.open_orders[0], units=800)"""
    closes, limits = [100, 100, 98], {"max_order": 1000}
    tickets = [mine(project(code, {"A": closes[:n]}, forward=limits)) for n in (1, 2, 3)]
    assert [[line[0] for line in lines(each)] for each in tickets] == [["place"], ["cancel"], []]
    assert held(tickets[-1]) == {}


@pytest.mark.parametrize(("released", "counted"), [("T01:00", 1), ("T13:00", 0), (None, 0)])
def test_a_held_back_ticket_counts_only_if_it_is_released_in_time(project, released, counted):
    evening(project(BUY, {"A": [100]}, forward={"max_order": 1}), "2024-01-02T00:30")
    if released:
        evening(project(BUY, {"A": [100]}), f"2024-01-02{released}")
    account = mine(project(BUY, {"A": [100] * 2}), "2024-01-03T00:30")
    assert (bool(held(account)), account["verdict"]["counted_bars"]) == (bool(released), counted)


def test_a_release_has_only_what_did_not_go_out(project):
    code = """if bar == 0: account.order('A', 100); account.order('B', 100)
if bar == 1: account.order('A', -400); account.order('B', -100)"""
    prices, limits = {"A": [100] * 2, "B": [100] * 2}, {"max_order": 20_000}
    evening(project(code, {"A": [100], "B": [100]}, forward=limits))
    assert lines(mine(project(code, prices, forward=limits))) == [("place", -100)] * 2
    for _ in ("the release", "a repeated call"):
        assert lines(mine(project(code, prices))) == [("place", -300), ("keep", -100)]


def test_on_paper_too_a_halted_position_pays_for_nothing(project):
    code = "if bar in (0, 2): account.target({'A': 0.9} if bar == 0 else {'B': 0.9})"
    prices = {"A": [100, 100, None, None, 100], "B": [50] * 5}
    tickets = [
        mine(project(code, {s: own[:n] for s, own in prices.items()}, forward={"halted": ["A"]}))
        for n in range(1, 6)
    ]
    assert lines(tickets[2], "symbol") == [("place", -900, "A"), ("place", 200, "B")]
    assert (held(tickets[3]), lines(tickets[3])) == ({"A": 900, "B": 200}, [("keep", -900)])
    assert held(tickets[4]) == {"B": 1800}
