"""Instruments in other currencies than the account's."""

import numpy as np
import pytest
from pytest import approx

import barwise as bw
from helpers import make_bars, order, play, target

EURO_STOCK = {"A": {"currency": "EUR"}}


def with_rates(bars, **rates):
    return bars.replace(extras=rates)


@pytest.mark.parametrize(
    "rates",
    [
        {"EURUSD": [1.25, 1.25, 1.5]},
        {"usd/eur": [0.8, 0.8, 1 / 1.5]},
        {"EURJPY": [125, 150, 150], "USDJPY": [100, 120, 100]},
        {"EURUSD": [1.25, np.nan, 1.5]},
    ],
)
def test_a_foreign_stock_is_bought_and_valued_at_the_days_rate(rates):
    bars = with_rates(make_bars(A=[100, 100, 110]), **rates)
    result = play(bars, target(A=0.5), cash=1000, instruments=EURO_STOCK)
    assert result.positions.A.iloc[-1] == approx(4)
    assert result.equity.iloc[-1] == approx(500 + 4 * 110 * 1.5)
    assert result.trades["return"].tolist() == approx([0.32])


def test_a_futures_profit_is_converted_as_it_is_settled_and_so_is_its_own_fee():
    bars = with_rates(make_bars(A=[100, 100, 104, 102, 102]), EURUSD=[1, 1.1, 1.2, 1.5, 3])
    future = {"currency": "EUR", "multiplier": 25, "margin": 0.1, "commission": {"per_unit": 2}}
    result = play(bars, order("A", 2), cash=1000, instruments={"A": future})
    changes = [-4 * 1.1, 4 * 50 * 1.2, -2 * 50 * 1.5, 0]
    assert result.equity.diff().tolist()[1:] == approx(changes)
    assert result.weights.A.iloc[-1] == approx(2 * 102 * 25 * 3 / (1000 + sum(changes)))


def test_margin_counts_in_the_accounts_currency():
    bars = with_rates(make_bars(A=[100, 100]), EURUSD=[2, 2])
    future = {"currency": "EUR", "margin_per_unit": 100}
    assert play(bars, order("A", 9), cash=1000, instruments={"A": future}).fills.units[0] == 5


def test_a_pair_is_its_own_rate():
    result = play(make_bars(USDJPY=[150, 150, 151.5]), order("USDJPY", 100_000), leverage=10)
    assert result.trades.profit.tolist() == approx([150_000 / 151.5])
    assert result.weights.USDJPY.iloc[1] == approx(1)


def test_pence_are_hundredths_of_a_pound():
    stock = {"A": {"currency": "GBX"}}
    result = play(make_bars(A=[250, 250]), target(A=1), cash=100, currency="GBP", instruments=stock)
    assert result.fills.units.tolist() == approx([40])


def test_the_currencies_that_a_source_states_are_the_defaults():
    bars = make_bars(A=[250, 250], B=[1, 1]).replace(currencies={"A": "GBp", "B": "GBp"})
    assert play(bars, target(A=1), cash=1000).fills.units.tolist() == approx([4])
    assert play(bars, target(A=1), cash=10, currency="GBP").fills.units.tolist() == approx([4])
    with pytest.raises(bw.DataError, match="A is priced in EUR and the account is in USD"):
        play(bars.replace(currencies={"A": "EUR", "B": "unknown"}))


@pytest.mark.parametrize(
    ("rates", "words"),
    [
        ({}, "Add a column named EURUSD or USDEUR"),
        ({"EURUSD": [np.nan] + [1] * 7}, "on 2024-01-01"),
        ({"EURUSD": [1] + [np.nan] * 7}, "on 2024-01-09"),
    ],
)
def test_a_missing_rate_is_an_error(rates, words):
    with pytest.raises(bw.DataError, match=words):
        play(with_rates(make_bars(A=[1] * 8), **rates), instruments=EURO_STOCK)
