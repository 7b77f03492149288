"""How well a feature ranks the returns that follow it. docs/factors.md defines each figure."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from barwise.analysis.overlap import MeanTest, mean_test
from barwise.core.arrays import AnyArray, Flags, Floats, Indices, backward_filled
from barwise.core.bars import ROLL_SHIFT, Bars
from barwise.core.cross_section import members_by_group, rank

MIN_SYMBOLS = 3  # on a date, for a rank correlation
DELAYS = (0, 1, 2, 5, 10, 21, 63)


class HorizonStudy(NamedTuple):
    """One feature at one horizon.

    Attributes:
        ics: The rank IC of each date, NaN where it has none.
        by_quantile: Each quantile's mean return above that of all, the lowest first.
        by_group: The mean IC within each group, by its column and its label.
    """

    ics: Floats
    ic: MeanTest
    spread: MeanTest
    by_quantile: Floats
    turnover: float
    symbols: float
    by_group: dict[tuple[str, str], float]

    @property
    def p_value(self) -> float | None:
        """An intersection-union test: the IC and the spread must agree, and both stand out.

        A volatile stock's median return is below its mean. So volatility has a rank IC even where
        all expected returns are the same, and only the spread shows that it earns nothing.
        """
        if math.isnan(self.ic.p_value + self.spread.p_value):
            return None
        agree = self.ic.mean * self.spread.mean > 0
        return max(self.ic.p_value, self.spread.p_value) if agree else 1.0


@dataclass(frozen=True)
class FactorStudy:
    """`decay` is the mean IC with one bar's return, by the bars of delay before it."""

    horizons: dict[int, HorizonStudy]
    decay: dict[int, float]


def forward_returns(bars: Bars, horizon: int) -> Floats:
    """What a member bought after each close earns in `horizon` bars. The last rows are missing.

    Both trades are at the next price that an order could get. A symbol whose prices end is sold
    at the last of them, as the simulator does: leaving it out would hide the losers.
    """
    count = max(len(bars) - horizon - 1, 0)
    entry, exit = bars.open[1 : count + 1], bars.open[horizon + 1 :]
    if np.isnan(bars.open).any():  # the horizon counts from the bar on which the entry fills
        rows = np.where(np.isnan(bars.open), len(bars), np.arange(len(bars))[:, np.newaxis])
        ends = np.minimum.accumulate(rows[::-1])[::-1][1 : count + 1] + horizon
        prices = backward_filled(bars.open)
        entry = np.where(ends < len(bars), prices[1 : count + 1], np.nan)
        exit = np.take_along_axis(prices, ends.clip(max=len(bars) - 1), axis=0)
    exit = np.where(np.isnan(exit), bars.last_close[-1], exit)
    returns: Floats = exit - entry
    if ROLL_SHIFT in bars.extras:
        entry = entry - np.nan_to_num(bars[ROLL_SHIFT][1 : count + 1])
    returns /= np.where(bars.tradable[:count] & (entry != 0), np.abs(entry), np.nan)
    return returns


class FactorStudies:
    """Studies features on the closes from `first` on. What they share is worked out once."""

    def __init__(self, bars: Bars, first: int, horizons: Sequence[int], quantiles: int) -> None:
        self._first, self._horizons, self._quantiles = first, horizons, quantiles
        self._tradable = bars.tradable[first:]
        self._returns = {each: forward_returns(bars, each)[first:] for each in {1, *horizons}}
        self._ranks = {each: _centred_ranks(own) for each, own in self._returns.items()}
        self._groups = [
            ((name, labels[int(code)] if code < len(labels) else "unknown"), columns, inside)
            for name, labels in bars.labels.items()
            if name in bars.extras
            for code, columns, inside in members_by_group(bars.extras[name][first:])
            if len(columns) >= MIN_SYMBOLS
        ]

    def of(self, feature: AnyArray) -> FactorStudy:
        values = np.where(self._tradable, feature[self._first :], np.nan).astype(float, copy=False)
        # From the symbols known at the close, whatever becomes of them.
        ranks = _centred_ranks(values)
        buckets = _buckets(ranks, self._quantiles)
        horizons = {each: self._at(each, ranks, buckets) for each in self._horizons}
        decay = {
            delay: _mean(_rank_ics(ranks, self._ranks[1].rows(delay, None), self._quantiles))
            for delay in DELAYS
            if delay < len(self._returns[1])
        }
        return FactorStudy(horizons, decay)

    def _at(self, horizon: int, ranks: _Ranks, buckets: Indices) -> HorizonStudy:
        returns, later = self._returns[horizon], self._ranks[horizon]
        count = len(returns)
        ics = _rank_ics(ranks, later, self._quantiles)
        is_dated = ~np.isnan(ics)
        means, sizes = _by_bucket(returns, buckets[:count], self._quantiles)
        means, sizes = means[is_dated], sizes[is_dated]
        # Ties can leave a quantile empty, so the ends are the outermost that hold anything.
        dates, lowest, highest = np.arange(len(means)), *_ends(sizes > 0)
        spreads = np.full(count, np.nan)
        spreads[is_dated] = means[dates, highest] - means[dates, lowest]
        overall = np.nansum(means * sizes, axis=1) / sizes.sum(axis=1)
        by_group = {}
        for key, columns, inside in self._groups:
            x, y = (each.within(columns, inside, count) for each in (ranks, later))
            by_group[key] = _mean(_rank_ics(x, y, MIN_SYMBOLS))
        return HorizonStudy(
            ics,
            mean_test(ics, horizon),
            mean_test(spreads, horizon),
            np.array([_mean(own - overall) for own in means.T]),
            _turnover(buckets, horizon),
            _mean(sizes.sum(axis=1)),
            by_group,
        )


class _Ranks(NamedTuple):
    """Ranks less their row's mean, and zero where there is no value."""

    values: Floats
    known: Flags

    def rows(self, start: int, stop: int | None) -> _Ranks:
        return _Ranks(self.values[start:stop], self.known[start:stop])

    def within(self, columns: Indices, inside: Flags, stop: int) -> _Ranks:
        known = self.known[:stop, columns] & inside[:stop]
        return _centred_ranks(np.where(known, self.values[:stop, columns], np.nan))

    def among(self, known: Flags, rows: Flags) -> Floats:
        """With some `rows` ranked again among fewer symbols, where that changes anything."""
        if not (changed := rows & (known != self.known).any(axis=1)).any():
            return self.values
        values = self.values.copy()
        values[changed] = _centred_ranks(np.where(known[changed], values[changed], np.nan)).values
        return values


def _centred_ranks(values: Floats) -> _Ranks:
    ranks, known = rank(values), ~np.isnan(values)
    ranks -= (np.count_nonzero(known, axis=1, keepdims=True) + 1) / 2
    ranks[~known] = 0
    return _Ranks(ranks, known)


def _rank_ics(feature: _Ranks, returns: _Ranks, fewest: int) -> Floats:
    """Spearman's correlation for each row of `returns`, over the symbols that have both."""
    feature = feature.rows(0, len(returns.values))
    both = feature.known & returns.known
    is_enough = np.count_nonzero(both, axis=1) >= max(fewest, MIN_SYMBOLS)
    x, y = feature.among(both, is_enough), returns.among(both, is_enough)
    scale = np.sqrt(np.vecdot(x, x) * np.vecdot(y, y))
    ics: Floats = np.vecdot(x, y) / np.where(is_enough & (scale > 0), scale, np.nan)
    return ics


def _buckets(ranks: _Ranks, quantiles: int) -> Indices:
    """Each symbol's quantile, from 1, and 0 for none. Ties share one."""
    count = np.maximum(np.count_nonzero(ranks.known, axis=1, keepdims=True), 1)
    buckets: Indices = (ranks.values * quantiles / count + (quantiles / 2 + 1)).astype(np.intp)
    buckets *= ranks.known
    return buckets


def _by_bucket(returns: Floats, buckets: Indices, quantiles: int) -> tuple[Floats, Floats]:
    """Date x quantile: the mean return, and how many symbols that is of."""
    count, width = len(returns), quantiles + 1
    cells = buckets * ~np.isnan(returns)
    cells += width * np.arange(count)[:, np.newaxis]
    sizes, sums = (
        np.bincount(cells.ravel(), weights, count * width).reshape(count, width)[:, 1:]
        for weights in (None, returns.ravel())
    )
    return sums / np.where(sizes > 0, sizes, np.nan), sizes.astype(float)


def _ends(is_filled: Flags) -> tuple[Indices, Indices]:
    return is_filled.argmax(axis=1), is_filled.shape[1] - 1 - is_filled[:, ::-1].argmax(axis=1)


def _turnover(buckets: Indices, horizon: int) -> float:
    """The share of the top quantile's symbols that were not in it `horizon` bars before."""
    top = (buckets == buckets.max(axis=1, keepdims=True)) & (buckets > 0)
    top &= ((buckets > 0) & ~top).any(axis=1, keepdims=True)  # where all tie, none is on top
    now, before = top[horizon:], top[:-horizon]
    sizes = np.count_nonzero(now, axis=1) * buckets[:-horizon].any(axis=1)
    return _mean(np.count_nonzero(now & ~before, axis=1) / np.where(sizes > 0, sizes, np.nan))


def _mean(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else math.nan
