import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import barwise as bw
from barwise_plugins.tsdm import Tsdm
from barwise_plugins.tsdm.genetic import GeneticAlgorithm
from helpers import random_walk

BARS = random_walk(250, 6, volatility=0.02)


def picks(bars, strategy=None, **settings):
    """The recorded picks as plain rows."""
    table = bw.simulate(strategy or Tsdm(), bars, **settings).records.get("picks")
    return [] if table is None else table.to_dict("records")


def by_week(rows, symbols=BARS.symbols):
    """The picks of some symbols, with the week in place of the bar."""
    return [{**row, "time": row["time"].to_period("W")} for row in rows if row["symbol"] in symbols]


def closes_of(bars):
    return pd.DataFrame(bars.close.copy(), bars.index, bars.symbols)


def bars_of(closes, **options):
    return bw.Bars(closes.index, list(closes.columns), closes, **options)


def weekly_bars(returns):
    fridays = np.datetime64("2000-01-07") + np.arange(len(returns)).astype("m8[W]")
    names = [f"S{number:03}" for number in range(returns.shape[1])]
    return bw.Bars(fridays, names, 100 * np.cumprod(1 + returns, axis=0))


def planted(weeks=130, stocks=12, wait=0):
    """Noise in which down, up, down is followed by a jump, every six weeks or so."""
    rng = np.random.default_rng(0)
    returns = rng.normal(0, 0.01, (weeks, stocks))
    shape = [-0.04, 0.03, -0.04, *[0] * wait, 0.08]
    for stock in range(stocks):
        starts = np.cumsum(rng.integers(len(shape), len(shape) + 4, weeks))
        for start in starts[starts + len(shape) <= weeks]:
            returns[start : start + len(shape), stock] += shape
    return returns


def gains_after(rows, bars, weeks):
    closes = closes_of(bars)
    ahead = closes.shift(-weeks) / closes - 1
    return np.nanmean([ahead.loc[row["time"], row["symbol"]] for row in rows]), ahead.mean().mean()


@pytest.mark.parametrize(
    "settings", [{}, {"objective": "t_statistic"}, {"norm": "manhattan"}, {"norm": "maximum"}]
)
def test_a_planted_pattern_earns_far_more_than_equal_weights(settings):
    returns = planted()
    result = bw.simulate(Tsdm(**settings), weekly_bars(returns), fill="close")
    assert result.equity.pct_change()[26:].mean() > returns[26:].mean() + 0.03


def test_a_longer_horizon_sees_a_later_jump():
    bars = weekly_bars(planted(wait=3))
    far, usual = gains_after(picks(bars, Tsdm(training_weeks=50, horizon=4)), bars, 4)
    near, _ = gains_after(picks(bars, Tsdm(training_weeks=50)), bars, 4)
    assert far > usual + 0.04
    assert far > near + 0.02


def test_on_a_random_walk_picks_earn_nothing():
    bars = weekly_bars(np.random.default_rng(1).normal(0, 0.03, (150, 40)))
    rows = picks(bars)
    assert abs(gains_after(rows, bars, 1)[0]) < 3 * 0.03 / np.sqrt(len(rows))


@pytest.mark.parametrize(
    ("strategy", "order"),
    [
        (Tsdm(), 2),
        (Tsdm(series="prices", norm="maximum", min_cluster_size=5), np.inf),
        (Tsdm(dimension=2, delay=3, horizon=2, training_weeks=20, norm="manhattan", searches=3), 1),
    ],
)
def test_each_recorded_cluster_can_be_checked_from_the_prices(strategy, order):
    weekly = closes_of(BARS).resample("W-FRI").last()
    rows = picks(BARS, strategy)
    assert len(rows) > 5
    for row in rows:
        closes = weekly.loc[: row["time"], row["symbol"]]
        series = closes if strategy.series == "prices" else closes.pct_change()
        series = series.tail(strategy.training_weeks)
        lags = range((strategy.dimension - 1) * strategy.delay, -1, -strategy.delay)
        points = pd.concat([series.shift(lag) for lag in lags], axis=1).dropna()
        inside = np.linalg.norm(points - row["centre"], order, axis=1) <= row["radius"]
        events = (closes.shift(-strategy.horizon) / closes - 1)[points.index[inside]].dropna()
        assert inside[-1]
        assert row["size"] == len(events) >= strategy.min_cluster_size
        assert row["mean"] == pytest.approx(events.mean())
        assert row["mean"] > 0


@pytest.mark.parametrize(("horizon", "searches"), [(1, 1), (3, 1), (2, 3)])
def test_each_vote_holds_an_equal_part_until_the_horizon(horizon, searches):
    result = bw.simulate(Tsdm(horizon=horizon, searches=searches), BARS, fill="close")
    table, closes = result.records["picks"], closes_of(BARS)
    weights = (result.positions * closes).div(result.equity, axis=0)[closes.index.day_of_week == 4]
    picked = (
        table.pivot(index="time", columns="symbol", values="votes").reindex_like(weights).fillna(0)
    )
    held = picked.rolling(horizon, min_periods=1).sum()
    expected = held.div(held.sum(axis=1), axis=0).fillna(0)
    assert weights.to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-9)


def test_the_seed_decides():
    assert picks(BARS, seed=3) == picks(BARS, Tsdm(seed=3)) != picks(BARS, seed=4)


def test_a_vote_brings_seeds_closer_together():
    def disagreement(searches):
        strategy = Tsdm(searches=searches)
        one, other = (bw.simulate(strategy, bars, seed=seed).equity for seed in (0, 1))
        return (one.pct_change() - other.pct_change()).std()

    bars = random_walk(200, 20)
    assert disagreement(9) < 0.6 * disagreement(1)


def test_min_votes_drops_the_picks_with_fewer():
    everyone = picks(BARS, Tsdm(searches=4))
    assert {row["votes"] for row in everyone} == {1, 2, 3, 4}
    assert picks(BARS, Tsdm(searches=4, min_votes=3)) == [r for r in everyone if r["votes"] >= 3]
    with pytest.raises(ValueError, match="Lower min_votes or raise searches"):
        Tsdm(searches=4, min_votes=5)


def test_only_the_very_same_search_is_remembered(monkeypatch):
    bars, other = BARS.head(180), random_walk(180, 6, seed=1)
    runs = [(bars, {}), (other, {}), (bars, {"seed": 1}), (bars, {"mutation": 0.1})]
    runs += [(bars, {"horizon": 2}), (bars, {"searches": 2})]
    expected = [picks(data, Tsdm(**settings)) for data, settings in runs]
    assert [picks(data, Tsdm(remember=True, **settings)) for data, settings in runs] == expected
    monkeypatch.delattr(GeneticAlgorithm, "solve")
    assert picks(bars, Tsdm(remember=True), cash=500, commission={"per_trade": 1}) == expected[0]


def test_picks_depend_on_neither_the_other_stocks_nor_their_order():
    together, closes = picks(BARS), closes_of(BARS)
    assert picks(bars_of(closes.iloc[:, ::-1])) == together
    for symbol in BARS.symbols:
        assert picks(bars_of(closes[[symbol]])) == [r for r in together if r["symbol"] == symbol]


def test_picks_do_not_depend_on_the_calendars_of_other_symbols():
    closes = closes_of(BARS)
    stocks = closes.drop(closes.index[150:155]).drop(closes.index[[169, 174]])  # a week, Fridays
    days = pd.date_range(closes.index[0], closes.index[-1])
    mixed = stocks.reindex(days).assign(COIN=random_walk(len(days), seed=1).close[:, 0])
    assert by_week(picks(bars_of(mixed))) == by_week(picks(bars_of(stocks))) != []


def test_weekly_daily_and_hourly_bars_give_the_same_picks():
    closes = closes_of(BARS)
    mornings = closes_of(random_walk(250, 6, seed=1)).shift(10, freq="h")
    hourly = pd.concat([mornings, closes.shift(16, freq="h")]).sort_index()
    expected = by_week(picks(BARS))
    assert by_week(picks(bars_of(hourly))) == expected
    assert by_week(picks(bars_of(closes.resample("W-FRI").last()))) == expected


def test_picks_depend_on_neither_start_nor_the_first_bar_of_the_data():
    start = BARS.index[192]  # a Wednesday
    expected = [row for row in picks(BARS) if row["time"] >= start]
    assert picks(BARS, start=start) == expected != []
    assert picks(bars_of(closes_of(BARS)[33:]), start=start) == expected


@settings(max_examples=10)
@given(cut=st.integers(140, 245), seed=st.integers(0, 100))
def test_later_bars_never_change_an_earlier_order(cut, seed):
    def orders(closes):
        table = bw.simulate(Tsdm(horizon=2), bars_of(closes), seed=seed).orders
        return table.loc[table["time"] < closes.index[cut], ["time", "symbol", "units"]]

    altered = closes_of(BARS)
    altered[cut:] = random_walk(250 - cut, 6, seed=seed + 1).close
    pd.testing.assert_frame_equal(orders(altered), orders(closes_of(BARS)))


def test_only_members_with_a_full_history_and_a_bar_this_week_are_picked():
    # Each stock gains 1% a week, so it is picked whenever it can be.
    closes = closes_of(weekly_bars(np.full((40, 5), 0.01)))
    closes.iloc[:10, 1] = np.nan
    closes.iloc[39, 2] = closes.iloc[3, 2] = np.nan
    closes.iloc[5, 3] = 0
    members = np.ones(closes.shape, dtype=bool)
    members[:30, 4] = members[35:, 4] = False
    weeks = {symbol: [] for symbol in closes}
    for row in picks(bars_of(closes, members=members)):
        weeks[row["symbol"]].append(closes.index.get_loc(row["time"]))
    spans = [(each[0], each[-1]) for each in weeks.values()]
    assert spans == [(25, 39), (35, 39), (26, 38), (31, 39), (30, 34)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("series", ["returns", "prices"])
def test_flat_and_falling_prices_are_never_bought(series):
    returns = -np.random.default_rng(0).uniform(0.001, 0.03, (60, 3))
    returns[:, 0] = 0
    assert picks(weekly_bars(returns), Tsdm(series=series)) == []


def test_too_few_training_weeks_are_refused():
    with pytest.raises(ValueError, match=r"give 3 patterns.*Raise training_weeks to 11"):
        Tsdm(training_weeks=10, delay=3)
    assert picks(BARS, Tsdm(training_weeks=11, delay=3))


@pytest.mark.parametrize("dimension", [1, 3])
def test_the_figure_shows_the_latest_pick(dimension):
    bars = bw.Bars(BARS.time, [f"<b>{symbol}" for symbol in BARS.symbols], BARS.close)
    result = bw.simulate(Tsdm(dimension=dimension), bars)
    latest, figure = result.records["picks"].iloc[-1], result.strategy.figure(bars)
    rim, outside, inside, newest = figure.data
    assert f"&lt;b&gt;{latest['symbol'][3:]}" in figure.layout.title.text
    assert len(inside.x) == latest["size"] == 25 - dimension - len(outside.x)
    assert np.mean(inside.customdata) == pytest.approx(latest["mean"])
    assert max(rim.y) == pytest.approx(latest["centre"][-1] + latest["radius"])
    assert min(rim.y) <= newest.y[0] <= max(rim.y)


def test_there_is_no_figure_without_a_pick():
    bars = BARS.head(50)
    assert bw.simulate(Tsdm(), bars).strategy.figure(bars) is None
