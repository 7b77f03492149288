"""Cash, positions and targets."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import barwise as bw
from helpers import Script, fills, make_bars, order, play, random_walk, target


def test_fees_are_charged_on_both_sides():
    bars = make_bars(A=[100, 100, 101])
    result = play(bars, order("A", 10), order("A", -10), cash=10_000, commission={"rate": 0.01})
    assert result.metrics["fees"] == approx(20.10)
    assert result.trades.profit.tolist() == approx([-10.10])
    assert result.metrics["final_equity"] == approx(9_989.90)


def test_all_in_before_a_gap_shrinks_to_what_the_cash_buys():
    cash = []
    bars = make_bars(A=[100, 105])
    steps = target(A=1), lambda account: cash.append(account.cash)
    result = play(bars, *steps, cash=1000, lot=1, commission={"rate": 0.01})
    assert fills(result) == [(1, 9, 105)]
    assert cash == approx([45.55])
    assert result.orders[["units", "status"]].to_numpy().tolist() == [[10, "shrunk"]]


@pytest.mark.parametrize("names", ["AZ", "ZA"])
def test_sales_pay_for_purchases_in_either_symbol_order(names):
    prices = {"A": [50] * 3, "Z": [100] * 3}
    result = play(make_bars(**{n: prices[n] for n in names}), target(Z=1), target(A=1), cash=1000)
    assert result.positions.iloc[-1].to_dict() == {"A": 20, "Z": 0}


def test_purchases_that_do_not_fit_shrink_in_proportion():
    bars = make_bars(A=[10, 10], B=[20, 20])
    assert fills(play(bars, target(A=0.5, B=0.5), cash=1000)) == [(1, 50, 10), (1, 25, 20)]
    result = play(bars, target(A=1.5, B=0.5), cash=1000, commission={"per_trade": 10})
    assert fills(result) == [(1, 73.5, 10), (1, 12.25, 20)]


def test_a_minimum_fee_is_fitted_exactly():
    commission = {"rate": 0.01, "minimum": 5}
    bars = make_bars(A=[1, 1], B=[1, 1])
    result = play(bars, target(A=0.9, B=0.1), cash=1000, commission=commission)
    scale = 995 / (900 * 1.01 + 100)
    assert result.fills.units.tolist() == approx([900 * scale, 100 * scale])


def test_the_last_target_of_a_bar_stands():
    def twice(account):
        account.target({"A": 1})
        account.target({"A": 0, "B": 0.5})

    result = play(make_bars(A=[10, 10], B=[10, 10]), twice, cash=1000)
    assert result.positions.iloc[-1].to_dict() == {"A": 0, "B": 50}


def test_a_loop_of_targets_needs_keep_others():
    def loop(**options):
        return lambda account: [account.target({s: 0.25}, **options) for s in "AB"]

    bars = make_bars(A=[10] * 3, B=[10] * 3, C=[10] * 3)
    with pytest.raises(bw.OrderError, match="keep_others"):
        play(bars, loop())
    result = play(bars, target(C=0.5), loop(keep_others=True), cash=1000)
    assert result.positions.iloc[-1].tolist() == [25, 25, 50]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("commission", [{"rate": 0.001}, {"per_trade": 2, "per_unit": 0.01}])
def test_a_repeated_full_target_makes_one_trade(seed, commission):
    result = play(random_walk(50, seed=seed), *[target(S000=1)] * 50, commission=commission)
    assert len(result.fills) == 1


def test_fees_alone_do_not_make_a_repeated_target_trade():
    result = play(make_bars(A=[100] * 9), *[target(A=0.5)] * 9, commission={"per_trade": 2})
    assert len(result.fills) == 1


def test_a_repeated_target_corrects_drift():
    result = play(make_bars(A=[100, 100, 200, 200]), *[target(A=0.5)] * 3, cash=1000)
    assert fills(result) == [(1, 5, 100), (3, -1.25, 200)]


def test_a_series_of_weights_is_read_by_label():
    weights = pd.Series({"B": 0.5, "A": 0.0})
    result = play(make_bars(A=[10, 10], B=[10, 10]), lambda account: account.target(weights))
    assert result.fills.symbol.tolist() == ["B"]


def test_a_reversal_ends_one_trade_and_begins_another():
    bars = make_bars(A=[100, 100, 110, 108])
    result = play(bars, order("A", 10), order("A", -15), commission={"per_unit": 1})
    assert fills(result) == [(1, 10, 100), (2, -15, 110)]
    columns = ["units", "entry_price", "exit_price", "fees", "profit"]
    assert result.trades[columns].to_numpy() == approx(
        np.array([[10, 100, 110, 20, 80], [-5, 110, 108, 5, 5]])
    )
    assert result.trades.status.tolist() == ["closed", "open"]


def test_rounding_leaves_no_dust():
    result = play(make_bars(A=[1] * 4), order("A", 0.1), order("A", 0.2), order("A", -0.3))
    assert result.positions.iloc[-1, 0] == 0
    assert fills(play(make_bars(A=[1, 1]), order("A", 0.3), lot=0.1)) == [(1, 0.3, 1)]


def test_less_than_a_lot_is_refused_with_the_reason():
    for step in (order("A", 0.5), target(A=0.0001)):
        orders = play(make_bars(A=[100, 100]), step, lot=1).orders
        assert orders[["status", "reason"]].to_numpy().tolist() == [["refused", "not a whole lot"]]


def test_lots_and_per_share_fees_count_shares_as_traded():
    # Adjusted to 25, the stock really traded at 100: four units are one share.
    bars = make_bars(A=[25, 25], share_factor=[0.25, 0.25])
    result = play(bars, target(A=0.95), cash=1000, lot=1, commission={"per_unit": 1})
    assert fills(result) == [(1, 36, 25)]
    assert result.metrics["fees"] == 9


def test_a_missing_bar_keeps_the_last_price():
    result = play(make_bars(A=[100, 100, None, 110]), order("A", 10), cash=1000)
    assert result.equity.tolist() == [1000, 1000, 1000, 1100]


def test_a_target_before_a_listing_is_refused():
    result = play(make_bars(A=[1, 1, 1], B=[None, None, 50]), target(B=1))
    assert result.fills.empty
    assert result.orders.status.tolist() == ["refused"]


def test_a_delisted_position_becomes_cash():
    cash = []
    bars = make_bars(A=[100, 100, 40, None, None], B=[1] * 5)
    steps = order("A", 10, stop_loss=30), None, None, lambda a: cash.append(a.cash), order("A", 1)
    result = play(bars, *steps, cash=1000)
    assert cash == [400]
    assert result.orders.status.tolist() == ["filled", "cancelled", "filled", "refused"]
    assert result.orders.kind[2] == "delisting"


def test_a_closing_weekend_is_no_delisting():
    bars = make_bars(A=[9, 9, None, None, 9, None, None], B=[1] * 7)
    assert play(bars, order("A", 1)).positions.iloc[-1]["A"] == 1


def test_only_members_are_held():
    bars = make_bars(A=[10, 10, 11, 12, 13], members=[True, True, False, False, False])
    result = play(bars, order("A", 1), None, order("A", 1))
    assert fills(result) == [(1, 1, 10), (2, -1, 11)]
    assert result.orders.reason.iloc[-1] == "not in the universe"


def test_an_allocator_redivides_the_picks_and_its_failure_is_recorded():
    class Tilt(bw.Allocator):
        def weights(self, market, columns, sides):
            if len(market) > 1:
                raise bw.BarwiseError("no solution")
            return np.array([3.0, 1.0, 9.0])

    strategy = Script([target(A=0.2, B=0.2, C=-0.4)] * 2)
    strategy.allocator = Tilt()
    result = bw.simulate(strategy, make_bars(A=[1] * 3, B=[1] * 3, C=[1] * 3), cash=100)
    # Each side keeps its size, so a neutral book stays neutral.
    assert result.positions.to_numpy()[1:] == approx(np.array([[30, 10, -40], [20, 20, -40]]))
    assert result.records["allocator_failures"].reason.tolist() == ["no solution"]


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (order("APPL", 1), "Did you mean 'AAPL'"),
        (target(APPL=1), "Did you mean 'AAPL'"),
        (order("AAPL", float("nan")), "finite"),
        (order("AAPL", float("inf")), "finite"),
        (order("AAPL", "ten"), "one number"),
        (order("AAPL", 1, limit=float("nan")), "limit is nan"),
        (target(AAPL=float("nan")), "weight of AAPL is nan"),
        (lambda account: account.target([np.nan]), "weight of AAPL is nan"),
        (lambda account: account.target([0.5, 0.5]), "each of the 1 symbols"),
        (lambda account: account.target(None), "each of the 1 symbols"),
        (order("AAPL", 1, stop_loss=105), "put it below 100"),
        (order("AAPL", -1, stop_loss=0.05), "put it above 100"),
        (order("AAPL", 1, limit=90, stop_loss=95), "put it below 90"),
        (order("AAPL", 1, take_profit=0.1), "put it above 100"),
        (order("AAPL", 1, trail=-1), "above zero"),
        (order("AAPL", 1, expires_after=0), "whole number"),
    ],
)
def test_a_bad_order_names_the_strategy_the_bar_and_the_remedy(step, words):
    with pytest.raises(bw.OrderError, match=f"Strategy 'Script' on 2024-01-02: .*{words}"):
        play(make_bars(AAPL=[100] * 3), None, step)


def test_an_exception_shows_the_plugins_own_traceback():
    with pytest.raises(bw.PluginError) as caught:
        play(make_bars(A=[1, 1]), None, lambda account: 1 / 0)
    message = str(caught.value)
    assert all(part in message for part in ("2024-01-02", "test_account.py", "ZeroDivisionError"))
    assert "engine.py" not in message


def test_a_target_waits_for_the_sale_that_pays_for_it():
    result = play(make_bars(A=[1, 1, None, 1], B=[1, 1, 2, 4]), target(A=1), target(B=1), cash=100)
    assert fills(result) == [(1, 100, 1), (3, -100, 1), (3, 25, 4)]
    capped = {"use": "impact", "coefficient": 0, "max_volume_share": 0.5}
    bars = make_bars(A=[1] * 4, B=[1] * 4, volume=[[200, 999]] * 2 + [[100, 999]] * 2)
    result = play(bars, target(A=1), target(B=1), cash=100, slippage=capped)
    assert result.positions.B.tolist() == approx([0, 0, 50, 100])


def test_the_part_of_a_share_from_a_dividend_is_kept_until_the_position_is_closed():
    bars = make_bars(A=[10] * 6, share_factor=[1, 1] + [1.06] * 4)
    keep = [lambda account: account.target(account.weights)] * 3
    result = play(bars, order("A", 10), *keep, order("A", -10.2), lot=1)
    assert fills(result) == [(1, 10, 10), (5, -10, 10)]


def test_a_bad_order_that_is_caught_is_not_left_working():
    def attempt(account):
        with pytest.raises(bw.OrderError):
            account.order("A", 1, stop_loss=105)
        assert not account.open_orders

    assert play(make_bars(A=[100] * 2), attempt).orders.status.tolist() == ["refused"]


def test_a_capped_reversal_leaves_no_dust_on_its_way_through_zero():
    capped = {"use": "impact", "coefficient": 0, "max_volume_share": 1}
    steps = order("A", 0.1), order("A", 0.2), order("A", -1)
    result = play(make_bars(A=[1] * 4, volume=[0.3] * 4), *steps, slippage=capped)
    assert result.positions.A.iloc[-1] == 0
