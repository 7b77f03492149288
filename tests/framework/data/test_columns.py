"""Every column has a role, is kept as an extra, or is named as ignored."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import barwise as bw
from barwise.data.options import ReadOptions
from barwise.data.reading import read_frame
from helpers import random_walk, read_table, weekdays

NAN = np.nan
# A dividend of 1 on the third day, and a 2-for-1 split on the fifth.
CLOSE = [100, 101, 100, 102, 51, 52, 53]
TOTAL = [100, 101, 101, 103.02, 103.02, 105.04, 107.06]
FACTOR = np.array([1, 1, 1.01, 1.01, 2.02, 2.02, 2.02])
COLUMNS = {
    "adj_close": np.array(TOTAL) / 2.02,
    "adj_factor": FACTOR,
    "prev_close": [99, 100, 100, 100, 51, 51, 52],
    "total_return": [NAN, 0.01, 0, 0.02, 0, 1 / 51, 1 / 52],
}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("adj_factor", FACTOR),
        ("CFACPR", 2.02 / FACTOR),
        ("AdjustmentFactor", [1, 1, 1 / 1.01, 1, 0.5, 1, 1]),
        ("pre_close", COLUMNS["prev_close"]),
        ("RET", ["C", *COLUMNS["total_return"][1:]]),
    ],
)
def test_known_columns_that_tell_of_actions_are_used(name, values):
    bars = read_table({"Close": CLOSE, name: values})
    assert bars.close[:, 0] == approx(TOTAL)
    assert bars.close[:, 0] / bars.share_factor[:, 0] == approx(CLOSE)
    assert (name in bars.extras) == (name in ("pre_close", "RET"))


@pytest.mark.parametrize("role", COLUMNS)
def test_unknown_columns_that_tell_of_actions_are_refused_with_remedies_that_work(role):
    table = {"Close": CLOSE, "X": COLUMNS[role]}
    with pytest.raises(bw.DataError, match=f"columns: {{{role}: X}}.*{{{role}: null}}"):
        read_table(table)
    assert read_table(table, columns={role: "X"}).close[:, 0] == approx(TOTAL)
    assert read_table(table, columns={role: None}).close[:, 0].tolist() == CLOSE


def test_an_unknown_adjusted_close_is_found_by_its_dividends_alone():
    with pytest.raises(bw.DataError, match="adj_close: Ajustado"):
        read_table({"Close": [100, 101, 100, 102, 103], "Ajustado": [99, 99.99, 100, 102, 103]})


def test_columns_without_a_header_are_judged_too(read):
    rows = zip(weekdays(7), CLOSE, [1, 1, 1, 1, 2, 1, 1], COLUMNS["adj_close"], strict=True)
    text = "".join(f"{str(d)[:10]},{c},{c + 1},{c - 1},{c},900,{s},0,{a}\n" for d, c, s, a in rows)
    with pytest.raises(bw.DataError, match="adj_close: column 9"):
        read(text)
    assert read(text, columns={"adj_close": "column 9"}).close[:, 0] == approx(TOTAL)


def test_a_factor_beside_adjusted_closes_is_refused():
    with pytest.raises(bw.DataError, match=r"row 4.*adj_factor: null"):
        read_table({"Close": TOTAL, "adj_factor": FACTOR})


def test_an_unadjusted_close_gives_the_shares_as_traded():
    bars = read_table({"close": COLUMNS["adj_close"], "closeunadj": CLOSE})
    assert bars.close[:, 0] == approx(TOTAL)
    assert bars.share_factor[:, 0] == approx(FACTOR)


def test_columns_that_only_resemble_a_role_change_nothing():
    close = random_walk(300).close[:, 0].copy()
    close[150:] *= 0.7  # a real crash
    series = pd.Series(close)
    table = {
        "Close": close,
        "ret": np.log(series).diff(),
        "Market cap": close * 1e6,
        "EPS": np.repeat([2.0, 3, 1, 2, 4, 2], 50),
        "Bid": close - 0.01,
        "Ask": close + 0.01,
        "Top": series.rolling(20).max(),
        "Bottom": series.rolling(20).min(),
        "Yearly low": series.expanding().min(),
        "Mean": series.rolling(5).mean(),
    }
    bars = read_table(table)
    assert bars.close[:, 0].tolist() == close.tolist()
    assert len(bars.extras) == 9


def test_a_missing_row_is_no_dividend():
    frame = pd.DataFrame({"Close": [10, 11, 10, 10.5, 11], "Prev Close": [9, 10, 11, 10, 10.5]})
    bars = bw.Bars.from_frame(frame.set_index(weekdays(5)).drop(weekdays(5)[2]))
    assert bars.close[:, 0].tolist() == [10, 11, 10.5, 11]


def test_a_ticker_that_passes_to_another_firm(read):
    text = "PERMNO,date,TICKER,Close\n1,20240304,X,10\n1,20240305,Y,11\n2,20240305,X,90"
    np.testing.assert_equal(read(text).close, [[10, NAN], [11, 90]])


def test_a_range_under_other_names():
    table = {"Close": [100, 100, 101, 110], "top": [101, 101, 102, 111], "floor": [99, 99, 90, 101]}
    with pytest.raises(bw.DataError, match="high: top, low: floor"):
        read_table(table)
    assert read_table(table, columns={"high": "top", "low": "floor"}).low[2, 0] == 90
    assert read_table(table, columns={"high": None, "low": None})["floor"][2, 0] == 90


@pytest.mark.parametrize(
    "volume", [{"Volume (USD)": 500}, {"total_volume": 500, "market_cap": 1e6}, {"Volume": 2}]
)
def test_volume_is_in_units(volume):
    assert read_table({"price": [250, 250]} | volume).volume[:, 0].tolist() == [2, 2]


def test_a_volume_worth_more_than_the_market_cap():
    table = {"Close": [250, 250], "Volume": 500, "Market Cap": 10_000}
    with pytest.raises(bw.DataError, match="money_volume: Volume"):
        read_table(table)
    assert read_table(table, columns={"money_volume": "Volume"}).volume[0, 0] == 2
    assert read_table(table, columns={"volume": "Volume"}).volume[0, 0] == 500


def test_a_volume_is_not_taken_for_a_symbol():
    volume = np.random.default_rng(0).lognormal(13, 0.4, 60).round()
    with pytest.raises(bw.DataError, match="'Hacim' moves like a volume"):
        read_table({"Fiyat": random_walk(60).close[:, 0], "Hacim": volume})


def test_chinese_headers_beside_large_numbers(read):
    rows = "2024/8/15,50,1321404021,2.4E+12\n2024/8/16,51,1207437435,2E+12"
    text = f"日期,收盘价,成交金额,总市值\n{rows}"
    assert read(text).close[:, 0].tolist() == [50, 51]
    assert read(text.replace("收盘价", "甲")).shape == (2, 3)


def test_values_of_days_without_a_bar_are_seen_from_the_next(read):
    bars = read("""
        Date,Close,EPS,Guidance
        2024-03-01,10,,
        2024-03-02,,1.5,raised
        2024-03-04,11,,
        2024-03-05,12,,cut
        """)
    np.testing.assert_equal(bars["EPS"][:, 0], [NAN, 1.5, NAN])
    np.testing.assert_equal(bars["Guidance"][:, 0], [NAN, 1, 0])
    assert bars.labels == {"Guidance": ("cut", "raised")}


def test_a_date_among_intraday_bars_is_seen_the_day_after(read):
    bars = read("""
        Time,Close,EPS
        2024-03-04 00:00,,2
        2024-03-04 10:00,10,
        2024-03-04 11:00,11,
        2024-03-05 10:00,12,
        """)
    np.testing.assert_equal(bars["EPS"][:, 0], [NAN, NAN, 2])


def test_groups_are_numbered_alike_across_files(tmp_path):
    (tmp_path / "A.csv").write_text("Date,Close,View\n2024-01-15,1,sell\n2024-01-16,1,hold")
    (tmp_path / "B.csv").write_text("Date,Close,View\n2024-01-15,1,buy\n2024-01-16,1,sell")
    bars = bw.read_bars(tmp_path)
    assert bars.labels["View"] == ("buy", "hold", "sell")
    assert bars["View"].tolist() == [[2, 0], [1, 2]]


def test_ignored_columns_are_named():
    frame = pd.DataFrame({"Close": [1, 2], "Adj Open": 1, "Unit": "USD"}, weekdays(2))
    facts = read_frame(frame, ReadOptions()).facts["The frame"]
    assert facts["ignored columns"] == "'Adj Open', 'Unit'"
