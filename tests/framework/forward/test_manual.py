import os
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from typer.testing import CliRunner

import barwise as bw
from barwise.cli import app
from barwise.forward.trade import trade
from evenings import candle, lines, total_return

HALF = "account.target({'A': 0.5})"
BRACKET = "if bar == 0: account.order('A', 100, stop_loss=bw.percent(10), take_profit=120)"


def test_orders_are_sized_from_what_is_really_held(evening):
    assert lines(evening(HALF, [100], 9_000, "position,A,10")) == [("place", 40)]
    account = evening(HALF, [100, 100], 7_000, "position,A,30")
    assert account["differences"] == [
        {"what": "A", "expected": 50, "actual": 30},
        {"what": "cash", "expected": 5_000, "actual": 7_000},
    ]
    assert lines(account, "id") == [("cancel", 40, "0"), ("place", 20, "1")]
    assert account["verdict"]["total_return"] == 0


def test_a_real_fill_sets_the_exits_and_the_real_costs(evening):
    costs = {"commission": {"per_trade": 1}}
    evening(BRACKET, [100], 20_000, **costs)
    fill = "buy,A,100,101,3,0,2024-01-02"
    account = evening(BRACKET, [100, 100], 9_897, "position,A,100", fill, **costs)
    assert lines(account, "stop", "limit") == [
        ("place", -100, 90.9, None),
        ("place", -100, None, 120),
    ]
    assert (account["verdict"]["costs"], account["verdict"]["simulated_costs"]) == (103, 1)
    # The old fill is still in the file, and the stop was hit although no close shows it.
    sale = "sell,A,100,90.5,0,,2024-01-03"
    account = evening(BRACKET, [100, 100, 95], 18_947, fill, sale, **costs)
    assert [(e["kind"], e["order_id"]) for e in account["events"]] == [("fill", "1")]
    assert lines(account, "kind") == [("cancel", -100, "take_profit")]
    assert account["verdict"]["total_return"] == approx(18_947 / 20_000 - 1)


def test_a_stop_that_the_broker_did_not_fill_stays(evening):
    evening(BRACKET, [100], 20_000)
    evening(BRACKET, [100, 100], 10_000, "position,A,100")
    account = evening(BRACKET, [100, 100, 89.99], 10_000, "position,A,100")
    assert account["differences"][0] == {"what": "A", "expected": 0, "actual": 100}
    assert lines(account) == [("keep", -100)] * 2


def test_a_sale_by_hand_shrinks_the_exits_and_then_cancels_them(evening):
    evening(BRACKET, [100], 20_000)
    evening(BRACKET, [100] * 2, 10_000, "position,A,100")
    assert lines(evening(BRACKET, [100] * 3, 16_000, "position,A,40")) == [("modify", -40)] * 2
    assert lines(evening(BRACKET, [100] * 4, 20_000)) == [("cancel", -40)] * 2


def test_a_real_roll_keeps_the_number_of_contracts(evening):
    code = "if bar == 0: account.target({'A': 2}); account.protect('A', stop_loss=95)"
    keys = {"instruments": {"A": {"multiplier": 100, "margin": 0.1}}}
    closes = [100, 100, {"close": 107, "roll_gap": 7}]
    evening(code, closes[:1], 100_000, **keys)
    evening(code, closes[:2], 100_000, "position,A,20", **keys)
    account = evening(code, closes, 100_000, "position,A,20", **keys)
    assert lines(account, "stop") == [
        ("place", -20, None),
        ("place", 20, None),
        ("modify", -20, 101.65),
    ]
    assert account["verdict"]["total_return"] == approx(0)


def test_money_paid_in_is_no_return(evening):
    evening("pass", [100], 10_000)
    stated = evening("pass", [100] * 2, 10_100, "deposit,,100,,,,2024-01-02")["verdict"]
    assert (stated["total_return"], stated["counted_bars"]) == (0, 1)
    with pytest.raises(bw.DataError, match=r"9,900\.00 more cash .* deposit, withdrawal or income"):
        evening("pass", [100] * 3, 20_000)
    # The deposit is listed a day late, and the first one is still in the file.
    rows = "deposit,,100,,,,2024-01-02", "deposit,,8890,,,,2024-01-02", "income,,1010,,,,2024-01-03"
    for count in (3, 4):
        assert total_return(evening("pass", [100] * count, 20_000, *rows)) == approx(0.1)


def test_the_run_file_s_deposits_are_booked_once_they_show(evening):
    keys = {"deposits": {"amount": 100, "schedule": "weekly"}}
    for count, cash in (4, 10_000), (5, 10_000), (6, 10_100):
        account = evening("pass", [100] * count, cash, **keys)
    assert total_return(account) == 0
    account = evening("pass", [100] * 10, 10_200, "deposit,,100,,,,2024-01-12", **keys)
    assert (total_return(account), len(account["events"])) == (0, 1)


@pytest.mark.parametrize("day", [3, 4])
def test_a_roll_s_fills_without_ids_leave_the_stop_alone(evening, day):
    code = "if bar == 0: account.order('A', 2, stop_loss=95)"
    keys = {
        "instruments": {"A": {"multiplier": 100, "margin": 0.1}},
        "data": {"roll": "difference"},
    }
    closes = [{"close": 100, "roll_gap": 0}, 100, {"close": 106, "roll_gap": 6}, 107]
    evening(code, closes[:1], 10_000, **keys)
    for count in range(2, day):
        evening(code, closes[:count], 10_000, "position,A,2", **keys)
    legs = f"sell,A,2,100,0,,2024-01-0{day}", f"buy,A,2,106,0,,2024-01-0{day}"
    account = evening(code, closes, 10_200, "position,A,2", *legs, **keys)
    assert lines(account, "stop")[-1][1:] == (-2, 101)
    assert total_return(account) == approx(0.02)


@pytest.mark.parametrize(
    "rows", [[], ["sell,A,100,103,0,,2024-01-03"], ["sell,A,100,103,0,1,2024-01-03"]]
)
def test_an_order_whose_price_was_not_reached_explains_no_sale(evening, rows):
    evening(BRACKET, [100], 10_000)
    evening(BRACKET, [100] * 2, 0, "position,A,100")
    account = evening(BRACKET, [100, 100, 103], 10_300, *rows)
    assert (lines(account), total_return(account)) == ([("cancel", -100)] * 2, approx(0.03))


@pytest.mark.parametrize(("cash", "orders"), [(9_200, []), (10_000, [("keep", 100)])])
def test_the_cash_tells_whether_an_entry_was_stopped_out(evening, cash, orders):
    code = "if bar == 0: account.order('A', 100, limit=98, stop_loss=90)"
    evening(code, [candle(100)], 10_000)
    account = evening(
        code, [candle(100), candle(88, open=100)], cash, forward={"max_drawdown": 0.05}
    )
    assert (lines(account), total_return(account)) == (orders, approx(cash / 10_000 - 1))
    assert bool(account["held_back"]) == (not orders)


@pytest.mark.parametrize("rows", [[], ["buy,A,100,100.5,0,,2024-01-02"]])
def test_a_stop_trails_from_the_bar_of_an_entry_at_the_open(evening, rows):
    code = "if bar == 0: account.order('A', 100, trailing_stop_loss=5)"
    evening(code, [candle(100)], 20_000)
    bars = [candle(100), candle(110, open=100) | {"high": 112}]
    account = evening(code, bars, 9_950, "position,A,100", *rows)
    assert lines(account, "stop") == [("place", -100, 107)]


def test_corrected_holdings_replace_the_ticket_until_the_next_bar_begins(evening):
    evening(BRACKET, [100], 1_000_000)
    evening(BRACKET, [100] * 2, 990_000, "position,A,10")
    account = evening(BRACKET, [100] * 2, 990_000, "position,A,100")
    assert lines(account, "id") == [
        ("cancel", 100, "0"),
        ("cancel", -10, "1"),
        ("cancel", -10, "2"),
        ("place", -100, "3"),
        ("place", -100, "4"),
    ]
    assert (total_return(account), account["verdict"]["bars"]) == (0, 1)
    assert evening(BRACKET, [100] * 2, 990_000, "position,A,100") == account
    late = evening(BRACKET, [100] * 2, 990_000, "position,A,101", hours=37)
    assert "booked already" in late["notes"][-1]
    # The exits were for the whole position, and stay so.
    assert lines(evening(BRACKET, [100] * 3, 989_900, "position,A,101")) == [("modify", -101)] * 2


def test_the_ticket_s_own_fills_are_no_correction(evening):
    evening(BRACKET, [100], 20_000)
    with pytest.raises(bw.DataError, match="as if order 0 had filled"):
        evening(BRACKET, [100], 10_000, "position,A,100")


def test_a_fill_that_is_listed_late_gets_its_bracket_once(evening):
    for count in (1, 2):
        evening(BRACKET, [100] * count, 20_000)
    rows = "position,A,100", "buy,A,100,101,0,0,2024-01-02"
    for count, action in (3, "place"), (4, "keep"):
        account = evening(BRACKET, [100] * count, 9_900, *rows)
        assert lines(account, "stop") == [(action, -100, 90.9), (action, -100, None)]
    assert total_return(account) == approx(-0.005)


def test_a_split_must_be_in_both_the_data_and_the_holdings(evening):
    evening("pass", [100], 1_000_000, "position,A,100")
    with pytest.raises(bw.DataError, match="a split that the data lacks"):
        evening("pass", [100, 80], 1_000_000, "position,A,125")
    closes = [100, {"close": 80, "split": 1.25}]
    data = {"already_adjusted": "nothing"}
    with pytest.raises(bw.DataError, match="Give the 125 shares"):
        evening("pass", closes, 1_000_000, "position,A,100", data=data)
    assert total_return(evening("pass", closes, 1_000_000, "position,A,125", data=data)) == approx(
        0
    )


def test_a_fill_from_before_a_re_adjusted_split_is_booked_once(evening):
    code = "if bar == 1: account.order('A', 100, stop_loss=90)"
    evening(code, [100] * 2, 20_000)
    rows = "position,A,200", "buy,A,100,100,0,0,2024-01-03"
    account = evening(code, [50, 50, 50, 51], 10_000, *rows)
    assert (lines(account, "stop"), total_return(account)) == ([("place", -200, 45)], approx(0.01))


def test_skipped_bars_are_not_traded_afterwards(evening):
    evening("account.order('A', 1)", [100], 10_000)
    account = evening("account.order('A', 1)", [100] * 4, 9_900, "position,A,1")
    assert (lines(account, "id"), account["verdict"]["counted_bars"]) == ([("place", 1, "1")], 1)


def test_stale_data_and_stale_holdings_are_refused(evening, project):
    evening(HALF, [100], 10_000)
    run_file = project(HALF, {"A": [100, 100]})
    result = CliRunner().invoke(app, ["trade", str(run_file.path), "--holdings", "holdings.csv"])
    assert "The data is stale" in str(result.exception)
    with pytest.raises(bw.BarwiseError, match="is a real account"):
        trade(run_file)
    manual = run_file.with_values({"forward.broker": {"use": "manual", "holdings": "holdings.csv"}})
    for _ in ("as it was at the last call", "from before the bar"):
        with pytest.raises(bw.DataError, match="other positions are expected"):
            trade(manual, np.datetime64("2024-01-03T01:00"))
        os.utime("holdings.csv", (0, 0))


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("position,Z,1", "'Z', for which the data has no price"),
        ("position,A,many", "line 3: 'units' is 'many'"),
        ("cash,,5", "line 3: the cash is listed twice"),
        ("fil,A,1", "Did you mean 'fill'"),
        ("buy,A,1,100", "line 3: 'date' is missing"),
        ("buy,A,1,100,,,2024-01-03", "after the newest bar"),
        ("buy,A,1,10000,,,2024-01-02", "is at 10000, and the close at 100"),
    ],
)
def test_mistakes_in_the_holdings(evening, row, problem):
    evening(HALF, [100], 10_000)
    with pytest.raises(bw.BarwiseError, match=problem):
        evening(HALF, [100, 100], 10_000, row)


def test_a_plugin_can_be_the_broker(project):
    Path("api.py").write_text(
        "import barwise as bw\nclass Api(bw.BrokerAdapter):\n    cash: float = 0\n"
        "    def statement(self): return bw.Statement(self.cash, {'A': 10})"
    )
    run_file = project(HALF, {"A": [100]}, forward={"broker": {"use": "api.py:Api", "cash": 3000}})
    found = trade(run_file, np.datetime64("2024-01-02T01:00")).report
    assert lines(found["strategies"]["mine"]) == [("place", 10)]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("symbol,units\n", "CASH"),
        ("symbol,units\nCASH,4,210.50", "line 2: a cell has no header"),
        (
            "type,symbol,units,date\ncash,,5,\n" + "deposit,,1,2024-01-02\n" * 3 + "position,A,,",
            "line 6: 'units' is missing",
        ),
    ],
)
def test_no_row_or_cell_of_the_holdings_is_passed_over(text, problem):
    Path("h.csv").write_text(text)
    with pytest.raises(bw.DataError, match=problem):
        bw.read_holdings("h.csv")


def test_holdings_as_a_spreadsheet_saves_them():
    Path("h.csv").write_text("My depot\n\nTicker;Quantity\nCash;1.234,50\n;\n0700;-20\nB;0\n")
    statement = bw.read_holdings("h.csv")
    assert (statement.cash, statement.positions) == (1234.5, {"0700": -20})
