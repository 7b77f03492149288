import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose

import barwise as bw
from barwise.testing import check, markets
from barwise_plugins.examples.top_momentum import TopMomentum
from barwise_plugins.weights import Weights
from helpers import Script, fills, make_bars, order, random_walk, target

FEES = {"commission": {"rate": 0.001}, "cash": 1000}


def added(result):
    return result.records["parts"].groupby("part")["profit"].sum().to_dict()


def test_opposite_trades_net_out_and_the_saving_is_shown():
    bars = make_bars(A=[100, 100, 110])
    parts = {"bull": Script([target(A=0.8)]), "bear": Script([target(A=-0.5)])}
    result = bw.simulate(bw.Blend(parts, {"bull": 0.5, "bear": 0.4}), bars, **FEES)
    assert fills(result) == [(1, 2, 100)]  # 4 units less 2
    assert added(result) == pytest.approx({"bull": 39.6, "bear": -20.2, "netting": 0.4})
    names = [line.name for line in result.strategy.figure(bars).data]
    assert names == ["bull: +40", "bear: -20", "netting: +0"]
    assert added(pickle.loads(pickle.dumps(result))) == added(result)


def test_parts_drift_until_the_shares_are_restored():
    bars = make_bars(A=[100, 100, 200, 200, 200, 200, 200], B=[50] * 7)
    parts = {"a": Script([target(A=1)]), "b": Script([target(B=1), None, target(B=0.5)])}
    result = bw.simulate(bw.Blend(parts, rebalance="weekly"), bars, cash=1000)
    # b halves its own 500. On Friday each gets half of 1,500.
    assert_allclose(result.positions.iloc[[1, 3, 5]], [[5, 10], [5, 5], [3.75, 7.5]])
    assert added(result) == pytest.approx({"a": 500, "b": 0, "netting": 0})


@settings(max_examples=15)
@given(markets())
def test_a_blend_of_one_is_that_strategy(bars):
    strategy = Weights({"S0": 0.3, "S1": -0.2, "S2": 0.2}, schedule="weekly")
    alone = bw.simulate(strategy, bars, **FEES)
    blended = bw.simulate(bw.Blend({"one": strategy}, rebalance="never"), bars, **FEES)
    assert_allclose(blended.equity, alone.equity, rtol=1e-9)


@pytest.mark.parametrize("fill", ["next", "close"])
def test_what_was_added_is_the_profit_whatever_is_paid_in(fill):
    parts = {"top": TopMomentum(lookback=5, top=2), "fixed": Weights({"S000": 0.9})}
    deposits = {"amount": 100, "schedule": "weekly"}
    bars, options = random_walk(70, 4), {"deposits": deposits, "start": "2000-01-20", "fill": fill}
    result = bw.simulate(bw.Blend(parts), bars, cash=1000, **options)
    paid_in = -result.history.deposits["value"].sum()
    assert sum(added(result).values()) == pytest.approx(result.equity.iloc[-1] - 1000 - paid_in)
    assert result.weights.iloc[-2].sum() > 0.9


@pytest.mark.parametrize("undo", [lambda a: a.cancel(), lambda a: a.cancel("A"), target()])
def test_what_a_part_cancels_is_cancelled_in_the_real_account(undo):
    bars = make_bars(A=[100, None, None, 100], B=[50] * 4)
    parts = {"quits": Script([target(A=1), undo]), "stays": Script([target(A=0.4)])}
    assert fills(bw.simulate(bw.Blend(parts), bars, cash=1000)) == [(3, 2, 100)]


def test_a_part_may_have_to_sell_for_a_withdrawal():
    deposits = {"amount": -200, "schedule": "weekly"}
    blend = bw.Blend({"all": Script([target(A=1)])})
    result = bw.simulate(blend, make_bars(A=[100] * 7), cash=1000, deposits=deposits)
    assert fills(result) == [(1, 10, 100), (4, -2, 100)]


def test_the_newest_bar_is_no_month_end_for_a_part():
    bars = random_walk(30, 2)
    result = bw.simulate(bw.Blend({"fixed": Weights({"S000": 0.5})}), bars)
    assert result.orders["time"].max() == np.datetime64("2000-01-31")


def test_each_part_is_checked_for_look_ahead():
    class Peek(bw.Strategy):
        def features(self, bars):
            return {"next": np.roll(bars.close, -1, axis=0)}

    class Keep(bw.Strategy):
        def features(self, bars):
            self.last = bars.close[-1]
            return {}

        def on_bar(self, market, account):
            account.target((self.last > market.close[-1]) / 2)

    with pytest.raises(bw.LookAheadError, match="Blend/peek"):
        bw.simulate(bw.Blend({"peek": Peek()}), random_walk(30, 2))
    with pytest.raises(bw.LookAheadError, match=r"its part 'keep': self\.last"):
        bw.simulate(bw.Blend({"keep": Keep()}), random_walk(30, 2))


def test_a_table_inside_a_part_is_seen():
    part = Script([target(S000=1)])
    part.signal = np.zeros(60)
    with pytest.warns(UserWarning, match=r"a table of 60 rows in self\.signal"):
        check(bw.Blend({"part": part}), random_walk(20))


def test_a_run_file_names_the_parts_with_their_allocators(tmp_path):
    inner = {"top_momentum": {"lookback": 5, "allocator": "inverse_volatility"}, "naive": None}
    keys = {"data": random_walk(60, 3), "strategies": {"blend": {"strategies": inner}}}
    comparison = bw.run(keys, out="out")
    assert set(added(comparison["blend"])) == {"top_momentum", "naive", "netting"}
    assert "What each part added" in (tmp_path / "out/report.html").read_text("utf-8")
    with pytest.raises(bw.SettingError, match=r"blend\.strategies\.top_momentum\.tp: unknown key"):
        bw.run(keys, set={"strategies.blend.strategies.top_momentum.tp": 1})


@pytest.mark.parametrize(
    ("strategies", "parts", "message"),
    [
        ({"a": Script([order("A", 1)])}, None, "its part 'a': it places orders of its own"),
        ({"a": Script([])}, {"a": 60}, "add up to 60"),
        ({"a": Script([])}, {"aa": 1}, "Did you mean 'a'"),
        ({"a": Script([]), "b": Script([])}, {"a": 1}, "'b' has no share"),
        ({"netting": Script([])}, None, "Choose another"),
        ({"a": Script}, None, "instance of Strategy"),
        ({}, None, "there are none"),
    ],
)
def test_mistakes(strategies, parts, message):
    with pytest.raises(bw.BarwiseError, match=message):
        bw.simulate(bw.Blend(strategies, parts), make_bars(A=[1, 1]))


def test_a_small_start_with_deposits_is_traded_as_it_would_be_alone():
    bars, part = random_walk(130, 2), Weights({"S000": 0.6, "S001": 0.4})
    terms = {"cash": 150, "deposits": {"amount": 2000, "schedule": "monthly"}}
    fees = {"commission": {"per_trade": 5}}
    alone, blended = (bw.simulate(s, bars, **terms, **fees) for s in (part, bw.Blend({"a": part})))
    assert_allclose(blended.equity, alone.equity)
    assert added(blended)["netting"] == pytest.approx(0, abs=1e-6)
    in_lots = bw.simulate(bw.Blend({"a": part}), bars, lot=1, **terms)
    assert in_lots.weights.iloc[-3].tolist() == pytest.approx([0.6, 0.4], abs=0.03)


def test_a_ruined_part_is_named_and_bears_its_whole_loss():
    bars = make_bars(A=[100, 100, 100, 300, 300, 300], B=[100] * 6)
    parts = {"short": Weights({"A": -1}), "long": Weights({"B": 1})}
    result = bw.simulate(bw.Blend(parts, {"short": 0.2, "long": 0.8}), bars, cash=1000)
    assert added(result) == pytest.approx({"short": -400, "long": 0, "netting": 0})
    assert any("short: it was ruined" in note for note in result.notes)
