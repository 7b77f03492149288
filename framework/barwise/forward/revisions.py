"""Comparing today's data with the prices that the accounts saw last time."""

import io
from typing import NamedTuple

import numpy as np

from barwise.core.arrays import Floats, Times, forward_filled
from barwise.core.bars import ROLL_SHIFT, Bars
from barwise.core.calendar import show_time
from barwise.data.wording import listed
from barwise.forward.broker_terms import FACTOR_NOISE

MIN_BARS, MAX_CELLS = 100, 125_000  # how far back revisions are looked for
SCALED_BARS = 20
_FIELDS = ("close", "open", "high", "low", "adjustment")


class Seen(NamedTuple):
    """`prices` is `_FIELDS` x time x symbol, as traded. The adjustment is each bar's own."""

    time: Times
    prices: Floats

    @classmethod
    def of(cls, bars: Bars, stop: int) -> Seen:
        rows = slice(max(stop - max(MAX_CELLS // len(bars.symbols), MIN_BARS), 0), stop)
        factor, shift = (table[rows] for table in adjustments(bars))
        prices = [(getattr(bars, name)[rows] - shift) / factor for name in _FIELDS[:4]]
        steps = np.concatenate([factor[:1] * np.nan, factor[1:] / factor[:-1]])
        return cls(bars.time[rows], np.array([*prices, steps]))

    @classmethod
    def load(cls, stored: bytes) -> Seen:
        return cls(**np.load(io.BytesIO(stored)))

    def dump(self) -> bytes:
        file = io.BytesIO()
        np.savez(file, time=self.time, prices=self.prices)
        return file.getvalue()


def adjustments(bars: Bars) -> tuple[Floats, Floats]:
    """The factor and the shift of each bar: an adjusted price is traded x factor + shift."""

    def filled(table: Floats | None, none: float) -> Floats:
        if table is None:
            return np.broadcast_to(none, bars.shape)
        return np.where(np.isnan(table := forward_filled(table)), none, table)

    return filled(bars.share_factor, 1.0), filled(bars.extras.get(ROLL_SHIFT), 0.0)


def revisions(then: Seen, now: Seen, symbols: list[str]) -> tuple[Floats, list[str]]:
    """The factor by which each symbol's whole history was re-adjusted, and notes on all changes.

    A file of adjusted prices alone shows a split or a dividend only in that way.
    """
    times, old_rows, new_rows = np.intersect1d(then.time, now.time, return_indices=True)
    old, new = then.prices[:, old_rows], now.prices[:, new_rows, : len(symbols)]
    notes = []
    first = max(then.time[0], now.time[0])
    if len(odd := np.setxor1d(then.time[then.time >= first], now.time[now.time >= first])):
        notes.append(f"Past bars were added or removed: {listed([show_time(t) for t in odd])}.")
    is_still_there = ~np.isnan(new[0]).all(axis=0)
    differs = ~np.isclose(old, new, rtol=1e-7, atol=0, equal_nan=True) & is_still_there
    differs[4] &= np.abs(new[4] - old[4]) > 4 * FACTOR_NOISE
    scales = np.ones(len(symbols))
    for column in np.flatnonzero(differs[0].any(axis=0)):
        scales[column] = _scale(old[0, :, column], new[0, :, column])
    if scaled := [f"{symbols[c]} by {scales[c]:.6g}" for c in np.flatnonzero(scales != 1)]:
        notes.append(
            f"The history was re-adjusted: {listed(scaled)}. That is booked as a split or a "
            "dividend on the next bar, so positions keep their worth."
        )
    differs[:, :, scales != 1] = False
    if count := int(differs.any(axis=0).sum()):
        row, column = np.argwhere(differs.any(axis=0))[-1]
        field = int(differs[:, row, column].argmax())
        was, value = (
            "none" if np.isnan(x := table[field, row, column]) else f"{x:.10g}"
            for table in (old, new)
        )
        notes.append(
            f"Past prices were revised: {count:,}. The latest is the {_FIELDS[field]} of "
            f"{symbols[column]} on {show_time(times[row])}, from {was} to {value}. "
            "The record stays as it was."
        )
    return scales, notes


def _scale(old: Floats, new: Floats) -> float:
    """The ratio that the last closes share, up to rounding and a few revisions. Else one."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = new / old
    ratios = ratios[np.isfinite(ratios)][-SCALED_BARS:]
    if len(ratios) < 2 or not (scale := float(np.median(ratios))) > 0:
        return 1.0
    tolerance = min(abs(scale - 1) / 2, 0.02)
    is_shared = np.mean(np.abs(ratios / scale - 1) < tolerance) >= 0.8
    has_moved_last = abs(ratios[-1] - scale) < abs(ratios[-1] - 1)
    return scale if is_shared and has_moved_last and abs(scale - 1) > FACTOR_NOISE else 1.0
