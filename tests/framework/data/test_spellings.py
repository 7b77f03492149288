"""Dates, times and numbers, however they are written."""

import csv
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import barwise as bw


def times(bars):
    return [str(time) for time in bars.time.astype("datetime64[m]")]


def closes_at(*stamps):
    return "Date,Close\n" + "".join(f"{stamp},10\n" for stamp in stamps)


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("1\u202f234,5", 1234.5),
        ("12,34,567.5", 1234567.5),
        ("0,123", 0.123),
        ("1,234,567", 1234567),
        ("1.234", 1.234),
        ("R$ 12,50", 12.5),
        ("12.5 USD", 12.5),
        ("-$37.63", -37.63),
        ("($37.63)", -37.63),
        ("\u221237.63", -37.63),
        ("380.11K", 380110),
        ("2,5E-05", 0.000025),
    ],
)
def test_numbers(read, written, value):
    assert read(f'Date,Close\n2024-01-12,"{written}"\n').close.item() == value


@pytest.mark.parametrize(
    ("text", "with_point", "with_comma"),
    [
        ('Date,Close\n2024-01-12,"1,234"', 1234, 1.234),
        ("Date;Close\n2024-01-12;1.234", 1.234, 1234),
    ],
)
def test_an_unclear_decimal_mark_is_never_guessed(read, text, with_point, with_comma):
    with pytest.raises(bw.DataError, match=r"line 2: '1.234'.*`decimal`"):
        read(text)
    assert read(text, decimal=".").close.item() == with_point
    assert read(text, decimal=",").close.item() == with_comma


def test_one_late_cell_settles_the_style_of_all(read):
    days = pd.date_range("2000-01-01", periods=150, freq="MS").strftime("%d/%m/%Y")
    text = "Date\tClose\n" + "".join(f"{day}\t1.234\n" for day in days) + "13/07/2012\t1.234,5\n"
    bars = read(text)
    assert (times(bars)[1], bars.close[0, 0]) == ("2000-02-01T00:00", 1234)


def test_two_decimal_marks_in_one_file_are_refused(read):
    with pytest.raises(bw.DataError, match=r"line 4: '1,5'"):
        read("Date;Close\n2024-01-10;1.5\n2024-01-11;1.5\n2024-01-12;1,5")


def test_an_unclear_order_of_day_and_month_is_never_guessed(read):
    text = closes_at("03/04/2020", "03/05/2020")
    with pytest.raises(bw.DataError, match=r"line 2: .*'03/04/2020'.*`date_format`"):
        read(text)
    assert times(read(text, date_format="%d/%m/%Y"))[0] == "2020-04-03T00:00"
    assert times(read(text, date_format="%m/%d/%Y"))[0] == "2020-03-04T00:00"
    with pytest.raises(bw.DataError, match="`date_format`"):
        read(closes_at("31/12/19", "31/12/20", "31/12/21"))
    with pytest.raises(bw.DataError, match=r"line 4: '01/15/2020' is not a date"):
        read(closes_at("13/01/2020", "14/01/2020", "01/15/2020"))


@pytest.mark.parametrize(
    ("written", "date_format", "meant"),
    [
        ("12/31/65", None, "1965-12-31T00:00"),
        ("12/31/65", "%m/%d/%y", "1965-12-31T00:00"),
        ("3 févr. 2024", None, "2024-02-03T00:00"),
        ("3. März 2024", None, "2024-03-03T00:00"),
        ("March 3rd 2024", None, "2024-03-03T00:00"),
        ("2024年3月4日", None, "2024-03-04T00:00"),
        ("2024-03", None, "2024-03-01T00:00"),
        ("202403", "%Y%m", "2024-03-01T00:00"),
        ("04032024", "%d%m%Y", "2024-03-04T00:00"),
        ("202403040930", None, "2024-03-04T09:30"),
        ("20240304093000", None, "2024-03-04T09:30"),
        ("20240304 093000", None, "2024-03-04T09:30"),
        ("3/14/2024 12:05 AM", None, "2024-03-14T00:05"),
        ("3/14/2024 1:05:00 PM", None, "2024-03-14T13:05"),
        ("04/03/2024 09:30", "%d/%m/%Y", "2024-03-04T09:30"),
        ("04/03/2024 09:30", "%d/%m/%Y %H:%M", "2024-03-04T09:30"),
        ("04/03/2024 09h30", "%d/%m/%Y %Hh%M", "2024-03-04T09:30"),
        ("2024-03-04T09:30:00.000Z", None, "2024-03-04T09:30"),
        ("2024-03-04T09:30:00+0530", None, "2024-03-04T04:00"),
        ("14.03.2024 09:30:00.000 GMT-0400", None, "2024-03-14T13:30"),
    ],
)
def test_dates(read, written, date_format, meant):
    assert times(read(closes_at(written), date_format=date_format)) == [meant]


@pytest.mark.parametrize("clocks", [("09:30", "10:00"), ("930", "1000"), ("093000", "100000")])
def test_separate_date_and_time_columns(read, clocks):
    text = "Date,Time,Close\n" + "".join(f"20240304,{clock},10\n" for clock in clocks)
    assert times(read(text)) == ["2024-03-04T09:30", "2024-03-04T10:00"]


def test_epochs_on_both_sides_of_1970(read):
    bars = read(closes_at(-86_400_000 * 365, 86_400_000, 1_705_017_600_000))
    assert times(bars) == ["1969-01-01T00:00", "1970-01-02T00:00", "2024-01-12T00:00"]


@pytest.mark.parametrize(
    ("stamps", "timezone"),
    [
        (["2024-03-11 00:00:00+09:00", "2024-03-12 00:00:00+09:00"], None),
        (["2024-03-11 00:00:00+09:00", "2024-03-12 00:00:00+09:00"], "America/New_York"),
        (["2024-03-11 15:00:00+09:00", "2024-03-12 15:00:00+09:00"], None),
        (["2024-03-10 15:00:00Z", "2024-03-11 15:00:00Z"], "Asia/Tokyo"),
    ],
)
def test_a_daily_bar_keeps_its_local_date(read, stamps, timezone):
    bars = read(closes_at(*stamps), timezone=timezone)
    assert (times(bars), bars.timezone) == (["2024-03-11T00:00", "2024-03-12T00:00"], None)


def test_daily_bars_on_the_eve_in_utc_need_their_zone(read):
    with pytest.raises(bw.DataError, match=r"line 2: .*Sunday.*`timezone`"):
        read(closes_at("2024-03-10 15:00:00Z", "2024-03-11 15:00:00Z"))


def test_new_york_across_the_change_of_clocks(read):
    local = ["2024-03-08 09:30", "2024-03-11 09:30", "2024-03-11 09:31"]
    index = pd.DatetimeIndex(local, tz="America/New_York")
    for bars in (
        read(closes_at(*local), timezone="America/New_York"),
        read(closes_at(*index)),
        read(closes_at(*index.tz_convert("UTC")), timezone="America/New_York"),
        bw.Bars.from_frame(pd.DataFrame({"close": 10.0}, index)),
    ):
        assert times(bars) == ["2024-03-08T14:30", "2024-03-11T13:30", "2024-03-11T13:31"]
        assert bars.timezone == "America/New_York"
    assert read(closes_at(*local)).timezone is None


def test_a_fixed_offset_is_the_markets_clock(read):
    bars = read(closes_at("2024-03-11 08:00+09:00", "2024-03-11 10:00+09:00"))
    assert times(bars)[0] == "2024-03-10T23:00"
    assert bars.local_time[0] == np.datetime64("2024-03-11T08:00")


@pytest.mark.parametrize(
    ("stamps", "timezone", "message"),
    [
        (["2024-11-03 00:30", "2024-11-03 01:30"], "America/New_York", "line 3: the clocks"),
        (["2024-03-11 09:30Z", "2024-03-11 09:31"], None, "line 3: .*`timezone`"),
        (["2024-03-11"], "New York", "timezone: there is no time zone"),
    ],
)
def test_unclear_times_are_refused(read, stamps, timezone, message):
    with pytest.raises(bw.BarwiseError, match=message):
        read(closes_at(*stamps), timezone=timezone)


def test_daily_bars_among_intraday_ones_are_refused(read):
    with pytest.raises(bw.DataError, match="D has daily bars among intraday ones"):
        read("""
            Time,Symbol,Close
            2024-03-11,D,5
            2024-03-12,D,5
            2024-03-11 09:30,M,5
            2024-03-11 09:31,M,5
            """)


NUMBER_STYLES = [
    lambda x: f"{x:.2f}",
    lambda x: f"${x:,.2f}",
    lambda x: f"{x:.2f}".replace(".", ","),
    lambda x: f"{x:,.2f} €".translate(str.maketrans(",.", ".,")),
    lambda x: f"{x:,.2f}".replace(",", "'"),
    lambda x: f"{x:.8e}",
]
DATE_STYLES = [
    "%Y-%m-%d",
    "%Y%m%d",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%b %d, %Y",
    "%d-%B-%y",
    1,
    1000,
    10**6,
]


@settings(max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    write_number=st.sampled_from(NUMBER_STYLES),
    date_style=st.sampled_from(DATE_STYLES),
    clock=st.sampled_from(["", " %H:%M", " %I:%M:%S %p"]),
    separator=st.sampled_from(",;\t|"),
    case=st.sampled_from([str.lower, str.upper, str.title]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    title=st.sampled_from([[], [["Prices, as of 2024-05-01"], []]]),
    footer=st.sampled_from([[], [[], ["Downloaded 05/01/2024"]], [["Updated 05/01/2024"]]]),
)
def test_random_bars_in_random_spellings(
    tmp_path_factory,
    seed,
    write_number,
    date_style,
    clock,
    separator,
    case,
    quoting,
    line_end,
    title,
    footer,
):
    rng = np.random.default_rng(seed)
    step = timedelta(hours=7 if clock else 24)
    start = datetime(int(rng.integers(1990, 2024)), int(rng.integers(1, 13)), 13, tzinfo=UTC)
    stamps = [start + step * number for number in range(rng.integers(2, 70))]
    shape = (len(stamps), 2)
    low, open, close, high = np.sort(rng.integers(90_000, 120_000, (4, *shape)) / 100, axis=0)
    fields = {"open": open, "high": high, "low": low, "close": close}
    fields["volume"] = rng.integers(0, 10**7, shape).astype(float)

    def write_time(stamp):
        is_epoch = isinstance(date_style, int)
        return int(stamp.timestamp()) * date_style if is_epoch else f"{stamp:{date_style}{clock}}"

    rows = [
        [write_time(stamp), symbol, *(write_number(each[row, column]) for each in fields.values())]
        for row, stamp in enumerate(stamps)
        for column, symbol in enumerate(["AB", "NA"])
    ]
    rng.shuffle(rows)
    order = rng.permutation(7)
    table = [
        [row[c] for c in order] for row in [list(map(case, ["date", "symbol", *fields])), *rows]
    ]
    table.insert(rng.integers(1, len(table)), [])
    path = tmp_path_factory.getbasetemp() / "random.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator, quoting=quoting, lineterminator=line_end)
        writer.writerows(title + table + footer)

    bars = bw.read_bars(path)
    assert bars.symbols == ("AB", "NA")
    assert bars.time.tolist() == [stamp.replace(tzinfo=None) for stamp in stamps]
    for name, values in fields.items():
        np.testing.assert_array_equal(getattr(bars, name), values)
