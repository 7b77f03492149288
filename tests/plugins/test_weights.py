import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import barwise as bw
from barwise.testing import check
from barwise_plugins.weights import Weights
from factor_markets import panel
from helpers import fills, make_bars

FLAT = make_bars(A=[100] * 8, B=[50] * 8)  # Monday 1 January 2024 to Wednesday the 10th
WIDE = "date,A,B\n2024-01-02,0.5,25%\n2024-01-04,,-0.5\n2024-01-05,,\n"
LONG = "date,symbol,weight\n2024-01-04,B,-0.5\n2024-01-02,A,0.5\n2024-01-02,B,0.25\n"


def from_text(text, tmp_path, **options):
    (tmp_path / "weights.csv").write_text(text)
    return bw.simulate(Weights(path="weights.csv", **options), FLAT, cash=1000)


def test_fixed_weights_are_bought_at_once_and_restored_on_schedule():
    bars = make_bars(A=[100, 100, 100, 100, 200, 200, 200])
    result = bw.simulate(Weights({"A": 0.5}, schedule="weekly"), bars, cash=1000)
    assert fills(result) == [(1, 5, 100), (5, -1.25, 200)]


def test_a_band_waits_for_the_drift():
    bars = make_bars(A=[100, 100, 120, 150, 150], LATE=[None] * 4 + [1])
    result = bw.simulate(Weights({"A": 0.5, "LATE": 0.2}, band=0.05), bars, cash=1000)
    assert fills(result) == [(1, 5, 100), (4, round(625 / 150 - 5, 9), 150)]  # at 60%, not 54.5%


@pytest.mark.parametrize("text", [WIDE, LONG], ids=["wide", "long"])
def test_a_row_is_a_whole_portfolio_and_trades_after_its_close(text, tmp_path):
    result = from_text(text, tmp_path)
    assert_allclose(result.weights, [[0, 0]] * 2 + [[0.5, 0.25]] * 2 + [[0, -0.5]] * 4)


def test_a_frame_with_rows_before_the_start_and_on_a_weekend():
    dates = pd.to_datetime(["2023-12-28", "2024-01-06", "2024-01-07"])
    result = bw.simulate(Weights(pd.DataFrame({"A": [0.1, 0.9, 0.3]}, dates)), FLAT, cash=1000)
    assert fills(result) == [(1, 1, 100), (6, 2, 100)]


@pytest.mark.parametrize("options", [{}, {"calendar": "XNYS"}])
def test_an_intraday_row_waits_for_the_close_of_its_own_bar(options):
    time = pd.date_range("2024-03-04 09:30", periods=13, freq="30min")
    bars = bw.Bars.from_frame(pd.DataFrame({"time": time, "A": 100.0, "B": 50.0}), **options)
    table = pd.DataFrame({"A": [0.5]}, bars.index[[2]])
    assert fills(bw.simulate(Weights(table), bars, cash=1000)) == [(3, 5, 100)]


def test_lag_and_a_path_from_the_run_file(tmp_path):
    (tmp_path / "book").mkdir()
    (tmp_path / "book/w.csv").write_text(WIDE)
    keys = {"weights": {"path": "w.csv", "read": {"lag": "1 day"}}}
    comparison = bw.run({"data": FLAT, "folder": "book", "strategies": keys})
    assert fills(comparison["weights"])[0][0] == 3
    assert "cannot be audited" in comparison.verdicts["weights"].cautions[0]


@pytest.mark.parametrize("wrapped", [lambda own: own, lambda own: bw.Blend({"inner": own})])
def test_a_table_that_knows_the_future_is_no_win(wrapped):
    bars = panel(120, 4)
    later = pd.DataFrame(bars.close, bars.index, bars.symbols).pct_change().shift(-2)
    strategy = wrapped(Weights(np.sign(later[:45]) / 5))
    verdict = bw.compare({"seer": strategy}, bars.head(60), baseline="cash").verdicts["seer"]
    assert (verdict.outcome, verdict.p_value < 0.01) == ("no_evidence", True)
    assert "ahead of cash, but its weights were made elsewhere" in verdict.sentence
    with pytest.warns(UserWarning, match="made elsewhere"):
        check(strategy, bars.head(20))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,A,BB\n2024-01-02,0.5,0.5\n", "line 2: there is no symbol 'BB'.*Did you mean 'B'"),
        ("date,A,B\n2024-01-02,60,40\n", "line 2: .* add up to 100"),
        (LONG + "2024-01-02,B,0.1\n", "line 5: this is a second weight of B"),
        (WIDE + "2024-01-08,half,0.1\n2024-01-09,0.1,0.1\n", "weights alone"),
        (LONG + "2024-01-08,B,inf\n", "line 5: a weight is infinite"),
        ("symbol,weight\nA,0.5\n", "has no dates"),
        ("date,symbol,weight,price\n2024-01-02,A,0.5,9\n", "several of numbers"),
        ("date,A\n2023-12-01,0.5\n2024-01-01,0.4\n", "first of a month"),
    ],
)
def test_bad_tables(text, message, tmp_path):
    with pytest.raises(bw.DataError, match=message):
        from_text(text, tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give either weights"),
        ({"weights": {"A": 60, "B": 40}}, "0.6 for 60%"),
        ({"weights": "weights.csv"}, "a file as `path`"),
        ({"weights": {"AA": 1}}, "Did you mean 'A'"),
        ({"weights": {"A": 1}, "band": 5}, "less than 1"),
        ({"path": "w.csv", "read": {"lags": 1}}, "read.lags: unknown key"),
        ({"path": "nowhere.csv"}, "nowhere.csv"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(bw.BarwiseError, match=message):
        bw.simulate(Weights(**options), FLAT)
