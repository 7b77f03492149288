"""What must hold for any bars and any orders."""

import json
from contextlib import suppress
from unittest.mock import patch

import numpy as np
from hypothesis import assume, given, settings, strategies as st
from pytest import approx

import barwise as bw
from barwise import testing
from barwise.backtest.context import BacktestContext
from barwise.config.registry import Registry
from barwise.config.settings import Settings
from barwise.simulator.engine import PreparedStrategy, Simulation
from barwise.simulator.listings import delisting_bars
from barwise.simulator.margin import MarginWatch
from barwise.simulator.matching import Resting

SYMBOLS = "ABC"
LENGTH = 40


markets = testing.markets(LENGTH, list(SYMBOLS))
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
                with suppress(bw.OrderError):  # no price yet, or a contract in adjusted units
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


def simulation_of(bars, terms):
    return BacktestContext(bars, Settings(**terms), Registry()).simulation()


def fates(orders):
    return [(o.id, o.symbol, o.kind, o.status, o.reason, round(o.filled, 6)) for o in orders]


def multipliers(terms):
    return np.array([1, 2 if "instruments" in terms else 1, 1])


def reordered(bars, symbols):
    columns = [bars.symbols.index(symbol) for symbol in symbols]
    names = ("high", "low", "close", "volume", "members", "share_factor")
    tables = {name: getattr(bars, name) for name in names} | {"open": bars.real_open}
    return bars.replace(
        symbols=symbols,
        extras={name: table[:, columns] for name, table in bars.extras.items()},
        **{name: table[:, columns] for name, table in tables.items() if table is not None},
    )


@given(markets, scripts, terms, slippages)
def test_no_fill_is_outside_its_bar_or_beyond_its_order(bars, script, terms, slippage):
    history = bw.simulate(Trader(script), bars, slippage=slippage, **terms).history
    for fill in history.fills:
        order, cell = history.orders[fill["order"]], (fill["bar"], fill["column"])
        if order.kind in ("delisting", "ruin"):
            continue
        side = np.sign(fill["units"])
        price = fill["price"] - fill["slippage"] / fill["units"] / multipliers(terms)[cell[1]]
        assert bars.low[cell] - 1e-9 <= price <= bars.high[cell] + 1e-9
        assert side == np.sign(order.units)
        assert order.limit is None or side * fill["price"] <= side * order.limit
        is_rounded = order.kind == "target" and "lot" in terms and bars.share_factor is not None
        assert order.all_in or is_rounded or abs(order.filled) <= abs(order.units) * (1 + 1e-9)
        is_exit = order.kind in ("stop_loss", "take_profit")
        assert (
            fill["bar"] > order.bar or is_exit or order.kind == "left_universe" or "fill" in terms
        )
        assert not is_exit or fill["position"] * side <= 0
        shares = fill["units"] * (1 if bars.share_factor is None else bars.share_factor[cell])
        assert "lot" not in terms or shares % 5 == 0
    assert all(order.reason for order in history.orders if order.status != "filled")


@given(markets, scripts, terms, slippages)
def test_the_books_balance(bars, script, terms, slippage):
    result = bw.simulate(Trader(script), bars, slippage=slippage, **terms)
    multiplier = multipliers(terms)
    # The books again, from nothing but the table of fills.
    cash, positions = np.full(LENGTH, 10_000.0), np.zeros((LENGTH, 3))
    for fill in result.fills.itertuples():
        bar, column = bars.index.get_loc(fill.time), SYMBOLS.index(fill.symbol)
        cash[bar:] -= fill.units * fill.price * multiplier[column] + fill.fee
        positions[bar:, column] += fill.units
    worth = positions * np.nan_to_num(bars.last_close) * multiplier
    assert result.equity.to_numpy() == approx(cash + worth.sum(axis=1), abs=1e-6)
    assert result.positions.to_numpy() == approx(positions, abs=1e-6)
    paid = result.fills.fee.sum() + result.fills.slippage.sum()
    assert sum(result.costs.values()) == approx(paid)
    assert result.trades.profit.sum() == approx(result.equity.iloc[-1] - 10_000, abs=1e-6)
    assert (result.trades.status == "open").sum() == np.count_nonzero(result.positions.iloc[-1])
    if "fill" not in terms:
        for bar, (seen_cash, seen_positions, seen_equity) in enumerate(result.strategy.seen):
            settled = worth[bar, 1] if "instruments" in terms else 0
            assert seen_cash == approx(cash[bar] + settled, abs=1e-6)
            assert seen_positions == approx(positions[bar], abs=1e-6)
            assert seen_equity == approx(result.equity.iloc[bar], abs=1e-6)


@given(markets, st.lists(st.tuples(*[st.floats(-2, 2)] * 3), max_size=20), terms)
def test_new_exposure_never_exceeds_what_leverage_allows(bars, targets, terms):
    terms = {key: value for key, value in terms.items() if key not in ("fill", "instruments")}
    script = {bar: [weights] for bar, weights in enumerate(targets)}
    history = bw.simulate(Trader(script), bars, **terms).history
    positions = history.positions()
    for bar in set(history.fills["bar"]):
        log = history.fills[history.fills["bar"] == bar]
        if (log["position"] * log["units"] > 0).any() and bar != history.ruined_at:
            prices = np.where(np.isnan(bars.open[bar]), bars.last_close[bar], bars.open[bar])
            prices = np.nan_to_num(prices)
            equity = log["cash"][-1] + positions[bar] @ prices
            assert abs(positions[bar]) @ prices <= equity * terms.get("leverage", 1) + 1e-6


@given(markets, scripts, terms, slippages, st.permutations(SYMBOLS))
def test_the_order_of_symbols_is_irrelevant(bars, script, terms, slippage, order):
    one = bw.simulate(Trader(script), bars, slippage=slippage, **terms)
    other = bw.simulate(Trader(script), reordered(bars, order), slippage=slippage, **terms)
    assert one.fills.equals(other.fills)
    assert one.equity.equals(other.equity)


@settings(max_examples=200)
@given(markets, scripts, terms, slippages)
def test_skipping_bars_gives_the_same_result_as_visiting_each(bars, script, terms, slippage):
    terms |= {"slippage": slippage, "debt_rate": 0.1 * (len(script) % 2)}
    skipping = bw.simulate(Trader(script, "acts"), bars, **terms)
    visitor = simulation_of(bars, terms)
    look, watched = MarginWatch.look, (bars, visitor.config, visitor.broker.ledger)

    def look_afresh(watch, bar):
        return look(MarginWatch(*watched), bar)[0], bar + 1

    with (  # switch off the searches that let the broker sleep
        patch.object(Resting, "next_bar", lambda resting, bars, start: start),
        patch.object(MarginWatch, "look", look_afresh),
    ):
        visitor.run(PreparedStrategy(Trader(script), "visitor"))
        visiting = visitor.finish()
    assert skipping.history.events.tobytes() == visiting.events.tobytes()
    assert fates(skipping.history.orders) == fates(visiting.orders)


@given(markets, scripts, terms, slippages, st.integers(1, LENGTH - 1))
def test_appending_a_bar_changes_no_earlier_order_or_fill(bars, script, terms, slippage, count):
    shorter, longer = bars.head(count), bars.head(count + 1)
    # Only later prices tell a delisting from a gap, so the new bar must not have told.
    assume((delisting_bars(shorter) == delisting_bars(longer).clip(max=count)).all())
    # Nor may it bring the first roll, for which a run that orders whole contracts is refused.
    assume("instruments" not in terms or bars.share_factor is None)
    before, after = (
        bw.simulate(Trader(script), each, slippage=slippage, **terms) for each in (shorter, longer)
    )
    known = bars.index[count - 1]
    assert after.fills[after.fills.time <= known].values.tolist() == before.fills.values.tolist()
    assert after.equity[:known].equals(before.equity)
    for old, new in zip(before.history.orders, after.history.orders, strict=False):
        assert (old.bar, old.symbol, old.kind, old.limit) == (
            new.bar,
            new.symbol,
            new.kind,
            new.limit,
        )
        assert old.status == "open" or fates([old]) == fates([new])
    # A margin call is placed at the close that it is about, once the next bar comes.
    added = after.history.orders[len(before.history.orders) :]
    assert all(order.bar == count or order.kind == "margin_call" for order in added)


@settings(max_examples=300)
@given(markets, scripts, terms, slippages, st.integers(1, LENGTH), st.permutations(SYMBOLS))
def test_an_account_goes_on_from_its_stored_state(bars, script, terms, slippage, count, order):
    terms |= {"slippage": slippage, "debt_rate": 0.1, "borrow_rate": 0.05}
    unbroken = simulation_of(bars, terms)
    unbroken.run(PreparedStrategy(Trader(script), "unbroken"), until=count)
    stored = json.dumps(unbroken.state(), allow_nan=False)
    booked = len(unbroken.broker.ledger.events())
    unbroken.run(PreparedStrategy(Trader(script), "unbroken"))
    other = reordered(bars, order)
    resumed = Simulation(other, simulation_of(other, terms).config, state=json.loads(stored))
    assert resumed.state() == json.loads(stored)
    resumed.run(PreparedStrategy(Trader(script), "resumed"))

    one, two = unbroken.finish(), resumed.finish()
    events = two.events[len(json.loads(stored)["positions"]) :]
    for name in ("kind", "bar", "order", "units", "price", "fee", "cash"):
        assert events[name] == approx(one.events[name][booked:], abs=1e-6)
    assert two.equity == approx(one.equity[count - 1 :], abs=1e-6)
    assert fates(two.orders) == fates(one.orders[order.id] for order in two.orders)
