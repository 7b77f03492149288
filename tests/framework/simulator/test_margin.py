"""Leverage, futures, financing and ruin."""

import pytest
from pytest import approx

import barwise as bw
from helpers import fills, make_bars, order, play, target


@pytest.mark.parametrize("bar", [250, (250, 250, 50, 50)])
def test_ruin_is_final(bar):
    result = play(make_bars(A=[100, 100, bar, 50]), order("A", -10), cash=1000)
    assert result.equity.tolist() == [1000, 1000, -500, -500]
    assert result.metrics["cagr"] == -1
    assert "ruined on 2024-01-03" in result.notes[0]


@pytest.mark.parametrize("side", [1, -1])
def test_an_account_is_liquidated_within_the_bar_although_the_close_recovers(side):
    wild = (100, 109.5, 90.5, 100 + 6 * side)
    bars = make_bars(A=[100, 100, wild, 100])
    result = play(bars, order("A", 120 * side), cash=1000, leverage=12)
    assert fills(result)[1:] == [(2, -120 * side, approx(100 - side * 1000 / 120))]
    assert result.equity.tolist() == approx([1000, 1000, 0, 0])


@pytest.mark.parametrize(("exits", "equity"), [({"stop_loss": 98}, 760), ({"take_profit": 105}, 0)])
def test_a_stop_comes_before_the_liquidation_and_a_take_profit_after(exits, equity):
    bars = make_bars(A=[100, 100, (100, 106, 90, 106)])
    result = play(bars, order("A", 120, **exits), cash=1000, leverage=12)
    assert result.equity.iloc[-1] == approx(equity)


def test_extremes_that_need_not_have_coincided_liquidate_nothing():
    dip = [100, 100, (100, 100, 90, 100)]
    result = play(make_bars(A=dip, B=dip), target(A=6, B=6), cash=1000, leverage=12)
    assert result.equity.iloc[-1] == 1000


def test_a_low_that_may_have_come_before_the_entry_liquidates_nothing():
    bars = make_bars(A=[95, (95, 101, 80, 100)])
    result = play(bars, order("A", 120, stop=100), cash=1000, leverage=12)
    assert result.equity.iloc[-1] == 1000


@pytest.mark.parametrize(("leverage", "units"), [(1, 10), (2, 20)])
@pytest.mark.parametrize("side", [1, -1])
def test_leverage_caps_gross_exposure(leverage, units, side):
    result = play(make_bars(A=[100, 100]), order("A", 50 * side), cash=1000, leverage=leverage)
    assert fills(result) == [(1, units * side, 100)]


def test_a_short_sale_does_not_pay_for_purchases():
    result = play(make_bars(A=[1, 1], B=[1, 1]), target(A=1, B=-1), cash=1000)
    assert fills(result) == [(1, 500, 1), (1, -500, 1)]


def test_a_margin_call_restores_the_initial_margin_at_the_next_open():
    # At 62.5 equity is 250, under a quarter of 1,250. It carries 500 of stock: 8 units.
    bars = make_bars(A=[100, *[100] * 70, 70, 62.5, 60, 60])
    result = play(bars, order("A", 20), cash=1000, leverage=2)
    assert fills(result) == [(1, 20, 100), (73, -12, 60)]
    assert result.orders.kind.tolist() == ["market", "margin_call"]


@pytest.mark.parametrize(
    ("step", "left"),
    [(order("A", -20), 0), (order("A", -5), 8), (target(A=2), 8), (target(A=1), 4)],
)
def test_the_strategys_own_sales_count_towards_a_margin_call(step, left):
    bars = make_bars(A=[100, 100, 62.5, 62.5])
    result = play(bars, order("A", 20), None, step, cash=1000, leverage=2)
    assert result.positions.iloc[-1, 0] == approx(left)


def test_a_future_can_trade_below_zero():
    instruments = {"CL": {"multiplier": 1000, "margin": 0.1}}
    bars = make_bars(CL=[-5, -5, 10])
    steps = order("CL", 1), order("CL", -1)
    assert play(bars, *steps, instruments=instruments).trades.profit.tolist() == [15_000]
    result = play(bars, *steps, instruments=instruments, commission={"rate": 0.001})
    assert result.fills.fee.tolist() == approx([5, 10])


@pytest.mark.parametrize("margin", [{"margin": 0.1}, {"margin_per_unit": 250}])
def test_a_future_ties_up_margin_and_settles_in_cash(margin):
    cash = []
    look = lambda account: cash.append(account.cash)  # noqa: E731
    instruments = {"F": {"multiplier": 25, "lot": 1, **margin}}
    bars = make_bars(F=[100, 100, 102])
    result = play(bars, order("F", 9), look, look, cash=1100, instruments=instruments)
    assert fills(result) == [(1, 4, 100)]
    assert cash == [1100, 1300]


def test_interest_and_borrow_fees_accrue_by_calendar_day():
    bars = make_bars(A=[100] * 3, time=["2024-01-04", "2024-01-05", "2024-01-08"])
    idle = play(bars, cash=1000, cash_rate=0.365)
    assert idle.equity.tolist() == approx([1000, 1001, 1001 * 1.003])
    assert idle.costs["interest"] == approx(1000 - 1001 * 1.003)

    leveraged = play(bars, order("A", 15), cash=1000, leverage=2, debt_rate=0.365)
    assert leveraged.costs["interest"] == approx(500 * 0.003)

    short = play(bars, order("A", -5), cash=1000, borrow_rate=0.365)
    assert short.costs["borrow"] == approx(500 * 0.003)
    assert short.metrics["final_equity"] == approx(998.5)


def test_the_proceeds_of_a_short_sale_earn_nothing():
    bars = make_bars(A=[100] * 3)
    short = play(bars, order("A", -5), cash=1000, cash_rate=0.365)
    assert short.equity.tolist() == approx([1000, 1001, 1002.001])


def test_whole_contracts_are_refused_where_a_unit_is_not_a_contract():
    bars = make_bars(F=[100, 100], share_factor=[1, 0.8])
    instruments = {"F": {"multiplier": 25, "margin": 0.1}}
    with pytest.raises(bw.OrderError, match="roll: difference"):
        play(bars, order("F", 1), instruments=instruments)
    assert fills(play(bars, target(F=0.5), instruments=instruments)) == [(1, 20, 100)]
