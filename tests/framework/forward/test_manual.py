import os
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from typer.testing import CliRunner

import barwise as bw
from barwise.cli import app
from barwise.forward.trade import trade
from helpers import weekdays

HALF = "account.target({'A': 0.5})"
BRACKET = "if bar == 0: account.order('A', 100, stop_loss=bw.percent(10), take_profit=120)"


@pytest.fixture
def evening(project):
    """Each row of the holdings is type,symbol,units,price,fee,order,date."""

    def call(code, closes, cash, *rows, **keys):
        header = "type,symbol,units,price,fee,order,date"
        Path("holdings.csv").write_text("\n".join([header, f"cash,,{cash}", *rows]))
        broker = {"use": "manual", "holdings": "holdings.csv"}
        run_file = project(code, {"A": closes}, forward={"broker": broker}, lot=1, **keys)
        now = weekdays(len(closes))[-1] + np.timedelta64(25, "h")
        return trade(run_file, now).report["strategies"]["mine"]

    return call


def lines(account, *keys):
    return [tuple(o.get(key) for key in ("action", "units", *keys)) for o in account["orders"]]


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


def test_a_dividend_paid_in_cash_buys_no_shares(evening):
    code = "if bar == 2: account.target({})"
    closes, data = [100, 100, {"close": 99, "dividend": 1}], {"already_adjusted": "nothing"}
    evening(code, closes[:2], 0, "position,A,500", data=data)
    account = evening(code, closes, 500, "position,A,500", data=data)
    assert (lines(account), account["equity"]) == ([("place", -500)], approx(50_000))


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
    account = evening("pass", [100] * 3, 20_000)
    assert (account["verdict"]["total_return"], account["verdict"]["counted_bars"]) == (
        approx(0),
        1,
    )
    assert "+9,900.00 that no fill explains" in account["notes"][0]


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
