import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import Ridge

import barwise as bw
from barwise.testing import check, markets
from barwise_plugins.ranking import Ranker
from barwise_plugins.ranking.picks import count_of, picked
from barwise_plugins.ranking.sizing import constrained
from factor_markets import panel, signals
from helpers import random_walk, weekdays

QUICK = {"horizon": 5, "min_train": 50, "refit": 40, "schedule": "weekly"}
CALLS = []


class Mix(Ranker):
    def features(self, bars):
        return signals(bars)


class Prices(Ranker):
    def features(self, bars):
        return {"rise": bw.change(bars.close, 10), "calm": -bw.volatility(bars.close, 10)}


class Spy(Ridge):
    def fit(self, x, y):
        note("fit", x, y)
        return super().fit(x, y)

    def predict(self, x):
        note("predict", x)
        return super().predict(x)


def note(*call):
    CALLS.append(call)


@pytest.fixture
def calls(monkeypatch):
    CALLS.clear()
    monkeypatch.setattr("barwise_plugins.ranking.fit_cache._fits", lambda fits={}: fits)
    return lambda kind: [call[1:] for call in CALLS if call[0] == kind]


def weights(strategy, bars, **settings):
    """As they were wanted: filled at the deciding close, on the bars with trades."""
    result = bw.simulate(strategy, bars, fill="close", leverage=2, **settings)
    return result.weights.loc[result.fills["time"].unique()]


def scored(*rows):
    class Scored(Ranker):
        def features(self, bars):
            return {"score": bars["score"]}

    shape = len(rows), len(rows[0])
    bars = bw.Bars(weekdays(len(rows)), list("ABCDEF"), np.ones(shape), extras={"score": rows})
    return lambda **options: weights(Scored(schedule="bar", **options), bars).round(9).to_numpy()


def test_counts_shares_and_sides():
    run = scored([6, 5, 4, 3, 2, np.nan])
    assert_allclose(run(long=2), [[0.5, 0.5, 0, 0, 0, 0]])
    assert_allclose(run(long=0.4, short=1), [[0.25, 0.25, 0, 0, -0.5, 0]])
    assert_allclose(run(long=0, short=1, gross=0.8), [[0, 0, 0, 0, -0.8, 0]])
    assert_allclose(run(long=2, short=1, max_weight=0.2), [[0.1, 0.1, 0, 0, -0.2, 0]])
    assert_allclose(run(long=9, short=9), [[0.25, 0.25, -1 / 6, -1 / 6, -1 / 6, 0]])
    assert [count_of(each, 10) for each in (1, 1.0, 0.01, 0.25, 0, 3.0)] == [1, 10, 1, 3, 0, 3]


def test_a_holding_stays_within_the_buffer():
    run = scored([6, 5, 4, 3, 2, 1], [6, 4, 5, 3, 2, 1], [6, 3, 4, 5, 2, 1])
    assert_allclose(run(long=2, buffer=1), [[0.5, 0.5, 0, 0, 0, 0], [0.5, 0, 0, 0.5, 0, 0]])
    assert picked(np.arange(4.0), np.array([1, 0, 0, -1]), 1, 1, 9).tolist() == [-1, 0, 0, 1]


def test_scores_that_are_all_alike_pick_nothing():
    assert not len(scored([1] * 6)(long=2))


def test_neutral_and_capped_weights_hold_after_an_allocator():
    bars = panel(130, 60, volatility=np.linspace(0.005, 0.04, 60))
    options = {"long": 15, "short": 15, "max_weight": 0.05, "allocator": "inverse_volatility"}
    held = weights(Mix(neutral=["sector", "beta"], **options), bars, start="2010-03-01")
    assert_allclose(held.T.groupby(np.arange(60) % 3).sum(), 0, atol=1e-5)
    assert_allclose(held.abs().sum(axis=1), 1, atol=1e-5)
    assert_allclose(held.abs().max(axis=1), 0.05, atol=1e-6)
    returns = pd.DataFrame(bars.close).pct_change()[1:]
    betas = np.polyfit(returns.mean(axis=1), returns, 1)[0]
    assert abs(held.iloc[-1] @ betas) < 1e-4


def test_a_neutral_long_book_has_the_sectors_of_the_universe():
    held = weights(Mix(long=7, neutral="sector"), panel(45, 30))
    assert_allclose(held.T.groupby(np.arange(30) % 3).sum(), 1 / 3, atol=1e-5)


@settings(max_examples=5)
@given(markets(20, 7))
def test_limits_hold_in_awkward_markets(bars):
    class Rising(Ranker):
        def features(self, bars):
            return {"rise": bw.change(bars.close)}

    groups = np.tile([0, 1, np.nan, 0, 1, 1, 0], (20, 1))
    bars = bars.replace(extras={"group": groups}, labels={"group": ["a", "b"]})
    strategy = Rising(long=2, short=2, buffer=1, neutral="group", max_weight=0.1, schedule="bar")
    assert (weights(strategy, bars.replace(close=bars.last_close)).abs() < 0.1001).all(axis=None)


def test_a_cap_spreads_the_excess_evenly():
    found = constrained(np.array([0.7, 0.2, 0.1]), np.ones(3), 0.5, np.empty((3, 0)))
    assert_allclose(found, [0.5, 0.3, 0.2], atol=1e-6)


def test_picks_that_cannot_be_neutral_are_reported():
    result = bw.simulate(Mix(long=1, neutral="sector"), panel(45, 9))
    assert "rebalances on which the picks could not be made neutral: 3" in result.notes


def test_a_model_finds_the_planted_feature_and_its_sign():
    bars = panel(400, 30, edge=-0.003)
    result = bw.simulate(Mix(model="Ridge", short=0.2, **QUICK), bars)
    importance = result.records["importance"].groupby("feature")["importance"].mean()
    assert importance["planted"] > 0.8
    assert result.records["ic"]["ic"].mean() > 0.15
    assert result.metrics["sharpe"] > 3
    assert "Out-of-sample rank IC: +0." in result.strategy.figure(bars).layout.title.text


def test_a_classifier_learns_too():
    result = bw.simulate(Mix(model="LogisticRegression", **QUICK), panel(150, 30, edge=-0.003))
    assert result.records["ic"]["ic"].mean() > 0.15


def test_the_ic_is_spearmans_from_the_next_close():
    class One(Ranker):
        def features(self, bars):
            return {"idle": bars["idle"]}

    bars = panel(12, 8)
    first = bw.simulate(One(horizon=3, schedule="bar"), bars).records["ic"].iloc[0]
    assert_allclose(first["ic"], stats.spearmanr(bars["idle"][0], bars.close[4] / bars.close[1])[0])


def test_fits_see_only_labels_that_have_ended_and_are_made_once(calls):
    bars = panel(125, 10)
    bw.simulate(Mix(model=Spy(), **QUICK), bars)
    # Bar 80 knows the labels of bars 0, 5 ... 70, and that of bar 75 ends on bar 81.
    assert [len(y) for _, y in calls("fit")] == [150, 230]
    last = stats.rankdata(bars.close[76] / bars.close[71])
    assert_allclose(calls("fit")[0][1][-10:], (2 * last - 11) / 10)
    assert sum(len(x) == 10 for (x,) in calls("predict")) == 9  # the Fridays from bar 84 on

    bw.simulate(Mix(model=Spy(), **QUICK | {"schedule": "bar"}, long=3), bars, start="2010-05-01")
    assert len(calls("fit")) == 2
    bw.simulate(Mix(model=Spy(alpha=2), **QUICK), bars)
    bw.simulate(
        Mix(model=Spy(), **QUICK), bars.replace(close=bars.close[::-1], high=None, low=None)
    )
    assert len(calls("fit")) == 6


def test_a_sweep_over_portfolio_settings_fits_each_model_once(calls, tmp_path):
    (tmp_path / "mix.py").write_text(
        "from barwise_plugins.ranking import Ranker\n"
        "class Mix(Ranker):\n"
        "    def features(self, bars):\n"
        "        return {'idle': bars['idle']}\n"
    )
    keys = {"data": panel(125, 10), "strategies": {"mix": {"use": "mix.py:Mix", "model": Spy()}}}
    keys["strategies"]["mix"] |= QUICK
    bw.sweep(keys | {"sweep": {"strategies.mix.long": [2, 3, 4]}}, workers=1)
    assert len(calls("fit")) == 2


def test_later_bars_and_the_order_of_columns_change_no_weight():
    bars = panel(200, 12)
    strategy = Prices(model="Ridge", long=4, short=4, buffer=1, neutral=["sector", "beta"], **QUICK)
    real = weights(strategy, bars)
    close = np.vstack([bars.close[:140], panel(200, 12, seed=1).close[140:]])
    other = weights(strategy, bars.replace(close=close, high=None, low=None))
    cut = bars.index[139]
    assert len(real[:cut]) > 10
    pd.testing.assert_frame_equal(real[:cut], other[:cut])
    turned = weights(strategy, bars.taken(np.arange(200), np.arange(12)[::-1]))
    assert_allclose(turned[real.columns], real, atol=1e-9)


@pytest.mark.filterwarnings("error")
def test_it_passes_the_whole_audit_with_no_doubt():
    check(
        Prices(model="Ridge", long=3, short=3, neutral=["sector", "beta"], **QUICK), panel(130, 9)
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Mix(long=2.5), "neither a count nor a share"),
        (lambda: Mix(long=0), "both 0"),
        (lambda: Mix(long=-1), "greater than or equal to 0"),
        (lambda: Mix(max_weight=5), "0.05 is 5%"),
        (lambda: Mix(model="Rige"), "Did you mean 'Ridge'"),
        (lambda: Mix(model="KMeans"), "not a regressor or classifier"),
        (lambda: Mix(neutral=["sektor"]), "Did you mean 'sector'"),
        (lambda: Ranker(), "no feature to rank by"),
    ],
)
def test_mistakes(make, message):
    with pytest.raises(bw.BarwiseError, match=message):
        bw.simulate(make(), panel(30, 6))


def test_sector_codes_are_groups():
    class Rising(Ranker):
        def features(self, bars):
            return {"move": bw.change(bars.close, 5)}

    codes = np.array([10, 15, 20, 45] * 5)
    bars = random_walk(21, 20).replace(extras={"gics": np.tile(codes, (21, 1))})
    result = bw.simulate(Rising(long=4, short=4, neutral="gics"), bars, fill="close")
    weights = result.weights.iloc[-1]
    assert weights.abs().sum() == pytest.approx(1)
    assert weights.groupby(codes).sum().tolist() == pytest.approx([0] * 4, abs=1e-6)
