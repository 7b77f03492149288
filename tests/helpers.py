"""Small markets and scripted strategies for the tests."""

import numpy as np
import pandas as pd

import barwise as bw

GAP = (np.nan,) * 4


def weekdays(count, start="2024-01-01"):
    return np.busday_offset(start, np.arange(count), roll="forward")


def make_bars(time=None, volume=None, members=None, share_factor=None, **symbols):
    """Bars from a list per symbol. Each item is a close, (open, high, low, close), or None."""
    rows = [
        [GAP if bar is None else bar if isinstance(bar, tuple) else (bar,) * 4 for bar in bars]
        for bars in symbols.values()
    ]
    open, high, low, close = np.array(rows, dtype=float).T
    time = weekdays(len(close)) if time is None else np.array(time, dtype="datetime64[us]")
    return bw.Bars(
        time,
        list(symbols),
        close,
        open=open,
        high=high,
        low=low,
        volume=volume,
        members=members,
        share_factor=share_factor,
    )


def read_table(table, time=None, **options):
    """Bars of the symbol A, from a vendor's columns."""
    frame = pd.DataFrame(table)
    time = weekdays(len(frame)) if time is None else time
    return bw.Bars.from_frame(frame.set_index(time), symbol="A", **options)


def random_walk(count, symbols=1, seed=0, volatility=0.01, drift=0.0):
    """Weekday bars with gaps at the open, and nothing to forecast."""
    rng = np.random.default_rng(seed)
    shape = (count, symbols)
    overnight = rng.normal(0, volatility * 0.6, shape)
    session = rng.normal(drift, volatility * 0.8, shape)
    close = 100 * np.exp(np.cumsum(overnight + session, axis=0))
    open = close * np.exp(-session)
    return bw.Bars(
        weekdays(count, "2000-01-03"),
        [f"S{number:03}" for number in range(symbols)],
        close,
        open=open,
        high=np.maximum(open, close) * (1 + rng.exponential(volatility / 2, shape)),
        low=np.minimum(open, close) * (1 - rng.exponential(volatility / 2, shape)),
        volume=rng.integers(10_000, 100_000, shape),
    )


class Script(bw.Strategy):
    """Calls `steps[bar](account)` at the close of those bars."""

    def __init__(self, steps):
        self.steps = dict(enumerate(steps)) if isinstance(steps, list) else steps

    def on_bar(self, market, account):
        if step := self.steps.get(len(market) - 1):
            step(account)


def order(*arguments, **keywords):
    return lambda account: account.order(*arguments, **keywords)


def target(**weights):
    return lambda account: account.target(weights)


def play(bars, *steps, **settings):
    """Simulate a script with one step per bar, None for no action."""
    return bw.simulate(Script(list(steps)), bars, **settings)


def fills(result):
    """Each fill as (bar, units, price), rounded past the float noise."""
    log = result.history.fills
    return [(int(f["bar"]), round(float(f["units"]), 9), round(float(f["price"]), 9)) for f in log]
