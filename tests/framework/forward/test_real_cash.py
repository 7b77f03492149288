"""Dividends, and cash that a real account's holdings do not explain."""

import pytest
from pytest import approx

from evenings import candle, held, lines, total_return

AS_TRADED = {"data": {"already_adjusted": "nothing"}}
EX_DATE = {"close": 96, "dividend": 4}


def fills(account):
    return [(e["order_id"], e["units"]) for e in account["events"] if e["kind"] == "fill"]


def test_a_dividend_paid_in_cash_buys_no_shares(evening):
    code = "if bar == 2: account.target({})"
    closes, data = [100, 100, {"close": 99, "dividend": 1}], {"already_adjusted": "nothing"}
    evening(code, closes[:2], 0, "position,A,500", data=data)
    account = evening(code, closes, 500, "position,A,500", data=data)
    assert (lines(account), account["equity"]) == ([("place", -500)], approx(50_000))


def test_a_resting_order_keeps_its_shares_over_a_dividend(evening):
    code = "if bar == 1: account.order('A', -500, stop=90)"
    closes, data = [100, 100, {"close": 96, "dividend": 4}], {"already_adjusted": "nothing"}
    evening(code, closes[:2], 0, "position,A,500", data=data)
    account = evening(code, closes, 2000, "position,A,500", data=data)
    assert lines(account, "stop") == [("modify", -500, 86.4)]


def test_a_sale_on_the_ex_date_is_one_fill_and_its_dividend_comes_later(evening):
    code, sale = "if bar == 1: account.target({})", "sell,A,500,96,0,,2024-01-03"
    closes, data = [100, 100, {"close": 96, "dividend": 4}, 96], {"already_adjusted": "nothing"}
    evening(code, closes[:2], 0, "position,A,500", data=data)
    account = evening(code, closes[:3], 48_000, sale, data=data)
    assert [each["units"] for each in account["events"] if each["kind"] == "fill"] == [-500]
    assert lines(account) == []
    assert total_return(evening(code, closes, 50_000, sale, data=data)) == approx(0)


def test_a_large_dividend_may_be_paid_later(evening):
    closes = [100, {"close": 75, "dividend": 25}, 75]
    keys = {"data": {"already_adjusted": "nothing"}, "forward": {"not_split": ["A"]}}
    for count, cash, gain in (1, 0, 0), (2, 0, 0), (3, 2_500, 0):
        account = evening("pass", closes[:count], cash, "position,A,100", **keys)
        assert total_return(account) == approx(gain)


@pytest.mark.parametrize("sold", [500, 200])
def test_an_unlisted_sale_on_the_ex_date_has_the_shares_of_the_ticket(evening, sold):
    code, closes = f"if bar == 1: account.order('A', -{sold})", [100, 100, EX_DATE]
    evening(code, closes[:2], 0, "position,A,500", **AS_TRADED)
    account = evening(code, closes, sold * 96, f"position,A,{500 - sold}", **AS_TRADED)
    assert (fills(account), lines(account), account["differences"]) == ([("0", -sold)], [], [])
    assert account["equity"] == approx(50_000)


@pytest.mark.parametrize("rows", [[], ["buy,A,100,95,0,,2024-01-02"]])
def test_a_limit_may_fill_at_the_level_that_it_had_before_the_dividend(evening, rows):
    code = "if bar == 0: account.order('A', 100, limit=95, stop_loss=bw.percent(10))"
    closes = [candle(100), candle(96) | EX_DATE | {"low": 94}]  # the simulator's limit is 91.2
    evening(code, closes[:1], 10_000, **AS_TRADED)
    account = evening(code, closes, 500, "position,A,100", *rows, **AS_TRADED)
    assert (fills(account), lines(account, "stop")) == ([("0", 100)], [("place", -100, 85.5)])
    assert total_return(account) == approx(0.01)


@pytest.mark.parametrize("rows", [[], ["sell,A,100,95,0,1,2024-01-03"]])
def test_a_stop_may_fill_at_the_level_that_it_had_before_the_dividend(evening, rows):
    code = "if bar == 0: account.order('A', 100, stop_loss=95)"
    closes = [candle(100), candle(100), candle(96) | EX_DATE | {"low": 94}]
    evening(code, closes[:1], 10_000, **AS_TRADED)
    evening(code, closes[:2], 0, "position,A,100", **AS_TRADED)
    account = evening(code, closes, 9_500, *rows, **AS_TRADED)
    assert (fills(account), lines(account)) == ([("1", -100)], [])
    assert total_return(account) == approx(-0.01)


def test_missed_evenings_with_a_dividend_between_an_entry_and_its_exit(evening):
    code = "if bar == 0: account.order('A', 100, take_profit=110)"
    closes = [candle(100), candle(100), candle(96) | EX_DATE, candle(112, open=96)]
    evening(code, closes[:1], 10_000, **AS_TRADED)
    account = evening(code, closes, 11_000, **AS_TRADED)
    assert (fills(account), account["equity"]) == ([("0", 100), ("1", -100)], approx(11_400))


@pytest.mark.parametrize("side", [1, -1])
def test_a_dividend_that_is_owed_makes_no_drawdown_and_buys_nothing(evening, side):
    closes, cash = [100, EX_DATE, 96, 96], 10_000 - side * 10_000
    for count, paid in enumerate([0, 0, 0, 400], 1):
        rows = f"position,A,{side * 100}"
        account = evening("pass", closes[:count], cash + side * paid, rows, **AS_TRADED)
        assert (account["equity"], account["cash"]) == approx((10_000, cash + side * paid))
        assert account["verdict"]["drawdown"] == approx(0, abs=1e-12)


@pytest.mark.parametrize("rows", [[], ["income,,340,,,,2024-01-03"]])
def test_tax_that_is_withheld_is_a_loss(evening, rows):
    closes = [100, EX_DATE, 96]
    for count in 1, 2:
        evening("pass", closes[:count], 0, "position,A,100", **AS_TRADED)
    account = evening("pass", closes, 340, "position,A,100", *rows, **AS_TRADED)
    assert total_return(account) == approx(-0.006)


def test_a_broker_may_reinvest_a_dividend(evening):
    code = "if bar == 0 and account.position('A'): account.protect('A', stop_loss=50)"
    evening(code, [100], 0, "position,A,240", **AS_TRADED)
    account = evening(code, [100, EX_DATE], 0, "position,A,250", **AS_TRADED)
    assert (held(account), lines(account)) == ({"A": 250}, [("modify", -250)])
    assert account["equity"] == approx(24_000)


def test_a_dividend_that_is_listed_after_it_showed_counts_once(evening):
    closes = [100, EX_DATE, 96, 96]
    for count, cash in enumerate([0, 0, 400], 1):
        evening("pass", closes[:count], cash, "position,A,100", **AS_TRADED)
    rows = "position,A,100", "income,,400,,,,2024-01-03"
    assert total_return(evening("pass", closes, 400, *rows, **AS_TRADED)) == approx(0)


@pytest.mark.parametrize("side", [1, -1])
def test_a_dividend_that_is_paid_beside_an_unlisted_fill_counts_once(evening, side):
    code, closes = "if bar == 1: account.order('A', 10)", [100, EX_DATE, 96]
    cash = 20_000 - side * 10_000
    for count in 1, 2:
        evening(code, closes[:count], cash, f"position,A,{side * 100}", **AS_TRADED)
    cash += side * 400 - 961  # a dollar more than the simulator pays
    account = evening(code, closes, cash, f"position,A,{side * 100 + 10}", **AS_TRADED)
    assert account["equity"] == approx(19_999)


def test_two_dividends_of_one_ex_date_may_be_paid_apart(evening):
    prices = {"A": [100, EX_DATE, 96, 96], "B": [100, {"close": 98, "dividend": 2}, 98, 98]}
    for count, cash in enumerate([0, 0, 400, 600], 1):
        early = {symbol: closes[:count] for symbol, closes in prices.items()}
        account = evening("pass", early, cash, "position,A,100", "position,B,100", **AS_TRADED)
        assert (account["equity"], total_return(account)) == approx((20_000, 0))


def test_a_deposit_that_was_taken_for_a_dividend_is_put_right(evening):
    closes, late = [100, EX_DATE, 96, 96, 96], ["deposit,,300,,,,2024-01-03"]
    for count, cash in enumerate([0, 0, 300, 300, 700], 1):
        rows = "position,A,100", *late * (count > 3)
        account = evening("pass", closes[:count], 10_000 + cash, *rows, **AS_TRADED)
    assert (account["equity"], total_return(account)) == approx((20_300, 0), abs=1e-4)


def test_a_deposit_that_was_taken_for_a_good_fill_leaves_no_peak(evening):
    code = "if bar == 0: account.order('A', 100)"
    evening(code, [100], 10_000)
    evening(code, [100] * 2, 50, "position,A,100")
    account = evening(code, [100] * 3, 50, "position,A,100", row("deposit", 50))
    assert (total_return(account), account["verdict"]["drawdown"]) == approx((0, 0), abs=3e-5)


def test_a_delisted_stock_may_be_worthless(evening):
    keys = {"forward": {"delisted": ["A"]}}
    evening("pass", {"A": [100], "B": [1]}, 9_000, "position,A,10")
    sale = "sell,A,10,0,0,,2024-01-02"
    account = evening("pass", {"A": [100, None], "B": [1, 1]}, 9_000, sale, **keys)
    assert total_return(account) == approx(-0.1)


def row(kind, amount, day=2):
    return f"{kind},,{amount},,,,2024-01-0{day}"


@pytest.mark.parametrize(
    ("second", "third", "gains"),
    [
        ([10_100], [10_200], (0, 0)),
        ([10_100], [10_100, row("deposit", 100)], (0, 0)),
        ([10_100], [10_100, row("income", 100)], (0, 0.01)),
        ([10_100], [10_000], (0, 0)),
        ([9_900], [10_000], (-0.01, 0)),
        ([9_900], [9_900, row("withdrawal", 100)], (-0.01, 0)),
        ([9_900], [9_900, row("income", -100)], (-0.01, -0.01)),
        ([10_100, row("deposit", 10)], [10_100, row("deposit", 100)], (0, 0)),
        ([10_000], [10_500, row("deposit", 500)], (0, 0)),
    ],
)
def test_cash_that_nothing_explains_is_never_a_profit(evening, second, third, gains):
    evening("pass", [100], 10_000)
    found = [evening("pass", [100] * 2, *second), evening("pass", [100] * 3, *third)]
    assert tuple(map(total_return, found)) == approx(gains, abs=2e-4 * any(gains) + 1e-12)
    assert found[1]["equity"] == approx(third[0])


def test_a_deposit_whose_date_is_corrected_counts_once(evening):
    for count in 1, 2:
        evening("pass", [100] * count, 10_000)
    evening("pass", [100] * 3, 15_000, row("deposit", 5_000, day=3))
    verdict = evening("pass", [100] * 4, 15_000, row("deposit", 5_000))["verdict"]
    assert (verdict["total_return"], verdict["drawdown"]) == (0, 0)


def test_an_unlisted_fill_may_have_been_better_than_the_simulator_s(evening):
    code = "if bar == 0: account.order('A', 100)"
    evening(code, [100], 10_000)
    assert total_return(evening(code, [100, 100], 50, "position,A,100")) == approx(0.005)


def test_the_simulated_fee_of_an_order_s_parts_is_that_of_one_fill(evening):
    code, costs = "if bar == 0: account.order('A', 100)", {"commission": {"per_trade": 5}}
    evening(code, [100], 20_000, **costs)
    parts = "buy,A,30,100,1,0,2024-01-02", "buy,A,10,100,1,0,2024-01-02"
    verdict = evening(code, [100] * 2, 15_998, "position,A,40", *parts, **costs)["verdict"]
    assert (verdict["costs"], verdict["simulated_costs"]) == (2, 5)


@pytest.mark.parametrize("why", ["halted", "delisted"])
def test_a_position_that_cannot_be_sold_pays_for_nothing(evening, why):
    code, keys = "if bar == 1: account.target({'B': 1})", {"forward": {why: ["A"]}}
    evening(code, {"A": [100], "B": [50]}, 1_000, "position,A,90")
    account = evening(code, {"A": [100, None], "B": [50] * 2}, 1_000, "position,A,90", **keys)
    assert ("place", 20, "B") in lines(account, "symbol")


def test_the_rest_of_a_purchase_follows_the_sale_that_was_halted(evening):
    code, keys = "if bar == 1: account.target({'B': 1})", {"forward": {"halted": ["A"]}}
    prices = {"A": [100, None, 100], "B": [50] * 3}
    for count in 1, 2:
        early = {symbol: closes[:count] for symbol, closes in prices.items()}
        evening(code, early, 1_000, "position,A,90", **keys)
    account = evening(code, prices, 9_000, "position,B,20", **keys)
    assert lines(account, "symbol") == [("place", 180, "B")]
