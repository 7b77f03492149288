"""Sessions, half days and holidays. The hours are those that the exchanges publish."""

import numpy as np
import pandas as pd
import pytest

import barwise as bw


def bars_at(times, **options):
    close = 100.0 + np.arange(len(times))
    return bw.Bars.from_frame(pd.DataFrame({"time": times, "close": close}), **options)


def hours(days, first, last, step="30min"):
    return [time for d in days for time in pd.date_range(f"{d} {first}", f"{d} {last}", freq=step)]


THANKSGIVING = hours(["2023-11-22"], "09:30", "15:30") + hours(["2023-11-24"], "09:30", "12:30")


@pytest.mark.parametrize(("stamped", "shift"), [("start", "0min"), ("end", "30min")])
def test_a_strategy_knows_the_bars_left_on_a_half_day(stamped, shift):
    class FlatOvernight(bw.Strategy):
        def on_bar(self, market, account):
            account.target([market.bars_to_close[-1] > 1])

    times = pd.DatetimeIndex(THANKSGIVING) + pd.Timedelta(shift)
    bars = bars_at(times, calendar="XNYS", stamped=stamped)
    assert bars.bars_since_open.tolist() == [*range(13), *range(7)]
    assert bars.bars_to_close.tolist() == [*range(12, -1, -1), *range(6, -1, -1)]
    held = bw.simulate(FlatOvernight(), bars).positions.iloc[:, 0].to_numpy()
    assert np.flatnonzero(held == 0).tolist() == [0, 12, 13, 19]


def test_the_lunch_break_holds_no_bars():
    times = hours(["2024-03-04"], "09:30", "11:00") + hours(["2024-03-04"], "13:00", "14:30")
    assert bars_at(times, calendar="XSHG").bars_to_close.tolist() == [7, 6, 5, 4, 3, 2, 1, 0]


def test_coarser_bars_start_at_the_open():
    hourly = bars_at(THANKSGIVING, calendar="NYSE", resample="1h")
    assert hourly.index[:2].strftime("%H:%M").tolist() == ["09:30", "10:30"]
    assert hourly.close[[0, 6, 7], 0].tolist() == [101, 112, 114]
    assert hourly.bars_to_close.tolist() == [6, 5, 4, 3, 2, 1, 0, 3, 2, 1, 0]


def test_currencies_have_no_sunday_bars():
    times = pd.date_range("2024-01-07 22:00", "2024-01-12 21:00", freq="h", tz="UTC")
    daily = bars_at(times, calendar="FX", resample="daily")
    assert daily.index.day.tolist() == [8, 9, 10, 11, 12]
    assert daily.close[:, 0].tolist() == [123, 147, 171, 195, 219]
    with_sundays = pd.date_range("2024-01-07", "2024-01-19", freq="D").drop("2024-01-13")
    assert len(bars_at(with_sundays, calendar="FX")) == 10


def test_the_week_is_over_on_the_day_before_good_friday():
    days = pd.bdate_range("2024-03-18", "2024-03-28")
    assert bars_at(days).completed("weekly")[-1, 0] == 104
    bars = bars_at(days, calendar="XNYS")
    assert bars.completed("weekly")[-1, 0] == 108
    assert bars.next_time == np.datetime64("2024-04-01")


def test_extended_hours_are_left_out_and_missing_sessions_named():
    bars = bars_at(hours(["2024-03-04", "2024-03-06"], "04:00", "19:30"), calendar="XNYS")
    assert len(bars) == 26
    assert bars.notes == (
        "Times when XNYS was closed were left out: 38, the first 2024-03-04 04:00.",
        "Sessions of XNYS with no bar: 2024-03-05.",
    )


def test_times_on_another_clock_are_refused_until_it_is_named():
    in_utc = hours(["2024-03-04", "2024-03-05"], "14:30", "20:30")
    with pytest.raises(bw.SettingError, match="Set `timezone`"):
        bars_at(in_utc, calendar="XNYS")
    bars = bars_at(in_utc, calendar="XNYS", timezone="UTC")
    assert (len(bars), f"{bars.index[0]:%H:%M}") == (26, "09:30")


@pytest.mark.parametrize(
    ("times", "calendar", "message"),
    [
        (hours(["2024-03-04", "2024-03-05"], "10:00", "16:00"), "XNYS", "stamped: end"),
        (pd.date_range("2024-03-01", periods=30), "XNYS", "days when XNYS was closed: 2024-03-02"),
        (pd.date_range("2024-03-01", periods=5, freq="W-FRI"), "XNYS", "daily or finer"),
        (pd.bdate_range("1990-03-01", periods=5), "XTKS", "1997"),
        (THANKSGIVING, "XNYZ", "Did you mean 'XN"),
    ],
)
def test_bars_that_do_not_fit_the_calendar(times, calendar, message):
    with pytest.raises(bw.SettingError, match=message):
        bars_at(times, calendar=calendar)


def test_counting_bars_needs_a_calendar():
    with pytest.raises(bw.DataError, match="calendar: XNYS"):
        bars_at(THANKSGIVING).bars_to_close.tolist()


def test_periods_of_a_pandas_index_follow_its_own_clock():
    index = pd.DatetimeIndex(["2024-01-31 23:00", "2024-02-01 01:00"], tz="America/New_York")
    for times in (index, index.to_series(), index.tz_localize(None)):
        assert bw.period_numbers(times, "monthly").tolist() == [54 * 12, 54 * 12 + 1]
    with pytest.raises(bw.BarwiseError, match="Give dates"):
        bw.period_numbers([1, 2], "monthly")


def test_years_of_months_and_of_nothing():
    assert bw.years_spanned(np.array(["2020-01", "2024-01"], "datetime64[M]")) == 4
    assert bw.years_spanned(np.array([], "datetime64[D]")) == 0
