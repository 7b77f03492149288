import numpy as np
import pytest

import barwise as bw
from barwise.report.attribution import attribution, worst_drawdowns
from barwise.report.periods import drawdown_rows
from helpers import Script, make_bars, order, play, random_walk, target


def test_drawdowns_come_deepest_first_with_their_dates_and_losers():
    bars = make_bars(A=[100, 100, 90, 100, 120, 60, 70], B=[10, 10, 10, 10, 10, 11, 11])
    history = play(bars, lambda a: (a.order("A", 10), a.order("B", 10)), cash=1100).history
    assert worst_drawdowns(history) == [
        (4, 5, None, pytest.approx(590 / 1300)),
        (1, 2, 3, pytest.approx(100 / 1100)),
    ]
    worst = drawdown_rows(history, bars.close[:, 1])[0]
    assert (worst["peak"], worst["trough"], worst["days"]) == ("2024-01-05", "2024-01-08", 4)
    assert (worst["losers"], worst["baseline"]) == ([("A", -600)], pytest.approx(0.1))


def test_a_withdrawal_is_no_drawdown():
    bars = make_bars(A=[100] * 12)
    result = play(bars, order("A", 1), deposits={"amount": -20_000, "schedule": "weekly"})
    assert result.equity.iloc[-1] < 70_000
    assert worst_drawdowns(result.history) == []


@pytest.mark.parametrize("fill", ["next", "close"])
@pytest.mark.parametrize("start", [None, "2000-01-10"])
def test_the_books_add_up_with_deposits_currencies_futures_and_splits(fill, start):
    bars = random_walk(60, symbols=3)
    factor, rate = np.ones(bars.shape), np.linspace(1.1, 1.3, 60)[:, np.newaxis].repeat(3, axis=1)
    factor[:30, 0] = 0.5
    weights = np.random.default_rng(0).uniform(-0.4, 0.5, (60, 3))
    steps = {b: target(**dict(zip(bars.symbols, weights[b], strict=True))) for b in range(0, 60, 5)}
    result = bw.simulate(
        Script(steps),
        bars.replace(share_factor=factor, extras={"EURUSD": rate}),
        **{"fill": fill, "start": start, "currency": "USD", "cash_rate": 0.05, "borrow_rate": 0.1},
        **{"commission": {"rate": 0.001}, "slippage": {"rate": 0.001}},
        deposits={"amount": 5_000, "schedule": "monthly"},
        instruments={
            "S001": {"currency": "EUR"},
            "S002": {"currency": "EUR", "multiplier": 25, "margin": 0.1},
        },
    )
    books = attribution(result.history, np.arange(result.history.opened, 60, 1))
    equity = 100_000 + books.profit.sum(axis=1) - books.charges + books.deposits
    assert equity[1:] == pytest.approx(result.equity.to_numpy()[1 - len(equity) :], rel=1e-12)
    assert books.equity == pytest.approx(equity, rel=1e-12)
    assert books.profit[-1] == pytest.approx(result.trades.groupby("symbol")["profit"].sum())
    assert books.deposits[-1] == result.metrics["deposits"] > 0
