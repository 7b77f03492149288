"""A blend goes forward with the paper accounts of its parts."""

import json
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from pytest import approx

import barwise as bw
from barwise.config.runfile import RunFile
from barwise.forward.record.database import record_path
from barwise.forward.trade import trade
from barwise.simulator.listings import delisting_bars
from barwise_plugins.weights import Weights
from evenings import held, lines, mine
from helpers import random_walk, weekdays
from scripted import SYMBOLS, markets, slippages, terms


@dataclass
class Restless(bw.Strategy):
    """What it does hangs on its random numbers, its fills, its deposits and a feature."""

    seed: int = 0
    schedule: str = "bar"

    def features(self, bars):
        return {"move": bw.change(bars.close)}

    def on_start(self, market, account):
        self.rng, self.account = np.random.default_rng(self.seed), account
        self.fills = np.zeros(len(market.symbols))

    def on_fill(self, fill, market, account):
        self.fills[market.symbols.index(fill.symbol)] += 1

    def on_deposit(self, amount, market, account):
        self.rng.random()

    def on_bar(self, market, account):
        draw, priced = self.rng.random(), np.flatnonzero(market.universe)
        if draw < 0.2 or not len(priced):
            self.account.cancel()
        else:
            column = priced[int(self.rng.random() * len(priced))]
            weight = draw - 0.4 - self.fills[column] % 2 / 4 + (market["move"][-1, column] > 0) / 9
            self.account.target({market.symbols[column]: weight}, keep_others=True)


def nested(rebalance="weekly"):
    inner = bw.Blend({"a": Restless(1, "weekly"), "b": Restless(2)}, rebalance=rebalance)
    parts = {"inner": inner, "month": Restless(3, "monthly"), "week": Restless(4, "weekly")}
    return bw.Blend(parts, {"inner": 0.4, "month": 0.2, "week": 0.3})


def stored(run_file, query):
    with closing(sqlite3.connect(record_path(run_file))) as record:
        return record.execute(query).fetchall()


def assert_backtest(blend, bars, counts, shown=None, **keys):
    """`shown` gives the data of the evening with that many bars."""
    shown, ends = shown or (lambda count: bars.taken(np.arange(count))), delisting_bars(bars)
    with tempfile.TemporaryDirectory() as folder:
        for count in counts:
            symbols = list((data := shown(count)).symbols)
            gone = [s for s, end in zip(bars.symbols, ends, strict=True) if end < count]
            forward = {"delisted": gone, "halted": symbols, "not_split": symbols}
            own = {"data": data, "strategies": {"mine": blend}, "forward": forward}
            trade(run_file := RunFile.read(own | keys | {"folder": folder}))
        fills = stored(
            run_file,
            "SELECT symbol, units, price, amount FROM events "
            "WHERE label = 'mine' AND kind IN ('fill', 'delisting') ORDER BY rowid",
        )
    contract = keys.get("instruments", {}).get("B", {})
    if "multiplier" in contract and "lot" not in keys | contract:  # contracts are whole
        keys["instruments"] = keys["instruments"] | {"B": contract | {"lot": 1}}
    expected = bw.simulate(blend, bars, start=str(bars.time[counts[0]]), **keys).fills
    assert [fill[0] for fill in fills] == expected["symbol"].tolist()
    numbers = expected[["units", "price", "fee"]].to_numpy().ravel()
    assert [number for fill in fills for number in fill[1:]] == approx(numbers, abs=1e-6)
    return len(fills)


@settings(max_examples=8)
@given(
    markets,
    terms,
    slippages,
    st.sampled_from(["weekly", "daily", "never"]),
    st.lists(st.integers(1, 4), min_size=8, max_size=8),
)
def test_evenings_give_the_fills_of_a_backtest(bars, terms, slippage, rebalance, steps):
    terms = {key: value for key, value in terms.items() if key != "fill"} | {"slippage": slippage}
    counts = 8 + np.cumsum(steps)
    bars = bars.head(counts[-1])
    if "instruments" in terms:  # whole contracts are refused once the first roll has come
        bars = bars.replace(share_factor=None)
    assert_backtest(nested(rebalance), bars, counts, **terms)


def around_easter(tmp_path, **options):
    """Good Friday, after bar 8, would have ended both the week and the month."""
    days = np.setdiff1d(weekdays(16, "2024-03-18"), np.datetime64("2024-03-29"))
    bars = random_walk(15, 3, volatility=0.03)
    rows = [
        f"{day},{symbol},{bars.open[row, column]},{bars.close[row, column]}"
        for row, day in enumerate(days)
        for column, symbol in enumerate(SYMBOLS)
    ]

    def shown(count):
        (tmp_path / "p.csv").write_text("\n".join(["date,symbol,open,close", *rows[: 3 * count]]))
        return bw.read_bars(tmp_path / "p.csv", **options)

    return shown


@pytest.mark.parametrize("counts", [[3, 8, 9, 10, 11, 15], [3, 9, 15], [9, 10, 15]])
@pytest.mark.parametrize("calendar", [None, "XNYS"])
def test_a_holiday_ends_the_week_and_the_month(tmp_path, calendar, counts):
    shown = around_easter(tmp_path, calendar=calendar)
    # Without a calendar, any account gets such a week's deposit a bar late.
    keys = {"deposits": {"amount": 900, "schedule": "weekly"}} if calendar else {}
    assert assert_backtest(nested(), shown(15), counts, shown, **keys) > 5


def test_a_new_symbol_and_data_that_begins_later():
    bars = random_walk(30, 3, volatility=0.03)
    unlisted = (np.arange(30)[:, np.newaxis] < 12) & [False, False, True]
    bars = bars.replace(close=np.where(unlisted, np.nan, bars.close))

    def shown(count):
        rows = slice(max(count - 10, 0), count)
        columns = slice(2 + (count > 12))
        prices = {name: getattr(bars, name)[rows, columns] for name in ("open", "high", "low")}
        return bw.Bars(bars.time[rows], bars.symbols[columns], bars.close[rows, columns], **prices)

    assert assert_backtest(nested(), bars, [4, 7, 12, 13, 16, 20, 23, 27, 30], shown) > 20


def test_what_is_stored_does_not_grow():
    bars, sizes = random_walk(400, 2), []
    blend = bw.Blend({"a": Weights({"S000": 0.5}, schedule="bar"), "b": Weights({"S001": 1})})
    for count in (270, 280, 400):
        keys = {"data": bars.head(count), "strategies": {"mine": blend}}
        trade(run_file := RunFile.read(keys | {"deposits": {"amount": 10, "schedule": "bar"}}))
        sizes += stored(run_file, "SELECT length(memory) FROM accounts WHERE label = 'mine'")[0]
    assert sizes[2] == approx(sizes[1], abs=20)


@pytest.fixture
def blended(project):
    """An evening on flat prices. A part is `mine.py`, or a mapping of weights."""

    def call(count, parts, shares=None, code="pass", prices=None, now=None, **keys):
        run_file = project(code, prices or {"A": [100] * count, "B": [50] * count}, **keys)
        specs = {
            label: {"use": part} if part == MINE else {"use": "weights", "weights": part}
            for label, part in parts.items()
        }
        spec = {"use": "blend", "strategies": specs, "parts": shares}
        run_file.path.write_text(json.dumps({**run_file.keys, "strategies": {"mine": spec}}))
        return mine(RunFile.read(run_file.path), now)

    return call


MINE = "mine.py:Mine"
BOTH = {"a": {"A": 1}, "b": {"B": 1}}
STEPS = """def on_start(self, market, account): self.calls, self.step = 0, 0.1
def on_bar(self, market, account):
    self.calls += 1
    account.target({'A': self.calls * self.step})"""


def test_an_edit_of_a_part_s_code_is_reported_and_keeps_its_state(blended):
    parts = {"a": MINE, "b": {"B": 1}}
    for count in (1, 2):
        assert "Edited" not in str(blended(count, parts, code=STEPS)["notes"])
    account = blended(3, parts, code=STEPS.replace("0.1", "0.2"))
    assert (held(account), lines(account)) == ({"A": 100, "B": 1000}, [("place", 200)])
    assert account["notes"][0].startswith("Edited: the code.")
    assert account["notes"][-1] == "Kept on self from before the edit: a.calls."


def test_an_edit_of_a_part_s_parameters_holds_from_its_next_order(blended):
    blended(21, BOTH)
    edited = BOTH | {"a": {"A": 0.6}}
    account = blended(22, edited)
    assert (account["notes"][0][:23], lines(account)) == ("Edited: the parameters.", [])
    assert lines(blended(23, edited), "symbol") == [("place", -200, "A")]  # the month's end


def test_other_parts_or_shares_are_taken_up_at_once(blended):
    blended(1, {"a": {"A": 1}})
    account = blended(2, BOTH)
    assert (held(account), lines(account)) == ({"A": 1000}, [("place", -500), ("place", 1000)])
    assert lines(blended(3, BOTH, {"a": 0.2, "b": 0.8})) == [("place", -300), ("place", 600)]
    assert lines(blended(4, {"b": {"B": 1}})) == [("place", -200), ("place", 400)]


def test_a_strategy_may_become_a_blend_and_back(blended, project):
    alone = {"A": [100] * 3, "B": [50] * 3}
    mine(project(STEPS, {symbol: closes[:1] for symbol, closes in alone.items()}))
    assert lines(blended(2, {"b": {"B": 1}})) == [("place", -100), ("place", 2000)]
    assert lines(mine(project(STEPS, alone))) == [("place", 200), ("place", -2000)]  # its 2nd call


def test_edited_settings_reach_the_next_order_with_the_evening_s_deposit(blended):
    keys = {"deposits": {"amount": 1500, "schedule": "bar"}}
    blended(1, BOTH, **keys)
    account = blended(2, BOTH, lot=5, **keys)  # 7.5 of A and 15 of B, in lots
    assert (held(account), lines(account)) == ({"A": 500, "B": 1000}, [("place", 5), ("place", 15)])


def test_a_split_and_a_dividend_reach_the_parts(blended):
    closes = [100, 100, {"close": 50, "split": 2}, {"close": 40, "dividend": 10}]
    for count in (1, 2, 3, 4):
        account = blended(count, {"a": MINE}, code=STEPS, prices={"A": closes[:count]})
    # 30% of 100,000 is held at 40, and 40% is wanted.
    assert (held(account), lines(account)) == ({"A": approx(750)}, [("place", approx(250))])


@pytest.mark.parametrize(
    ("close", "message"), [(None, "no price for A, which 'mine' holds"), (50, "as in a split")]
)
def test_a_doubtful_price_is_refused_where_the_parts_net_out(blended, close, message):
    parts = {"long": {"A": 0.5}, "short": {"A": -0.5}}
    others = {f"S{number}": 10 for number in range(60)}  # so that naive does not wait for A

    def evening(*closes):
        prices = {"A": list(closes)} | {s: [price] * len(closes) for s, price in others.items()}
        return blended(0, parts, prices=prices)

    assert (evening(100)["orders"], held(evening(100, 100))) == ([], {})
    with pytest.raises(bw.DataError, match=message):
        evening(100, 100, close)


def test_real_holdings_are_traded_to_the_sum_of_the_parts(blended):
    def evening(count, *rows):
        Path("held.csv").write_text("\n".join(["type,symbol,units,price,fee,order,date", *rows]))
        forward = {"broker": {"use": "manual", "holdings": "held.csv"}}
        now = str(weekdays(count)[-1] + np.timedelta64(25, "h"))
        parts = {"a": MINE, "b": {"B": 1}}
        return lines(blended(count, parts, code=STEPS, now=now, forward=forward, lot=1), "symbol")

    assert evening(1, "cash,,9000", "position,B,20") == [("place", 5, "A"), ("place", 80, "B")]
    bought = "position,B,100"
    assert evening(2, "cash,,4600", "position,A,4", bought)[-1] == ("place", 6, "A")
    # The part catches up on the evening that was missed: 40% of half of 20,000.
    rows = "cash,,14000", "position,A,10", bought, "deposit,,10000,,,,2024-01-03"
    assert evening(4, *rows) == [("place", 30, "A"), ("place", 100, "B")]


def test_a_rebalance_that_only_the_next_bar_showed_is_late(blended):
    closes = [100, 100, 100, 100, None, 100]  # Good Friday would have ended the month
    for count, now in (3, "2024-03-28T01:00"), (4, "2024-03-29T01:00"), (6, "2024-04-02T01:00"):
        prices = {"A": closes[:count]}
        account = blended(count, {"a": {"A": 1}}, prices=prices, now=now, start="2024-03-25")
    assert (account["verdict"]["bars"], account["verdict"]["counted_bars"]) == (2, 1)
