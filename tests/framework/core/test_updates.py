"""What the account reads from a column does not depend on how the column reached the bars."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import barwise as bw
from helpers import order, play, target

DAYS = pd.bdate_range("2024-01-08", periods=15)
CLOSES = 100.0 + np.arange(15)


def read(table=None, time=DAYS, **options):
    frame = pd.DataFrame({"Close": CLOSES} | (table or {}), time)
    return bw.Bars.from_frame(frame, symbol="A", **options)


def joined(table, time, **keys):
    return [{"frame": pd.DataFrame({"Date": pd.to_datetime(time), **table}), **keys}]


def paid(bars):
    return play(bars, cash=1000, deposits={"amount": "saved"}).equity.iloc[-1] - 1000


@pytest.mark.parametrize("between", [0, np.nan])
def test_the_deposits_within_a_coarser_bar_add_up(between):
    saved = np.full(15, between, float)
    saved[[6, 8, 11]] = 100, 200, 300
    assert paid(read({"saved": saved}, resample="weekly")) == 600


@pytest.mark.parametrize(("close", "calendar"), [(np.nan, None), (104, "XNYS")])
def test_a_deposit_on_a_saturday_is_paid_on_monday(close, calendar):
    time = DAYS[:5].append(pd.to_datetime(["2024-01-13", "2024-01-16", "2024-01-17"]))
    table = {"Close": [*CLOSES[:5], close, 105, 106], "saved": [0, 0, 0, 0, 0, 500, 0, 0]}
    assert paid(read(table, time, calendar=calendar)) == 500


@pytest.mark.parametrize("max_age", [None, "1 day"])
def test_each_row_of_a_joined_ledger_is_paid_once(max_age):
    time = ["2024-01-10", "2024-01-13", "2024-01-14", "2024-01-17"]
    bars = read(join=joined({"saved": [100, 200, 0, 300]}, time, max_age=max_age))
    assert paid(bars) == paid(bars.resample("daily")) == 600
    assert paid(bars.head(7)) == 300


def test_a_joined_exchange_rate_goes_stale_too():
    bars = read(join=joined({"EURUSD": [1.1, 1.2]}, DAYS[:2]))
    with pytest.raises(bw.DataError, match="2024-01-17, but there is no EURUSD rate"):
        play(bars, target(A=1), instruments={"A": {"currency": "EUR"}})


@pytest.mark.parametrize("names", [("bid", "ask"), ("BID", "Ask"), ("Bid Price", "ask_price")])
def test_quotes_that_end_leave_their_spread_and_not_their_prices(names):
    quotes = dict(zip(names, (CLOSES[:3] - 0.1, CLOSES[:3] + 0.1), strict=True))
    steps = [order("A", 1), *[None] * 8, order("A", -1)]
    result = play(read(join=joined(quotes, DAYS[:3])), *steps)
    assert result.fills["price"].tolist() == approx([101.1, 109.9])


@pytest.mark.parametrize("step", ["h", "8h", "D"])
def test_each_funding_payment_has_its_own_rate(step):
    payments = pd.date_range("2024-01-08", "2024-01-11", freq="8h")
    late = pd.to_timedelta(np.arange(10) % 3 * 14, "ms")
    join = joined({"rate": np.arange(10) / 10_000}, payments + late)
    time = pd.date_range("2024-01-08", "2024-01-11", freq=step)
    bars = read({"Close": 100.0}, time, join=join, calendar="24/7")
    result = play(bars, order("A", 100), fill="close", instruments={"A": {"funding": "rate"}})
    assert result.costs["funding"] == approx(sum(range(10)))


def test_a_date_in_another_zone_ends_there():
    join = joined({"news": [1]}, ["2024-01-10"], timezone="America/New_York")
    bars = read(time=pd.bdate_range("2024-01-09", periods=15), calendar="XTKS", join=join)
    assert np.isnan(bars["news"][:4, 0]).tolist() == [True, True, False, False]
