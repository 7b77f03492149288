"""Putting today's data on the basis that the accounts opened with.

Positions, orders and whatever a strategy remembers are in adjusted prices, rows and columns. A
download that begins later, lists other symbols or is adjusted anew would change what they mean.
"""

from collections.abc import Collection
from typing import Any, NamedTuple, TypedDict

import numpy as np

from barwise.core.arrays import AnyArray, Floats, Indices, Times
from barwise.core.bars import FIELDS, ROLL_GAP, ROLL_SHIFT, Bars
from barwise.core.calendar import recent_step, show_time
from barwise.core.errors import DataError
from barwise.core.wording import listed
from barwise.forward.market.revisions import Readjusted, Seen, adjustments, revisions


class Basis(TypedDict):
    """The last bar that was taken in. The lists are by symbol."""

    time: str
    row: int
    symbols: list[str]
    factors: list[float]
    shifts: list[float]
    closes: list[float | None]  # the last of each, as traded
    notes: list[str]


class Continued(NamedTuple):
    """`bars` are on the accounts' basis. `given` are as read, with the columns in that order."""

    bars: Bars
    given: Bars
    notes: list[str]
    is_revised: bool = False

    def stored(self) -> tuple[Basis, bytes]:
        bars = self.bars
        factors, shifts = (table[-1] for table in adjustments(bars))
        closes = ((bars.last_close[-1] - shifts) / factors).tolist()
        basis = Basis(
            time=str(bars.time[-1]),
            row=len(bars) - 1,
            symbols=list(bars.symbols),
            factors=factors.tolist(),
            shifts=shifts.tolist(),
            closes=[close if close == close else None for close in closes],
            notes=self.notes,
        )
        return basis, Seen.of(self.given, len(self.given)).dump()


def continued(
    bars: Bars,
    basis: Basis,
    seen: bytes,
    recorded: Times,
    in_use: Collection[str],
    contracts: Collection[str],
) -> Continued:
    """`recorded` has the times of the accounts' bars, and `in_use` what they hold or order."""
    time, known = np.datetime64(basis["time"]), basis["symbols"]
    row = int(bars.time.searchsorted(time))
    if row == len(bars) or bars.time[row] != time:
        raise DataError(
            f"The accounts stand at {show_time(time)}, and the data has no such bar that has "
            "closed. Give data that includes it."
        )
    columns = {symbol: column for column, symbol in enumerate(bars.symbols)}
    new = [symbol for symbol in bars.symbols if symbol not in set(known)]
    notes = [f"New symbols: {listed(new)}."] if new else []
    if gone := [symbol for symbol in known if symbol not in columns and symbol in in_use]:
        notes.append(f"The data no longer has {listed(gone)}.")
    if (symbols := (*known, *new)) != bars.symbols:
        picked = np.array([columns.get(symbol, -1) for symbol in symbols])
        bars = _rearranged(bars, bars.time, np.arange(len(bars)), picked, symbols)
    given = bars
    readjusted, changes = revisions(Seen.load(seen), Seen.of(bars, row + 1), known, contracts)
    if gone:  # their last price still values them
        close = bars.close.copy()
        for column in map(known.index, gone):
            close[row, column] = basis["closes"][column]
        bars = bars.replace(close=close)
    bars = _rolled(_rescaled(bars, row, basis, readjusted.scales), row, readjusted)
    if missing := basis["row"] - row:
        bars = _renumbered(bars, missing, recorded)
    return Continued(bars, given, notes + changes, bool(changes))


def _rescaled(bars: Bars, row: int, basis: Basis, scales: Floats) -> Bars:
    """With the factor and the shift that each symbol had at `row`."""
    factor, shift = adjustments(bars)
    ratio, offset, scale = np.ones(bars.shape[1]), np.zeros(bars.shape[1]), np.ones(bars.shape[1])
    known = slice(len(scales))
    ratio[known] = basis["factors"] / factor[row, known]
    offset[known] = basis["shifts"] - shift[row, known]
    scale[known] = scales
    if np.allclose([ratio - 1, scale - 1, offset], 0, rtol=0, atol=1e-12):
        return bars
    prices = {name: getattr(bars, name) for name in FIELDS[1:4]} | {"open": bars.real_open}
    prices = {name: (p - shift) * (ratio / scale) + (shift + offset) for name, p in prices.items()}
    shares = factor * ratio
    shares[row + 1 :] /= scale
    has_shifts = ROLL_SHIFT in bars.extras or offset.any()
    return bars.replace(
        **prices,
        volume=bars.volume * (scale / ratio),
        share_factor=None if bars.share_factor is None and (shares == 1).all() else shares,
        extras=bars.extras | ({ROLL_SHIFT: shift + offset} if has_shifts else {}),
    )


def _rolled(bars: Bars, row: int, readjusted: Readjusted) -> Bars:
    """As if the data had the old contract up to `row`, and then a roll gap."""
    if not readjusted.gaps.any():
        return bars
    gaps = np.zeros(bars.shape)
    gaps[:, : len(readjusted.gaps)] = readjusted.gaps
    factor, shift = adjustments(bars)
    moves, rows = gaps * factor[row], np.arange(len(bars))[:, np.newaxis]
    prices = {name: getattr(bars, name) for name in FIELDS[1:4]} | {"open": bars.real_open}
    extras = {
        ROLL_SHIFT: shift - moves * (rows > row),
        ROLL_GAP: np.nan_to_num(bars.extras.get(ROLL_GAP, 0.0)) + gaps * (rows == row + 1),
    }
    return bars.replace(
        **{name: table - moves for name, table in prices.items()}, extras=bars.extras | extras
    )


def _renumbered(bars: Bars, missing: int, recorded: Times) -> Bars:
    """With empty bars in front for those that are missing, or without the surplus ones."""
    rows, time = np.arange(-missing, len(bars)), bars.time[max(-missing, 0) :]
    if missing > 0:
        earlier = np.append(recorded[recorded < time[0]][-missing:], time)
        count = len(rows) - len(earlier)
        time = np.append(earlier[0] - recent_step(bars.time) * np.arange(count, 0, -1), earlier)
    return _rearranged(bars, time, rows, np.arange(len(bars.symbols)), bars.symbols)


def _rearranged(
    bars: Bars, time: Times, rows: Indices, columns: Indices, symbols: tuple[str, ...]
) -> Bars:
    """As `Bars.taken`, but a negative row or column is one with no prices."""
    cells = np.ix_(rows.clip(0), columns.clip(0))
    is_empty = (rows < 0)[:, np.newaxis] | (columns < 0)

    def taken(table: AnyArray | None, empty: Any = np.nan) -> AnyArray | None:
        return None if table is None else np.where(is_empty, empty, table[cells])

    return bars.replace(
        time=time,
        symbols=symbols,
        open=taken(bars.real_open),
        **{name: taken(getattr(bars, name)) for name in (*FIELDS[1:], "share_factor")},
        members=taken(bars.members, False),
        extras={  # a rate must be known on every bar
            name: taken(table) if name in (ROLL_GAP, ROLL_SHIFT) else table[cells]
            for name, table in bars.extras.items()
        },
        updates=bars.updates,
    )
