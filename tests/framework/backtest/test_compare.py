import json
import pickle
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest

import barwise as bw
from barwise_plugins.naive import Naive
from helpers import Script, make_bars, order, play, random_walk, target

WALK = random_walk(300, symbols=2)
PLUGIN = """
from dataclasses import dataclass
import barwise as bw
import sizes

@dataclass
class Keeper(bw.Strategy):
    def on_start(self, market, account):
        self.account, self.size = account, sizes.Size(2)
        self.order = account.order("A", self.size.units, limit=1)
        account.order("A", self.size.units)
"""


@dataclass
class Trend(bw.Strategy):
    window: int = 10

    def features(self, bars):
        return {"up": bars.close > bw.sma(bars.close, self.window)}

    def on_bar(self, market, account):
        account.target(market["up"][-1] / 2)


def test_objects_a_mapping_and_a_run_file_give_the_same_comparison(tmp_path, monkeypatch):
    from barwise_plugins.examples.sma_crossover import SmaCrossover

    monkeypatch.chdir(tmp_path)
    WALK.to_frame().to_parquet("prices.parquet")
    settings = {"commission": {"rate": 0.001}, "start": "2000-03", "seed": 3}
    strategies = {"sma_crossover": {"fast": 3, "slow": 9}}
    keys = {"data": {"path": "prices.parquet"}, "strategies": strategies} | settings
    (tmp_path / "run.yaml").write_text(json.dumps(keys))
    from_file = bw.run("run.yaml").to_dict()
    assert bw.run(keys).to_dict() == from_file
    compared = bw.compare({"sma_crossover": SmaCrossover(fast=3, slow=9)}, WALK, **settings)
    assert compared.to_dict()["strategies"] == from_file["strategies"]


def test_a_comparison_of_objects_is_saved_with_their_parameters(tmp_path):
    bw.compare({"trend": Trend(np.int64(7))}, WALK).save(tmp_path)
    recorded = json.loads((tmp_path / "result.json").read_text())["run_file"]["strategies"]
    assert (recorded["trend"]["use"], recorded["trend"]["window"]) == ("Trend", 7)


@pytest.mark.parametrize(
    ("strategies", "bars", "settings", "words"),
    [
        (Trend(), WALK, {}, "by label"),
        ({"a": Trend}, WALK, {}, "an instance"),
        ({"a": Trend()}, WALK.close, {}, "from_frame"),
        ({"a": Trend()}, WALK, {"data": WALK}, "unknown key"),
        ({"naive": Trend()}, WALK, {}, "belongs to the baseline"),
    ],
)
def test_wrong_arguments_are_explained(strategies, bars, settings, words):
    with pytest.raises(bw.BarwiseError, match=words):
        bw.compare(strategies, bars, **settings)


def test_the_baseline_may_be_given_and_comes_last():
    comparison = bw.compare({"naive": Naive(persistence=True), "trend": Trend()}, WALK)
    assert list(comparison) == ["trend", "naive"]
    assert comparison["naive"].metrics["mase"] != 1


def test_returns_include_the_first_scored_bar():
    bars = make_bars(A=[100, (100, 110, 100, 110), 99])
    result = play(bars, target(A=1), start="2024-01-02")
    assert result.returns.tolist() == pytest.approx([0.1, -0.1])
    assert result.returns.index.equals(result.equity.index)


@pytest.mark.parametrize("settings", [{}, {"start": "2000-06"}, {"fill": "close"}])
def test_returns_compound_to_the_total(settings):
    result = bw.simulate(
        Script([target(S000=1)] * 300), WALK, commission={"rate": 0.01}, **settings
    )
    assert (1 + result.returns).prod() - 1 == pytest.approx(result.metrics["total_return"])


def test_weights_are_signed_by_the_side_even_at_a_negative_price():
    bars = make_bars(A=[10, 10, 20], F=[-5, -5, -5])
    steps = [lambda account: (account.order("A", -10), account.order("F", 2))]
    result = play(bars, *steps, cash=1000, instruments={"F": {"multiplier": 10, "margin": 0.1}})
    expected = np.array([[0, 0], [-0.1, 0.1], [-200 / 900, 100 / 900]])
    assert result.weights.to_numpy() == pytest.approx(expected)


def test_a_result_of_a_plugin_file_unpickles_in_another_process(write_run, tmp_path):
    (tmp_path / "keeper.py").write_text(PLUGIN)
    (tmp_path / "sizes.py").write_text("class Size:\n  def __init__(s, units): s.units = units")
    comparison = bw.run(write_run('strategies: {mine: {use: "keeper.py:Keeper"}}'))
    stored = [pickle.dumps(comparison)]
    bw.run(tmp_path / "run.yaml")  # which executes the plugin's file anew
    stored.append(pickle.dumps(comparison))
    code = (
        "import pickle, sys; mine = pickle.load(sys.stdin.buffer)['mine']; own = mine.strategy;"
        "print(mine.equity.iloc[-1], own.account.equity, own.size.units, own.order.status)"
    )
    for each in stored:
        done = subprocess.run([sys.executable, "-c", code], input=each, capture_output=True)
        assert done.stdout.split() == [b"100006.0", b"100006.0", b"2", b"open"], done.stderr


def test_cancelling_an_unpickled_order_cancels_the_order():
    def cancel_a_copy(account):
        account.cancel(pickle.loads(pickle.dumps(account.open_orders[0])))

    result = play(make_bars(A=[100, 100, 80]), order("A", 1, limit=90), cancel_a_copy)
    assert (list(result.orders.status), len(result.fills)) == (["cancelled"], 0)


def test_bars_that_differ_only_in_having_opens_have_different_hashes():
    close_only = bw.Bars(WALK.time, WALK.symbols, WALK.close, high=WALK.high, low=WALK.low)
    hashes = {
        bw.compare({}, bars).to_dict()["data_sha256"]
        for bars in (close_only, close_only.replace(open=WALK.close))
    }
    assert len(hashes) == 2
