from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import barwise as bw
from barwise_plugins.examples import (
    ChannelBreakout,
    FuturesTrend,
    OpeningRange,
    PairsTrade,
    SmaCrossover,
    TopMomentum,
)
from helpers import fills, make_bars, random_walk

EXAMPLES = Path(__file__).parents[2] / "strategies" / "examples"

# Final equity and number of fills. These guard against change; the tests below say what is right.
PINNED = {
    "channel_breakout": (166_267.68, 130),
    "pairs_trade": (136_590.93, 366),
    "sma_crossover": (323_040.47, 22),
    "top_momentum": (3_056_320.92, 1773),
}


@pytest.mark.parametrize("name", PINNED)
def test_an_example_gives_its_pinned_result(name):
    result = bw.run(EXAMPLES / f"{name}.yaml")[name]
    equity, count = PINNED[name]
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


def test_the_trend_follower_sizes_euro_contracts_in_dollars():
    days = [(close, close + 5, close - 5, close) for close in (100, 101, 102, 103, 104, 105, 101)]
    bars = make_bars(A=days).replace(extras={"EURUSD": [1.25] * 6 + [1.5]})
    future = {"currency": "EUR", "multiplier": 25, "margin": 0.1, "commission": {"per_unit": 2}}
    result = bw.simulate(FuturesTrend(2, 2, risk=0.01), bars, instruments={"A": future})
    # 1,000 dollars at risk, and a range of 10 points x 25 euros x 1.25 for each contract.
    assert fills(result) == [(5, 3, 105)]
    assert result.equity.iloc[-1] == pytest.approx(100_000 - 3 * 2 * 1.25 - 3 * 4 * 25 * 1.5)


def test_the_trend_followers_run_file_trades_whole_contracts():
    held = bw.run(EXAMPLES / "futures_trend.yaml")["futures_trend"].positions
    assert (held % 1 == 0).all(axis=None)
    assert held.iloc[-1].all()


def test_the_opening_range_moves_its_stop_and_is_flat_by_the_close_of_a_half_day():
    opening = [(100, 101, 99, 100)] * 2
    full_day = [*opening, (100, 104, 100, 103), (103, 103, 100, 100), *[(100,) * 4] * 9]
    half_day = [*opening, (100, 102, 100, 102), *[(102,) * 4] * 3, (102, 105, 102, 104)]
    table = pd.DataFrame(full_day + half_day, columns=["open", "high", "low", "close"])
    table["time"] = [
        *pd.date_range("2024-11-27 09:30", periods=13, freq="30min"),
        *pd.date_range("2024-11-29 09:30", periods=7, freq="30min"),
    ]
    result = bw.simulate(OpeningRange(), bw.Bars.from_frame(table, calendar="XNYS"))
    # 200 at risk over a range of 2.
    assert fills(result) == [(2, 100, 101), (3, -100, 101), (15, 100, 101), (19, -100, 104)]
    assert result.trades.exit_reason.tolist() == ["stop_loss", "market_on_close"]
    assert result.trades.r_multiple.tolist() == [0, 1.5]


def test_the_opening_ranges_run_file_holds_nothing_overnight():
    held = bw.run(EXAMPLES / "opening_range.yaml")["opening_range"].positions.STOCK
    assert held.any()
    assert not held.groupby(held.index.date).last().any()
