"""What a portfolio is to be neutral to: groups, beta, and other numbers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import barwise as bw

BETA_BARS = 252
MIN_BETA_BARS = 20


class Exposures(NamedTuple):
    """Of the symbols being ranked.

    Attributes:
        loadings: Symbol x exposure, less the mean of all. Neutral weights give zero on each.
        groups: The first column of groups, if there is one.
    """

    loadings: bw.Floats
    groups: bw.Floats | None

    def neutral_scores(self, scores: bw.Floats) -> bw.Floats:
        """Without what the exposures explain, so that the picks are nearly neutral as they are."""
        if not self.loadings.size:
            return scores
        left = bw.neutralize(scores, *self.loadings.T)
        if self.groups is None or not left.any():
            return left
        # Places within groups, so that each supplies picks in proportion to its size.
        left = left.round(12)
        upward, downward = bw.rank(left, self.groups), bw.rank(-left, self.groups)
        places: bw.Floats = (upward - downward) / (upward + downward - 1)
        return places + 1e-9 * left / np.abs(left).max()  # equal places, in different groups


def exposures_now(market: bw.Market, names: Sequence[str], columns: bw.Indices) -> Exposures:
    """A symbol with no value has the mean, and those of no known group form one more."""
    loadings, first_groups = [np.empty((len(columns), 0))], None
    for name in names:
        values = _values(market, name, columns)
        if not len(columns):
            continue
        if name in market.labels or _are_codes(values):
            groups = np.nan_to_num(values, nan=-1).round()
            first_groups = groups if first_groups is None else first_groups
            dummies = groups[:, np.newaxis] == np.unique(groups)
            loadings.append(dummies - dummies.mean(axis=0))
        else:
            centred = bw.neutralize(values) if name == "beta" else bw.standardize(values)
            loadings.append(np.nan_to_num(centred)[:, np.newaxis])
    return Exposures(np.hstack(loadings), first_groups)


def _are_codes(values: bw.Floats) -> bool:
    """Whole numbers that repeat, as sectors often are. Neutral groups are right for grades too."""
    known = values[~np.isnan(values)]
    return not (known % 1).any() and 0 < 3 * len(np.unique(known)) <= 2 * len(known)


def _values(market: bw.Market, name: str, columns: bw.Indices) -> bw.Floats:
    try:
        table = market[name]
    except bw.BarwiseError as error:
        if name == "beta":
            return _betas(market, columns)
        raise bw.BarwiseError(f"neutral: {error} It may also be 'beta'.") from None
    if table.shape != market.close.shape:
        raise bw.BarwiseError(f"neutral: '{name}' needs a value for each bar and symbol.")
    return np.asarray(table[-1, columns], dtype=np.float64)


def _betas(market: bw.Market, columns: bw.Indices) -> bw.Floats:
    """Against the symbols being ranked, in equal parts."""
    close = market.close[-BETA_BARS - 1 :, columns]
    returns = np.diff(close, axis=0) / np.where(close == 0, np.nan, np.abs(close))[:-1]
    known = ~np.isnan(returns)
    returns[~known] = 0
    index = returns.sum(axis=1, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1)
    counts = known.sum(axis=0)
    centred = (index - (index * known).sum(axis=0) / np.maximum(counts, 1)) * known
    variance = (centred**2).sum(axis=0)
    is_measured = (counts >= MIN_BETA_BARS) & (variance > 0)
    betas: bw.Floats = (centred * returns).sum(axis=0) / np.where(is_measured, variance, np.nan)
    return betas
