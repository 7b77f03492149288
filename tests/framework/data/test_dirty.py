"""Slips are mended and counted, contradictions refused, and suspects named."""

import pytest

import barwise as bw
from barwise.data.anomalies import find_anomalies
from helpers import make_bars

OHLC = "Date,Open,High,Low,Close\n2024-01-11,100,101,99,100\n"


@pytest.mark.parametrize(
    ("written", "mended", "note"),
    [
        ("100,101,99,101.01", [100, 101.01, 99, 101.01], "Ranges were widened"),
        ("98.5,101,99,100", [98.5, 101, 98.5, 100], "Ranges were widened"),
        ("0,101,99,100.5", [100.5, 101, 99, 100.5], "Zero opens"),
        ("100,101,0,100.5", [100, 101, 100, 100.5], "Zero lows"),
        (",101,99,100.5", [100.5, 101, 99, 100.5], "Missing opens"),
    ],
)
def test_slips_are_mended_and_counted(read, written, mended, note):
    bars = read(f"{OHLC}2024-01-12,{written}")
    assert bars.to_frame().iloc[1, 2:6].tolist() == mended
    (only,) = bars.notes
    assert only.startswith(note)
    assert ": 1, the first at" in only and only.endswith("X.csv, line 3.")


def test_a_cent_is_a_slip_even_in_a_penny_stock(read):
    assert read("Date,High,Low,Close\n2024-01-12,0.05,0.04,0.06").high.item() == 0.06


@pytest.mark.parametrize("written", ["100,101,99,110", "90,101,99,100", "100,95,105,100"])
def test_contradictions_are_refused_with_file_and_line(read, written):
    text = f"{OHLC}2024-01-12,{written}"
    with pytest.raises(bw.DataError, match=r"X.csv, line 3: .* outside the range"):
        read(text)
    assert "widened" in read(text, tolerance=0.2).notes[0]


@pytest.mark.parametrize("wrong_close", [30, 40.8])
def test_a_close_that_belongs_to_other_prices(read, wrong_close):
    rows = "".join(f"2024-01-{day},41.5,42.5,41,{wrong_close},42\n" for day in range(10, 30))
    text = "Date,Open,High,Low,Close,Adj Close\n" + rows
    with pytest.raises(bw.DataError, match=r"line 2: the close .*columns: \{close: Adj Close\}"):
        read(text)
    bars = read(text, columns={"close": "Adj Close"})
    assert (bars.close[0, 0], bars.extras) == (42, {})
    swapped = read(text, columns={"close": "Adj Close", "adj_close": "Close"})
    assert swapped.close[0, 0] == pytest.approx(42)


def test_a_zero_close_is_a_gap_unless_it_could_be_a_total_loss(read):
    bars = read("Date,Close\n2024-01-10,5\n2024-01-11,0\n2024-01-12,6")
    assert bars.close.tolist() == [[5], [6]]
    assert "close of zero" in bars.notes[0]
    with pytest.raises(bw.DataError, match=r"line 3: .*worthless"):
        read("Date,Close\n2024-01-10,5\n2024-01-11,0")


def test_repeated_rows(read):
    bars = read("Date,Close\n2024-01-12,6\n2024-01-10,5\n2024-01-12,6")
    assert bars.close.tolist() == [[5], [6]]
    assert bars.notes[0].startswith("Repeated rows were dropped: 1")
    with pytest.raises(
        bw.DataError, match=r"line 2 and .*line 4 are both X on 2024-01-12.*6 and 7"
    ):
        read("Date,Close\n2024-01-12,6\n2024-01-10,5\n2024-01-12,7")


def test_a_change_of_unit_is_noted_once(read):
    bars = read("Date,Close\n2024-01-10,500\n2024-01-11,5.02\n2024-01-12,505")
    assert bars.notes == (
        "X on 2024-01-11 goes from 500 to 5.02 (-99%) and back to 505: a likely change of unit.",
    )


@pytest.mark.parametrize(
    ("closes", "cause"),
    [
        ([100, 50.5, 51], "unadjusted 2-for-1 split"),
        ([100, None, 33, 34], "unadjusted 3-for-1 split"),
        ([1, 10.1, 10], "1-for-10 reverse split"),
        ([85, 42, 84], "bad price"),
        ([0.8, 7.29, 7.7], "split or a bad price"),
    ],
)
def test_suspects(closes, cause):
    (suspect,) = find_anomalies(make_bars(A=closes))
    assert cause in suspect.text


def test_crashes_that_traded_all_day_are_not_suspects():
    assert not find_anomalies(make_bars(A=[100, (80, 80, 50, 50), 51], B=[100, 58, 60]))
