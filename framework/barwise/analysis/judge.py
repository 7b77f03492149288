"""Whether an account beats its baseline: one rule for runs, sweeps and walk-forward."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from barwise.analysis.bootstrap import RESAMPLES
from barwise.analysis.returns import sharpe
from barwise.analysis.selection import Rivals, best_of_many
from barwise.analysis.sharpe import sharpe_difference
from barwise.analysis.track import Track
from barwise.analysis.verdict import LEVEL, SELECTED_LEVEL, Outcome, Verdict
from barwise.core.arrays import Floats

MIN_BARS = 50
MIN_BARS_INVESTED = 20
FEW_BARS = 12

Pair = tuple[Floats, Floats]  # a strategy's excess returns, and the baseline's
Metrics = Mapping[str, float | None]


class Contest(NamedTuple):
    """An account against its baseline. It has `rivals` if it was picked as the best of them."""

    name: str
    own: Track
    baseline: Track
    rivals: Rivals | None = None


def judge(contests: Iterable[Contest], seed: int, resamples: int = RESAMPLES) -> list[Verdict]:
    """A verdict on each contest. Each is a chance to be lucky, so all count in Holm's method."""
    tested = [(_test(c, seed, resamples), c.own.metrics, c.baseline.metrics) for c in contests]
    p_values = holm({number: each[0].p_value or 1.0 for number, each in enumerate(tested)})
    return [
        _decided(verdict, p_values[number], own, naive)
        for number, (verdict, own, naive) in enumerate(tested)
    ]


def less_flattering_pair(own: Track, baseline: Track) -> Pair:
    """A lead must hold as the accounts were financed, and with interest taken out of it."""
    pairs = [(own.returns(neutral), baseline.returns(neutral)) for neutral in (False, True)]
    return min(pairs, key=lambda pair: _difference(pair, 1))


def holm[Label](p_values: Mapping[Label, float | None]) -> dict[Label, float]:
    """Holm's correction of those that are known, which holds however the tests are related.

    statsmodels has it too, but runs a full garbage collection with each call.
    """
    known = {label: p_value for label, p_value in p_values.items() if p_value is not None}
    corrected, highest = {}, 0.0
    for rank, label in enumerate(sorted(known, key=known.__getitem__)):
        corrected[label] = highest = min(max(highest, known[label] * (len(known) - rank)), 1.0)
    return corrected


def _test(contest: Contest, seed: int, resamples: int) -> Verdict:
    """A verdict that is final if it has a `reason`, and otherwise has an uncorrected p-value."""
    name, own, baseline, rivals = contest
    if own.ruined_on:  # a mean of returns can look well even after one of -100%
        return Verdict(name, "worse", 1.0, f"it was ruined on {own.ruined_on}")
    if reason := _ineligible(own, baseline):
        return Verdict(name, "no_verdict", reason=reason)
    pair = less_flattering_pair(own, baseline)
    if verdict := _too_like_naive(name, pair, own.per_year):
        return verdict
    lead = sharpe_difference(*pair, own.per_year, resamples, seed)
    selection = best_of_many(own, baseline, rivals, seed) if rivals else None
    p_value = max(lead.p_value, selection.winner_p if selection else 0.0)
    outcome: Outcome = "worse" if lead.high < 0 else "no_evidence"
    return Verdict(name, outcome, p_value, lead=lead, selection=selection)


def _ineligible(own: Track, baseline: Track) -> str | None:
    if not own.invested:
        return "it made no trades"
    if len(own.excess) < MIN_BARS:
        return f"too few bars: {len(own.excess)} returns, and {MIN_BARS} are needed"
    if own.invested < MIN_BARS_INVESTED:
        return f"too few bars in the market: {own.invested}, and {MIN_BARS_INVESTED} are needed"
    if baseline.ruined_on:
        return "naive was ruined, so its Sharpe ratio means nothing"
    if not baseline.invested:
        return "naive made no trades, so there is nothing to compare with"
    for whose, track in (("naive's", baseline), ("its", own)):
        if any(sharpe(track.returns(neutral), 1) is None for neutral in (False, True)):
            return f"{whose} returns never vary, so it has no Sharpe ratio"
    return None


def _difference(pair: Pair, per_year: float) -> float:
    return (sharpe(pair[0], per_year) or 0) - (sharpe(pair[1], per_year) or 0)


def _too_like_naive(name: str, pair: Pair, per_year: float) -> Verdict | None:
    """Between near twins the noise cancels, and a fixed fee or three lucky days look certain."""
    own, naive = pair
    if np.corrcoef(own, naive)[0, 1] > 0.999 and abs(_difference(pair, per_year)) < 0.05:
        reason = f"its returns are close to naive's, times {own.std() / naive.std():.2f}"
        return Verdict(name, "no_evidence", 1.0, reason)
    moves = naive != 0
    squares = np.square(own - np.median(own[moves] / naive[moves]) * naive)
    if np.partition(squares, -FEW_BARS)[-FEW_BARS:].sum() > 0.99 * squares.sum():
        reason = f"nearly all of its difference from naive lies in {FEW_BARS} bars or fewer"
        return Verdict(name, "no_verdict", reason=reason)
    return None


def _decided(verdict: Verdict, p_value: float, *metrics: Metrics) -> Verdict:
    if verdict.lead is None:
        return verdict
    own, naive = ({name: value or 0.0 for name, value in each.items()} for each in metrics)
    wins = p_value < (SELECTED_LEVEL if verdict.selection else LEVEL) and verdict.lead.value > 0
    cautions = []
    if (reported := own["sharpe"] - naive["sharpe"]) - verdict.lead.value > 0.005:
        cautions.append(
            f"the metrics show a Sharpe difference of {reported:+.2f}, but part of that comes from "
            "cash_rate or debt_rate differing from risk_free, and is not counted"
        )
    if wins and own["total_return"] < 0:
        cautions.append(f"it still lost money ({own['total_return']:+.1%})")
    elif wins and own["total_return"] < naive["total_return"]:
        cautions.append(
            f"it earned less than naive ({own['total_return']:+,.1%} against "
            f"{naive['total_return']:+,.1%}), with {own['exposure']:.0%} of its equity invested"
        )
    outcome = "beats" if wins else verdict.outcome
    return replace(verdict, outcome=outcome, p_value=p_value, cautions=tuple(cautions))
