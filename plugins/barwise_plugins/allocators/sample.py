"""The past returns from which an allocator estimates, and what is done about picks without any."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from annotated_types import Ge

import barwise as bw

FLAT = 1e-10  # a deviation of returns below this is rounding noise


class Sample(NamedTuple):
    returns: bw.Floats  # time x pick; a short's have their sign turned
    sides: bw.Floats
    rows: bw.Indices  # the bars between which the returns were earned
    market: bw.Market


@dataclass
class FromPastReturns(bw.Allocator):
    """An allocator that learns from the latest bars.

    A pick whose risk cannot be estimated gets an equal part, and the others divide the rest.

    Attributes:
        lookback: How many of the latest bars to learn from.
        min_history: The fewest returns from which to estimate.
    """

    lookback: Annotated[int, Ge(2)] = 252
    min_history: Annotated[int, Ge(2)] = 20

    def divide(self, sample: Sample) -> bw.Floats:
        """A share for each of the sample's picks, of which there are at least two."""
        raise NotImplementedError

    def weights(self, market: bw.Market, columns: bw.Indices, sides: bw.Floats) -> bw.Floats:
        weights = np.ones(len(columns))
        if len(columns) == 1:
            return weights
        first = max(len(market) - self.lookback - 1, 0)
        has_bar = ~np.isnan(market.close[first:, columns])
        # Bars on which only other symbols traded would count as days without risk.
        rows = first + np.flatnonzero(has_bar.any(axis=1))
        returns = returns_between(market, rows, columns) * sides

        # All picks are measured over the same bars, and no newcomer may cut those by over half.
        history = np.isfinite(returns)[::-1].cumprod(axis=0).sum(axis=0)
        needed = min(self.min_history, self.lookback)
        known = history >= max(needed, history.max() / 2)
        if known.any():
            length = history[known].min()
            returns, rows = returns[-length:], rows[-length - 1 :]
            known &= returns.std(axis=0) > FLAT
        if known.sum() < 2:
            raise bw.BarwiseError(f"fewer than two picks have {needed} past returns that vary")
        shares = self.divide(Sample(returns[:, known], sides[known], rows, market))
        weights[known] = shares / shares.sum() * known.sum()
        return weights


def returns_between(market: bw.Market, rows: bw.Indices, columns: bw.Indices) -> bw.Floats:
    """Returns from each of `rows` to the next. NaN where a price is unknown or not positive."""
    prices = market.last_close[np.ix_(rows, columns)]
    prices[prices <= 0] = np.nan
    return prices[1:] / prices[:-1] - 1
