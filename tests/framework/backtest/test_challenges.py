import json
from dataclasses import dataclass

import numpy as np
import pytest

import barwise as bw
from barwise.backtest import parallel
from helpers import random_walk, weekdays

FEE = {"commission": {"rate": 0.0001}}


class Rebalance(bw.Strategy):
    schedule = "monthly"

    def on_bar(self, market, account):
        account.target(market.universe / market.universe.sum())


class DoubleDown(bw.Strategy):
    def on_start(self, market, account):
        self.peak = account.equity

    def on_bar(self, market, account):
        self.peak = max(self.peak, account.equity)
        account.target([min(1, 0.02 + 10 * (1 - account.equity / self.peak))])


class Reversal(bw.Strategy):
    def on_bar(self, market, account):
        if len(market) > 1:
            account.target({market.symbols[(market.close[-1] / market.close[-2]).argmin()]: 1})


class Dip(bw.Strategy):
    """Bids a tenth below the close, and sells at the next open."""

    def on_bar(self, market, account):
        for symbol, close in zip(market.symbols, market.last_close[-1], strict=True):
            if units := account.position(symbol):
                account.order(symbol, -units)
            else:
                account.order(
                    symbol, account.equity / 5 / close, limit=0.9 * close, expires_after=1
                )


@dataclass
class Tipped(bw.Strategy):
    long_short: bool = True

    def on_bar(self, market, account):
        tip = market["tip"][-1]
        account.target((tip if self.long_short else tip > 0) / len(tip))


def tipped_market(count=750, symbols=4, edge=0.002, drift=0.0, seed=0):
    """Half of the symbols drift up and half down, a week at a time. `tip` knows a bar ahead."""
    rng = np.random.default_rng(seed)
    sides = rng.permuted(np.tile([1.0, -1.0], (count, symbols // 2)), axis=1).repeat(5, axis=0)
    moves = (
        edge * sides[:count]
        + rng.normal(0, 0.01, (count, symbols))
        + rng.normal(drift, 0.01, (count, 1))
    )
    close = 100 * np.exp(moves.cumsum(axis=0))
    names = [f"S{number}" for number in range(symbols)]
    return bw.Bars(
        weekdays(count),
        names,
        close,
        open=close / np.exp(moves),
        extras={"tip": sides[1 : count + 1]},
    )


def verdict(strategy, bars, **settings):
    comparison = bw.compare({"mine": strategy}, bars, **settings)
    json.dumps(comparison.to_dict(), allow_nan=False)
    return comparison.verdicts["mine"]


def failed(found):
    assert (found.outcome, found.beats_naive) == ("no_evidence", False)
    assert found.p_value < 0.05
    return found.challenges[-1].name


def test_rebalancing_among_independent_walks_is_no_skill():
    found = verdict(Rebalance(), random_walk(2000, 60, volatility=0.03))
    assert failed(found) == "random_markets"
    assert found.sentence.startswith(
        "mine: ahead of naive, but it does as well on random markets: the lead comes from what it "
        "holds, or how it sizes or rebalances (Sharpe difference +"
    )
    assert len(found.challenges[-1].random) < 10  # it stopped once the answer was known


def test_doubling_down_often_passes_the_test_and_seldom_wins():
    found = [verdict(DoubleDown(), random_walk(250, seed=seed)) for seed in range(40)]
    assert sum(bool(each.challenges) for each in found) >= 6
    assert sum(bool(each.beats_naive) for each in found) <= 2


def test_a_rebalancer_that_shuns_random_markets_does_no_better_than_random_choices():
    class NearPar(bw.Strategy):
        def on_bar(self, market, account):
            if (abs(market.close[-1] - 100) < 5).all():
                account.target(market.universe / 10)

    walk = random_walk(300, 10, volatility=0.0005)
    close = walk.close * (1 + 0.01 * np.random.default_rng(1).choice([-1, 1], walk.shape))
    bars = bw.Bars(walk.time, walk.symbols, close, open=np.vstack([close[:1], close[:-1]]))
    assert failed(verdict(NearPar(), bars)) == "random_choices"


def test_a_lead_that_needs_the_deciding_close_is_no_win():
    walk = random_walk(750, 5)
    close = walk.close * (1 + 0.005 * np.random.default_rng(1).choice([-1, 1], walk.shape))
    found = verdict(Reversal(), bw.Bars(walk.time, walk.symbols, close), fill="close")
    assert failed(found) == "next_bar"
    assert "`fill: close`" in found.sentence


@pytest.mark.parametrize("fields", [["low"], ["open", "high", "low", "close"]])
def test_a_lead_that_needs_bad_prices_is_no_win(fields):
    walk = random_walk(1000, 5)
    factor = np.where(np.random.default_rng(1).random(walk.shape) < 0.006, 0.4, 1)
    found = verdict(Dip(), walk.replace(**{name: getattr(walk, name) * factor for name in fields}))
    assert failed(found) == "suspect_prices"


def test_a_real_edge_survives_a_bad_price_and_the_next_bar():
    bars = tipped_market()
    low = bars.low.copy()
    low[300, 1] /= 10
    found = verdict(Tipped(), bars.replace(low=low), fill="close", **FEE)
    assert found.sentence.startswith("mine: beats naive (Sharpe difference +")
    names = ["next_bar", "suspect_prices", "random_markets", "random_choices"]
    assert [(each.name, each.passed) for each in found.challenges] == [
        (name, True) for name in names
    ]


@pytest.mark.parametrize("settings", [{}, {"commission": {"rate": 0}}])
def test_a_win_without_costs_says_so(settings):
    assert "beats naive before costs (" in verdict(Tipped(), tipped_market(), **settings).sentence


def test_sturdiness_is_that_of_the_runs_that_it_describes():
    bars = tipped_market()
    found = verdict(Tipped(), bars)
    sturdy, comparison = found.sturdiness, bw.compare({"mine": Tipped()}, bars)
    profits = comparison["mine"].trades.groupby("symbol")["profit"].sum()
    assert sturdy.best_symbol == profits.idxmax()
    members = np.tile(np.array(bars.symbols) != sturdy.best_symbol, (len(bars), 1))
    assert sturdy.without_best_symbol == pytest.approx(
        verdict(Tipped(), bars.replace(members=members)).lead.value
    )
    stale = bars.replace(extras={"tip": np.vstack([np.zeros(4), bars["tip"][:-1]])})
    assert sturdy.bar_late == pytest.approx(verdict(Tipped(), stale).lead.value)
    halves = [np.array_split(comparison[label].returns.to_numpy()[1:], 2) for label in comparison]
    sharpes = np.array([[h.mean() / h.std(ddof=1) * 252**0.5 for h in each] for each in halves])
    assert sturdy.halves == pytest.approx(sharpes[0] - sharpes[1])


def test_a_strategy_that_fails_on_random_markets_cannot_win():
    bars = tipped_market()

    class Picky(Tipped):
        def on_bar(self, market, account):
            assert np.allclose(market.close[-1], bars.close[len(market) - 1])
            super().on_bar(market, account)

    found = verdict(Picky(), bars)
    assert failed(found) == "random_markets"
    assert "cannot be challenged" in found.sentence and "AssertionError" in found.details[0]


def test_an_ordinary_run_is_not_run_again():
    starts = []

    class Counted(Rebalance):
        def on_start(self, market, account):
            starts.append(1)

    assert not verdict(Counted(), random_walk(300, 2)).challenges
    assert len(starts) == 1


def test_workers_give_the_same_verdict(monkeypatch, tmp_path):
    (tmp_path / "marked.py").write_text(
        "import os, pathlib, barwise as bw\nclass Marked(bw.Strategy):\n"
        "    def on_start(self, market, account):\n"
        "        pathlib.Path(__file__).with_name(f'{os.getpid()}.pid').touch()\n"
        "    def on_bar(self, market, account):\n        account.target(market['tip'][-1] / 4)"
    )
    keys = {
        "data": tipped_market(),
        "strategies": {"mine": {"use": f"{tmp_path}/marked.py:Marked"}},
    }
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    alone = bw.run(keys).verdicts["mine"]
    monkeypatch.setattr(parallel, "WORTH_WORKERS_SECONDS", 0)
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    assert bw.run(keys).verdicts["mine"].challenges == alone.challenges
    assert len(list(tmp_path.glob("*.pid"))) > 1


def test_a_market_neutral_edge_shows_as_alpha_and_beats_cash():
    bars = tipped_market(2500, edge=0.0004, drift=0.0007)
    beside_naive = verdict(Tipped(), bars)
    assert not beside_naive.beats_naive
    assert beside_naive.alpha.low > 0 and abs(beside_naive.alpha.beta) < 0.05
    assert any(line.startswith("Alpha against naive: above zero") for line in beside_naive.details)
    comparison = bw.compare({"mine": Tipped()}, bars, baseline="cash")
    found = comparison.verdicts["mine"]
    assert (found.claim, found.alpha) == ("beats cash before costs", beside_naive.alpha)
    assert found.lead.value == pytest.approx(comparison["mine"].metrics["sharpe"])
    assert comparison.to_dict()["strategies"]["mine"]["verdict"]["baseline"] == "cash"
    assert list(comparison) == ["mine", "naive"]


def test_holding_a_rising_market_is_ahead_of_cash_and_no_skill():
    assert (
        failed(verdict(Rebalance(), tipped_market(drift=0.002), baseline="cash"))
        == "random_markets"
    )


@pytest.mark.parametrize("own_series", [False, True])
def test_the_benchmark_as_the_baseline(own_series):
    bars = tipped_market()
    benchmark = bw.Bars(bars.time, ["X"], bars.close[:, 1]) if own_series else "S1"
    comparison = bw.compare({"mine": Tipped()}, bars, baseline="benchmark", benchmark=benchmark)
    moves = bars.close[1:, 1] / bars.close[:-1, 1] - 1
    expected = comparison["mine"].metrics["sharpe"] - moves.mean() / moves.std(ddof=1) * 252**0.5
    assert comparison.verdicts["mine"].lead.value == pytest.approx(expected)
    assert comparison.verdicts["mine"].claim == "beats benchmark before costs"


def test_another_strategy_as_the_baseline():
    strategies = {"new": Tipped(), "old": Tipped(long_short=False)}
    comparison = bw.compare(strategies, tipped_market(), baseline="old", **FEE)
    new, old = comparison.verdicts.values()
    assert (new.baseline, old.baseline) == ("old", "naive")
    sharpes = comparison.metrics["sharpe"]
    assert new.lead.value == pytest.approx(sharpes["new"] - sharpes["old"])


@pytest.mark.parametrize(
    ("baseline", "words"),
    [("csh", "Did you mean 'cash'"), ("benchmark", "no benchmark is set"), ("cash", "labelled")],
)
def test_a_baseline_that_cannot_be_is_explained(baseline, words):
    with pytest.raises(bw.SettingError, match=words):
        bw.compare({"cash": Tipped()}, tipped_market(), baseline=baseline)


@dataclass
class LowBeta(bw.Strategy):
    column: str
    schedule = "quarterly"

    def on_bar(self, market, account):
        index = market[self.column][-60:, 0]
        index = np.diff(index) if self.column == "level" else index[1:]
        betas = (index - index.mean()) @ np.diff(np.log(market.close[-60:]), axis=0)
        account.target((betas <= np.sort(betas)[1]) / 2)


@pytest.mark.parametrize("column", ["level", "return"])
def test_sizing_by_an_index_in_a_column_is_no_skill(column):
    rng = np.random.default_rng(0)
    index = rng.normal(0, 0.012, (700, 1))
    moves = 0.001 + index * np.linspace(0.2, 1.8, 8) + rng.normal(0, 0.004, (700, 8))
    values = np.exp(index.cumsum(axis=0)) if column == "level" else index
    extras = {column: values.repeat(8, axis=1), "noise": rng.normal(size=(700, 8))}
    bars = bw.Bars(weekdays(700), list("ABCDEFGH"), np.exp(moves.cumsum(axis=0)), extras=extras)
    verdict = bw.compare({"low": LowBeta(column)}, bars, start="2024-04").verdicts["low"]
    passed = {each.name: each.passed for each in verdict.challenges}
    assert passed == {"random_markets": True, "random_columns": False}
    assert verdict.challenges[-1].finding.startswith(f"with {column} mirrored too")
