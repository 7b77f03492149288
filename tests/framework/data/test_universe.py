"""`symbols`, `membership` and `resample` for any source, and completed coarser bars."""

import numpy as np
import pandas as pd
import pytest

import barwise as bw
from barwise.config.registry import Registry
from barwise.data import load_data
from helpers import make_bars, random_walk

SOURCE = """
import numpy as np
import barwise as bw

class Mine(bw.DataSource):
    def load(self):
        time = np.busday_offset("2024-01-01", np.arange(10))
        return bw.Bars(time, ["C", "BRK-B", "A"], 100 + np.arange(30.0).reshape(10, 3))

class Broken(bw.DataSource):
    def load(self):
        return 1 / 0

class Wrong(bw.DataSource):
    def load(self):
        return []
"""
MEMBERS = "ticker,start_date,end_date\nA,2020-01-01,2024-01-03\nA,2024-01-11,\nBRK.B,2024-01-08,\n"


@pytest.fixture
def load(tmp_path):
    (tmp_path / "mine.py").write_text(SOURCE)
    (tmp_path / "members.csv").write_text(MEMBERS + "GONE,2020-01-01,2024-01-05\n")
    return lambda **keys: load_data({"source": "mine.py:Mine"} | keys, Registry(tmp_path))


def run(folder, text):
    (folder / "run.yaml").write_text(text)
    return bw.run(folder / "run.yaml")


def test_symbols_come_out_sorted_from_any_source(load):
    assert load().symbols == ("A", "BRK-B", "C")
    bars = load(symbols=["C", "A"])
    assert (bars.symbols, bars.close[0].tolist()) == (("A", "C"), [102, 100])


def test_membership_includes_the_start_day_and_not_the_end_day(load):
    bars = load(membership="members.csv")
    assert bars.members.T.astype(int).tolist() == [
        [1, 1, 0, 0, 0, 0, 0, 0, 1, 1],
        [0, 0, 0, 0, 0, 1, 1, 1, 1, 1],
        [0] * 10,
    ]
    assert "never held: C." in bars.notes[0]
    assert "no prices: GONE." in bars.notes[1]


def test_the_baseline_holds_members_only(load, tmp_path):
    comparison = run(tmp_path, "data: {source: 'mine.py:Mine', membership: members.csv}")
    traded = comparison.results["naive"].fills
    assert traded.iloc[1][["time", "symbol"]].tolist() == [pd.Timestamp("2024-01-03"), "A"]
    assert traded["units"].iloc[:2].sum() == 0
    assert "C" not in set(traded["symbol"])


def test_a_coarser_bar_has_the_membership_known_at_its_open(load):
    bars = load(membership="members.csv", resample="weekly")
    assert bars.members[:, 0].tolist() == [True, False]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"symbols": ["BRKB"]}, "symbols: .*Did you mean 'BRK-B'"),
        ({"symbols": []}, "symbols: the list is empty"),
        ({"resampel": "weekly"}, "Did you mean 'resample'"),
        ({"resample": "7min"}, "resample: '7min' is not a period"),
        ({"resample": "1h"}, "already coarser"),
        ({"membership": "none.csv"}, "none.csv cannot be read"),
        ({"membership": "members.csv", "symbols": "C"}, "none of the symbols"),
        ({"source": "mine.py:Broken"}, r"(?s)Broken raised.*mine.py.*ZeroDivisionError"),
        ({"source": "mine.py:Wrong"}, "returned list, not Bars"),
    ],
)
def test_mistakes(load, keys, message):
    with pytest.raises(bw.BarwiseError, match=message):
        load(**keys)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("symbol,start,end\nA,2024-01-05,2024-01-02", "line 2: the end is before"),
        ("symbol,start,end\nA,2024-01-05,soon", "line 2: 'soon' is not a date"),
        ("symbol,start,end\nA,03/04/2020,", "order of day and month"),
        ("symbol,start\nA,2024-01-05", "needs the columns"),
    ],
)
def test_bad_membership_files(load, tmp_path, text, message):
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(bw.DataError, match=message):
        load(membership="bad.csv")


def test_tickers_in_yaml_and_csv_stay_text(tmp_path):
    tickers = ["000001", "0700", "NA", "NO", "NULL", "ON"]
    rows = [f"2024-01-0{day},{ticker},10" for day in (2, 3) for ticker in [*tickers, "700"]]
    (tmp_path / "p.csv").write_text("\n".join(["date,symbol,close", *rows]))
    comparison = run(tmp_path, "data: {path: p.csv, symbols: [ON, NO, 0700, 000001, NULL, NA]}")
    assert sorted(comparison.results["naive"].fills["symbol"]) == tickers


@pytest.mark.parametrize(("step", "count"), [("1D", 4), ("1h", 96)])
def test_the_end_date_keeps_its_whole_day(tmp_path, step, count):
    index = pd.date_range("2024-01-01", "2024-01-08", freq=step, tz="America/New_York")
    pd.DataFrame({"close": 10.0}, index).to_csv(tmp_path / "p.csv")
    comparison = run(tmp_path, "data: {path: p.csv}\nstart: 2024-01-02\nend: 2024-01-05")
    assert len(comparison.results["naive"].equity.loc["2024-01-02":]) == count


@pytest.mark.parametrize(
    ("period", "rule"), [("weekly", "W"), ("monthly", "ME"), ("quarterly", "QE"), ("yearly", "YE")]
)
def test_resampling_agrees_with_pandas(period, rule):
    fine = random_walk(400, symbols=2)
    is_gap = np.random.default_rng(0).random(fine.shape) < [0, 0.3]
    volume = np.where(is_gap, np.nan, fine.volume)
    fine = fine.replace(close=np.where(is_gap, np.nan, fine.close), volume=volume)
    how = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum"}
    coarse = fine.resample(period)
    for column, (_, frame) in enumerate(fine.to_frame().groupby("symbol")):
        expected = frame.resample(rule, on="time").agg(how).dropna()
        found = np.column_stack([getattr(coarse, name)[:, column] for name in how])
        np.testing.assert_array_equal(found[~np.isnan(found[:, 3])], expected)
    assert coarse.time.tolist() == fine.index.to_series().resample(rule).last().tolist()


def test_intraday_bars_are_grouped_on_the_markets_clock():
    time = np.arange("2024-11-03T03:00", "2024-11-03T08:00", 30, dtype="datetime64[m]")
    bars = bw.Bars(time, ["A"], np.arange(1.0, 11), timezone="America/New_York")
    assert bars.resample("1h").close[:, 0].tolist() == [2, 4, 6, 8, 10]  # 01:00 comes twice
    daily = bars.resample("daily")
    assert (daily.close[:, 0].tolist(), daily.timezone) == ([2, 10], None)
    assert daily.time[0] == np.datetime64("2024-11-02")


def test_the_hour_in_progress_is_not_seen():
    closes = [98, 99, 100, 104, 106, 108, 110, 111]
    ends = np.arange("2024-01-02T09:30", "2024-01-02T11:30", 15, dtype="datetime64[m]")
    by_end = make_bars(ends, A=closes).completed("1h", stamped="end")
    np.testing.assert_array_equal(by_end[:, 0], [np.nan, np.nan, 100, 100, 100, 100, 110, 110])
    by_start = make_bars(ends - np.timedelta64(15, "m"), A=closes).completed("1h")
    np.testing.assert_array_equal(by_start, by_end)
    hourly = make_bars(ends, A=closes).resample("1h", stamped="end")
    assert (hourly.time[0], hourly.close[0, 0]) == (np.datetime64("2024-01-02T10:00"), 100)


def test_december_is_not_seen_on_the_thirtieth():
    bars = make_bars(["2024-11-29", "2024-12-30", "2024-12-31", "2025-01-02"], A=[1, 2, 3, 4])
    np.testing.assert_array_equal(bars.completed("monthly")[:, 0], [1, 1, 3, 3])
    alone = make_bars(["2024-11-29", "2024-12-26", "2024-12-27", "2024-12-30"], A=[1, 2, 3, 4])
    assert alone.completed("monthly")[:, 0].tolist() == [1, 1, 1, 1]


@pytest.mark.parametrize("period", ["weekly", "monthly", "quarterly", "yearly"])
def test_a_scheduled_strategy_sees_the_period_that_just_ended(period):
    seen = {}

    class Latest(bw.Strategy):
        schedule = period

        def features(self, bars):
            return {"ended": bars.completed(period)}

        def on_bar(self, market, account):
            seen[len(market) - 1] = market["ended"][-1, 0]

    bars = random_walk(600)
    bw.simulate(Latest(), bars)
    ends = np.flatnonzero(~bars.index.to_period(period[0].upper()).duplicated("last"))[:-1]
    assert list(seen.items())[:-1] == [(end, bars.close[end, 0]) for end in ends]


def test_completed_bars_do_not_depend_on_where_the_data_ends():
    def average(bars):
        return bars.completed("weekly", lambda weekly: bw.sma(weekly.high, 2))

    class Weekly(bw.Strategy):
        def features(self, bars):
            return {"average": average(bars)}

        def on_bar(self, market, account):
            account.target(market.close[-1] > market["average"][-1])

    bars = random_walk(40)
    assert average(bars)[10, 0] == pytest.approx((bars.high[:5].max() + bars.high[5:10].max()) / 2)
    for count in range(1, 40):
        np.testing.assert_array_equal(average(bars.head(count)), average(bars)[:count])
    assert len(bw.simulate(Weekly(), bars).fills)


def test_a_path_in_place_of_the_section_is_explained(tmp_path):
    with pytest.raises(bw.SettingError, match=r"\{path: prices.csv\}"):
        load_data("prices.csv", Registry(tmp_path))


def test_a_field_asked_for_as_an_extra_column_is_explained():
    with pytest.raises(bw.DataError, match=r"Write bars\.close"):
        bw.Bars(["2024-01-02"], ["A"], [1.0])["close"]


def test_a_coarse_bar_has_an_open_only_if_its_first_bar_has():
    bars = random_walk(10)
    opens = np.where(np.arange(10)[:, np.newaxis] == 5, np.nan, bars.open)
    weekly = bars.replace(open=opens).resample("weekly")
    np.testing.assert_equal(weekly.real_open[:, 0], [bars.open[0, 0], np.nan])
