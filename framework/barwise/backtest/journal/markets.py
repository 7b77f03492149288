"""Telling whether two sets of bars are the same market, from a few of their returns.

Returns outlast a new name, a new adjustment, added days and dropped symbols, as no hash does.
"""

import numpy as np

from barwise.core.bars import Bars

SAMPLES = 128
STEPS = 4  # returns in a row, which other prices do not match by chance
TOLERANCE = 0.02  # of their size, for a vendor's rounding
MIN_SHARE = 0.2  # of the samples in the time that both cover

_SAMPLE = np.dtype([("times", "i8", STEPS + 1), ("moves", "f4", STEPS)])


def sample_of(bars: Bars) -> bytes:
    """Short runs of returns, from all over the bars and symbols."""
    if len(bars) <= STEPS:
        return b""
    rng = np.random.default_rng(0)
    rows = rng.integers(len(bars) - STEPS, size=(16 * SAMPLES, 1)) + np.arange(STEPS + 1)
    moves = _moves(bars.last_close[rows, rng.integers(len(bars.symbols), size=(len(rows), 1))])
    telling = np.flatnonzero(np.isfinite(moves).all(axis=1) & (moves != 0).any(axis=1))[:SAMPLES]
    sample = np.empty(len(telling), _SAMPLE)
    sample["times"], sample["moves"] = bars.time.view(np.int64)[rows[telling]], moves[telling]
    return sample.tobytes()


def is_same_market(sample: bytes, bars: Bars) -> bool:
    samples, time = np.frombuffer(sample, _SAMPLE), bars.time.view(np.int64)
    samples = samples[(samples["times"][:, 0] >= time[0]) & (samples["times"][:, -1] <= time[-1])]
    rows = time.searchsorted(samples["times"], side="right") - 1
    theirs = samples["moves"][:, :, np.newaxis]
    errors = np.abs(_moves(bars.last_close[rows]) - theirs).sum(axis=1)
    found = (errors <= TOLERANCE * np.abs(theirs).sum(axis=1)).any(axis=1)
    return bool(found.any() and found.mean() >= MIN_SHARE)


def _moves(prices: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.diff(prices, axis=1) / np.abs(prices[:, :-1])  # type: ignore[no-any-return]
