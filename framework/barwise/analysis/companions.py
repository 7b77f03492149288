"""Extra columns that move with the prices, such as an index or an exchange rate.

Left as they are, they lose that link on a random market, and a rule that sizes by it seems to have
had skill. So a second round of random markets flips them by the prices' own signs.
"""

from dataclasses import dataclass

import numpy as np

from barwise.core.arrays import Floats, forward_filled
from barwise.core.bars import ROLL_GAP, ROLL_SHIFT, Bars
from barwise.core.quotes import quotes

MIN_CORRELATION = 0.2  # with some symbol's moves on the same bar
MIN_ERRORS = 5  # standard errors from zero, which chance does not reach


@dataclass(frozen=True)
class Companion:
    """A column is a level, like an index, or itself a move, like a factor's return."""

    values: Floats  # one column if it is the same for all symbols
    is_level: bool

    @property
    def in_logs(self) -> bool:
        return self.is_level and not (self.values <= 0).any()

    def moves(self) -> Floats:
        if not self.is_level:
            return self.values
        levels = np.log(self.values) if self.in_logs else self.values
        moves: Floats = levels - np.vstack([levels[:1] * np.nan, forward_filled(levels)[:-1]])
        return moves

    def flipped(self, rows: slice, signs: Floats) -> Floats:
        """With its moves in `rows` flipped about their mean, which stays as it was."""
        moves = _centred(self.moves()[rows])
        change = np.zeros(self.values.shape)
        change[rows] = np.nan_to_num(_centred(moves * signs[:, np.newaxis]) - moves)
        if self.is_level:
            change = change.cumsum(axis=0)
        return self.values * np.exp(change) if self.in_logs else self.values + change


def companions(bars: Bars, rows: slice) -> dict[str, Companion]:
    """By name, those whose moves in `rows` go with those of some symbol."""
    found = {}
    prices = Companion(bars.close, is_level=True).moves()[rows] if bars.extras else bars.close
    for name in sorted(bars.extras.keys() - {*bars.labels, *quotes(bars), ROLL_GAP, ROLL_SHIFT}):
        values = bars[name] if bars[name].strides[1] else bars[name][:, :1]
        kinds = [Companion(values, is_level) for is_level in (True, False)]
        fits = [_best_correlation(each.moves()[rows], prices) for each in kinds]
        if max(fits) >= MIN_CORRELATION:
            found[name] = kinds[fits[1] > fits[0]]
    return found


def _best_correlation(one: Floats, other: Floats) -> float:
    """The largest in size, over the symbols, among those that are clearly not zero."""
    is_known = ~np.isnan(one + other)
    one, other = (np.nan_to_num(_centred(np.where(is_known, x, np.nan))) for x in (one, other))
    scale = np.sqrt((one**2).sum(axis=0) * (other**2).sum(axis=0))
    sizes = np.abs((one * other).sum(axis=0)) / np.where(scale > 0, scale, np.inf)
    return float(sizes.max(initial=0, where=sizes * np.sqrt(is_known.sum(axis=0)) > MIN_ERRORS))


def _centred(values: Floats) -> Floats:
    counts = np.maximum(np.count_nonzero(~np.isnan(values), axis=0), 1)
    centred: Floats = values - np.nansum(values, axis=0) / counts
    return centred
