"""Evening by evening, the paper broker is a backtest."""

import sqlite3
import tempfile
from contextlib import closing

import numpy as np
from hypothesis import given, settings, strategies as st
from pytest import approx

import barwise as bw
from barwise.config.runfile import RunFile
from barwise.forward.record.database import record_path
from barwise.forward.trade import trade
from barwise.simulator.listings import delisting_bars
from scripted import SYMBOLS, Trader, markets, scripts, slippages, terms


class Forgetful(Trader):
    """Its state is which of its steps comes next, and the orders that it has seen."""

    def on_start(self, market, account):
        self.steps, self.orders = sorted(self.script), []

    def on_bar(self, market, account):
        self.orders = [order for order in self.orders if order.status == "open"]
        if len(self.orders) > 3:
            account.cancel(self.orders[0])
        if self.steps:
            self.script = self.script | {len(market) - 1: self.script[self.steps.pop(0)]}
        super().on_bar(market, account)
        self.seen, self.orders = [], account.open_orders


@settings(max_examples=12)
@given(
    markets,
    scripts,
    terms,
    slippages,
    st.sampled_from(["bar", "bar", "weekly"]),
    st.lists(st.integers(1, 3), min_size=8, max_size=8),
)
def test_evenings_give_the_fills_of_a_backtest(bars, script, terms, slippage, schedule, steps):
    terms = {key: value for key, value in terms.items() if key != "fill"} | {"slippage": slippage}
    counts = 6 + np.cumsum(steps)
    bars = bars.head(counts[-1])
    if "instruments" in terms:  # whole contracts are refused once the first roll has come
        bars = bars.replace(share_factor=None)
    strategy, ends = Forgetful(script, schedule), delisting_bars(bars)
    with tempfile.TemporaryDirectory() as folder:
        for count in counts:
            gone = [s for s, end in zip(SYMBOLS, ends, strict=True) if end < count]
            keys = {"data": bars.taken(np.arange(count)), "strategies": {"mine": strategy}}
            keys |= {"forward": {"delisted": gone, "halted": list(SYMBOLS)}, "folder": folder}
            keys["forward"]["not_split"] = list(SYMBOLS)
            trade(run_file := RunFile.read(keys | terms))
        with closing(sqlite3.connect(record_path(run_file))) as record:
            fills = record.execute(
                "SELECT order_id, symbol, units, price, amount FROM events "
                "WHERE label = 'mine' AND kind IN ('fill', 'delisting') ORDER BY rowid"
            ).fetchall()
            equity = record.execute("SELECT equity FROM bars WHERE label = 'mine'").fetchall()
    contract = terms.get("instruments", {}).get("B", {})
    if "multiplier" in contract and "lot" not in terms | contract:  # contracts are whole
        terms["instruments"] = terms["instruments"] | {"B": contract | {"lot": 1}}
    result = bw.simulate(strategy, bars, start=str(bars.time[counts[0]]), **terms)
    assert [int(fill[0]) for fill in fills] == result.history.fills["order"].tolist()
    expected = result.fills[["units", "price", "fee"]].to_numpy().ravel()
    assert [number for fill in fills for number in fill[2:]] == approx(expected, abs=1e-6)
    assert np.ravel(equity)[1:-1] == approx(result.equity.to_numpy()[:-1], abs=1e-6)
