import numpy as np
import pytest
from hypothesis import given

import barwise as bw
from barwise.analysis.mirror import Mirror
from barwise.testing import markets
from helpers import make_bars, random_walk


def signs(count, seed=0):
    return np.random.default_rng(seed).choice([-1.0, 1.0], count)


def test_a_flipped_bar_is_mirrored_whole():
    # In points, since the prices reach zero. The gaps are +1 and -1, the sessions +2 and -2.
    bars = make_bars(A=[0, (1, 7, 0, 3), (2, 4, -3, 0)])
    flipped = Mirror(bars, 1, 3).bars(np.array([-1.0, -1.0]))
    candles = np.hstack([flipped.open, flipped.high, flipped.low, flipped.close])
    assert candles.tolist() == [[0, 0, 0, 0], [-1, 0, -7, -3], [-2, 3, -4, 0]]


def test_volatility_correlation_and_drift_stay_and_predictability_goes():
    rng = np.random.default_rng(0)
    tide = 0.004 * np.sin(np.arange(3000) / 20)[:, np.newaxis] + rng.normal(0.0005, 0.01, (3000, 1))
    moves = tide + rng.normal(0, 0.01, (3000, 2)) * np.linspace(0.2, 2, 3000)[:, np.newaxis]
    bars = bw.Bars(random_walk(3000).time, ["A", "B"], np.exp(moves.cumsum(axis=0)))
    other = Mirror(bars, 1, 3000).bars(signs(2999))
    flipped = np.diff(np.log(other.close), axis=0)
    assert np.abs(flipped - flipped.mean(axis=0)) == pytest.approx(
        np.abs(moves[1:] - moves[1:].mean(axis=0)), abs=1e-3
    )
    assert np.corrcoef(flipped.T)[0, 1] == pytest.approx(np.corrcoef(moves.T)[0, 1], abs=0.01)
    assert other.close[-1] == pytest.approx(bars.close[-1])
    season = np.sin(np.arange(1, 3000) / 20)
    assert (
        abs(np.corrcoef(flipped[:, 0], season)[0, 1])
        < 0.05
        < np.corrcoef(moves[1:, 0], season)[0, 1]
    )


def test_a_calm_symbol_among_wild_ones_keeps_its_drift_but_for_chance():
    volatility = np.array([0.002, 0.03, 0.03, 0.04, 0.04, 0.05, 0.05, 0.06])
    rng = np.random.default_rng(0)
    moves = 0.0005 + rng.normal(0, volatility, (1001, 8))
    bars = bw.Bars(random_walk(1001).time, list("ABCDEFGH"), np.exp(moves.cumsum(axis=0)))
    mirror = Mirror(bars, 1, 1001)
    ends = np.log([mirror.bars(rng.choice([-1.0, 1.0], 1000)).close[-1] for _ in range(40)])
    chance = volatility * 1000**0.5
    assert ends[:, 0] == pytest.approx(np.log(bars.close[-1, 0]), abs=chance[0])
    assert (ends.std(axis=0)[1:] > 0.1 * chance[1:]).all()


def test_symbols_drift_as_far_apart_as_they_did():
    # Survivors end closer together than random walks do.
    walk = random_walk(500, symbols=80)
    ends = np.log(walk.close[-1] / walk.close[0])
    bars = bw.Bars(
        walk.time, walk.symbols, walk.close / np.exp(np.outer(np.arange(500) / 750, ends))
    )
    other = Mirror(bars, 1, 500).bars(signs(499))
    real, flipped = (np.log(each.close[-1] / each.close[0]) for each in (bars, other))
    assert flipped.std() == pytest.approx(real.std(), rel=0.1)
    assert abs(np.corrcoef(real, flipped)[0, 1]) < 0.4


def test_a_symbols_own_drift_goes_and_the_markets_stays():
    walk = random_walk(1000, symbols=60, drift=0.001)
    bars = bw.Bars(
        walk.time,
        walk.symbols,
        walk.close * np.exp(np.outer(np.arange(1000), np.arange(60) % 2) / 500),
    )
    real, flipped = (
        np.log(b.close[-1] / b.close[0]) for b in (bars, Mirror(bars, 1, 1000).bars(signs(999)))
    )
    assert flipped.mean() == pytest.approx(real.mean(), abs=0.05)
    assert flipped[1::2].mean() - flipped[::2].mean() < 0.5 * (real[1::2].mean() - real[::2].mean())


@given(markets())
def test_any_market_keeps_its_history_and_its_holes(bars):
    other = Mirror(bars, 10, 30).bars(signs(20))
    assert other.close[:10] == pytest.approx(bars.close[:10], nan_ok=True)
    assert (other.tradable == bars.tradable).all() and (other.opened == bars.opened).all()


def test_quotes_move_with_the_close():
    bars = random_walk(50)
    quotes = {"bid": bars.close * 0.99, "Ask": bars.close * 1.01}
    other = Mirror(bars.replace(extras=quotes), 1, 50).bars(signs(49))
    assert other["bid"] == pytest.approx(other.close * 0.99)
