import numpy as np
import pytest

import barwise as bw
from barwise_plugins.dtw_svm import DtwSvm
from barwise_plugins.workers import workers
from helpers import make_bars, random_walk, weekdays

KERNELS = ["dtw", "lcss_global", "lcss_local", "gak"]


def drifting_cycle(count, seed=0):
    """Returns that follow a wave whose length wanders between 12 and 24 bars, with noise."""
    rng = np.random.default_rng(seed)
    length = 18 + 6 * np.sin(np.arange(count) / 70)
    returns = 0.01 * np.sin(np.cumsum(2 * np.pi / length)) + rng.normal(0, 0.003, count)
    return bw.Bars(weekdays(count), ["WAVE"], 100 * np.exp(np.cumsum(returns)))


@pytest.mark.parametrize("seed", range(3))
def test_the_defaults_stay_near_naive_on_a_random_walk(seed):
    assert 0.98 < bw.simulate(DtwSvm(), random_walk(1000, seed=seed)).metrics["mase"] < 1.05


def test_a_high_penalty_does_not_blow_up_on_a_random_walk():
    assert bw.simulate(DtwSvm(C=10), random_walk(800)).metrics["mase"] < 1.12


@pytest.mark.parametrize(
    "options",
    [{}, {"model": "nu_svr"}, {"band": 2}, {"tune": True}, *({"kernel": k} for k in KERNELS[1:])],
    ids=str,
)
def test_it_finds_a_cycle_of_drifting_length(options):
    assert bw.simulate(DtwSvm(**options), drifting_cycle(700)).metrics["mase"] < 0.7


def test_the_classifier_finds_the_cycles_direction():
    metrics = bw.simulate(DtwSvm(model="svc"), drifting_cycle(700)).metrics
    assert metrics["hit_rate"] > 0.8
    assert metrics["mase"] < 0.8


def test_it_finds_a_signal_in_another_channel():
    rng = np.random.default_rng(0)
    is_busy = rng.random(500) < 0.5
    moves = np.append(0, np.where(is_busy, 1, -1)[:-1]) + rng.normal(0, 0.3, 500)
    bars = bw.Bars(weekdays(500), ["A"], 200 + np.cumsum(moves), volume=100 + 200 * is_busy)
    assert bw.simulate(DtwSvm(window=1), bars).metrics["mase"] > 0.95
    with_volume = DtwSvm(window=1, channels=["returns", "volume"])
    assert bw.simulate(with_volume, bars).metrics["mase"] < 0.5


def test_tuning_mostly_declines_to_forecast_a_random_walk():
    result = bw.simulate(DtwSvm(tune=True, train=120), random_walk(500, 3))
    assert (result.forecasts["forecast"] == result.forecasts["previous"]).mean() > 0.8
    assert result.metrics["mase"] < 1.01


def test_moves_of_one_class_give_the_naive_forecast():
    rises = np.random.default_rng(0).choice([0.0, 1.0, 2.0], 100)
    result = bw.simulate(DtwSvm(model="svc"), make_bars(A=(10 + np.cumsum(rises)).tolist()))
    assert len(result.forecasts) == 33
    assert (result.forecasts["forecast"] == result.forecasts["previous"]).all()


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("model", ["svr", "nu_svr", "svc"])
def test_the_smallest_training_set_on_sticky_prices_gives_no_nan(kernel, model):
    ticks = np.random.default_rng(0).choice([-1, 0, 0, 0, 1], 30)
    strategy = DtwSvm(kernel=kernel, model=model, window=2, train=2, refit=1, tune=True)
    result = bw.simulate(strategy, make_bars(A=np.cumsum(ticks).tolist()))
    assert np.isfinite(result.history.forecasts.prices[4:]).all()


def test_it_trades_either_side_but_only_when_the_move_covers_the_cost():
    def positions(long_short, rate):
        strategy = DtwSvm(long_short=long_short)
        result = bw.simulate(strategy, drifting_cycle(150), commission={"rate": rate})
        return set(np.sign(result.history.positions()).ravel())

    assert positions(False, 0.001) == {0, 1}
    assert positions(True, 0.001) == {-1, 0, 1}
    assert positions(True, 0.02) == {0}


def test_the_figure_aligns_the_latest_window_with_its_planted_twin():
    moves = np.random.default_rng(0).normal(size=200)
    moves[120:130] = moves[190:200]
    bars = bw.Bars(weekdays(200), ["<b>A"], 100 + np.cumsum(moves))
    figure = bw.simulate(DtwSvm(window=10), bars).strategy.figure(bars)
    path, latest, match = figure.data
    assert latest.name == f"latest, to {weekdays(200)[199]}"
    assert match.name == f"match, to {weekdays(200)[129]}"
    assert (np.sign(match.customdata) == np.sign(moves[190:])).all()
    assert [*path.x[:2], *path.x[-3:-1]] == [-9, -9, 0, 0]
    assert figure.layout.title.text.startswith("&lt;b&gt;A:")


@pytest.mark.parametrize(
    "options", [{}, {"model": "svc", "kernel": "gak"}, {"kernel": "lcss_local"}], ids=str
)
def test_symbols_that_share_workers_and_calls_are_forecast_as_if_alone(monkeypatch, options):
    monkeypatch.setattr("barwise_plugins.workers.free_cores", lambda: 2)
    monkeypatch.setattr("barwise_plugins.workers.WORTH_WORKERS_SECONDS", 0)
    monkeypatch.setattr("barwise_plugins.dtw_svm.strategy.MIN_SHARED", 2)
    workers().width(2)
    workers()._started.result()
    close = random_walk(75, 24).close.copy()
    close[np.arange(75)[:, np.newaxis] < np.arange(24) % 4] = np.nan  # so that fits are staggered
    close[:, 5] = 7.0
    time, symbols = weekdays(75), [f"S{number}" for number in range(24)]
    strategy = DtwSvm(train=40, min_train=30, refit=9, **options)
    together = bw.simulate(strategy, bw.Bars(time, symbols, close)).history.forecasts.prices
    assert np.isfinite(together[40:]).all()
    for column in (0, 5, 14, 23):
        alone = bw.simulate(strategy, bw.Bars(time, ["A"], close[:, column])).history.forecasts
        np.testing.assert_array_equal(together[-35:, column], alone.prices[-35:, 0])


def test_there_is_no_figure_without_a_past():
    bars = random_walk(12)
    assert DtwSvm().figure(bars) is None
    assert bw.simulate(DtwSvm(), bars).strategy.figure(bars) is None
