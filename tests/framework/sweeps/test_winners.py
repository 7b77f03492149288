import json

import numpy as np
import pandas as pd
import pytest

import barwise as bw
from barwise.analysis.selection import expected_best_sharpe
from barwise.sweeps import trial_runner
from helpers import random_walk

FAST, SLOW = "strategies.trend.fast", "strategies.trend.slow"
HOLD = {"hold": {"use": "rules.py:Hold"}}
TIPPED = """
import numpy as np
import barwise as bw

class Tipped(bw.Strategy):
    '''Knows the walk of market.py, and sits out its worst bars, or with a minus its best.'''

    weight: float = 1.0
    dodge: int = 0

    def on_bar(self, market, account):
        moves = np.random.default_rng(0).normal(0, 0.01, 300)
        skipped = np.argsort(np.sign(self.dodge) * moves)[: abs(self.dodge)]
        account.target({"A": 0 if len(market) + 1 in skipped else self.weight})
"""
COIN = {"coin": {"use": "rules.py:Coin"}}


def test_a_planted_trend_beats_naive_and_noise_does_not(swept):
    winner = swept(data__trend=0.006, data__count=1000).winner
    assert winner.beats_naive and winner.deflated_sharpe > 0.95
    assert "the best of 6: beats naive" in winner.sentence
    assert not swept().winner.beats_naive


def test_a_winner_is_cautioned_about_an_earlier_factor_analysis():
    class Dear(bw.Strategy):
        def features(self, bars):
            return {"price": bars.close}

    tide = 0.006 * np.sin(np.arange(600) / 15)[:, np.newaxis]
    close = 100 * np.cumprod(1 + tide + np.random.default_rng(0).normal(0, 0.01, (600, 10)), 0)
    bars = bw.Bars(np.busday_offset("2024-01-01", np.arange(600)), list("ABCDEFGHIJ"), close)
    keys = {"data": bars, "strategies": {"trend": {"use": "sma_crossover", "slow": 10}}}
    keys["sweep"] = {FAST: [2, 3]}
    before = bw.sweep(keys, workers=1).winner
    bw.factors(Dear(), bars)
    after = bw.sweep(keys, workers=1).winner
    assert before.beats_naive and after.verdict.cautions[:-1] == before.verdict.cautions
    assert "factor analysis has seen these bars" in after.verdict.cautions[-1]


def test_conditions_are_not_rivals_and_are_corrected_for(swept):
    keys = {"data__trend": 0.006, "data__count": 1000}
    sweep = swept({FAST: [2, 5], "commission.rate": [0, 0.2]}, **keys)
    assert [(w.condition, w.tried) for w in sweep.winners] == [
        ({"commission.rate": 0}, 2),
        ({"commission.rate": 0.2}, 2),
    ]
    alone = swept({FAST: [2, 5]}, commission__rate=0, **keys).winner
    assert sweep.winners[0].p_value == 2 * alone.p_value
    with pytest.raises(bw.BarwiseError, match="2 winners"):
        _ = sweep.winner


@pytest.mark.parametrize("key", ["seed", "strategies.coin.seed"])
def test_seeds_count_by_their_median_and_none_is_picked(swept, key):
    sweep = swept({"strategies.coin.share": [0.3, 0.7], key: [1, 2, 3, 4, 5]}, strategies=COIN)
    table = sweep.trials.query("strategy == 'coin'").groupby("strategies.coin.share")["sharpe"]
    share = table.median().idxmax()
    winner = sweep.winner
    assert (winner.tried, winner.seeds, winner.values) == (2, 5, {"strategies.coin.share": share})
    assert winner.seed_range == tuple(table.agg(["min", "median", "max"]).loc[share])
    assert winner.seed_range[0] < winner.metrics["sharpe"] == winner.seed_range[1]
    assert list(sweep.seeds["sharpe_median"][:2]) == list(table.median())
    assert list(sweep.seeds["seeds"]) == [5, 5, 1]


@pytest.mark.parametrize(
    "keys", [{}, {"cash_rate": 0.05, "risk_free": 0}, {"sweep__minimize": "max_drawdown"}]
)
def test_sitting_still_never_wins(swept, project, keys):
    file = project / "run.yaml"
    file.write_text(
        file.read_text().partition("sweep:")[0] + "sweep: {strategies.hold.weight: [0, 1]}"
    )
    winner = swept(strategies=HOLD, data__closes=list(range(200, 100, -1)), **keys).winner
    assert winner.parameters == {"strategies.hold.weight": 1}


def test_with_no_defined_sharpe_there_is_no_winner(swept, tmp_path):
    sweep = swept({"strategies.hold.weight": [0]}, strategies=HOLD, out=tmp_path / "out")
    assert sweep.winner.sentence.startswith("No winner")
    assert not (tmp_path / "out/best.yaml").exists()


def test_interest_alone_does_not_win(swept):
    section = {"strategies.hold.weight": [0.05, 0.5]}
    winner = swept(section, strategies=HOLD, cash_rate=0.1, risk_free=0, data__count=1000).winner
    assert winner.metrics["sharpe"] > winner.naive_metrics["sharpe"] + 3
    assert not winner.beats_naive


def test_failed_trials_count_as_tried(swept):
    sweep = swept({FAST: [2, 5, 30, 40]})
    sharpes = sweep.trials.query("strategy == 'trend'")["sharpe"].dropna()
    assert (len(sharpes), sweep.winner.tried) == (2, 4)
    assert sweep.winner.sharpe_by_luck == pytest.approx(expected_best_sharpe(sharpes.var(), 4))


def test_the_deflated_sharpe_ratio_is_that_of_the_winners_returns(swept, project):
    from scipy import stats

    winner = swept().winner
    returns = bw.run(project / "run.yaml", set=winner.values)["trend"].history.returns
    sharpe, threshold = returns.mean() / returns.std(ddof=1), winner.sharpe_by_luck / 252**0.5
    variance = 1 - stats.skew(returns) * sharpe + (stats.kurtosis(returns) + 2) / 4 * sharpe**2
    expected = stats.norm.cdf((sharpe - threshold) * np.sqrt((len(returns) - 1) / variance))
    assert winner.deflated_sharpe == pytest.approx(expected)


def test_too_few_bars_give_no_verdict(swept):
    assert swept(data__count=40).winner.beats_naive is None
    assert "no verdict (too few bars" in swept(data__count=40).winner.sentence


@pytest.mark.parametrize("mishap", ["peek", "late peek"])
def test_look_ahead_leaves_no_winner(swept, tmp_path, mishap):
    out = tmp_path / "out"
    swept(out=out)
    with pytest.raises(bw.LookAheadError, match=r"no winner.*fast=3"):
        swept(out=out, strategies__trend__mishap=mishap)
    table = pd.read_csv(out / "trials.csv").query("strategy == 'trend'")
    assert list(table["sharpe"].isna()) == list(table[FAST] == 3)
    assert not (out / "best.yaml").exists()
    assert json.loads((out / "sweep.json").read_text())["winners"] == []


def test_the_best_run_file_runs_where_it_lies(swept, tmp_path):
    winner = swept(out=tmp_path / "out").winner
    assert bw.run(tmp_path / "out/best.yaml")["trend"].metrics == winner.metrics


@pytest.mark.parametrize("command", [bw.run, bw.sweep])
@pytest.mark.parametrize(
    ("naive", "words"),
    [
        ({"allocator": "inverse_volatility"}, "equal parts"),
        ({"schedule": "weekly"}, "equal parts"),
        ({"use": "rules.py:Hold"}, "belongs to the baseline"),
    ],
)
def test_runs_and_sweeps_both_refuse_another_baseline(project, command, naive, words):
    with pytest.raises(bw.BarwiseError, match=words):
        command(project / "run.yaml", set={"strategies.naive": naive})


def test_a_baseline_that_fails_leaves_no_verdict(swept):
    sweep = swept({"strategies.naive.allocator": [None, "inverse_volatility"]})
    assert [winner.no_verdict for winner in sweep.winners] == [None, "naive's run failed"]


@pytest.mark.parametrize(
    ("keys", "outcome", "reason"),
    [
        ({"strategies.tipped.weight": 1}, "no_evidence", "its returns are close to naive's"),
        ({"strategies.tipped.dodge": 5}, "no_verdict", "nearly all of its difference"),
        ({"strategies.tipped.dodge": 295}, "no_verdict", "too few bars in the market"),
        ({"strategies.tipped.dodge": 100}, "beats", ""),
        ({"strategies.tipped.dodge": -100}, "worse", ""),
    ],
)
def test_a_sweep_and_a_run_meet_the_same_judge(project, keys, outcome, reason):
    (project / "tipped.py").write_text(TIPPED)
    strategies = {"tipped": {"use": "tipped.py:Tipped"}}
    keys = {"strategies": strategies, "commission": None} | keys
    run = bw.run(project / "run.yaml", set=keys).verdicts["tipped"]
    swept = bw.sweep(project / "run.yaml", workers=1, set=keys | {"sweep": {"cash": [100_000]}})
    verdict = swept.winner.verdict
    assert (verdict.outcome, verdict.reason, verdict.lead) == (outcome, run.reason, run.lead)
    assert run.outcome == outcome and (run.reason or "").startswith(reason)


@pytest.mark.parametrize("rate", [0, 1e99], ids=["made again", "kept"])
def test_the_winners_returns_are_those_of_its_trial(swept, project, monkeypatch, rate):
    monkeypatch.setattr(trial_runner, "KEPT_BYTES_PER_SECOND", rate)
    winner = swept(cash_rate=0.03).winner
    alone = bw.run(project / "run.yaml", set=winner.values | {"cash_rate": 0.03}).verdicts["trend"]
    assert winner.verdict.lead == alone.lead
    assert winner.p_value >= alone.p_value


def test_a_winner_is_challenged_at_a_level_that_allows_for_its_rivals(swept):
    verdict = swept(data__trend=0.006, data__count=1000).winner.verdict
    assert [each.name for each in verdict.challenges] == ["random_markets", "random_choices"]
    assert 0.05 / 12 < verdict.selection.level < 0.05


@pytest.mark.parametrize("baseline", ["cash", "benchmark", "hold"])
@pytest.mark.parametrize("walks", [False, True])
def test_a_sweep_meets_the_baseline_that_is_named(swept, baseline, walks):
    section = {FAST: [2, 5]} | ({"walk_forward": {"train": 200, "test": 400}} if walks else {})
    strategies = {"trend": {"use": "rules.py:Trend"}} | (HOLD if baseline == "hold" else {})
    keys = {"data__trend": 0.006, "data__count": 1000, "benchmark": "A"}
    sweep = swept(section, baseline=baseline, strategies=strategies, **keys)
    verdict = sweep.comparison.verdicts["trend"] if walks else sweep.winner.verdict
    assert verdict.claim == f"beats {baseline}"
    assert verdict.sturdiness.bar_late == pytest.approx(verdict.lead.value, rel=0.3)
    assert walks or sweep.winner.tried == 2


def test_the_baseline_cannot_be_swept(swept):
    with pytest.raises(bw.BarwiseError, match="is the baseline"):
        swept(baseline="trend")


@pytest.mark.parametrize("workers", [1, 2])
def test_bars_can_be_given_in_python(tmp_path, workers):
    sweep = {"strategies.sma_crossover.fast": [5, 7]}
    keys = {"data": random_walk(400, 3), "strategies": {"sma_crossover": {}}, "sweep": sweep}
    found = bw.sweep(keys, out=tmp_path, workers=workers)
    assert (found.failures, found.winner.tried) == ([], 2)
    assert not (tmp_path / "best.yaml").exists()  # it could not hold the bars
