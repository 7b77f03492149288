"""Random markets, scripts and settings for the simulator's property tests."""

from contextlib import suppress

import numpy as np
from hypothesis import strategies as st

import barwise as bw
from barwise import testing

SYMBOLS = "ABC"
LENGTH = 40


@st.composite
def awkward_markets(draw):
    """With two exchange rates and an interest rate, and perhaps with quotes and rolls."""
    bars = draw(testing.markets(LENGTH, list(SYMBOLS)))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    walks = np.exp(rng.normal(0, 0.02, (3, LENGTH, 1)).cumsum(axis=1)) * np.ones(3)
    extras = {"EURUSD": 1.2 * walks[0], "USDCHF": 0.9 * walks[1], "rate": 0.05 * walks[2]}
    if draw(st.integers(0, 3)) == 3:
        below, above = rng.integers(0, 3, (2, *bars.shape)) / 4
        extras |= {"bid": bars.close - below, "ask": bars.close + above}
    if draw(st.integers(0, 3)) == 3:
        extras["roll_gap"] = (rng.random(bars.shape) < 0.1) * [0, 1, 0]
    return bars.replace(extras=extras)


markets = awkward_markets()
symbols = st.sampled_from(SYMBOLS)
distances = st.none() | st.integers(1, 12)
exits = distances | st.integers(1, 12).map(bw.percent)
offsets = st.none() | st.integers(-10, 10)
sizes = st.integers(-80, 80)


def calls(method, optional=None, **arguments):
    return st.tuples(st.just(method), st.fixed_dictionaries(arguments, optional=optional))


weights = st.sampled_from([0, 0, 0.3, -0.4, 1, 1.5, -3])
entries = {"symbol": symbols, "units": sizes, "stop_loss": exits, "take_profit": exits}
sometimes = {"reduce_only": st.booleans(), "expires_after": distances}
actions = st.one_of(
    calls("order", sometimes, **entries, limit=offsets, stop=offsets),
    calls("order", sometimes, **entries, at=st.sampled_from(["open", "close"])),
    calls("order", sometimes, symbol=symbols, units=sizes, trail=exits),
    calls("order", symbol=symbols, units=sizes, limit=offsets, trailing_stop_loss=exits),
    calls("target", weights=st.fixed_dictionaries(dict.fromkeys(SYMBOLS, weights))),
    calls("target", weights=st.dictionaries(symbols, weights), keep_others=st.just(True)),
    calls("cancel", what=symbols),
    calls("protect", symbol=symbols, stop_loss=exits, take_profit=exits),
    calls("protect", symbol=symbols, trailing_stop_loss=exits),
    calls(
        "modify",
        {"limit": offsets, "stop": offsets, "units": sizes, "trail": exits, "stop_loss": exits},
        order=st.integers(0, 5),
    ),
)
bar_numbers = st.integers(0, LENGTH - 4)
scripts = st.dictionaries(bar_numbers, st.lists(actions, min_size=1, max_size=5), min_size=6)
FUTURE = {"multiplier": 2, "margin": 0.2}
FOREIGN = {
    "A": {"currency": "CHF", "commission": {"use": "maker_taker", "maker": -0.001, "taker": 0.01}},
    "B": FUTURE | {"currency": "EUR", "tick": 0.5, "funding": 0.001, "swap_long": "rate"},
}
terms = st.fixed_dictionaries(
    {"cash": st.just(10_000)},
    optional={
        "commission": st.sampled_from([{"rate": 0.01}, {"per_trade": 5, "minimum": 7}]),
        "lot": st.just(5),
        "leverage": st.sampled_from([3, 20]),
        "fill": st.just("close"),
        "limit_fills": st.just("touch"),
        "instruments": st.sampled_from([{"B": FUTURE}, FOREIGN]),
        "deposits": st.sampled_from([{"amount": n, "schedule": "weekly"} for n in (900, -1500)]),
        "debt_rate": st.just("rate"),
        "short_rate": st.just(0.05),
    },
)
slippages = st.sampled_from([None, {"rate": 0.02}, {"use": "impact"}])


class Trader(bw.Strategy):
    """Acts out a script of calls to the account. Its prices are offsets from the last close."""

    def __init__(self, script, schedule="bar"):
        self.script = script
        self.schedule = schedule
        self.seen = []
        self.trades = {}

    def features(self, bars):
        return {"acts": np.isin(np.arange(len(bars)), list(self.script))}

    def on_bar(self, market, account):
        self.seen.append((account.cash, account.positions, account.equity))
        self.trades = {symbol: account.open_trade(symbol) for symbol in SYMBOLS}
        for method, arguments in self.script.get(len(market) - 1, []):
            if method == "modify":
                if not (orders := account.open_orders):
                    continue
                arguments = arguments | {"order": orders[arguments["order"] % len(orders)]}
            with suppress(bw.OrderError):  # many of these calls make no sense
                getattr(account, method)(**priced(arguments, market, account))


def priced(arguments, market, account):
    order = arguments.get("order")
    if not (symbol := order.symbol if order else arguments.get("symbol")):
        return arguments
    close = market.last_close[-1, market.symbols.index(symbol)]
    side = np.sign(order.units if order else arguments.get("units", account.position(symbol) or 1))
    reach = 0 if arguments.get("limit") is arguments.get("stop") is None else 10
    prices = {}
    for name, offset in arguments.items():
        if name in ("limit", "stop") and offset is not None:
            prices[name] = close + offset
        elif name in ("stop_loss", "take_profit") and isinstance(offset, int):
            prices[name] = close + side * (offset + reach) * (-1 if name == "stop_loss" else 1)
    return arguments | prices
