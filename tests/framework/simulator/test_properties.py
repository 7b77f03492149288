"""What must hold for any bars and any orders."""

import json
from contextlib import suppress
from unittest.mock import patch

import numpy as np
from hypothesis import assume, given, strategies as st
from pytest import approx

import barwise as bw
from barwise import testing
from barwise.backtest.context import BacktestContext
from barwise.config.registry import Registry
from barwise.config.settings import Settings
from barwise.simulator.broker import SimulatedBroker
from barwise.simulator.engine import PreparedStrategy, Simulation
from barwise.simulator.ledger import CHARGES
from barwise.simulator.listings import delisting_bars
from barwise.simulator.margin import MarginWatch
from barwise.simulator.matching import Resting
from helpers import weekdays
from scripted import FOREIGN, LENGTH, SYMBOLS, Trader, markets, scripts, slippages, terms


def simulation_of(bars, terms):
    return BacktestContext(bars, Settings(**terms), Registry()).simulation()


def fates(orders):
    return [(o.id, o.symbol, o.kind, o.status, o.reason, round(o.filled, 6)) for o in orders]


def exchange_rates(bars, terms):
    if terms.get("instruments") is not FOREIGN:
        return np.ones(bars.shape)
    return np.column_stack([1 / bars["USDCHF"][:, 0], bars["EURUSD"][:, 0], np.ones(LENGTH)])


def point_values(bars, terms):
    return exchange_rates(bars, terms) * [1, 2 if "instruments" in terms else 1, 1]


def rounded(state):
    return json.loads(json.dumps(state), parse_float=lambda text: round(float(text), 6))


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
        if order.kind in ("delisting", "ruin", "withdrawal"):
            continue
        side = np.sign(fill["units"])
        price = fill["price"] - fill["slippage"] / fill["units"] / point_values(bars, terms)[cell]
        assert bars.low[cell] - 1e-9 <= price <= bars.high[cell] + 1e-9
        assert side == np.sign(order.units)
        limits = [each.limit for bar, each in order.all_versions() if bar <= fill["bar"]]
        assert order.limit is None or any(side * fill["price"] <= side * each for each in limits)
        is_rounded = order.kind == "target" and "lot" in terms and bars.share_factor is not None
        assert order.all_in or is_rounded or abs(order.filled) <= abs(order.units) * (1 + 1e-9)
        is_exit = order.kind in ("stop_loss", "take_profit")
        assert (
            fill["bar"] > order.bar or is_exit or order.kind == "left_universe" or "fill" in terms
        )
        assert not order.reduce_only or fill["position"] * side <= 0
        shares = fill["units"] * (1 if bars.share_factor is None else bars.share_factor[cell])
        assert "lot" not in terms or shares % 5 == 0
    assert all(order.reason for order in history.orders if order.status != "filled")


@given(markets, scripts, terms, slippages)
def test_the_books_balance(bars, script, terms, slippage):
    result = bw.simulate(Trader(script), bars, slippage=slippage, **terms)
    history, point, close = result.history, point_values(bars, terms), bars.last_close
    is_future = np.array([False, "instruments" in terms, False])
    charges = history.of_kind(*CHARGES.values())
    flows = np.bincount(history.deposits["bar"], -history.deposits["value"], LENGTH)
    flows = flows - np.bincount(charges["bar"], charges["fee"], LENGTH)
    # The books again, bar by bar: stock is paid for, and a future is settled at each close.
    cash, positions = 10_000.0, np.zeros(3)
    for bar in range(LENGTH):
        cash += flows[bar]
        cash += np.nansum(is_future * positions * (close[bar] - close[bar - 1]) * point[bar])
        for fill in history.fills[history.fills["bar"] == bar]:
            column = fill["column"]
            paid = fill["price"] - (close[bar, column] if is_future[column] else 0)
            cash -= fill["units"] * paid * point[bar, column] + fill["fee"]
            positions[column] += fill["units"]
        equity = cash + np.nansum(~is_future * positions * close[bar] * point[bar])
        assert result.equity.iloc[bar] == approx(equity, abs=1e-6)
        assert history.positions()[bar] == approx(positions, abs=1e-6)
        if "fill" not in terms and bar < len(result.strategy.seen):
            seen = np.hstack(result.strategy.seen[bar])
            assert seen == approx([cash, *positions, equity], abs=1e-6)
    paid = result.fills.fee.sum() + result.fills.slippage.sum() + charges["fee"].sum()
    assert sum(result.costs.values()) == approx(paid)
    assert result.trades.profit.sum() == approx(equity - 10_000 - flows.sum(), abs=1e-6)
    assert np.prod(1 + result.returns) - 1 == approx(result.metrics["total_return"], abs=1e-9)
    still_open = result.trades[result.trades.status == "open"]
    assert len(still_open) == np.count_nonzero(result.positions.iloc[-1])
    for trade in still_open.itertuples():
        seen = result.strategy.trades[trade.symbol]
        assert (seen.profit, seen.bars_held) == approx((trade.profit, trade.bars_held), abs=1e-6)
    assert not (result.trades.mae > 0).any()
    assert not (result.trades.mfe < 0).any()


@given(markets, scripts, terms, slippages)
def test_exits_follow_their_position_and_end_with_it(bars, script, terms, slippage):
    class Checked(Trader):
        def on_bar(self, market, account):
            for order in account.open_orders:
                if order.kind in ("stop_loss", "take_profit"):
                    left, position = order.units - order.filled, account.position(order.symbol)
                    assert left * position < 0
                    assert not order.covers_position or left == approx(-position)
            super().on_bar(market, account)

    history = bw.simulate(Checked(script), bars, slippage=slippage, **terms).history
    for fill in history.fills:
        if history.orders[fill["order"]].kind in ("stop_loss", "take_profit"):
            assert fill["position"] * fill["units"] <= 0


@given(
    st.integers(0, 1000),
    st.lists(st.tuples(*[st.floats(-0.3, 0.3)] * 3), min_size=LENGTH, max_size=LENGTH),
    st.lists(st.integers(-100, 5000), min_size=LENGTH, max_size=LENGTH),
)
def test_a_deposit_changes_no_return(seed, targets, flows):
    bars = testing.random_bars(LENGTH, list(SYMBOLS), seed)
    bars = bars.replace(extras={"flows": np.tile(flows, (3, 1)).T})
    trader = Trader({bar: [("target", {"weights": each})] for bar, each in enumerate(targets)})
    terms = {"cash": 10_000, "fill": "close", "cash_rate": 0.05, "borrow_rate": 0.02}
    plain = bw.simulate(trader, bars, **terms)
    funded = bw.simulate(trader, bars, deposits={"amount": "flows", "schedule": "bar"}, **terms)
    assert funded.returns.to_numpy() == approx(plain.returns.to_numpy(), abs=1e-9)
    for name in ("total_return", "max_drawdown", "cagr"):
        assert funded.metrics[name] == approx(plain.metrics[name], abs=1e-7)


@given(markets, st.lists(st.tuples(*[st.floats(-2, 2)] * 3), max_size=20), terms)
def test_new_exposure_never_exceeds_what_leverage_allows(bars, targets, terms):
    terms = {
        key: value
        for key, value in terms.items()
        if key in ("cash", "commission", "lot", "leverage")
    }
    script = {bar: [("target", {"weights": weights})] for bar, weights in enumerate(targets)}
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


@given(markets, scripts, terms, slippages)
def test_skipping_bars_gives_the_same_result_as_visiting_each(bars, script, terms, slippage):
    terms |= {"slippage": slippage}
    with patch("barwise.simulator.matching.FIRST_LOOK", 4):  # so that searches run out
        skipping = bw.simulate(Trader(script, "acts"), bars, **terms)
    visitor = simulation_of(bars, terms)
    look, watched = MarginWatch.look, (bars, visitor.config, visitor.broker.ledger)

    def look_afresh(watch, bar):
        return look(MarginWatch(*watched), bar)[0], bar + 1

    with (  # switch off the searches that let the broker sleep
        patch.object(Resting, "next_bar", lambda resting, start: start),
        patch.object(MarginWatch, "look", look_afresh),
    ):
        visitor.run(PreparedStrategy(Trader(script), "visitor"))
        visiting = visitor.finish()
    assert skipping.history.events.records().tobytes() == visiting.events.records().tobytes()
    assert fates(skipping.history.orders) == fates(visiting.orders)


class Chaser(Trader):
    def on_bar(self, market, account):
        super().on_bar(market, account)
        for symbol, close in zip(market.symbols, market.last_close[-1], strict=True):
            if (units := account.position(symbol)) and len(market) % 7:
                with suppress(bw.OrderError):
                    account.protect(symbol, stop_loss=close * (1 - 0.02 * np.sign(units)))


@given(markets, scripts, terms, slippages)
def test_a_stop_that_is_moved_quickly_fares_as_one_that_is_amended(bars, script, terms, slippage):
    quick = bw.simulate(Chaser(script), bars, slippage=slippage, **terms)
    with patch.object(SimulatedBroker, "note_sole_stop", lambda broker, order: None):
        slow = bw.simulate(Chaser(script), bars, slippage=slippage, **terms)
    for table in ("fills", "orders", "levels"):
        assert getattr(quick, table).equals(getattr(slow, table))


@given(markets, scripts, terms, slippages, st.integers(1, LENGTH - 1))
def test_appending_a_bar_changes_no_earlier_order_or_fill(bars, script, terms, slippage, count):
    shorter, longer = bars.head(count), bars.head(count + 1)
    # Only later prices tell a delisting from a gap, so the new bar must not have told.
    assume((delisting_bars(shorter) == delisting_bars(longer).clip(max=count)).all())
    # Nor may it bring the first roll, for which a run that orders whole contracts is refused.
    assume("instruments" not in terms or bars.share_factor is None)
    # Nor may it tell that the bar before ended a week, and so had a deposit.
    assume("deposits" not in terms or count % 5)
    before, after = (
        bw.simulate(Trader(script), each, slippage=slippage, **terms) for each in (shorter, longer)
    )
    known = bars.index[count - 1]
    assert after.fills[after.fills.time <= known].values.tolist() == before.fills.values.tolist()
    assert after.equity[:known].equals(before.equity)
    for old, new in zip(before.history.orders, after.history.orders, strict=False):
        assert (old.bar, old.symbol, old.kind) == (new.bar, new.symbol, new.kind)
        assert old.all_versions()[0] == new.all_versions()[0]
        assert old.status == "open" or fates([old]) == fates([new])
    # A margin call is placed at the close that it is about, once the next bar comes.
    added = after.history.orders[len(before.history.orders) :]
    assert all(order.bar == count or order.kind == "margin_call" for order in added)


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
    assert rounded(resumed.state()) == rounded(json.loads(stored))
    resumed.run(PreparedStrategy(Trader(script), "resumed"))

    one, two = unbroken.finish(), resumed.finish()
    events = two.events[len(json.loads(stored)["positions"]) :]
    for name in ("kind", "bar", "order", "units", "price", "fee", "cash"):
        assert events[name] == approx(one.events[name][booked:], abs=1e-6)
    assert rounded(resumed.state()) == rounded(unbroken.state())
    assert two.equity == approx(one.equity[count - 1 :], abs=1e-6)
    assert fates(two.orders) == fates(one.orders[order.id] for order in two.orders)


def test_a_trailing_stop_that_has_filled_in_part_keeps_its_level_in_a_stored_state():
    closes = [100, 100, 110, 104, 103, 102]
    bars = bw.Bars(
        weekdays(6), list(SYMBOLS), np.tile(closes, (3, 1)).T, volume=np.full((6, 3), 100)
    )
    script = {0: [("order", {"symbol": "A", "units": -50, "trail": 5})]}
    first = simulation_of(bars, {"slippage": {"use": "impact"}})
    first.run(PreparedStrategy(Trader(script), "first"), until=4)
    resumed = Simulation(bars, first.config, state=first.state())
    resumed.run(PreparedStrategy(Trader({}), "resumed"))
    (order,) = resumed.finish().orders
    assert (order.filled, order.stop) == (-30, 105)
