"""Models of how far a fill's price moves against the trader."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import numpy as np
from annotated_types import Ge, Gt, Le, Lt

import barwise as bw
from barwise_plugins.costs.edge import rolling_edge

if TYPE_CHECKING:
    import pandas as pd

Fraction = Annotated[float, Ge(0), Lt(1)]


@dataclass
class Rate(bw.Slippage):
    """Every fill loses a fixed share of its price."""

    rate: Fraction
    takes_arrays = True

    def fraction(self, bar: int, column: int, units: float) -> float:
        return self.rate


@dataclass
class Spread(bw.Slippage):
    """A fixed bid-ask spread, as a share of the price. Each fill pays half."""

    rate: Fraction
    kind = "spread"
    takes_arrays = True

    def fraction(self, bar: int, column: int, units: float) -> float:
        return self.rate / 2


@dataclass
class Ticks(bw.Slippage):
    """Every fill loses a number of its instrument's ticks."""

    count: Annotated[float, Ge(0)] = 1.0

    def distance(self, execution: bw.Execution) -> float:
        if execution.tick is None:
            raise bw.SettingError(
                ("instruments", execution.symbol, "tick"),
                "slippage in ticks needs the size of one. Add it, as `tick: 0.01`.",
            )
        return self.count * execution.tick


@dataclass
class EstimatedSpread(bw.Slippage):
    """Half the spread that the EDGE estimator finds in a symbol's last `window` bars.

    `default` is the spread until a symbol has that many.
    """

    window: Annotated[int, Ge(3)] = 63
    default: Fraction = 0.002
    kind = "spread"
    takes_arrays = True

    def prepare(self, bars: bw.Bars) -> None:
        # Without opens the estimator takes the day's whole move for the spread.
        is_complete = bars.opened & (bars.high > bars.low)
        is_needed = np.count_nonzero(~np.isnan(bars.close), axis=0) >= min(self.window, len(bars))
        is_needed &= np.fmax.reduce(bars.close) > np.fmin.reduce(bars.close)  # or it has no range
        if (lacking := is_needed & ~is_complete.any(axis=0)).any():
            raise bw.DataError(
                "estimated_spread needs opens, highs and lows, and "
                f"{bars.symbols[lacking.argmax()]} lacks them. "
                "Give a fixed spread instead: slippage: {use: spread, rate: 0.001}."
            )
        self._halves = np.empty(bars.shape)
        for column in range(len(bars.symbols)):
            self._halves[:, column] = self._estimate(bars, column) / 2

    def fraction(self, bar: int, column: int, units: float) -> float:
        half: float = self._halves[bar, column]
        return half

    def _estimate(self, bars: bw.Bars, column: int) -> bw.Floats:
        """For each bar, the latest estimate made on an earlier one."""
        rows = np.flatnonzero(bars.opened[:, column])
        if len(rows) < self.window:
            return np.full(len(bars), self.default)
        prices = [each[rows, column] for each in (bars.open, bars.high, bars.low, bars.close)]
        spreads = rolling_edge(np.array(prices), self.window)
        is_known = ~np.isnan(spreads)
        made = rows[self.window - 1 :][is_known]
        stands = np.diff(made + 1, prepend=0, append=len(bars))
        return np.append(self.default, spreads[is_known]).repeat(stands)


@dataclass
class Impact(bw.Slippage):
    """Square-root market impact: `coefficient` x volatility x sqrt(units / usual volume).

    Volatility and the usual volume are those of a symbol's last `window` bars. At most
    `max_volume_share` of a bar's volume fills, and the rest of the order waits.
    """

    coefficient: Annotated[float, Ge(0)] = 1.0
    max_volume_share: Annotated[float, Gt(0), Le(1)] = 0.1
    window: Annotated[int, Ge(2)] = 21
    kind = "impact"

    def prepare(self, bars: bw.Bars) -> None:
        import pandas as pd

        has_volume = (bars.volume > 0).any(axis=0) | np.isnan(bars.close).all(axis=0)
        if not has_volume.all():
            raise bw.DataError(
                f"impact needs volumes, and {bars.symbols[has_volume.argmin()]} has none. "
                "Use data with volumes, or slippage: {rate: ...}."
            )
        self._volume = np.nan_to_num(bars.volume)
        self._scale = np.empty(bars.shape)
        for column in range(len(bars.symbols)):
            close = pd.Series(bars.close[:, column]).dropna()
            volume = pd.Series(bars.volume[:, column])[close.index]
            volatility = (close.diff() / close.abs().shift()).rolling(self.window, 2).std()
            usual = volume.rolling(self.window, 1).mean()
            scale = (volatility / np.sqrt(usual.where(usual > 0))).reindex(range(len(bars)))
            self._scale[:, column] = _known_before(scale, 0.0)

    def fraction(self, bar: int, column: int, units: float) -> float:
        return min(self.coefficient * self._scale.item(bar, column) * math.sqrt(units), 1.0)

    def capacity(self, bar: int, column: int) -> float:
        return self.max_volume_share * self._volume.item(bar, column)


def _known_before(estimates: pd.Series, default: float) -> bw.Floats:
    """For each bar, the latest estimate made on an earlier one."""
    known: bw.Floats = estimates.ffill().shift().fillna(default).to_numpy()
    return known
