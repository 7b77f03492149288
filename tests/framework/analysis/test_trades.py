"""The table of trades, and the other tables where prices were adjusted."""

import numpy as np
import pytest
from pytest import approx

from helpers import make_bars, order, play

FIGURES = ["exit_reason", "return", "bars_held", "mae", "mfe", "r_multiple"]


@pytest.mark.parametrize("side", [1, -1])
def test_the_figures_of_a_trade(side):
    moves = [(0, 0, 0, 0), (0, 2, -3, 1), (1, 6, -1, 5), (5, 30, -4, 0)]
    bars = make_bars(
        A=[tuple(100 + side * np.array(bar)[[0, *[1, 2][::side], 3]]) for bar in moves]
    )
    step = order("A", 10 * side, stop_loss=100 - 5 * side, take_profit=100 + 10 * side)
    result = play(bars, step, commission={"per_trade": 5})
    # The last bar's extremes may have come after the exit.
    assert result.trades[FIGURES].values.tolist() == [
        approx(["take_profit", 0.09, 2, -0.03, 0.1, 1.8])
    ]
    assert result.metrics["expectancy"] == approx(90)


@pytest.mark.parametrize(
    ("entry", "exit", "excursions"),
    [
        ({}, {}, (-0.2, 0.2)),
        ({"at": "close"}, {}, (0, 0.01)),
        ({"at": "close"}, {"at": "close"}, (-0.1, 0.1)),
        ({"limit": 90}, {}, (0, 11 / 90)),
    ],
)
def test_an_excursion_counts_only_prices_that_were_certainly_seen(entry, exit, excursions):
    bars = make_bars(A=[100, (100, 120, 80, 100), (101, 110, 90, 100)])
    trade = play(bars, order("A", 1, **entry), order("A", -1, **exit)).trades.iloc[0]
    assert (trade.mae, trade.mfe) == approx(excursions)


def test_the_risk_is_that_of_a_trades_first_stop():
    def protect(level):
        return lambda account: account.protect("A", stop_loss=level)

    bars = make_bars(A=[100, 100, 110, 108, 100, 100])
    trades = play(bars, order("A", 1), protect(96), protect(109), order("A", 1)).trades
    assert trades.r_multiple.tolist() == approx([2, np.nan], nan_ok=True)
    assert trades.exit_reason.tolist() == ["stop_loss", ""]


def test_a_reversal_leaves_whole_units():
    for held in range(1, 60):
        trades = play(make_bars(A=[1] * 3), order("A", -held), order("A", held + 55), lot=1).trades
        assert trades.units.tolist() == [-held, 55]


def test_tables_show_prices_and_shares_as_traded():
    bars = make_bars(A=[90, 90, 99, 99], share_factor=[1, 1, 3, 3])  # a split of three for one
    result = play(bars, order("A", 10), None, order("A", -10, limit=96))
    assert result.fills[["units", "price"]].values.tolist() == [[10, 90], [-30, 33]]
    assert result.orders[["units", "filled", "limit"]].values.tolist()[1] == [-30, -30, 32]
    assert result.positions.A.tolist() == [0, 10, 30, 0]
    trade = result.trades.iloc[0]
    assert (trade.units, trade.entry_price, trade.exit_price, trade.profit) == (10, 90, 33, 90)


@pytest.mark.parametrize(("fill", "idle"), [("next", 2), ("close", 1)])
def test_the_idle_returns_hold_no_costs(fill, idle):
    steps = None, None, order("A", 1)
    track = play(make_bars(A=[1] * 5), *steps, commission={"per_trade": 1}, fill=fill).track
    assert track.idle == np.flatnonzero(track.excess)[0] == idle
