"""Whether an account beats its baseline: one rule for runs, sweeps and walk-forward."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from barwise.analysis.alpha import Alpha, alpha_of
from barwise.analysis.bootstrap import RESAMPLES
from barwise.analysis.returns import sharpe
from barwise.analysis.selection import Rivals, Tried, among_tries, best_of_many
from barwise.analysis.sharpe import sharpe_difference
from barwise.analysis.track import Track
from barwise.analysis.verdict import CASH, LEVEL, SELECTED_LEVEL, Verdict
from barwise.core.arrays import Floats

MIN_BARS = 50
MIN_BARS_INVESTED = 20
FEW_BARS = 12

Pair = tuple[Floats, Floats]  # a strategy's excess returns, and the baseline's
# Takes a verdict that passed the test, and the p-value that one try among its rivals must reach.
Challenger = Callable[[Verdict, float], Verdict]


class Contest(NamedTuple):
    """An account against its baseline. It has `rivals` if it was picked as the best of them."""

    name: str
    own: Track
    baseline_name: str
    baseline: Track
    naive: Track
    challenge: Challenger
    tried: Tried
    rivals: Rivals | None = None


def judge(contests: Iterable[Contest], seed: int, resamples: int = RESAMPLES) -> list[Verdict]:
    """A verdict on each contest. Each is a chance to be lucky, so all count in Holm's method.

    One that passes the test is a win only if it then survives its challenges.
    """
    tested = [
        (
            _tested(each, seed, resamples),
            among_tries(each.own, each.baseline, each.tried, seed),
            each.challenge,
        )
        for each in contests
    ]
    p_values = holm({number: each[0].p_value or 1.0 for number, each in enumerate(tested)})
    verdicts = []
    for number, (verdict, (p_of_tries, level_of_tries), challenge) in enumerate(tested):
        if lead := verdict.lead:
            alone, selection = p_values[number], verdict.selection
            verdict = replace(
                verdict,
                p_value=max(alone, p_of_tries),
                p_value_alone=alone,
                is_among_tries=p_of_tries > 0,
            )
            if max(alone, p_of_tries) < (SELECTED_LEVEL if selection else LEVEL) and lead.value > 0:
                # Bonferroni: the luckiest of many passes the test, and is lucky in a challenge too.
                level = min(selection.level if selection else LEVEL, LEVEL) / len(tested)
                verdict = challenge(verdict, min(level, level_of_tries))
        verdicts.append(verdict)
    return verdicts


def compared_returns(own: Track, baseline: Track) -> Pair:
    """From the first order on, as the accounts were financed or without interest.

    A lead must hold both ways, so the less flattering counts.
    """
    return min(_pairs(own, baseline), key=difference)


def difference(pair: Pair, per_year: float = 1) -> float:
    return (sharpe(pair[0], per_year) or 0) - (sharpe(pair[1], per_year) or 0)


def plain_test(
    name: str,
    own: Track,
    baseline_name: str,
    baseline: Track,
    seed: int,
    resamples: int = RESAMPLES,
) -> Verdict:
    """A verdict that is final if it has a `reason`, and otherwise has an uncorrected p-value."""
    verdict = Verdict(name, "no_verdict", baseline=baseline_name)
    if own.ruined_on:  # a mean of returns can look well even after one of -100%
        return replace(
            verdict, outcome="worse", p_value=1.0, reason=f"it was ruined on {own.ruined_on}"
        )
    if reason := _ineligible(own, baseline_name, baseline):
        return replace(verdict, reason=reason)
    pair = compared_returns(own, baseline)
    # Between near twins the noise cancels, and a fixed fee or three lucky days look certain.
    moves = pair[1] != 0
    if (
        moves.any()
        and np.corrcoef(*pair)[0, 1] > 0.999
        and abs(difference(pair, own.per_year)) < 0.05
    ):
        reason = (
            f"its returns are close to {baseline_name}'s, times {pair[0].std() / pair[1].std():.2f}"
        )
        return replace(verdict, outcome="no_evidence", p_value=1.0, reason=reason)
    scale = np.median(pair[0][moves] / pair[1][moves]) if moves.any() else 0.0
    squares = np.square(pair[0] - scale * pair[1])
    if np.partition(squares, -FEW_BARS)[-FEW_BARS:].sum() > 0.99 * squares.sum():
        reason = (
            f"nearly all of its difference from {baseline_name} lies in {FEW_BARS} bars or fewer"
        )
        return replace(verdict, reason=reason)
    lead = sharpe_difference(*pair, own.per_year, resamples, seed)
    cautions = []
    if (reported := difference(_pairs(own, baseline)[0], own.per_year)) - lead.value > 0.005:
        cautions.append(
            f"the metrics show a Sharpe difference of {reported:+.2f}, but part of that comes from "
            "cash_rate or debt_rate differing from risk_free, and is not counted"
        )
    return replace(
        verdict,
        outcome="worse" if lead.high < 0 else "no_evidence",
        p_value=lead.p_value,
        lead=lead,
        warm_up=len(own.excess) - len(pair[0]),
        cautions=tuple(cautions),
    )


def holm[Label](p_values: Mapping[Label, float | None]) -> dict[Label, float]:
    """Holm's correction of those that are known, which holds however the tests are related.

    statsmodels has it too, but runs a full garbage collection with each call.
    """
    known = {label: p_value for label, p_value in p_values.items() if p_value is not None}
    corrected, highest = {}, 0.0
    for rank, label in enumerate(sorted(known, key=known.__getitem__)):
        corrected[label] = highest = min(max(highest, known[label] * (len(known) - rank)), 1.0)
    return corrected


def _tested(contest: Contest, seed: int, resamples: int) -> Verdict:
    name, own, baseline_name, baseline, naive, _, tried, rivals = contest
    verdict = plain_test(name, own, baseline_name, baseline, seed, resamples)
    if verdict.lead and rivals:
        selection = best_of_many(own, baseline, rivals, seed)
        p_value = max(verdict.lead.p_value, selection.winner_p)
        verdict = replace(verdict, p_value=p_value, selection=selection)
    if tried.problem:
        caution = f"other tries were not counted, since {tried.problem}"
        verdict = replace(verdict, cautions=(*verdict.cautions, caution))
    return replace(verdict, alpha=_alpha(own, naive, seed, resamples), tries=tried.total)


def _alpha(own: Track, naive: Track, seed: int, resamples: int) -> Alpha | None:
    if own.ruined_on or _ineligible(own, "naive", naive):
        return None
    alphas = (alpha_of(*pair, own.per_year, resamples, seed) for pair in _pairs(own, naive))
    return min(alphas, key=lambda alpha: alpha.value)


def _pairs(own: Track, baseline: Track) -> list[Pair]:
    first = max(own.idle, baseline.idle)
    kinds = (False,) if own.neutral is baseline.neutral is None else (False, True)
    return [(own.returns(kind)[first:], baseline.returns(kind)[first:]) for kind in kinds]


def _ineligible(own: Track, name: str, baseline: Track) -> str | None:
    pairs = _pairs(own, baseline)
    if not own.invested:
        return "it made no trades"
    if (count := len(pairs[0][0])) < MIN_BARS:
        since = " since the first order" if count < len(own.excess) else ""
        return f"too few bars: {count} returns{since}, and {MIN_BARS} are needed"
    if own.invested < MIN_BARS_INVESTED:
        return f"too few bars in the market: {own.invested}, and {MIN_BARS_INVESTED} are needed"
    if baseline.ruined_on:
        return f"{name} was ruined, so its Sharpe ratio means nothing"
    if name != CASH and not baseline.invested:
        return f"{name} made no trades, so there is nothing to compare with"
    if name != CASH and any(sharpe(other, 1) is None for _, other in pairs):
        return f"{name}'s returns never vary, so it has no Sharpe ratio"
    if any(sharpe(mine, 1) is None for mine, _ in pairs):
        return "its returns never vary, so it has no Sharpe ratio"
    return None
