"""Bars without their suspect prices."""

import numpy as np
import pytest

from barwise.data.anomalies import find_anomalies, without_anomalies
from helpers import make_bars, random_walk

NAN = np.nan


def test_clean_bars_have_nothing_to_take_out():
    assert without_anomalies(random_walk(500, symbols=3)) is None


@pytest.mark.parametrize(
    ("closes", "expected"),
    [
        ([100, 50, 101], [100, NAN, 101]),
        ([100, 50, 51, 101], [100, NAN, NAN, 101]),
        ([100, 50, 51], [100, 100, 102]),
        ([100, None, 1, 1.1], [100, NAN, 100, 110]),
        ([100, 101] * 10 + [75, 100], [100, 101] * 10 + [NAN, 100]),
    ],
)
def test_a_bad_price_is_dropped_and_a_jump_earns_nothing(closes, expected):
    np.testing.assert_allclose(without_anomalies(make_bars(A=closes)).close[:, 0], expected)


def test_a_fall_of_a_quarter_is_no_suspect_in_a_wild_market():
    assert not find_anomalies(make_bars(A=[100, 110] * 10 + [82, 108]))


def test_a_neutralised_split_keeps_the_prices_as_traded():
    bars = without_anomalies(make_bars(A=[100, 50, 51]))
    assert (bars.close / bars.share_factor)[:, 0].tolist() == [100, 50, 51]


@pytest.mark.parametrize(
    ("bar", "expected", "has_open"),
    [
        ((100, 103, 10, 102), [100, 103, 100, 102], True),
        ((100, 990, 99, 102), [100, 102, 99, 102], True),
        ((10, 103, 10, 102), [102, 103, 102, 102], False),
    ],
)
def test_a_bad_open_high_or_low_is_pulled_in(bar, expected, has_open):
    bars = without_anomalies(make_bars(A=[100, bar, 101]))
    assert bars.to_frame().iloc[1, 2:6].tolist() == expected
    assert bars.opened[1, 0] == has_open


def test_one_key_drops_all_suspects(read):
    text = "Date,Low,Close\n2024-01-10,9,100\n2024-01-11,50,50\n2024-01-12,99,100"
    assert "has a low of 9 and a close of 100: a likely bad low" in read(text).notes[0]
    bars = read(text, suspects="drop")
    np.testing.assert_array_equal(bars.low[:, 0], [100, NAN, 99])
    assert bars.notes == ("Suspect prices were taken out: 2. `barwise data` lists them.",)


def test_a_crash_that_is_half_undone_is_no_bad_price():
    calm = [100, 100.5] * 15
    assert not find_anomalies(make_bars(A=[*calm, 80, 84, 92, *(c * 0.92 for c in calm)]))
    assert len(find_anomalies(make_bars(A=[*calm, 80, *calm]))) == 1
