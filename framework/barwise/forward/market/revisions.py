"""Comparing today's data with the prices that the accounts saw last time."""

import io
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from barwise.core.arrays import Floats, Times, forward_filled
from barwise.core.bars import ROLL_SHIFT, Bars
from barwise.core.calendar import show_time
from barwise.core.wording import listed
from barwise.forward.tickets.broker_terms import FACTOR_NOISE, split_ratio, tidy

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


class Readjusted(NamedTuple):
    """By symbol: the factor on its whole history, or for a contract the gap of its roll."""

    scales: Floats
    gaps: Floats


def revisions(
    then: Seen, now: Seen, symbols: list[str], contracts: Collection[str]
) -> tuple[Readjusted, list[str]]:
    """How each symbol's whole history was re-adjusted, and notes on all changes.

    A file of adjusted prices alone shows a split, a dividend or a roll only in that way.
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
    scales, gaps = np.ones(len(symbols)), np.zeros(len(symbols))
    for column in np.flatnonzero(differs[0].any(axis=0)):
        if symbols[column] in contracts:
            gaps[column] = _gap(old[0, :, column], new[0, :, column])
        else:
            scales[column] = _scale(old[0, :, column], new[0, :, column])
    if shifted := [f"{symbols[c]} by {gaps[c]:+.10g}" for c in np.flatnonzero(gaps)]:
        notes.append(
            f"The history was back-adjusted: {listed(shifted)}. That is booked as a roll on the "
            "next bar, so the number of contracts stays."
        )
    if scaled := [f"{symbols[c]} by {scales[c]:.6g}" for c in np.flatnonzero(scales != 1)]:
        notes.append(
            f"The history was re-adjusted: {listed(scaled)}. That is booked as a split or a "
            "dividend on the next bar, so positions keep their worth."
        )
    differs[:, :, (scales != 1) | (gaps != 0)] = False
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
    return Readjusted(scales, gaps), notes


def _gap(old: Floats, new: Floats) -> float:
    """What the last close moved by, if the others moved with it in points or in proportion."""
    moves = (new - old)[np.isfinite(new - old)][-SCALED_BARS:]
    if len(moves) < 2:
        return 0.0
    gap = float(np.median(moves))
    is_shared = np.abs(moves - gap) < abs(gap) / 100
    if is_shared.mean() >= 0.8 and abs(moves[-1] - gap) < abs(moves[-1]):
        return tidy(gap)
    return tidy(moves[-1]) if _scale(old, new) != 1 else 0.0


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
    if not (is_shared and has_moved_last and abs(scale - 1) > FACTOR_NOISE):
        return 1.0
    # Prices in cents blur a split's ratio, which would leave 199.98 shares of 200.
    return split_ratio(scale) or scale
