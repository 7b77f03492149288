"""Tables that contradict themselves, and prices at which nobody could have traded."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import barwise as bw
from helpers import order, play, random_walk, read_table

WALK = random_walk(500).close[:, 0]


def test_an_adjusted_close_that_missed_a_dividend():
    table = {"Close": [10, 10, 7, 7], "Adj Close": [10, 10, 7, 7], "Dividends": [0, 0, 3, 0]}
    with pytest.raises(
        bw.DataError, match=r"row 2: A has an .* leaves out this dividend.*adj_close: null"
    ):
        read_table(table)
    assert read_table(table, columns={"adj_close": None}).close[-1, 0] == approx(10)
    assert read_table(table, columns={"dividend": None}).close[-1, 0] == 7


@pytest.mark.parametrize("dividend", [3.0, np.where(np.arange(500) == 99, 50, 0)])
def test_dividends_that_the_price_does_not_fall_by(dividend):
    table = {"Close": WALK, "Dividend": dividend}
    with pytest.raises(bw.DataError, match="does not fall by its dividends"):
        read_table(table)
    for remedy in ({"columns": {"dividend": None}}, {"already_adjusted": "all"}):
        assert read_table(table, **remedy).close[:, 0] == approx(WALK)


def test_an_adjusted_close_that_has_only_the_splits():
    dividend = np.where(np.arange(500) % 60 == 30, 0.4, 0)
    close = WALK * np.where(np.arange(500) < 100, 2, 1)
    with pytest.raises(bw.DataError, match="leaves out this dividend"):
        read_table({"Close": close, "Adj Close": WALK, "Dividend": dividend})
    (note,) = read_table({"Close": WALK, "Adj Close": WALK, "Dividend": dividend}).notes
    assert "may leave out dividends" in note


def test_closes_that_may_include_their_dividends_are_noted():
    close = 100.001 + np.arange(500) % 2
    dividend = np.where(np.arange(500) % 100 == 31, 0.5, 0)  # on days when the price rises
    assert "already_adjusted: all" in read_table({"Close": close, "Dividend": dividend}).notes[0]


def test_closes_that_were_adjusted_back_for_a_small_dividend():
    traded, dividend = WALK.round(2), np.where(np.arange(500) == 400, 0.31, 0)
    adjusted = traded * np.where(np.arange(500) < 400, 1 - 0.31 / traded[399], 1)
    with pytest.raises(bw.DataError, match="whole cents only since its last dividend"):
        read_table({"Close": adjusted, "Dividend": dividend})
    assert not read_table({"Close": traded, "Dividend": dividend}).notes


def test_many_symbols_together_show_that_they_include_their_dividends():
    bars = random_walk(500, 60)
    earned = pd.DataFrame(bars.close, bars.index, bars.symbols)
    payout = np.where(np.arange(500) % 60 == 30, 0.005, 0)[:, np.newaxis]

    def read(close):
        return bw.Bars.from_frame(pd.concat({"Close": close, "Dividend": close * payout}, axis=1))

    with pytest.raises(bw.DataError, match="taken together, do not fall"):
        read(earned)
    assert read(earned / np.cumprod(1 + payout, axis=0)).close == approx(earned.to_numpy())


def test_a_money_fund_pays_daily_without_falling():
    bars = read_table({"Close": np.ones(500), "Dividend": 0.0002})
    assert bars.close[-1, 0] == approx(1.0002**499)


def test_returns_are_not_prices_but_a_spread_may_cross_zero():
    with pytest.raises(bw.DataError, match="holds returns"):
        read_table({"Close": np.diff(WALK)})
    assert read_table({"Close": WALK - WALK.mean()}).close[:, 0] == approx(WALK - WALK.mean())


@pytest.mark.parametrize(("clock", "first"), [("19:00", 4), ("17:00", 4), ("10:00", 3)])
def test_a_week_that_starts_on_sunday_evening_starts_on_monday(clock, first):
    time = pd.date_range(f"2024-03-03 {clock}", periods=5)
    assert read_table({"Close": WALK[:5]}, time).index.day.tolist() == [*range(first, first + 5)]


def test_bare_utc_times_on_the_markets_clock():
    time = pd.date_range("2024-03-04 14:30", periods=3, freq="h")
    bars = read_table({"Close": WALK[:3]}, time, written_in="UTC", timezone="America/New_York")
    assert bars.index.strftime("%H:%M").tolist() == ["09:30", "10:30", "11:30"]


def test_a_stray_row_among_monthly_bars():
    months = pd.date_range("2023-01-01", periods=20, freq="MS")
    with pytest.raises(bw.DataError, match="two in one period: 2023-03-01 and 2023-03-10"):
        read_table({"Close": WALK[:21]}, months.union([pd.Timestamp("2023-03-10")]))
    assert len(read_table({"Close": WALK[:21]}, months.union([pd.Timestamp("2024-08-09")]))) == 21


def test_an_order_waits_out_a_halt():
    table = {"Open": [9.9, 10, 10, 11, 11.5], "Close": [10, 10, 10, 11, 12]}
    halted = read_table(table | {"Volume": [50, 0, 0, 30, 90]})
    assert play(halted, order("A", 10), cash=110).equity.iloc[-1] == approx(120)
    assert len(read_table(table | {"Volume": 0})) == 5


def test_an_index_whose_volume_ends_goes_on():
    assert len(read_table({"Close": WALK[:6], "Volume": [5, 5, 0, 0, 0, 0]})) == 6


@pytest.mark.parametrize("copied", [WALK, np.roll(WALK, 1)], ids=["own close", "last close"])
def test_opens_that_copy_a_close_are_no_opens(copied):
    table = {"Open": np.where(np.arange(500) < 250, copied, WALK * 1.001), "Close": WALK}
    opened = read_table(table).opened[:, 0]
    assert not opened[1:250].any() and opened[250:].all()
    assert read_table(table, columns={"open": "Open"}).opened.all()


def test_opens_that_rightly_repeat_the_last_close():
    table = {"Open": np.roll(WALK, 1), "Close": WALK}
    for frequency in ("D", "h"):
        assert read_table(table, pd.date_range("2024", periods=500, freq=frequency)).opened.all()
    gaps_on_mondays = table["Open"] + 0.01 * (np.arange(500) % 5 == 0)
    assert read_table(table | {"Open": gaps_on_mondays}).opened.all()
    now_and_then = table["Open"] + 0.01 * (np.arange(500) % 3 > 0)
    assert read_table(table | {"Open": now_and_then}).opened.all()
