from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import barwise as bw
from barwise_plugins.examples import ChannelBreakout, PairsTrade, SmaCrossover, TopMomentum
from helpers import fills, make_bars, random_walk

EXAMPLES = Path(__file__).parents[2] / "strategies" / "examples"

# Final equity and number of fills. These guard against change; the tests below say what is right.
PINNED = {
    "channel_breakout": (166_267.68, 130),
    "pairs_trade": (136_590.93, 366),
    "sma_crossover": (323_040.47, 22),
    "top_momentum": (3_056_320.92, 1773),
}


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.yaml")), ids=lambda path: path.stem)
def test_an_example_gives_its_pinned_result(path):
    result = bw.run(path)[path.stem]
    equity, count = PINNED[path.stem]
    assert (result.metrics["final_equity"], len(result.fills)) == (pytest.approx(equity), count)


def test_the_crossover_agrees_with_a_plain_loop():
    bars = random_walk(1000)
    close = pd.Series(bars.close[:, 0])
    gap = close.rolling(10).mean() - close.rolling(30).mean()
    cash, units = 1000.0, 0.0
    for bar in range(1, len(bars) - 1):
        if gap[bar - 1] < 0 < gap[bar]:
            cash, units = 0, cash / bars.open[bar + 1, 0]
        elif gap[bar - 1] > 0 > gap[bar] and units:
            cash, units = units * bars.open[bar + 1, 0], 0
    result = bw.simulate(SmaCrossover(), bars, cash=1000)
    assert result.metrics["final_equity"] == pytest.approx(cash + units * close.iloc[-1])


def test_momentum_holds_the_best_risers_through_a_holiday_but_not_a_delisting():
    strategy = TopMomentum(lookback=1, top=1)
    strategy.schedule = "bar"
    bars = make_bars(A=[10, 12, 14, None, 16, None, None, None], B=list(range(100, 108)))
    held = bw.simulate(strategy, bars).positions > 0
    assert np.flatnonzero(held["A"]).tolist() == [2, 3, 4]
    assert np.flatnonzero(held["B"]).tolist() == [6, 7]


def test_the_breakout_enters_at_the_high_and_leaves_at_the_trailing_stop():
    quiet = (99, 100, 98, 99)  # the high is 100 and the true range 2
    bars = make_bars(
        A=[quiet] * 3 + [(99, 104, 99, 104), (105, 110, 105, 109), (108, 108, 101, 102)]
    )
    result = bw.simulate(ChannelBreakout(window=2, trail=3), bars, cash=1000)
    assert fills(result) == [(3, 10, 100), (5, -10, 104)]


def test_the_pair_is_opened_when_it_strays_and_closed_when_it_is_back():
    bars = make_bars(A=[100, 100, 100, 100, 110, 110, 100, 100], B=[50] * 8)
    result = bw.simulate(PairsTrade(("A", "B"), window=4, entry=1.4), bars, cash=1100)
    assert result.positions.iloc[5].tolist() == [-5, 11]
    assert result.positions.iloc[7].tolist() == [0, 0]
    assert result.metrics["final_equity"] == 1150


def test_a_pair_must_be_in_the_data():
    with pytest.raises(bw.DataError, match="two of the data's symbols"):
        bw.simulate(PairsTrade(("A", "Z")), make_bars(A=np.ones(3), B=np.ones(3)))
