"""When a strategy is called, and what it sees."""

import numpy as np
import pytest

import barwise as bw
from helpers import make_bars, weekdays


class Clock(bw.Strategy):
    def __init__(self, schedule):
        self.schedule = schedule
        self.calls = []

    def features(self, bars):
        return {"high": bars.close > 5, "number": bars.close}

    def on_bar(self, market, account):
        self.calls.append(str(np.datetime_as_string(market.time[-1], unit="auto")))


def calls(schedule, time, **settings):
    bars = make_bars(A=[1] * len(time), time=time)
    return bw.simulate(Clock(schedule), bars, **settings).strategy.calls


def test_a_short_week_ends_on_thursday_once():
    time = ["2024-03-25", "2024-03-26", "2024-03-27", "2024-03-28", "2024-04-01", "2024-04-05"]
    assert calls("weekly", time) == ["2024-03-28", "2024-04-05"]


def test_a_week_can_span_the_new_year():
    time = ["2024-12-27", "2024-12-30", "2024-12-31", "2025-01-03", "2025-01-10"]
    assert calls("weekly", time) == ["2024-12-27", "2025-01-03", "2025-01-10"]
    assert calls("monthly", time) == ["2024-12-31", "2025-01-10"]


def test_an_end_in_midweek_is_no_week_end():
    assert calls("weekly", weekdays(10), end="2024-01-10") == ["2024-01-05"]


def test_a_day_ends_on_the_markets_own_clock():
    time = ["2024-01-01T23:30", "2024-01-02T04:00", "2024-01-02T23:30"]  # UTC
    bars = make_bars(A=[1, 1, 1], time=time).replace(timezone="Australia/Sydney")
    assert bw.simulate(Clock("daily"), bars).strategy.calls == time[1:]


def test_a_feature_schedules_the_bars_on_which_it_holds_for_any_symbol():
    bars = make_bars(A=[1, 9, 1, 1], B=[1, 1, 1, 9])
    assert bw.simulate(Clock("high"), bars).strategy.calls == ["2024-01-02", "2024-01-04"]


@pytest.mark.parametrize(("schedule", "words"), [("weakly", "'weekly'"), ("number", "boolean")])
def test_a_wrong_schedule_is_explained(schedule, words):
    with pytest.raises(bw.BarwiseError, match=words):
        calls(schedule, weekdays(3))


def test_the_market_ends_at_the_current_bar_and_is_read_only():
    class Look(Clock):
        def on_bar(self, market, account):
            names = ("open", "high", "low", "close", "volume", "time", "last_close", "tradable")
            arrays = [market["number"], *(getattr(market, name) for name in names)]
            self.calls.append({(len(array), array.flags.writeable) for array in arrays})

    result = bw.simulate(Look("bar"), make_bars(A=[1, 2]))
    assert result.strategy.calls == [{(1, False)}, {(2, False)}]


def test_a_feature_is_carried_over_a_holiday_but_not_past_a_delisting():
    class Look(Clock):
        def on_bar(self, market, account):
            self.calls.append(market["number"][-1, 0])

    bars = make_bars(A=[None, 1, None, 3, None, None], B=[1] * 6)
    seen = bw.simulate(Look("bar"), bars).strategy.calls
    np.testing.assert_array_equal(seen, [np.nan, 1, 1, 3, np.nan, np.nan])
