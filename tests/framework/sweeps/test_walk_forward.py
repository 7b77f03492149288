import json

import numpy as np
import pytest

import barwise as bw
from barwise.backtest.moments import moments
from barwise.config.sweep_settings import WalkForward
from barwise.config.validation import validate
from barwise.sweeps.folds import cut_folds
from helpers import fills, make_bars, weekdays

FAST = "strategies.trend.fast"
# Up over bars 0 to 4, down over 5 to 9, and up again.
CLOSES = [100, 101, 103, 104, 105, 100, 98, 97, 95, 90, 80, 82, 85, 86, 88]


def stretches(count, first=0, **plan):
    bars = make_bars(A=[1] * count)
    return [tuple(each) for each in cut_folds(bars, first, validate(WalkForward, plan))]


def long_then_short(swept, how):
    section = {"strategies.hold.weight": [0.5, -0.5], "walk_forward": {"train": 5, "test": 5}}
    strategies = {"hold": {"use": "rules.py:Hold", "how": how}}
    return swept(section, strategies=strategies, data__closes=CLOSES, cash=1050)


def test_windows_by_bars():
    assert stretches(12, train=4, test=3, gap=1) == [(0, 4, 5, 8), (3, 7, 8, 11), (6, 10, 11, 12)]
    assert stretches(10, 6, train=2, test=2, window="expanding") == [(0, 6, 6, 8), (0, 8, 8, 10)]


def test_windows_by_the_calendar():
    # 2024 has 23, 21, 21 and 22 weekdays in its first months.
    assert stretches(87, train="2 months", test="1 month") == [(0, 44, 44, 65), (23, 65, 65, 87)]


def test_a_midnight_bar_of_intraday_data_does_not_stand_for_its_day():
    bars = make_bars(["2024-01-01T00:00", "2024-01-01T12:00"], A=[1, 1])
    assert moments(bars, [0]) == ["2024-01-01T00:00:00"]


def test_one_candidate_walks_like_a_plain_run(swept, project):
    sweep = swept({FAST: [3], "walk_forward": {"train": 100, "test": 40}})
    plain = bw.run(project / "run.yaml", set={FAST: 3, "start": str(weekdays(101)[-1])})
    assert list(sweep.stretches["handover"]) == ["first"] + ["unchanged"] * 4
    for label in ("trend", "naive"):
        assert sweep.comparison[label].metrics == plain[label].metrics


def test_a_change_trades_the_difference_at_once_and_pays_for_it(swept):
    sweep = long_then_short(swept, "target")
    result = sweep.comparison["hold"]
    assert list(sweep.stretches["strategies.hold.weight"]) == [0.5, -0.5]
    assert list(sweep.stretches["handover"]) == ["first", "rebalanced"]
    # Long 5 at 100. The short, sold at 100 in its rehearsal, is 450 of 1,099.5 at 90.
    short = 450 / 1099.5 * 999.5 / 90
    assert fills(result) == [(5, 5, 100), (10, pytest.approx(-5 - short), 80)]
    assert result.metrics["fees"] == pytest.approx(0.5 + (5 + short) * 0.08)


def test_a_strategy_with_orders_starts_from_cash_without_the_old_stops(swept):
    sweep = long_then_short(swept, "order")
    result = sweep.comparison["hold"]
    assert list(sweep.stretches["handover"]) == ["first", "closed out"]
    assert fills(result) == [(5, 5, 100), (10, -5, 80), (11, -5, 82)]
    working = result.orders.query("status == 'open'")
    assert list(working["stop"]) == [pytest.approx(80 * 1.45)]


def test_a_strategy_that_remembers_money_is_not_moved_between_accounts(swept):
    sweep = long_then_short(swept, "remember")
    assert list(sweep.stretches["handover"]) == ["first", "closed out"]
    assert sweep.comparison["hold"].strategy.equity == pytest.approx(1050 - 0.5 - 100 - 0.4)


@pytest.mark.parametrize("fill", ["next", "close"])
def test_later_prices_change_no_earlier_choice_or_trade(swept, fill):
    moves = np.random.default_rng(0).normal(0, 0.01, 300)
    section = {FAST: [2, 4, 8, 16], "walk_forward": {"train": 60, "test": 30}}
    one, other = (
        swept(section, data__closes=(100 * np.cumprod(1 + each)).tolist(), fill=fill)
        for each in (moves, np.append(moves[:180], moves[:120]))
    )
    assert one.stretches[FAST][:5].nunique() > 1
    assert one.stretches[:5].equals(other.stretches[:5])
    for sweep in (one, other):
        table = sweep.trials.query("strategy == 'trend'")
        best = table.loc[table.groupby("stretch")["sharpe"].idxmax(), FAST]
        assert list(sweep.stretches[FAST]) == list(best)
    assert one.trials["sharpe"].iloc[-2] != other.trials["sharpe"].iloc[-2]
    assert one.comparison["trend"].equity[:120].equals(other.comparison["trend"].equity[:120])


def test_without_a_winner_the_account_waits_in_cash(swept):
    section = {"strategies.trend.slow": [200], "walk_forward": {"train": 100, "test": 50}}
    sweep = swept(section)
    assert list(sweep.stretches["handover"][:3]) == ["in cash", "unchanged", "unchanged"]


def test_it_writes_an_ordinary_verdict_and_report(swept, tmp_path):
    swept({FAST: [2, 8], "walk_forward": {"train": 100, "test": 50}}, out=tmp_path / "out")
    result = json.loads((tmp_path / "out/result.json").read_text())
    assert result["bars"] == 200
    assert 0 < result["strategies"]["trend"]["verdict"]["p_value"] <= 1
    names = {path.name for path in (tmp_path / "out").iterdir()}
    assert {"report.html", "stretches.csv", "trials.csv"} <= names
    assert not {"best.yaml", "sweep.html"} & names


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"cash": [1, 2], "walk_forward": {"train": 5, "test": 5}}, "one account"),
        ({FAST: [2], "walk_forward": {"train": "9999 years", "test": 5}}, "leaves none"),
        ({FAST: [2], "walk_forward": {"train": "3 moons", "test": 5}}, "not a length"),
        ({FAST: [2], "walk_forward": {"train": 5, "test": 0}}, "above zero"),
    ],
)
def test_mistakes(swept, section, message):
    with pytest.raises(bw.BarwiseError, match=message):
        swept(section)


def test_the_page_weighs_a_short_last_fold_by_its_length(swept, tmp_path):
    section = {"walk_forward": {"train": 5, "test": 5}, "maximize": "total_return"}
    closes = [100, 101, 102, 103, 104, 100, 100, 100, 100, 110, 165]
    strategies = {"hold": {"use": "rules.py:Hold"}}
    swept(section, out=tmp_path / "out", strategies=strategies, data__closes=closes)
    # 9.89% after its fee in five bars, and 50% in one.
    assert "+16.6% when traded" in (tmp_path / "out/report.html").read_text("utf-8")
