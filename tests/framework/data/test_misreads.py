"""Tables that look like others, and bars that would be seen at the wrong time."""

import numpy as np
import pandas as pd
import pytest

import barwise as bw
from barwise.data.tables import text

DAYS = pd.bdate_range("2024-01-01", "2024-04-30")
MINUTES = pd.date_range("2024-01-02 09:00", periods=40, freq="15min")


def mixed(fine, coarse, **columns):
    parts = [{"time": fine, "symbol": "F"}, {"time": coarse, "symbol": "C", **columns}]
    return pd.concat(pd.DataFrame(part).assign(close=10.0) for part in parts)


def every(period):
    return pd.date_range(DAYS[0], DAYS[-1], freq=period)


@pytest.mark.parametrize(
    ("fine", "coarse", "name"),
    [
        (DAYS, every("MS"), "monthly"),
        (every("ME"), every("MS"), "monthly"),
        (DAYS, every("W-MON"), "weekly"),
        (DAYS, every("W-SUN"), "weekly"),
        (MINUTES, MINUTES[::4], "60-minute"),
    ],
)
def test_coarse_closes_dated_at_their_start_are_refused(fine, coarse, name):
    with pytest.raises(bw.DataError, match=f"C has {name} bars.*seen early"):
        bw.Bars.from_frame(mixed(fine, coarse))
    assert bw.Bars.from_frame(mixed(fine, coarse), stamped="end").symbols == ("C", "F")


@pytest.mark.parametrize("period", ["ME", "W-FRI"])
def test_coarse_bars_dated_at_their_end_may_have_no_opens(period):
    assert bw.Bars.from_frame(mixed(DAYS, every(period))).symbols == ("C", "F")
    with pytest.raises(bw.DataError, match="opens would be traded late"):
        bw.Bars.from_frame(mixed(DAYS, every(period), open=9.0))


def test_resampling_makes_one_frequency():
    bars = bw.Bars.from_frame(mixed(DAYS, every("MS"), open=9.0), resample="monthly")
    assert bars.index.day.tolist() == [31, 29, 29, 30]
    assert bars.open.tolist() == [[9, 10]] * 4


@pytest.mark.parametrize(
    ("dated", "period", "fits"),
    [
        ("W-MON", "weekly", True),
        ("W-FRI", "weekly", True),
        ("W-SUN", "weekly", False),
        ("W-MON", "monthly", False),
        ("MS", "weekly", False),
    ],
)
def test_resampling_must_hold_each_coarse_bar_whole(dated, period, fits):
    frame = mixed(DAYS, every(dated), open=9.0)
    if fits:
        assert (bw.Bars.from_frame(frame, resample=period).open[:-1] == [9, 10]).all()
    else:
        with pytest.raises(bw.DataError, match="seen early"):
            bw.Bars.from_frame(frame, resample=period)


def test_a_thinly_traded_symbol_is_no_other_frequency():
    rows = np.flatnonzero(np.random.default_rng(0).random(len(DAYS)) < 0.2)
    assert bw.Bars.from_frame(mixed(DAYS, DAYS[rows], open=9.0)).shape == (len(DAYS), 2)


def test_two_mornings_keep_their_times(read):
    bars = read("Time,Close\n2024-03-08 09:30-05:00,10\n2024-03-11 09:30-04:00,11")
    assert bars.time.astype("M8[m]").astype(str).tolist() == [
        "2024-03-08T14:30",
        "2024-03-11T13:30",
    ]


def test_three_mornings_are_daily_bars(read):
    bars = read("Time,Close" + "".join(f"\n2024-03-{day} 09:00+09:00,10" for day in (11, 12, 13)))
    assert bars.time.tolist() == pd.date_range("2024-03-11", periods=3).tolist()


def test_a_minus_in_crsp_marks_a_midpoint(read):
    bars = read("PERMNO,date,PRC\n10107,20240112,38\n10107,20240116,-39", columns={"close": "PRC"})
    assert (bars.symbols, bars.close[:, 0].tolist()) == (("10107",), [38, 39])


def test_fields_of_unknown_names_are_not_taken_for_symbols(read):
    rows = [f"2024-01-{day};10,5;11,0;9,9;{10 + day % 2},0" for day in range(15, 31)]
    table = "\n".join(["Datum;Openen;Hoog;Laag;Slot", *rows])
    with pytest.raises(bw.DataError, match="seems to hold an open, a high, a low and a close"):
        read(table)
    with pytest.raises(bw.DataError, match="high: Hoog, low: Laag"):
        read(table, columns={"close": "Slot"})
    assert read(table, columns={"close": "Slot", "high": "Hoog", "low": "Laag"}).close[
        :2, 0
    ].tolist() == [11, 10]
    assert read(table, symbols=["Hoog", "Laag"]).close[0].tolist() == [11, 9.9]


def test_initials_among_many_symbols_are_symbols():
    names = [*"OHLC", *(f"S{number}" for number in range(20))]
    assert len(bw.Bars.from_frame(pd.DataFrame(1.0, DAYS, names)).symbols) == 24


@pytest.mark.parametrize("header", ["Date,A,Date,B", "Date,A,,B", "Date,Close,Date,Volume"])
def test_series_side_by_side_must_share_their_dates(read, header):
    first = f"{header}\n2024-01-12,10,2024-01-12,20\n"
    assert read(first + "2024-01-16,11,2024-01-16,21").close[:, 0].tolist() == [10, 11]
    with pytest.raises(bw.DataError, match="line 3: columns 1 and 3 hold different dates"):
        read(first + "2024-01-16,11,2024-01-15,21")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("1705017600,10,11,9,10.5,10.3,100,7\n1705104000,10,11,9,10,10.9,120,9", "not clearly"),
        ("1705017600,999,1002,1000,1001,5\n1705017660,1000,1003,1001,1002,9", "not clearly"),
        ("unix,close\n1.70502E+12,10\n1.7051E+12,11\n1.70519E+12,12", "rounded to six digits"),
        ("PERMNO,date,PRC,VOL\n10107,20240112,388.47,100", "no column that is clearly the close"),
        ("Date,Close\n202401,10\n202402,11", "'202401' is not a date"),
    ],
)
def test_lookalikes_are_refused(read, table, message):
    with pytest.raises(bw.DataError, match=message):
        read(table)


@pytest.mark.parametrize("padding", ["", ","])
def test_a_date_in_a_footer_neither_settles_nor_unsettles_the_order(read, padding):
    bars = read(f"Date,Close\n20240112,10\n16 Jan 2024,11\nUpdated 05/01/2024{padding}")
    assert bars.index.day.tolist() == [12, 16]
    with pytest.raises(bw.DataError, match="order of day"):
        read(f"Date,Close\n03/04/2020,10\n03/05/2020,11\nUpdated 25/05/2020{padding}")


def test_a_dividend_in_percent_is_not_cash(read):
    bars = read("Date,Close,Dividend (%)\n2024-01-12,100,2\n2024-01-16,100,2")
    assert bars.close[:, 0].tolist() == [100, 100]


@pytest.mark.parametrize(
    "table",
    [
        "Date,Time,Close\n2024-01-12,9,10\n2024-01-12,10,11",
        "date,close\n20240112 09:00:00 US/Eastern,10\n20240112 10:00:00 US/Eastern,11",
        "ticker,close,window_start\nA,10,1705050000000000000\nA,11,1705053600000000000",
    ],
)
def test_hours(read, table):
    assert read(table).local_time.astype("M8[m]").astype(str).tolist() == [
        "2024-01-12T09:00",
        "2024-01-12T10:00",
    ]


def test_periods_within_a_day_keep_their_hours():
    hours = pd.period_range("2024-01-12 09:00", periods=2, freq="h")
    assert bw.Bars.from_frame(pd.Series([10, 11], hours)).index.hour.tolist() == [9, 10]


@pytest.mark.parametrize("words", ["", ",Open Price,Last Price,Open Price,Last Price\n"])
def test_symbols_written_once_above_their_fields(read, words):
    bars = read(f",A,,B,\n{words}Dates,PX_OPEN,PX_LAST,PX_OPEN,PX_LAST\n1/16/2024,1,2,3,4")
    assert bars.symbols == ("A", "B")
    assert (bars.open.tolist(), bars.close.tolist()) == ([[1, 3]], [[2, 4]])


def test_footers_and_short_rows_stay_on_the_fast_road(read, monkeypatch):
    monkeypatch.delattr(text, "_read_ragged")
    table = 'Date,Close,Volume\n2024-01-12,10\n2024-01-16,11,5\nSource: us,,\n"As of 1 May, 11am"'
    np.testing.assert_equal(read(table).volume[:, 0], [np.nan, 5])
    with pytest.raises(bw.DataError, match=r"line 3 and .*line 6"):
        read(table + "\n2024-01-16,12,5")


def test_prices_in_32nds_are_not_read_as_thousands(tmp_path):
    path = tmp_path / "ZN.csv"
    path.write_text("Date,Close\n2024-01-02,110'165\n2024-01-03,110'310\n")
    with pytest.raises(bw.DataError, match="32nds"):
        bw.read_bars(path)
    assert bw.read_bars(path, decimal=".").close[:, 0].tolist() == [110165, 110310]


@pytest.mark.parametrize(("opens", "is_refused"), [("14:30", True), ("14:00", False)])
def test_markets_whose_bars_overlap_for_part_of_the_day(opens, is_refused):
    rows = [
        (time, symbol, 100)
        for day in pd.bdate_range("2024-01-08", periods=10).strftime("%F")
        for symbol, start, count in [("SAP", "08:00", 9), ("IBM", opens, 7)]
        for time in pd.date_range(f"{day} {start}", periods=count, freq="h")
    ]
    frame = pd.DataFrame(rows, columns=["time", "symbol", "close"])
    if is_refused:
        with pytest.raises(bw.DataError, match="seen early"):
            bw.Bars.from_frame(frame)
    else:
        assert bw.Bars.from_frame(frame).shape == (130, 2)
