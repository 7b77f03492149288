"""Each symbol's history as steps: its own bars, or the days, weeks or months in which it traded.

Steps are counted per symbol, so gaps and other symbols' calendars leave no trace in them.
"""

from collections.abc import Sequence

import numpy as np

import barwise as bw

SCALE_STEPS = 50  # the usual size of a step is the mean over this many
LARGEST = 10.0  # in usual sizes: one wild bar must not outweigh a whole training set


def step_features(bars: bw.Bars, schedule: str, channels: Sequence[str]) -> dict[str, bw.Floats]:
    """Where a symbol has a bar: the step's number, the usual move, and the built-in channels.

    Each row describes its step as if it ended there, so no row depends on a later one.
    """
    activity = [name for name in ("range", "volume") if name in channels]
    names = ["step", "usual_move", "returns", *activity]
    features = {name: np.full(bars.shape, np.nan) for name in names}
    is_by_bar = schedule == "bar"
    periods = np.arange(len(bars)) if is_by_bar else bw.period_numbers(bars.trading_day, schedule)
    for column in range(len(bars.symbols)):
        rows = np.flatnonzero(~np.isnan(bars.close[:, column]))
        if not len(rows):
            continue
        own = rows, column
        steps = np.append(0, np.cumsum(np.diff(periods[rows]) != 0))
        features["step"][own] = steps
        # Price changes, not ratios: prices may be zero or negative, as adjusted futures are.
        changes = np.diff(bars.close[own], prepend=bars.close[rows[0], column])
        changes[steps == 0] = 0  # the first step has no close before it
        features["returns"][own], features["usual_move"][own] = _scaled(changes, steps)
        for name in activity:
            amounts = bars.high[own] - bars.low[own] if name == "range" else bars.volume[own]
            relative, usual = _scaled(np.nan_to_num(amounts), steps)
            features[name][own] = relative - (usual > 0)
    return features


def in_usual_sizes(amounts: bw.Floats, usual: bw.Floats) -> bw.Floats:
    """Zero where nothing has moved lately."""
    ratios = np.divide(amounts, usual, out=np.zeros(len(amounts)), where=usual > 0)
    return ratios.clip(-LARGEST, LARGEST)


class Steps:
    """The steps that a market has revealed so far.

    Attributes:
        latest: Each symbol's newest step, or -1 before its first bar.
    """

    def __init__(self, market: bw.Market, window: int, channels: Sequence[str]) -> None:
        self.market = market
        self.latest = np.full(len(market.symbols), -1)
        self._offsets = np.arange(1 - window, 1)
        self._channels = channels
        self._last_bars = np.zeros((0, len(market.symbols)), dtype=np.intp)  # step x symbol
        self._seen = 0

    def catch_up(self) -> None:
        """Take in the bars revealed since the last call."""
        if len(self._last_bars) < len(self.market):
            self._last_bars = np.pad(self._last_bars, ((0, len(self.market)), (0, 0)))
        numbers = self.market["step"][self._seen :]
        rows, columns = np.nonzero(~np.isnan(self.market.close[self._seen :]))
        steps = numbers[rows, columns].astype(np.intp)
        np.maximum.at(self._last_bars, (steps, columns), rows + self._seen)
        np.maximum.at(self.latest, columns, steps)
        self._seen = len(self.market)

    def last_bars(self, steps: bw.Indices, columns: bw.Indices | int) -> bw.Indices:
        """The bar on which each of these steps ended."""
        bars: bw.Indices = self._last_bars[steps, columns]
        return bars

    def windows(self, steps: bw.Indices, columns: bw.Indices | int) -> bw.Floats:
        """The windows that end with these steps, as window x step x channel."""
        across = np.reshape(columns, (-1, 1))
        rows = self._last_bars[steps[:, np.newaxis] + self._offsets, across]
        windows = np.empty((*rows.shape, len(self._channels)))
        for number, name in enumerate(self._channels):
            values = self.market[name]
            windows[..., number] = values[rows] if values.ndim == 1 else values[rows, across]
        return windows

    def next_moves(self, steps: bw.Indices, column: int) -> bw.Floats:
        """The move that followed each of these steps, in the usual moves known at the time."""
        before, after = self.last_bars(steps, column), self.last_bars(steps + 1, column)
        close = self.market.close[:, column]
        return in_usual_sizes(
            close[after] - close[before], self.market["usual_move"][before, column]
        )


def _scaled(amounts: bw.Floats, steps: bw.Indices) -> tuple[bw.Floats, bw.Floats]:
    """At each bar, its step's total so far in usual sizes, and the usual size."""
    ends = np.flatnonzero(np.diff(steps))
    running = np.cumsum(amounts)
    totals = running - np.append(0, running[ends])[steps]
    sizes_before = np.append(0, np.cumsum(np.abs(totals[ends])))
    oldest = np.maximum(steps + 1 - SCALE_STEPS, 0)
    usual = (sizes_before[steps] - sizes_before[oldest] + np.abs(totals)) / (steps + 1 - oldest)
    return in_usual_sizes(totals, usual), usual
