"""Panels with a factor planted among idle ones."""

import numpy as np

import barwise as bw
from helpers import weekdays


def panel(count=500, symbols=40, edge=0.0, seed=0, volatility=0.02):
    """Closes with three slow signals. `edge` is the daily return of one deviation of `planted`."""
    rng = np.random.default_rng(seed)
    signals = rng.normal(size=(3, count, symbols))
    for row in range(1, count):
        signals[:, row] = 0.95 * signals[:, row - 1] + np.sqrt(1 - 0.95**2) * signals[:, row]
    returns = volatility * rng.normal(size=(count, symbols)) + rng.normal(0, 0.01, (count, 1))
    returns[1:] += edge * signals[0, :-1]
    extras = dict(zip(("planted", "idle", "other"), signals, strict=True))
    return bw.Bars(
        weekdays(count, "2010-01-04"),
        [f"S{number:03}" for number in range(symbols)],
        100 * np.cumprod(1 + returns, axis=0),
        extras=extras | {"sector": np.tile(np.arange(symbols) % 3, (count, 1))},
        labels={"sector": ["Energy", "Health", "Steel"]},
    )


def signals(bars):
    return {name: bars[name] for name in ("planted", "idle", "other")}
