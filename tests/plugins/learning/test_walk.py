from dataclasses import dataclass, field

import numpy as np
import pytest

import barwise as bw
from barwise_plugins.dtw_svm import DtwSvm
from barwise_plugins.learning import Sklearn, WalkForward
from helpers import make_bars, random_walk, weekdays

SMALL = {"window": 4, "train": 40, "min_train": 20, "refit": 7}
both = pytest.mark.parametrize("kind", [Sklearn, DtwSvm])


@dataclass(kw_only=True)
class Spy(WalkForward):
    """Keeps each training set with the bar it was shown on, and always expects one usual move."""

    fits: list = field(default_factory=list)

    def learner(self):
        return self

    def forecast(self, market):
        self.bar = len(market) - 1
        return super().forecast(market)

    def fit(self, examples):
        self.fits.append((self.bar, examples))

    def predict(self, step, window):
        return 1.0


def forecasts(strategy, bars, **settings):
    """Time x symbol, NaN where none was made."""
    recorded = bw.simulate(strategy, bars, **settings).history.forecasts
    table = np.full(bars.shape, np.nan)
    table[recorded.made] = recorded.prices
    return table


def closes(close, time=None, **others):
    close = np.reshape(close, (len(close), -1))
    symbols = [f"S{number}" for number in range(close.shape[1])]
    return bw.Bars(weekdays(len(close)) if time is None else time, symbols, close, **others)


def test_windows_labels_and_forecast_by_hand():
    # Moves 0, +2, -4, +6, -3. Their running mean sizes are 0, 1, 2, 3, 3.
    result = bw.simulate(Spy(window=2, train=2), make_bars(A=[10, 12, 8, 14, 11]))
    [(bar, examples)] = result.strategy.fits
    assert bar == 4
    assert examples.windows[..., 0].tolist() == [[2, -2], [-2, 2]]
    assert examples.moves.tolist() == [6 / 2, -3 / 3]
    np.testing.assert_equal(result.history.forecasts.prices[:, 0], [np.nan] * 4 + [11 + 3])


def test_the_usual_move_forgets_after_fifty_steps():
    moves = [0] + [8, -8] * 5 + [1, -1] * 25
    bars = closes(100 + np.cumsum(moves))
    usual = forecasts(Spy(window=1, train=2), bars) - bars.close
    assert usual[-2:, 0] == pytest.approx([(8 + 49) / 50, 1])


def test_range_and_volume_are_summed_over_a_step_and_compared_with_the_usual():
    time = ["2024-01-01", "2024-01-02", "2024-01-08", "2024-01-09"]
    prices = [(9, 10, 9, 9), (9, 10, 9, 9), (9, 11, 9, 9), (9, 13, 9, 9)]
    bars = make_bars(time, volume=[10, 20, 5, 5], A=prices)
    features = Spy(schedule="weekly", channels=["range", "volume"]).features(bars)
    assert features["range"][-1, 0] == 6 / 4 - 1
    assert features["volume"][-1, 0] == 10 / 20 - 1


def test_a_five_bar_label_fitted_at_bar_100_ends_with_row_95():
    close = random_walk(120).close
    row = np.arange(120)
    bars = closes(close, weekdays(120, "2024-01-05"), extras={"row": row})  # bar 0 is a Friday
    spy = Spy(schedule="weekly", window=1, channels=["row"], train=3, refit=1)
    examples = dict(bw.simulate(spy, bars).strategy.fits)[100]
    assert examples.windows.ravel().tolist() == [85, 90, 95]
    usual = np.abs(np.diff(close[0:96:5, 0])).sum() / 20
    assert examples.moves[-1] == pytest.approx((close[100, 0] - close[95, 0]) / usual)


@pytest.mark.parametrize(
    ("schedule", "period"), [("weekly", "W"), ("monthly", "M"), ("daily", "D")]
)
def test_a_schedule_forecasts_as_if_the_data_had_only_those_bars(schedule, period):
    time = np.datetime64("2020-01-01T00") + np.arange(2000).astype("m8[12h]")
    bars = closes(random_walk(2000).close, time)
    ends = np.flatnonzero(~bars.index.to_period(period).duplicated(keep="last"))
    strategy = {"window": 2, "train": 15, "refit": 50}
    scheduled = forecasts(Sklearn(schedule=schedule, **strategy), bars)[ends]
    coarse = forecasts(Sklearn(**strategy), closes(bars.close[ends], time[ends]))
    assert np.isfinite(coarse[-10:]).all()
    np.testing.assert_allclose(scheduled, coarse, rtol=1e-9)


def test_training_grows_to_its_size_and_refits_on_time():
    fits = bw.simulate(Spy(**SMALL), random_walk(55)).strategy.fits
    sizes = [(bar, len(examples.moves)) for bar, examples in fits]
    assert sizes == [(24, 20), (31, 27), (38, 34), (45, 40), (52, 40)]


@both
@pytest.mark.parametrize("schedule", ["bar", "weekly"])
def test_later_bars_never_change_a_forecast(kind, schedule):
    bars, other = random_walk(220, 2), random_walk(220, 2, seed=1)
    spliced = {
        name: np.vstack([getattr(bars, name)[:183], getattr(other, name)[183:]])
        for name in ("open", "high", "low", "close", "volume")
    }
    spliced["close"][183:, 1] = np.nan
    strategy = kind(schedule=schedule, channels=["returns", "range", "volume"], **SMALL)
    before, after = forecasts(strategy, bars), forecasts(strategy, bars.replace(**spliced))
    assert np.isfinite(before[179]).all()
    np.testing.assert_array_equal(before[:183], after[:183])


@both
def test_the_start_changes_no_forecast(kind):
    bars = random_walk(120)
    late = forecasts(kind(**SMALL), bars, start=str(bars.time[91]))
    np.testing.assert_allclose(late[90:], forecasts(kind(**SMALL), bars)[90:], rtol=1e-9)


@both
@pytest.mark.parametrize("schedule", ["bar", "weekly"])
def test_a_late_listing_with_gaps_is_forecast_as_if_alone(kind, schedule):
    time = np.datetime64("2024-01-01") + np.arange(300).astype("m8[D]")
    close = random_walk(300, 3).close.copy()
    traded = np.is_busday(time) & (np.arange(300) > 30) & (np.arange(300) % 11 > 0)
    close[~traded, 1] = close[:, 2] = np.nan
    strategy = kind(schedule=schedule, **SMALL)
    together = bw.simulate(strategy, closes(close, time)).forecasts.query("symbol == 'S1'")
    alone = bw.simulate(strategy, bw.Bars(time[traded], ["S1"], close[traded, 1])).forecasts
    assert len(alone) > 10
    np.testing.assert_array_equal(together["forecast"][: len(alone)], alone["forecast"])


@both
def test_shifting_prices_below_zero_shifts_the_forecasts(kind):
    close = random_walk(90).close
    shifted = forecasts(kind(**SMALL), closes(close - 100), commission={"per_trade": 1e9})
    assert (close < 100).any()
    np.testing.assert_allclose(shifted + 100, forecasts(kind(**SMALL), closes(close)), atol=1e-3)


@both
@pytest.mark.parametrize("level", [0, 7.1])
def test_flat_prices_give_the_naive_forecast(kind, level):
    strategy = kind(channels=["returns", "range"], **SMALL)
    assert (forecasts(strategy, closes(np.full(60, level)))[24:] == level).all()


@both
def test_prices_that_freeze_and_thaw_always_have_a_forecast(kind):
    walk = random_walk(80).close[:, 0]
    close = np.concatenate([walk[:40], np.full(110, walk[39]), walk[40:]])
    made = forecasts(kind(**SMALL), closes(close))[:, 0]
    assert (made[90:150] == walk[39]).all()
    assert np.abs(made - close)[24:].max() < 5


def test_only_members_are_forecast():
    members = np.arange(60) >= 50
    made = forecasts(Spy(**SMALL), random_walk(60).replace(members=members))
    assert (np.isfinite(made[:, 0]) == members).all()


def test_windows_with_a_hole_in_an_extra_column_are_left_out():
    signal = np.where(np.arange(12) == 7, np.nan, np.arange(12))
    bars = random_walk(12).replace(extras={"signal": signal})
    spy = Spy(window=2, channels=["signal"], min_train=2, refit=1)
    assert np.flatnonzero(np.isfinite(forecasts(spy, bars))).tolist() == [4, 5, 6, 9, 10, 11]
    assert bw.simulate(spy, bars).strategy.fits[-1][1].steps.tolist() == [2, 3, 4, 5, 6, 9, 10]


@pytest.mark.parametrize(
    ("channel", "message"),
    [("volume", "no volume"), ("range", "no highs and lows"), ("retruns", "mean 'returns'")],
)
def test_a_channel_that_the_data_lacks_is_refused(channel, message):
    with pytest.raises(bw.BarwiseError, match=message):
        bw.simulate(Spy(channels=["returns", channel], **SMALL), closes(random_walk(40).close))


@pytest.mark.parametrize(
    "wrong", [{"window": 0}, {"schedule": "hourly"}, {"channels": "returns"}, {"channels": []}]
)
def test_wrong_parameters_are_refused_from_python_too(wrong):
    with pytest.raises(bw.SettingError, match=f"^{next(iter(wrong))}: .* will not do"):
        Spy(**wrong)
