from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from typer.testing import CliRunner

import barwise as bw
from barwise.analysis.factors import forward_returns
from barwise.analysis.overlap import mean_test
from barwise.cli import app
from factor_markets import panel, signals
from helpers import make_bars, random_walk


class Given(bw.Strategy):
    def __init__(self, compute=signals):
        self.compute = compute

    def features(self, bars):
        return self.compute(bars)


def test_a_planted_factor_is_found_among_idle_ones():
    found = bw.factors(Given(), panel(edge=0.001))
    significant = found.summary["significant"].groupby("feature").any()
    assert significant.to_dict() == {"planted": True, "idle": False, "other": False}
    assert found.sentences[0].startswith("planted: higher is better, before costs")
    assert found.quantiles.loc[("planted", 5)].is_monotonic_increasing
    assert found.decay.loc["planted", 0] > 2 * abs(found.decay.loc["planted", 63])


def test_noise_is_seldom_significant():
    def features(bars):
        return {"idle": bars["idle"], "calm": -bw.volatility(bars.close, 20)}

    volatility = np.linspace(0.005, 0.06, 20)
    markets = (panel(300, 20, seed=seed, volatility=volatility) for seed in range(45))
    found = [bw.factors(Given(features), bars, journal=False) for bars in markets]
    assert np.mean([each.summary["significant"].any() for each in found]) <= 0.07


def test_volatility_has_an_ic_but_is_not_significant_without_a_spread():
    volatility = np.linspace(0.005, 0.06, 200)
    calm = Given(lambda bars: {"calm": np.broadcast_to(-volatility, bars.shape)})
    row = bw.factors(calm, panel(1500, 200, volatility=volatility), [21]).summary.iloc[0]
    assert row["ic"] > 4 * row["ic_error"]
    assert not row["significant"]


def test_the_test_keeps_its_level_on_overlapping_sums():
    sums = bw.rolling_sum(np.random.default_rng(0).normal(size=(750, 2000)), 21)
    assert 0.035 < np.mean([mean_test(each, 21).p_value < 0.05 for each in sums.T]) < 0.07
    assert np.isnan(mean_test(sums[:150, 0], 21).p_value)


def test_returns_run_between_prices_that_could_be_traded():
    def bar(open):
        return open, 99, 1, 50

    bars = make_bars(
        A=[bar(9), bar(10), bar(11), bar(22)],
        HALTED=[bar(9), None, bar(20), bar(30)],
        FAILED=[bar(9), (10, 10, 2, 2), None, None],
    )
    assert_allclose(forward_returns(bars, 1), [[0.1, 0.5, -0.8], [1, np.nan, np.nan]])
    closes = bw.Bars(bars.time, ["A"], [1, 10, 11, 22])
    assert_allclose(forward_returns(closes, 2), [[1.2]])


def test_a_signal_of_the_overnight_gap_earns_nothing():
    bars = random_walk(300, 20)
    gap = np.roll(bars.open, -1, axis=0) / bars.close
    knows = Given(lambda bars: {"gap": bars["gap"]})
    assert not bw.factors(knows, bars.replace(extras={"gap": gap})).summary["significant"].any()


def test_every_figure_agrees_with_pandas_on_a_ragged_panel():
    rng, bars = np.random.default_rng(1), panel(60, 18)
    values = np.where(rng.random(bars.shape) < 0.1, np.nan, bars["idle"].round(1))
    close = bars.close.copy()
    close[40:, 0] = close[:10, 1] = np.nan
    members = rng.random(bars.shape) < 0.9
    bars = bars.replace(close=close, members=members, extras=bars.extras | {"x": values})
    found = bw.factors(Given(lambda bars: {"x": bars["x"]}), bars, [3], quantiles=3)

    prices = pd.DataFrame(close)
    x = pd.DataFrame(values).where(members & prices.notna())
    later = (prices.ffill().shift(-4) / prices.shift(-1) - 1).where(members)
    ics = x.corrwith(later, axis=1, method="spearman")[:56]
    assert_allclose(found.ic["x", 3], ics)
    assert_allclose(found.by_year.iloc[0], [ics.mean()])

    third = np.floor((x.rank(axis=1) - 0.5).mul(3).div(x.count(axis=1), axis=0))
    means = [later.where(third == each).mean(axis=1) for each in range(3)]
    overall = later.where(x.notna()).mean(axis=1)
    assert_allclose(found.quantiles.iloc[0], [(each - overall).mean() for each in means])
    top = third == 2
    turnover = ((top & ~top.shift(3, fill_value=False)).sum(axis=1) / top.sum(axis=1))[3:].mean()
    expected = [ics.mean(), (means[2] - means[0]).mean(), turnover]
    assert_allclose(found.summary[["ic", "spread", "turnover"]].iloc[0], expected)

    steel = [pd.concat([x.iloc[row, 2::3], later.iloc[row, 2::3]], axis=1) for row in range(56)]
    within = [stats.spearmanr(p.dropna())[0] for p in steel if len(p.dropna()) >= 3]
    assert_allclose(found.by_group["sector", "Steel"], np.nanmean(within))
    one_bar = (prices.ffill().shift(-2) / prices.shift(-1) - 1).where(members)
    delayed = x.corrwith(one_bar.shift(-5), axis=1, method="spearman").mean()
    assert_allclose(found.decay.loc["x", 5], delayed)


def test_a_feature_that_looks_ahead_is_refused():
    with pytest.raises(bw.LookAheadError):
        bw.factors(Given(lambda bars: {"next": np.roll(bars.close, -2, axis=0)}), panel(60, 6))


def test_no_figure_uses_the_holdout():
    bars = panel(300, 10)
    sealed = bw.factors(Given(), bars, holdout="100 bars")
    pd.testing.assert_frame_equal(sealed.ic, bw.factors(Given(), bars.head(200)).ic)


def test_the_journal_tells_what_the_analysis_has_seen():
    class Trade(Given):
        schedule = "weekly"

        def on_bar(self, market, account):
            account.target(np.sign(market["planted"][-1]) / 12)

    bars = panel(300, 10, edge=0.006)
    bw.factors(Given(), bars)
    comparison = bw.compare({"trade": Trade()}, bars, holdout="60 bars", baseline="cash")
    assert "Factor analysis has seen the hold-out (1 time)." in comparison.notes
    assert "factor analysis has seen these bars" in comparison.verdicts["trade"].cautions[0]


def test_flags_constants_and_series():
    def features(bars):
        flat = np.ones(bars.shape)
        return {"flag": bars["planted"] > 1, "flat": flat, "series": flat[:, 0]}

    found = bw.factors({"a": Given(features), "b": Given(features)}, panel(edge=0.002), [1])
    assert found.summary["significant"].tolist() == [True, False]
    assert found.sentences[1].startswith("flat: no finding")
    assert "'series' is left out" in found.notes[0]
    found.save("out")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizons": [0]}, "whole numbers of bars"),
        ({"horizons": 5}, "whole numbers of bars"),
        ({"horizons": [59]}, "no return over 59 bars"),
        ({"quantiles": 1}, "from 2"),
        ({"quantiles": 7}, "the data has 6"),
        ({"commission": {}}, "no such key"),
        ({"strategy": bw.Strategy()}, "no feature"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(bw.BarwiseError, match=message):
        bw.factors(**{"strategy": Given(), "bars": panel(60, 6)} | options)


def test_the_command_writes_names_as_text(tmp_path):
    frame = panel(120, 9).to_frame().replace({"Steel": "=<b>Steel"})
    frame.to_csv("prices.csv", index=False)
    (tmp_path / "idea.py").write_text(
        "import barwise as bw\n"
        "class Idea(bw.Strategy):\n"
        "    def features(self, bars):\n"
        "        return {'=<b>[red]': bars['idle']}\n"
    )
    (tmp_path / "run.yaml").write_text("data: {path: prices.csv}\nstrategies: {'idea.py:Idea': {}}")
    done = CliRunner().invoke(app, ["factors", "run.yaml", "--horizon", "2"])
    assert "=<b>[red]: no evidence" in done.output
    out = tmp_path / "results/run-factors"
    page = (out / "factors.html").read_text("utf-8")
    assert "=<b>" not in page.partition("</main>")[0]
    assert "sector: =&lt;b&gt;Steel" in page
    groups = pd.read_csv(out / "by_group.csv")
    assert groups.iloc[0, :4].tolist() == ["'=<b>[red]", 2, "sector", "'=<b>Steel"]


@dataclass
class Rows(bw.Strategy):
    table: list

    def features(self, bars):
        return {"x": np.array(self.table, float)[: len(bars)]}


def test_a_rare_signal_turns_over_wholly():
    fires = [[row % 6 == 2 * column for column in range(3)] for row in range(30)]
    found = bw.factors(Rows(fires), random_walk(30, 3), horizons=[1], quantiles=2)
    assert found.summary["turnover"].item() == 1


def test_a_late_entry_is_still_held_for_the_horizon():
    bars = make_bars(A=[1] * 5, B=[1] * 5, C=[10, None, 20, 30, 90])
    ranks = [[1, 2, 3]] + [[np.nan] * 3] * 4
    found = bw.factors(Rows(ranks), bars, horizons=[1], quantiles=3)
    assert found.summary["spread"].item() == pytest.approx(0.5)
