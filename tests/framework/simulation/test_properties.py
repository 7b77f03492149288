"""What must hold for any bars and any orders."""

from unittest.mock import patch

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import barwise as bw
from barwise.simulation.margin import MarginWatch
from barwise.simulation.matching import Resting
from helpers import make_bars

SYMBOLS = "ABC"
LENGTH = 40


@st.composite
def markets(draw):
    """Whole-number prices, so that orders often touch a high or a low exactly."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    step, gaps = draw(st.sampled_from([2, 8, 30])), draw(st.sampled_from([0, 0.2]))
    market = {}
    for symbol in SYMBOLS:
        path = np.abs(100 + rng.integers(-step, step + 1, (LENGTH, 4)).cumsum()).reshape(-1, 4) + 1
        market[symbol] = [
            None if bar and rng.random() < gaps else (row[0], row.max(), row.min(), row[-1])
            for bar, row in enumerate(path)
        ]
    return market


distances = st.none() | st.integers(1, 12)
offsets = st.none() | st.integers(-10, 10)
actions = st.one_of(
    st.fixed_dictionaries(
        {
            "symbol": st.sampled_from(SYMBOLS),
            "units": st.integers(-80, 80),
            "limit": offsets,
            "stop": offsets,
            "stop_loss": distances,
            "take_profit": distances,
            "trail": st.none() | distances,
            "expires_after": distances,
        }
    ),
    st.tuples(*[st.sampled_from([0, 0, 0.3, -0.4, 1, 1.5])] * 3),
    st.sampled_from(SYMBOLS),
)
scripts = st.dictionaries(st.integers(0, LENGTH - 4), st.lists(actions, max_size=4), min_size=3)
terms = st.fixed_dictionaries(
    {"cash": st.just(10_000)},
    optional={
        "commission": st.sampled_from([{"rate": 0.01}, {"per_trade": 5, "minimum": 7}]),
        "lot": st.just(5),
        "leverage": st.just(3),
        "fill": st.just("close"),
        "instruments": st.just({"B": {"multiplier": 2, "margin": 0.2}}),
    },
)
slippages = st.sampled_from([None, {"rate": 0.02}, {"use": "impact"}])


class Trader(bw.Strategy):
    """Acts out a script. Its prices are offsets from the last close."""

    def __init__(self, script, schedule="bar"):
        self.script = script
        self.schedule = schedule
        self.seen = []

    def features(self, bars):
        return {"acts": np.isin(np.arange(len(bars)), list(self.script))}

    def on_bar(self, market, account):
        self.seen.append((account.cash, account.positions, account.equity))
        for action in self.script.get(len(market) - 1, []):
            if isinstance(action, str):
                account.cancel(action)
            elif isinstance(action, tuple):
                account.target(dict(zip(SYMBOLS, action, strict=True)))
            else:
                close = market.last_close[-1, market.symbols.index(action["symbol"])]
                account.order(**self.priced(close, **action))

    def priced(self, close, limit, stop, stop_loss, take_profit, **order):
        if order["trail"]:
            return order if stop_loss else order | {"trail": None, "trailing_stop_loss": 4}
        side = np.sign(order["units"])
        reach = 10 if limit is not None or stop is not None else 0
        return order | {
            "limit": None if limit is None else close + limit,
            "stop": None if stop is None else close + stop,
            "stop_loss": stop_loss and close - side * (stop_loss + reach),
            "take_profit": take_profit and close + side * (take_profit + reach),
        }


def bars_of(market, order=SYMBOLS):
    return make_bars(volume=np.full((LENGTH, 3), 200), **{name: market[name] for name in order})


@given(markets(), scripts, terms, slippages)
def test_no_fill_is_outside_its_bar_or_beyond_its_order(market, script, terms, slippage):
    bars = bars_of(market)
    history = bw.simulate(Trader(script), bars, slippage=slippage, **terms).history
    for fill in history.fills:
        order, cell = history.orders[fill["order"]], (fill["bar"], fill["column"])
        if order.kind in ("delisting", "ruin"):
            continue
        side = np.sign(fill["units"])
        price = fill["price"] - fill["slippage"] / fill["units"] / history.multiplier[cell[1]]
        assert bars.low[cell] - 1e-9 <= price <= bars.high[cell] + 1e-9
        assert side == np.sign(order.units)
        assert order.limit is None or side * fill["price"] <= side * order.limit
        assert order.all_in or abs(order.filled) <= abs(order.units) * (1 + 1e-9)
        is_exit = order.kind in ("stop_loss", "take_profit")
        assert fill["bar"] > order.bar or is_exit or "fill" in terms
        assert not is_exit or fill["position"] * side <= 0
        assert "lot" not in terms or fill["units"] % 5 == 0
    assert all(order.reason for order in history.orders if order.status != "filled")


@given(markets(), scripts, terms, slippages)
def test_the_books_balance(market, script, terms, slippage):
    bars = bars_of(market)
    result = bw.simulate(Trader(script), bars, slippage=slippage, **terms)
    multiplier = np.array([1, 2 if "instruments" in terms else 1, 1])
    # The books again, from nothing but the table of fills.
    cash, positions = np.full(LENGTH, 10_000.0), np.zeros((LENGTH, 3))
    for fill in result.fills.itertuples():
        bar, column = bars.index.get_loc(fill.time), SYMBOLS.index(fill.symbol)
        cash[bar:] -= fill.units * fill.price * multiplier[column] + fill.fee
        positions[bar:, column] += fill.units
    worth = positions * bars.last_close * multiplier
    assert result.equity.to_numpy() == approx(cash + worth.sum(axis=1), abs=1e-6)
    assert result.positions.to_numpy() == approx(positions, abs=1e-6)
    assert result.trades.profit.sum() == approx(result.equity.iloc[-1] - 10_000, abs=1e-6)
    assert (result.trades.status == "open").sum() == np.count_nonzero(result.positions.iloc[-1])
    if "fill" not in terms:
        for bar, (seen_cash, seen_positions, seen_equity) in enumerate(result.strategy.seen):
            settled = worth[bar, 1] if "instruments" in terms else 0
            assert seen_cash == approx(cash[bar] + settled, abs=1e-6)
            assert seen_positions == approx(positions[bar], abs=1e-6)
            assert seen_equity == approx(result.equity.iloc[bar], abs=1e-6)


@given(markets(), st.lists(st.tuples(*[st.floats(-2, 2)] * 3), max_size=20), terms)
def test_new_exposure_never_exceeds_what_leverage_allows(market, targets, terms):
    terms = {key: value for key, value in terms.items() if key not in ("fill", "instruments")}
    bars = bars_of(market)
    script = {bar: [weights] for bar, weights in enumerate(targets)}
    history = bw.simulate(Trader(script), bars, **terms).history
    positions = history.positions()
    for bar in set(history.fills["bar"]):
        log = history.fills[history.fills["bar"] == bar]
        if (log["position"] * log["units"] > 0).any() and bar != history.ruined_at:
            prices = np.where(np.isnan(bars.open[bar]), bars.last_close[bar], bars.open[bar])
            equity = log["cash"][-1] + positions[bar] @ prices
            assert abs(positions[bar]) @ prices <= equity * terms.get("leverage", 1) + 1e-6


@given(markets(), scripts, terms, slippages, st.permutations(SYMBOLS))
def test_the_order_of_symbols_is_irrelevant(market, script, terms, slippage, order):
    one = bw.simulate(Trader(script), bars_of(market), slippage=slippage, **terms)
    other = bw.simulate(Trader(script), bars_of(market, order), slippage=slippage, **terms)
    assert one.fills.equals(other.fills)
    assert one.equity.equals(other.equity)


@settings(max_examples=200)
@given(markets(), scripts, terms, slippages)
def test_skipping_bars_gives_the_same_result_as_visiting_each(market, script, terms, slippage):
    terms |= {"slippage": slippage, "debt_rate": 0.1 * (len(script) % 2)}
    skipping = bw.simulate(Trader(script, "acts"), bars_of(market), **terms)
    look = MarginWatch.look

    def look_afresh(watch, bar):
        watch._safe_until = 0
        return look(watch, bar)[0], bar + 1

    with (  # switch off the searches that let the broker sleep
        patch.object(Resting, "next_bar", lambda resting, bars, start: start),
        patch.object(MarginWatch, "look", look_afresh),
    ):
        visiting = bw.simulate(Trader(script), bars_of(market), **terms)
    assert skipping.fills.equals(visiting.fills)
    assert skipping.orders.equals(visiting.orders)
    assert skipping.equity.equals(visiting.equity)
