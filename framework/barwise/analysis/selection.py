"""Is the best of many any good? Three answers, from a few sums of each run's returns.

A run is summarized by the sums of its excess returns and their squares over slices of time. So
the cost here does not depend on the number of bars, and candidates are read a chunk at a time.
"""

import itertools
import math
from collections.abc import Callable, Iterable
from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from barwise.analysis.bootstrap import RESAMPLES, draw_counts
from barwise.analysis.track import Track
from barwise.core.arrays import AnyArray, Floats, Indices

SLICES = 384
GROUPS = 12  # of slices; the overfitting test tries all 924 ways to halve them
CHUNK = 256
MIN_ERROR = 0.05  # of a lead, as a share of the error of one Sharpe ratio

_NORMAL = NormalDist()


def summarize(track: Track, neutral: bool = False) -> Floats:
    """Bars, bars in the market, skewness and kurtosis, then each slice's sum and sum of squares."""
    excess, invested = track.returns(neutral), track.invested
    count = len(excess)
    if count < 2:
        return np.zeros(4)
    # Sums over the count, since `mean` takes longer to call than a short run takes to add up.
    centred = excess - excess.sum() / count
    squares = centred * centred
    variance = float(squares.sum()) / count
    skew = kurtosis = 0.0
    if variance > 1e-30:
        skew = (squares * centred).sum() / count / variance**1.5
        kurtosis = (squares * squares).sum() / count / variance**2
    starts = slice_edges(count)[:-1]
    sums = [np.add.reduceat(values, starts) for values in (excess, excess * excess)]
    return np.concatenate([[count, invested, skew, kurtosis], *sums])


class Summaries:
    """Summaries of runs over the same bars, a row each."""

    def __init__(self, rows: Iterable[Floats]) -> None:
        table = np.array(list(rows))
        self.count = int(table[0, 0])
        self.invested, self.skew, self.kurtosis = table[:, 1:4].T
        self.sums, self.squares = np.hsplit(table[:, 4:], 2)
        self.lengths = np.diff(slice_edges(self.count))
        self.mean = self.sums.sum(axis=1, keepdims=True) / self.count
        square = self.squares.sum(axis=1, keepdims=True) / self.count
        self.variance = np.maximum(square - self.mean**2, 1e-30)

    def sharpe_terms(self) -> Floats:
        """Each slice's part in the Sharpe ratio per bar. A row's mean is that ratio.

        The second term is the slice's effect through the variance, to first order. Returns that
        never vary have no ratio, and count as zero.
        """
        spread = self.squares - 2 * self.mean * self.sums + self.lengths * self.mean**2
        terms = self.sums - self.mean / 2 * (spread / self.variance - self.lengths)
        scaled: Floats = terms / np.sqrt(self.variance) * len(self.lengths) / self.count
        return np.where(self.variance > 1e-10 * self.mean**2, scaled, 0.0)

    def grouped(self) -> Floats:
        """Run x (bars, sum, sum of squares) x group."""
        parts = np.stack(np.broadcast_arrays(self.lengths, self.sums, self.squares), axis=1)
        return np.add.reduceat(parts, slice_edges(len(self.lengths), GROUPS)[:-1], axis=2)


def expected_best_sharpe(variance: float, tried: int) -> float:
    """The Sharpe ratio that the best of `tried` worthless candidates is expected to show."""
    if tried < 2:
        return 0.0
    near, far = (_NORMAL.inv_cdf(1 - 1 / n) for n in (tried, tried * math.e))
    return math.sqrt(variance) * ((1 - np.euler_gamma) * near + np.euler_gamma * far)


def deflated_sharpe(
    sharpe: float, threshold: float, bars: int, skew: float, kurtosis: float
) -> float:
    """The confidence that the true Sharpe ratio is above `threshold`. Both are per bar."""
    variance = max(1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe**2, 1e-12)
    return _NORMAL.cdf((sharpe - threshold) * math.sqrt((bars - 1) / variance))


class Superiority(NamedTuple):
    """P-values: that no candidate beats the baseline, and that the winner does not."""

    any_p: float
    winner_p: float
    winner_p_alone: float  # as if nothing else had been tried
    level: float  # the p-value alone that the luckiest candidate reaches one time in twenty


class Rivals(NamedTuple):
    """The candidates that a winner was picked from.

    Attributes:
        summaries: Gives them in chunks, of their neutral returns if it is passed True.
        tried: How many there were, failed ones too.
        is_adaptive: Whether later ones were chosen by the results of earlier ones.
    """

    summaries: Callable[[bool], Iterable[Summaries]]
    tried: int
    is_adaptive: bool


def best_of_many(own: Track, baseline: Track, rivals: Rivals, seed: int) -> Superiority:
    """Hansen's test, on the returns with interest and without. The larger p-values count."""
    tests = []
    for neutral in (False,) if own.neutral is baseline.neutral is None else (False, True):
        lead, naive = Summaries(summarize(t, neutral) for t in (own, baseline)).sharpe_terms()
        leads = (chunk.sharpe_terms() - naive for chunk in rivals.summaries(neutral))
        tests.append(superior_predictive_ability(leads, lead - naive, len(own.excess), seed))
    any_p, winner_p, alone, _ = np.max(tests, axis=0).tolist()
    level = min(test.level for test in tests)
    if rivals.is_adaptive:
        # Sidak's correction. A search that homes in on a lucky spot leaves look-alikes behind,
        # which the bootstrap would count as few.
        winner_p = max(winner_p, 1 - (1 - alone) ** rivals.tried)
        level = min(level, 0.05 / rivals.tried)
    return Superiority(any_p, winner_p, alone, level)


def superior_predictive_ability(
    leads: Iterable[Floats], winner_lead: Floats, bars: int, seed: int
) -> Superiority:
    """Hansen's test, with the consistent p-value. `leads` come in chunks of candidate x slice.

    arch's `SPA` is the same test, but holds every resample of every candidate in memory.
    """
    best, luck = luck_of(leads, len(winner_lead), bars, seed)
    own = _score(winner_lead, bars, seed)
    return Superiority(_p_value(best, luck), _p_value(own, luck), _NORMAL.cdf(-own), _level(luck))


class Tried(NamedTuple):
    """What the journal knows of a market.

    Attributes:
        total: How many tries it holds. None if they could not be counted, because of the `problem`.
        luck: `luck_of` them all, if some are from earlier commands.
        markets: On how many sets of conditions this command has a winner.
    """

    total: int | None
    luck: Floats | None = None
    problem: str | None = None
    markets: int = 1


def among_tries(own: Track, baseline: Track, tried: Tried, seed: int) -> tuple[float, float]:
    """The p-value as the best of all tries, and the level that one of them alone must reach."""
    if tried.luck is None:
        return 0.0, 1.0
    score = min(
        _score(lead_terms(own, baseline, kind), len(own.excess), seed) for kind in (False, True)
    )
    return min(_p_value(score, tried.luck) * tried.markets, 1.0), _level(tried.luck) / tried.markets


def lead_terms(own: Track, baseline: Track, neutral: bool = False) -> Floats:
    """Each slice's part in the lead."""
    if len(own.excess) < 2:
        return np.zeros(1)
    terms: Floats = np.subtract(
        *Summaries(summarize(t, neutral) for t in (own, baseline)).sharpe_terms()
    )
    return terms


def luck_of(leads: Iterable[AnyArray], slices: int, bars: int, seed: int) -> tuple[float, Floats]:
    """The highest studentised lead, and the highest that luck gives in each resample."""
    hopeless = -math.sqrt(2 * math.log(math.log(bars)))
    best, luck = 0.0, np.zeros(RESAMPLES)
    for lead in leads:
        score, noise = _studentized(lead, _weights(slices, bars, seed), bars)
        best = score.max(initial=best)
        # Candidates that are clearly worse keep their handicap, so they hardly raise the bar.
        noise += np.where(score < hopeless, score, 0).astype(np.float32)
        luck = np.maximum(luck, noise.max(axis=0, initial=0))
    return best, luck


def _score(lead: Floats, bars: int, seed: int) -> float:
    return float(_studentized(lead[np.newaxis], _weights(len(lead), bars, seed), bars)[0].item())


def _studentized(lead: AnyArray, weights: AnyArray, bars: int) -> tuple[Floats, AnyArray]:
    mean = lead.mean(axis=1, keepdims=True)
    noise = (lead - mean).astype(np.float32) @ weights
    # Between naive and its near twin the noise cancels, and a trifle would look certain.
    error = np.sqrt(np.einsum("ij,ij->i", noise, noise) / RESAMPLES)[:, np.newaxis]
    error = np.maximum(error, MIN_ERROR / math.sqrt(bars))
    noise /= error
    return mean / error, noise


@lru_cache(maxsize=1)
def _weights(slices: int, bars: int, seed: int) -> AnyArray:
    """Slice x resample. Single precision is twice as fast, and ample for counting."""
    block = max(2.0, math.cbrt(bars) * slices / bars)  # the cube root of the bars, in slices
    weights: AnyArray = draw_counts(slices, block, RESAMPLES, seed).T / np.float32(slices)
    return weights


def _p_value(score: float, luck: Floats) -> float:
    share = (int(np.count_nonzero(luck >= score)) + 1) / (RESAMPLES + 1)
    return max(share, _NORMAL.cdf(-score))  # twins of naive leave no noise to count


def _level(luck: Floats) -> float:
    return _NORMAL.cdf(-float(np.quantile(luck, 0.95)))


def overfitting_probability(grouped: Floats) -> float:
    """How often the best in one half of the time is below the median in the other half."""
    choices = itertools.combinations(range(GROUPS), GROUPS // 2)
    halves = np.array([[group in chosen for group in range(GROUPS)] for chosen in choices], float).T
    chunks = [grouped[first : first + CHUNK] for first in range(0, len(grouped), CHUNK)]
    every = np.arange(halves.shape[1])
    best, later = np.full(len(every), -np.inf), np.zeros(len(every))
    for chunk in chunks:
        inside, outside = _sharpes(chunk @ halves, -np.inf), _sharpes(chunk @ (1 - halves), 0)
        leader = inside.argmax(axis=0), every
        later = np.where(inside[leader] > best, outside[leader], later)
        best = np.maximum(best, inside[leader])
    # How many more candidates the leader beats than it loses to.
    balance = sum(np.sign(later - _sharpes(c @ (1 - halves), 0)).sum(axis=0) for c in chunks)
    return float(np.mean((1 - np.sign(balance)) / 2))


def _sharpes(totals: Floats, undefined: float) -> Floats:
    mean = totals[:, 1] / totals[:, 0]
    deviation = np.sqrt(np.maximum(totals[:, 2] / totals[:, 0] - mean**2, 0))
    sharpes = np.full(mean.shape, undefined, float)
    np.divide(mean, deviation, out=sharpes, where=deviation > 0)
    return sharpes


@lru_cache(maxsize=8)
def slice_edges(count: int, parts: int = SLICES) -> Indices:
    parts = max(min(parts, count), 1)
    return np.arange(parts + 1) * count // parts
