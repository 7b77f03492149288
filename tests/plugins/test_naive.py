import numpy as np
from pytest import approx

import barwise as bw
from barwise_plugins.naive import Naive
from helpers import make_bars, random_walk


def test_it_buys_equal_parts_once_and_scores_a_mase_of_one():
    result = bw.simulate(Naive(), random_walk(300, 4), commission={"rate": 0.001})
    assert len(result.fills) == 4
    assert (result.metrics["mase"], result.metrics["hit_rate"]) == (1, None)


def test_it_earns_only_what_the_scored_bars_made():
    result = bw.simulate(Naive(), make_bars(A=[50, 80, 100, 110]), start="2024-01-03")
    assert result.metrics["total_return"] == approx(0.1)


def test_a_newcomer_gets_an_equal_part_from_all_holdings_alike():
    bars = make_bars(A=[1, 1, 3, 3], B=[1, 1, 1, 1], C=[None, None, 1, 1])
    result = bw.simulate(Naive(), bars, cash=300)
    assert result.positions.iloc[-1].tolist() == approx([100, 100, 200])


def test_it_reinvests_after_a_delisting_or_an_exit_from_the_index():
    members = np.array([[True] * 5, [True, True, False, False, False]]).T
    for bars in (
        make_bars(A=[1] * 5, B=[1, 1, None, None, None]),
        make_bars(A=[1] * 5, B=[1] * 5, members=members),
    ):
        assert bw.simulate(Naive(), bars, cash=100).positions.iloc[-1].tolist() == approx([100, 0])


def test_with_persistence_the_last_move_repeats():
    result = bw.simulate(Naive(persistence=True), make_bars(A=[10, 12, 11, 15]))
    assert result.forecasts.forecast.tolist() == [10, 14, 10]


def test_fixed_fees_do_not_bleed_it_for_each_newcomer():
    old = {f"S{number:02}": [1] * 5 for number in range(40)}
    bars = make_bars(**old, X=[None, None, 1, 1, 1])
    result = bw.simulate(Naive(), bars, cash=4180, commission={"per_trade": 2})
    # Two holdings share the sale of 100: 40 sales of 2.50 would each have cost 2.
    assert result.metrics["fees"] == 2 * (40 + 2 + 1)
    assert result.positions.X.iloc[-1] == approx(100 - 3 * 2)


def test_its_fills_grow_in_line_with_the_newcomers():
    def count(symbols):
        bars = random_walk(symbols + 1, symbols)
        close = np.where(np.tri(*bars.shape), bars.close, np.nan)
        result = bw.simulate(Naive(), bw.Bars(bars.time, bars.symbols, close))
        assert result.weights.iloc[-1].max() < 2.5 / symbols
        return len(result.history.fills)

    assert count(400) < 2.3 * count(200)


def test_it_invests_a_deposit_in_what_it_holds():
    bars = make_bars(A=[1, 1, 3, 3], B=[1] * 4).replace(
        extras={"in": np.outer([0, 0, 200, 0], [1, 1])}
    )
    result = bw.simulate(Naive(), bars, cash=200, deposits={"amount": "in"})
    assert result.positions.iloc[-1].tolist() == approx([150, 150])


def test_it_sizes_a_future_by_its_price_as_traded():
    bars = make_bars(A=[51, 51]).replace(extras={"roll_shift": [-53, -53]})
    future = {"multiplier": 1000, "margin": 0.03, "lot": 1}
    result = bw.simulate(Naive(), bars, cash=1_000_000, instruments={"A": future})
    assert result.fills[["units", "price"]].values.tolist() == [[9, 104]]
