"""Prices that look more like errors in the data than like trading, and bars without them."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from barwise.core.arrays import Flags, Floats, Indices
from barwise.core.bars import Bars
from barwise.core.calendar import show_time

MIN_JUMP = 1.45  # up or down, as a ratio
HUGE_JUMP = 4.0
MIN_SPIKE = 1.2  # suspect only where it is also CALM times the usual move nearby
CALM = 8
NEARBY = 20  # bars on either side
MAX_BAD_RUN = 3  # bad prices in a row
SPLITS = {1.5: "3-for-2", 2: "2-for-1", 3: "3-for-1"}
SPLITS |= {ratio: f"{ratio}-for-1" for ratio in (4, 5, 6, 7, 8, 10, 15, 20, 25, 30, 50)}
MAX_NOTED = 3


class Anomaly(NamedTuple):
    """A `bar` is wrong as a whole. After a `jump` all prices are on another scale."""

    kind: Literal["bar", "jump", "open", "high", "low"]
    rows: slice
    column: int
    size: float  # as a ratio above 1
    text: str


def find_anomalies(bars: Bars) -> list[Anomaly]:
    """The largest first."""
    with np.errstate(divide="ignore", invalid="ignore"):
        move = bars.close[1:] / bars.last_close[:-1]
    is_wild = ((move > MIN_SPIKE) | (move < 1 / MIN_SPIKE)).any(axis=0)
    is_wide = bars.high > MIN_SPIKE * bars.low
    found: list[Anomaly] = []
    for column in np.flatnonzero(is_wild | is_wide.any(axis=0)).tolist():
        series = _Series(bars, column)
        if (series.close > 0).all():  # ratios mean nothing near zero
            found += [*series.bad_closes(), *series.bad_extremes(is_wide[:, column])]
    return sorted(found, key=lambda anomaly: -anomaly.size)


def anomaly_notes(anomalies: list[Anomaly]) -> list[str]:
    if len(anomalies) <= MAX_NOTED:
        return [anomaly.text for anomaly in anomalies]
    return [
        f"{anomalies[0].text} Further suspect prices: {len(anomalies) - 1:,}. `barwise data` "
        "lists them all, and `suspects: drop` takes them out."
    ]


def without_anomalies(bars: Bars) -> Bars | None:
    """The bars without any suspect price, on the same times and symbols. None if there is none.

    A bad bar or open is dropped, and a bad high or low is pulled in to the open and the close.
    The bar of a suspected split or change of unit earns nothing, and later ones go on from it.

    >>> from barwise.data.anomalies import without_anomalies
    >>> without_anomalies(bw.Bars(week, ["A"], [100, 10, 100, 50, 51])).close[:, 0]
    array([100.,  nan, 100., 100., 102.])
    """
    if not (anomalies := find_anomalies(bars)):
        return None
    open, high, low, close = bars.real_open, bars.high.copy(), bars.low.copy(), bars.close.copy()
    volume, steps = bars.volume.copy(), np.ones(bars.shape)
    # Opens come first, since a high or a low is pulled in to what is left of its bar.
    for kind, rows, column, _, _ in sorted(anomalies, key=lambda each: each.kind != "open"):
        at = rows, column
        if kind == "bar":
            close[at] = volume[at] = np.nan
        elif kind == "jump":
            steps[at] = bars.last_close[rows.start - 1, column] / bars.close[at]
            open[at] = np.where(bars.opened[at], close[at], np.nan)
            high[at] = low[at] = close[at]
        elif kind == "open":
            open[at] = np.nan
        elif kind == "high":
            high[at] = np.fmax(open[at], close[at])
        else:
            low[at] = np.fmin(open[at], close[at])
    scale = np.cumprod(steps, axis=0, dtype=np.float64)
    share_factor = bars.share_factor
    if (steps != 1).any():
        share_factor = scale if share_factor is None else share_factor * scale
    return bars.replace(
        open=open * scale,
        high=high * scale,
        low=low * scale,
        close=close * scale,
        volume=volume / scale,
        share_factor=share_factor,
    )


class _Series:
    """One symbol's own bars, with no gaps between them."""

    def __init__(self, bars: Bars, column: int) -> None:
        self.bars, self.column = bars, column
        close = bars.close[:, column].copy()
        self.rows: Indices = np.flatnonzero(~np.isnan(close))
        self.close: Floats = close[self.rows]
        with np.errstate(divide="ignore", invalid="ignore"):
            self.moves: Floats = abs(np.diff(np.log(self.close)))

    def bad_closes(self) -> Iterator[Anomaly]:
        close, recovery = self.close, 0
        for at in (np.flatnonzero(self.moves > np.log(MIN_SPIKE)) + 1).tolist():
            if at <= recovery:
                continue
            before, move = close[at - 1], close[at] / close[at - 1]
            size, back = max(move, 1 / move), self._recovery(at)
            if size <= MIN_JUMP and not (back and self._stands_out(at, size)):
                continue
            recovery = back or 0
            gap = self.bars.open[self.rows[at], self.column] / before
            if cause := _cause(move, gap, bool(back)):
                path = f"{self._shown(at, before)} to {self._shown(at, close[at])}"
                path += f" ({move - 1:+,.0%})"
                path += f" and back to {self._shown(at, close[back])}" if back else ""
                rows = slice(self.rows[at], self.rows[back - 1 if back else at] + 1)
                text = f"{self._when(at)} goes from {path}: {cause}."
                yield Anomaly("bar" if back else "jump", rows, self.column, size, text)

    def bad_extremes(self, is_wide: Flags) -> Iterator[Anomaly]:
        """Opens, highs and lows that lie far from the prices on both sides of them."""
        bars, column = self.bars, self.column
        wide = np.flatnonzero(is_wide[self.rows])
        high, low = bars.high[self.rows[wide], column], bars.low[self.rows[wide], column]
        closes = self.close[[np.maximum(wide - 1, 0), wide]]
        is_far = (high > MIN_SPIKE * closes.max(axis=0)) | (MIN_SPIKE * low < closes.min(axis=0))
        for at in wide[is_far].tolist():
            row = self.rows[at]
            around = [self.close[max(at - 1, 0)], self.close[at]]
            for kind in ("open", "high", "low"):
                price = getattr(bars, kind)[row, column]
                size = max(price / max(around), min(around) / price) if price > 0 else np.inf
                # A real gap is often closed within the day, so an open must be further off.
                least = MIN_JUMP if kind == "open" else MIN_SPIKE
                if size > MIN_JUMP or (size > least and self._stands_out(at, size)):
                    prices = f"{self._shown(at, price)} and a close of {self._shown(at, around[1])}"
                    what = "an open" if kind == "open" else f"a {kind}"
                    text = f"{self._when(at)} has {what} of {prices}: a likely bad {kind}."
                    yield Anomaly(kind, slice(row, row + 1), column, size, text)
                elif kind == "open":
                    around.append(price)

    def _recovery(self, at: int) -> int | None:
        """The bar that undoes the move of bar `at`, if one does so soon and in one step."""
        before, move = self.close[at - 1], self.moves[at - 1]
        for later in range(at + 1, min(at + 1 + MAX_BAD_RUN, len(self.close))):
            # A real crash is often half undone within days, so a small spike must be undone fully.
            margin = 0.4 if move > np.log(MIN_JUMP) else 0.2
            if abs(self.close[later] / before - 1) < min(0.15, margin * move):
                return later
            if self.moves[later - 1] > move / 4:
                break
        return None

    def _stands_out(self, at: int, size: float) -> bool:
        nearby = np.sort(self.moves[max(at - NEARBY, 0) : at + NEARBY])
        # The upper quartile, since a price on a coarse tick is unchanged on many days.
        return len(nearby) >= NEARBY and np.log(size) > CALM * nearby[len(nearby) * 3 // 4]

    def _when(self, at: int) -> str:
        bars = self.bars
        return f"{bars.symbols[self.column]} on {show_time(bars.local_time[self.rows[at]])}"

    def _shown(self, at: int, price: float) -> str:
        """In the shares that were traded on that bar, so that it can be found in the file."""
        factor = self.bars.share_factor
        return f"{price / (1 if factor is None else factor[self.rows[at], self.column]):.6g}"


def _cause(move: float, gap: float, is_undone: bool) -> str | None:
    """`move` is from close to close, and `gap` from close to open."""
    size, gap_size = (move, gap) if move > 1 else (1 / move, 1 / gap if gap else 0)
    if any(0.8 < size / unit < 1.25 for unit in (100, 1000)):
        return "a likely change of unit"
    if is_undone:
        return "a likely bad price"
    for ratio, name in SPLITS.items():
        # A split is all there at the open. Falls of a third are common, so those must fit closely.
        margin = 0.02 if ratio < 2 else 0.05
        is_close = abs(gap_size / ratio - 1) < margin and abs(size / ratio - 1) < 2 * margin
        if is_close and move < 1:
            return f"perhaps an unadjusted {name} split"
        if is_close and ratio >= 2:
            return f"perhaps an unadjusted 1-for-{ratio} reverse split"
    return "perhaps an unadjusted split or a bad price" if size > HUGE_JUMP else None
