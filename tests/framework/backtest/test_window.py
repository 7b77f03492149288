"""A benchmark of the same asset has the same prices, however either is dated."""

import pandas as pd
import pytest

import barwise as bw
from helpers import make_bars, play, random_walk, target

DAILY = pd.Series(random_walk(300).close[:, 0], pd.bdate_range("2024-01-01", periods=300), name="A")
FRIDAYS = DAILY[4::5]


@pytest.mark.parametrize(
    ("data", "benchmark"),
    [
        (FRIDAYS.shift(-4, "D"), DAILY),
        (FRIDAYS.shift(-5, "D"), DAILY),
        (FRIDAYS.shift(2, "D"), DAILY),
        (DAILY[::5], DAILY),
        (FRIDAYS.shift(-4, "D"), FRIDAYS),
        (DAILY.resample("MS").last(), DAILY),
        (DAILY.resample("MS").last(), DAILY.resample("ME").last()),
        (DAILY.resample("ME").last(), DAILY.resample("MS").last()),
        (DAILY, pd.concat([DAILY.shift(10, "h") * 0.9, DAILY.shift(15, "h")])),
    ],
)
def test_bars_are_paired_by_their_closes(data, benchmark):
    prices = play(bw.Bars.from_frame(data), benchmark=benchmark).scoring.benchmark
    assert prices.tolist() == data.tolist()


def test_without_opens_the_benchmark_is_bought_at_the_first_close_too():
    result = play(bw.Bars.from_frame(FRIDAYS), benchmark=DAILY, start=FRIDAYS.index[3])
    prices = result.scoring.benchmark
    assert prices[:2].tolist() == [FRIDAYS.iloc[3]] * 2


@pytest.mark.parametrize(("margin", "worth"), [(None, 1.1 * 1.5), (0.5, 1 + 0.1 * 1.5)])
def test_a_foreign_benchmark_counts_in_the_accounts_currency(margin, worth):
    bars = make_bars(A=[100, 110, 110]).replace(extras={"EURUSD": [1, 1.5, 1.5]})
    terms = {"A": {"currency": "EUR", "margin": margin}}
    metrics = play(bars, target(A=1), fill="close", instruments=terms, benchmark="A").metrics
    assert metrics["benchmark_return"] == pytest.approx(worth - 1)
    assert metrics["total_return"] == pytest.approx(worth - 1)


@pytest.mark.parametrize("roll", ["ratio", "difference"])
def test_a_spliced_benchmark_returns_what_its_contracts_did(roll):
    table = {"Close": [100, 102, 153, 160], "RollGap": [0, 0, 50, 0]}
    future = bw.Bars.from_frame(pd.DataFrame(table, DAILY.index[:4]), symbol="A", roll=roll)
    for bars, benchmark in (future, "A"), (make_bars(B=[1, 2, 3, 4]), future):
        found = play(bars, benchmark=benchmark).metrics["benchmark_return"]
        assert found == pytest.approx(103 / 100 * 160 / 153 - 1)
