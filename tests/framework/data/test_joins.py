"""A value of a side file is seen from the first close at which it was known, and no sooner."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_equal

import barwise as bw

NAN = np.nan
DAYS = pd.bdate_range("2024-03-07", periods=5)  # Thursday to Wednesday
HOURS = pd.to_datetime([f"2024-03-0{day} {hour}:00" for day in (4, 5) for hour in (10, 11, 12)])


@pytest.fixture
def join(tmp_path):
    def join(text, time=DAYS, data=None, **keys):
        (tmp_path / "side.csv").write_text(text)
        prices = pd.DataFrame({"A": 10.0, "B.X": 20.0}, time)
        return bw.Bars.from_frame(
            prices, join=[{"path": tmp_path / "side.csv"} | keys], **data or {}
        )

    return join


def test_each_symbol_has_its_latest_known_value(join):
    bars = join("date,ticker,eps,pe\n2024-03-09,A,2,\n2023-12-01,A,1,9\n2024-03-12,B-X,3,\n")
    assert_equal(bars["eps"].T, [[1, 1, 2, 2, 2], [NAN, NAN, NAN, 3, 3]])
    assert_equal(bars["pe"][:, 0], [9] * 5)


@pytest.mark.parametrize(
    ("keys", "seen"),
    [
        ({}, [5, 5, 5, 5, 5]),
        ({"lag": "1 day"}, [NAN, 5, 5, 5, 5]),
        ({"lag": "2 hours"}, [NAN, 5, 5, 5, 5]),
        ({"max_age": "4 days"}, [5, 5, 5, NAN, NAN]),
        ({"lag": "2 days", "max_age": "3 days"}, [NAN, NAN, 5, 5, NAN]),
    ],
)
def test_lag_and_age_of_a_series_that_is_not_traded(join, keys, seen):
    bars = join("Date,rate\n2024-03-07,5", **keys)
    assert bars.symbols == ("A", "B.X")
    assert_equal(bars["rate"].T, [seen, seen])


def test_a_month_after_a_months_end_is_a_months_end(join):
    bars = join("Date,cpi\n2024-04-30,3", pd.bdate_range("2024-05-30", periods=2), lag="1 month")
    assert_equal(bars["cpi"][:, 0], [NAN, 3])


def test_months_that_were_known_on_their_first_day(join):
    assert join("Date,x\n2024-02-01,1\n2024-03-01,2", lag="0 days")["x"][0, 0] == 2


def test_a_download_with_a_row_for_its_ticker(join):
    bars = join("Price,Close,Volume\nTicker,^VIX,^VIX\nDate,,\n2024-03-07,14,0", prefix="VIX ")
    assert bars["VIX Close"][0].tolist() == [14, 14]


def test_text_becomes_groups_which_may_change(join):
    constant = join("Symbol,Sector\nA,Tech\nB.X,Energy\nZ,Food")
    assert constant.labels == {"Sector": ("Energy", "Food", "Tech")}
    assert constant["Sector"].tolist() == [[2, 0]] * 5
    assert constant.to_frame()["Sector"][:2].tolist() == ["Tech", "Energy"]
    changing = join("Symbol,Date,Sector\nA,2020-01-15,Tech\nA,2024-03-11,Media")
    assert changing["Sector"][:, 0].tolist() == [1, 1, 0, 0, 0]
    assert changing.notes[-1].endswith("has no value for B.X.")


@pytest.mark.parametrize(
    ("time", "data", "first"),
    [
        ("2024-03-04", {}, 3),
        ("2024-03-04 11:59", {}, 1),
        ("2024-03-04 12:00", {}, 2),
        ("2024-03-04 12:01", {}, 2),
        ("2024-03-04 12:00", {"stamped": "end"}, 2),
        ("2024-03-04 16:59Z", {"timezone": "America/New_York"}, 1),
        ("2024-03-04", {"timezone": "Pacific/Auckland"}, 3),
    ],
)
def test_on_intraday_bars(join, time, data, first):
    assert np.isnan(join(f"time,x\n{time},1", HOURS, data)["x"][:, 0]).sum() == first


@pytest.mark.parametrize(
    ("clock", "calendar", "first"), [("15:59", "XNYS", 0), ("16:05", "XNYS", 1), ("08:00", None, 1)]
)
def test_a_time_of_day_on_daily_bars(join, clock, calendar, first):
    bars = join(f"time,x\n2024-03-07 {clock},1", data={"calendar": calendar})
    assert np.isnan(bars["x"][:, 0]).sum() == first


FILINGS = """ticker,item,period_end,filed,amount
A,Sales,2022-12-31,2024-03-08,90
A,Sales,2023-12-31,2024-03-08,100
A,Debt,2023-12-31,2024-03-08,7
A,Sales,2022-12-31,2024-03-12,91
"""


def test_a_row_for_each_item_and_period(join):
    with pytest.raises(bw.DataError, match=r"'period_end' and 'filed'.*\{time: filed\}"):
        join(FILINGS)
    columns = {"time": "filed", "name": "item", "value": "amount"}
    with pytest.raises(bw.DataError, match=r"line 3: .*second 'Sales' of A.*differ in period_end"):
        join(FILINGS, columns=columns)
    bars = join(FILINGS, columns=columns | {"period": "period_end"})
    assert_equal([bars[name][:, 0] for name in bars.extras], [[NAN] + [7] * 4, [NAN] + [100] * 4])


def test_amounts_and_remarks_are_not_taken_for_dates(join):
    bars = join(
        "Date,Symbol,x,y\n2024-03-07,A,416161000000,about 1.25\n2024-03-08,A.,9.21,2\n"
        "2024-03-11,A,1,3"
    )
    assert_equal([bars["x"][:2, 0], bars["y"][:2, 0]], [[416161000000, 9.21], [NAN, 2]])


def test_rows_and_columns_can_be_chosen(join):
    text = "Date,Venue,Rate,Open\n2024-03-07,x,1,true\n2024-03-07,y,2,false"
    bars = join(text, where={"Venue": "y"}, prefix="y_")
    assert {name: table[0, 0] for name, table in bars.extras.items()} == {"y_Rate": 2, "y_Open": 0}
    assert list(join(text, where={"Venue": "x"}, keep=["Rate"]).extras) == ["Rate"]


def test_a_column_for_each_symbol_is_named_after_its_file(join):
    assert join("Date,B.X,A,Z\n2024-03-07,1,2,3")["side"][0].tolist() == [2, 1]


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("Date,x\n2024-03-07,1", {"lag": 1}, r"join.0.lag: .*1 day"),
        ("Date,x\n2024-03-07,1", {"lagg": "1 day"}, "Did you mean 'lag'"),
        ("Date,x\n2024-03-07,1", {"keep": ["y"]}, "has no 'y'"),
        ("Date,x\n2024-03-07,1", {"where": {"x": "2"}}, "no row has '2'"),
        ("Date,x\n2025-03-07,1", {}, "no value that is known on any bar"),
        ("Date,x\n2024-03-07,1\n2024-13-45,2\n2024-03-08,3", {}, "line 3: .*not a date"),
        ("Date,x\n", {}, "no rows"),
        ("2024-03-07,1.5\n2024-03-08,2.5", {}, "no header"),
        ("Date,Symbol,x\n2024-03-07,VIX,1", {}, "symbol: null"),
        ("Symbol,Sector\nA,Tech", {"lag": "1 day"}, "no dates"),
        ("Symbol,Sector\nA,Tech\nA,Food", {}, "second 'Sector' of A"),
        ("Date,cpi\n2024-01-01,1\n2024-02-01,2", {}, "first of a month.*`0 days`"),
        ("Date,eps\n2023-09-30,1\n2023-12-31,2", {}, "end of a quarter"),
        ("Symbol,Year,eps\nA,2024,1", {}, "'Year' but no dates"),
        ("Symbol,Period end,x\nA,2023-12-31,1", {}, "set `lag`"),
    ],
)
def test_mistakes(join, text, keys, message):
    with pytest.raises(bw.BarwiseError, match=message):
        join(text, **keys)


def test_zones_must_be_known_on_both_sides(join):
    with pytest.raises(bw.SettingError, match="`timezone` of the prices"):
        join("time,x\n2024-03-04 17:00Z,1", HOURS)


def test_a_frame_and_a_clash_of_names():
    prices, side = pd.DataFrame({"A": 10.0}, DAYS), {"frame": pd.Series([1, 2], DAYS[3:], name="x")}
    assert_equal(bw.Bars.from_frame(prices, join=[side])["x"][2:, 0], [NAN, 1, 2])
    with pytest.raises(bw.SettingError, match=r"join.1: .*`prefix`"):
        bw.Bars.from_frame(prices, join=[side, side])


def test_a_run_file_joins_beside_itself_and_the_check_sees_a_peek(tmp_path):
    class Peek(bw.Strategy):
        def features(self, bars):
            return {"next": np.roll(bars["vix"], -1, axis=0)}

    pd.DataFrame({"Close": 10.0}, DAYS).to_csv(tmp_path / "A.csv")
    pd.DataFrame({"vix": [20, 21, 25, 23, 22]}, DAYS).to_csv(tmp_path / "vix.csv")
    (tmp_path / "run.yaml").write_text("data: {path: ., join: [{path: vix.csv}]}")
    assert list(bw.run(tmp_path / "run.yaml")["naive"].positions) == ["A"]
    bars = bw.read_bars(tmp_path / "A.csv", join=[{"path": tmp_path / "vix.csv"}])
    with pytest.raises(bw.LookAheadError):
        bw.simulate(Peek(), bars)


def test_a_side_file_of_bars_is_seen_when_they_close():
    time = pd.date_range("2024-01-02", periods=60, freq="10min")
    prices = pd.DataFrame({"Close": 100.0 + np.arange(60)}, time)

    def seen(rows, **keys):
        side = pd.DataFrame({"Date": time, "other": np.arange(60.0)})[::rows]
        return bw.Bars.from_frame(prices, symbol="A", join=[{"frame": side, **keys}])["other"][:, 0]

    assert seen(1).tolist() == list(range(60))
    with pytest.raises(bw.DataError, match="`lag: 1800 seconds`"):
        seen(3)
    assert seen(3, lag="1800 seconds")[2:6].tolist() == [0, 0, 0, 3]
    assert seen(3, lag="0 seconds")[2:6].tolist() == [3, 3, 3, 6]
