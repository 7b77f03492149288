"""The data that every contestant gets. Seeded, and NumPy only, since peers import it too."""

import numpy as np

CASH = 100_000_000.0  # enough for the fees of ten million bars
FEE = 0.001
UNITS = 100.0
FAST, SLOW = 10, 30
LOOKBACK, TOP, INVESTED = 60, 50, 0.98
STOP = 0.9985  # of the last close
HORIZONS = (1, 5, 21)
EPSILON, SIGMA = 0.5, 5.0
# By the number of pairs: the fast windows, and the slow ones.
GRIDS = {
    40: (list(range(5, 30, 5)), list(range(50, 250, 25))),
    400: (list(range(2, 42, 2)), list(range(50, 250, 10))),
    4000: (list(range(2, 42)), list(range(50, 250, 2))),
}


def minute_bars(count):
    rng = np.random.default_rng(0)
    close = 100 * np.exp(np.cumsum(rng.normal(0, 0.0005, count)))
    open = close * np.exp(rng.normal(0, 0.0003, count))
    return {
        "time": np.datetime64("2020-01-01", "ns") + np.arange(count) * np.timedelta64(1, "m"),
        "open": open,
        "high": np.maximum(open, close) * 1.0002,
        "low": np.minimum(open, close) * 0.9998,
        "close": close,
        "volume": np.full(count, 1e6),
    }


def daily_closes(days, symbols):
    """Times, symbols and closes. Day 0 is a Monday, so every fifth day ends a week."""
    close = np.random.default_rng(0).normal(0.0003, 0.02, (days, symbols))
    np.exp(np.cumsum(close, axis=0, out=close), out=close)
    close *= 100
    time = np.busday_offset("2001-01-01", np.arange(days)).astype("datetime64[ns]")
    return time, [f"S{number:04}" for number in range(symbols)], close


def daily_weights(days, symbols):
    weights = np.random.default_rng(1).random((days, symbols))
    weights *= INVESTED / weights.sum(axis=1, keepdims=True)
    return weights


def windows(count, length):
    return np.random.default_rng(0).normal(size=(count, length))


def band_share(band, length):
    """A band as the share of the length that some peers take, nudged to round down to `band`."""
    return (band + 0.01) / length
