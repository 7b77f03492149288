"""A benchmark of the same asset has the same prices, however either is dated."""

import pandas as pd
import pytest

import barwise as bw
from barwise.backtest.window import benchmark_prices
from helpers import random_walk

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
    prices = benchmark_prices(benchmark, bw.Bars.from_frame(data), 0, 0)
    assert prices.tolist() == data.tolist()


def test_without_opens_the_benchmark_is_bought_at_the_first_close_too():
    prices = benchmark_prices(DAILY, bw.Bars.from_frame(FRIDAYS), 2, 3)
    assert prices[:2].tolist() == [FRIDAYS.iloc[3]] * 2
