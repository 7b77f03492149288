"""Telling whether two sets of bars are the same market, from a few of their returns.

Unlike a hash, returns stay the same when symbols are renamed or dropped, prices are adjusted anew
or days are added. Daily, weekly and monthly ones also match coarser bars, or another time zone's.
"""

from collections.abc import Sequence

import numpy as np

from barwise.core.arrays import AnyArray, Floats, Indices
from barwise.core.bars import Bars
from barwise.core.calendar import period_ends

SCALES = ("bar", "daily", "weekly", "monthly")
SAMPLES = 128  # for each scale, or two for each symbol if that is more
STEPS = 4  # returns in a row, which other prices do not match by chance
TOLERANCE = 0.02  # of their size, for a vendor's rounding
MIN_SHARE = 0.2  # of the samples in the time that both cover

_SAMPLE = np.dtype(
    [("scale", "u1"), ("column", "i4"), ("times", "i8", STEPS + 1), ("moves", "f4", STEPS)]
)


def sample_of(bars: Bars) -> bytes:
    """Short runs of returns, from all over the bars and from every symbol."""
    ends = [np.arange(len(bars))]
    ends += [np.flatnonzero(period_ends(bars.trading_day, period)) for period in SCALES[1:]]
    return b"".join(
        _sample(bars, scale, rows).tobytes()
        for scale, rows in enumerate(ends)
        if len(rows) > max([STEPS, *map(len, ends[scale + 1 :])])
    )


def is_same_market(sample: bytes, symbols: Sequence[str], bars: Bars) -> bool:
    """`symbols` are those of the bars that the sample was taken from."""
    samples = np.frombuffer(sample, _SAMPLE)
    places = {symbol: column for column, symbol in enumerate(bars.symbols)}
    namesakes = np.array([places.get(symbol, -1) for symbol in symbols])
    for scale in np.unique(samples["scale"]).tolist():
        time, own = _clock(bars, scale), samples[samples["scale"] == scale]
        own = own[(own["times"][:, 0] >= time[0]) & (own["times"][:, -1] <= time[-1])]
        rows = time.searchsorted(own["times"], side="right") - 1
        columns = namesakes[own["column"], np.newaxis]
        by_name = _matches(bars.last_close[rows, columns], own["moves"])[columns[:, 0] >= 0]
        anywhere = _matches(bars.last_close[rows[:SAMPLES]], own["moves"][:SAMPLES, :, np.newaxis])
        for found in by_name, anywhere.any(axis=1):
            if found.any() and found.mean() >= MIN_SHARE:
                return True
    return False


def _sample(bars: Bars, scale: int, ends: Indices) -> AnyArray:
    """Many are drawn, since a symbol may have no prices or no moves for most of the time."""
    rng, width = np.random.default_rng(0), len(bars.symbols)
    each = max(2, SAMPLES // width)
    starts = rng.integers(len(ends) - STEPS, size=(16 * each, width, 1))
    rows = ends[starts + np.arange(STEPS + 1)]
    moves = _moves(bars.last_close[rows, np.arange(width)[:, np.newaxis]], axis=2)
    is_telling = np.isfinite(moves).all(axis=2) & (moves != 0).any(axis=2)
    draws, columns = np.nonzero(is_telling & (is_telling.cumsum(axis=0) <= each))
    sample = np.empty(len(draws), _SAMPLE)
    sample["scale"], sample["column"], sample["moves"] = scale, columns, moves[draws, columns]
    sample["times"] = _clock(bars, scale)[rows[draws, columns]]
    return rng.permutation(sample)


def _clock(bars: Bars, scale: int) -> AnyArray:
    return (bars.trading_day if scale else bars.time).view(np.int64)


def _matches(prices: Floats, moves: AnyArray) -> AnyArray:
    errors = np.abs(_moves(prices, axis=1) - moves).sum(axis=1)
    is_close: AnyArray = errors <= TOLERANCE * np.abs(moves).sum(axis=1)
    return is_close


def _moves(prices: Floats, axis: int) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        moves: Floats = np.diff(prices, axis=axis) / np.abs(np.delete(prices, -1, axis))
    return moves
