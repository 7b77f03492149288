"""The verdict on each strategy of a run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from barwise.arrays import Floats, show_time
from barwise.scoring.returns import sharpe
from barwise.verdict.breakeven import break_even
from barwise.verdict.financing import excess_returns, neutral_returns
from barwise.verdict.forecasts import Accuracy, accuracy
from barwise.verdict.luck import luck, symbol_returns
from barwise.verdict.resampling import RESAMPLES
from barwise.verdict.sharpe import Lead, sharpe_leads
from barwise.verdict.verdict import LEVEL, Outcome, Verdict

if TYPE_CHECKING:
    from barwise.running.result import Result

FEWEST_BARS = 50
FEWEST_BARS_INVESTED = 20
FEW_BARS = 12
ABSURD_MASE = 10

Label = TypeVar("Label")
Pair = tuple[Floats, Floats]  # a strategy's excess returns, and the baseline's


def judge(results: Mapping[str, Result], baseline: Result) -> dict[str, Verdict]:
    """A verdict for each of `results`, which do not include the baseline."""
    verdicts = judge_trading(results, baseline)
    forecasts = judge_forecasts(results)
    returns = symbol_returns(baseline.stage) if any(v.lead for v in verdicts.values()) else None
    for label, verdict in verdicts.items():
        ranking = luck(results[label], returns) if verdict.lead and returns is not None else None
        own, cautions = forecasts.get(label), verdict.cautions
        if own and own.mase > ABSURD_MASE:
            cautions += ("its forecasts are far off. They must be prices, not returns or signals",)
        verdicts[label] = replace(verdict, forecasts=own, luck=ranking, cautions=cautions)
    return verdicts


def judge_trading(results: Mapping[str, Result], baseline: Result) -> dict[str, Verdict]:
    """The outcome and the break-even cost, without the parts on forecasts and luck."""
    verdicts, pairs = {}, {}
    for label, result in results.items():
        if verdict := _untestable(label, result, baseline):
            verdicts[label] = verdict
            continue
        pair = _less_flattering_pair(result, baseline)
        if verdict := _too_like_naive(label, pair, baseline.stage.per_year):
            verdicts[label] = verdict
        else:
            pairs[label] = pair
    stage = baseline.stage
    # Enough resamples that the smallest p-value survives the correction.
    resamples = max(RESAMPLES, 100 * len(results))
    found = sharpe_leads(list(pairs.values()), stage.per_year, resamples, stage.settings.seed)
    leads = dict(zip(pairs, found, strict=True))
    p_values = holm({label: leads[label].p_value if label in leads else 1.0 for label in results})
    for label, lead in leads.items():
        outcome: Outcome = "worse" if lead.high < 0 else "no_evidence"
        outcome = "beats" if p_values[label] < LEVEL and lead.value > 0 else outcome
        verdicts[label] = Verdict(
            label,
            outcome,
            p_values[label],
            lead=lead,
            break_even=break_even(results[label].history, baseline.history, pairs[label]),
            cautions=_cautions(results[label], baseline, lead, outcome),
        )
    return {label: verdicts[label] for label in results}


def judge_forecasts(results: Mapping[str, Result]) -> dict[str, Accuracy]:
    found = {}
    for label, result in results.items():
        steps = result.forecast_steps
        if steps and (own := accuracy(steps, result.stage.settings.seed)):
            found[label] = own
    size = holm({label: own.p_value for label, own in found.items()})
    direction = holm({label: own.direction_p_value for label, own in found.items()})
    return {
        label: replace(own, p_value=size.get(label), direction_p_value=direction.get(label))
        for label, own in found.items()
    }


def _untestable(label: str, result: Result, baseline: Result) -> Verdict | None:
    history = result.history
    if history.ruined_at is not None:  # a mean of returns can look well even after one of -100%
        when = show_time(history.bars.local_time[history.ruined_at])
        return Verdict(label, "worse", 1.0, f"it was ruined on {when}")
    is_invested = history.gross_exposure > 0
    is_invested[history.fills["bar"] - history.first] = True
    bars, invested = len(history.returns), np.count_nonzero(is_invested)
    if not len(history.fills):
        reason = "it made no trades"
    elif bars < FEWEST_BARS:
        reason = f"too few bars: {bars} returns, and {FEWEST_BARS} are needed"
    elif invested < FEWEST_BARS_INVESTED:
        reason = f"too few bars in the market: {invested}, and {FEWEST_BARS_INVESTED} are needed"
    elif baseline.history.ruined_at is not None:
        reason = "naive was ruined, so its Sharpe ratio means nothing"
    elif not len(baseline.history.fills):
        reason = "naive made no trades, so there is nothing to compare with"
    elif not _has_sharpe(baseline):
        reason = "naive's returns never vary, so it has no Sharpe ratio"
    elif not _has_sharpe(result):
        reason = "its returns never vary, so it has no Sharpe ratio"
    else:
        return None
    return Verdict(label, "no_verdict", reason=reason)


def _has_sharpe(result: Result) -> bool:
    return result.metrics["sharpe"] is not None and sharpe(neutral_returns(result), 1) is not None


def _less_flattering_pair(result: Result, baseline: Result) -> Pair:
    """A lead must hold as the accounts were financed, and with interest taken out of it."""
    pairs = [(kind(result), kind(baseline)) for kind in (excess_returns, neutral_returns)]
    return min(pairs, key=lambda pair: _difference(pair, 1))


def _difference(pair: Pair, per_year: float) -> float:
    return (sharpe(pair[0], per_year) or 0) - (sharpe(pair[1], per_year) or 0)


def _too_like_naive(label: str, pair: Pair, per_year: float) -> Verdict | None:
    """Between near twins the noise cancels, and a fixed fee or three lucky days look certain."""
    own, naive = pair
    if np.corrcoef(own, naive)[0, 1] > 0.999 and abs(_difference(pair, per_year)) < 0.05:
        reason = f"its returns are close to naive's, times {own.std() / naive.std():.2f}"
        return Verdict(label, "no_evidence", 1.0, reason)
    moves = naive != 0
    squares = np.square(own - np.median(own[moves] / naive[moves]) * naive)
    if np.partition(squares, -FEW_BARS)[-FEW_BARS:].sum() > 0.99 * squares.sum():
        reason = f"nearly all of its difference from naive lies in {FEW_BARS} bars or fewer"
        return Verdict(label, "no_verdict", reason=reason)
    return None


def holm(p_values: Mapping[Label, float | None]) -> dict[Label, float]:
    """Holm's correction of those that are known, which holds however the tests are related.

    statsmodels has it too, but runs a full garbage collection with each call.
    """
    known = {label: p_value for label, p_value in p_values.items() if p_value is not None}
    corrected, highest = {}, 0.0
    for rank, label in enumerate(sorted(known, key=known.__getitem__)):
        corrected[label] = highest = min(max(highest, known[label] * (len(known) - rank)), 1.0)
    return corrected


def _cautions(result: Result, baseline: Result, lead: Lead, outcome: Outcome) -> tuple[str, ...]:
    own, naive = (
        {name: value or 0.0 for name, value in each.metrics.items()} for each in (result, baseline)
    )
    cautions = []
    if (reported := own["sharpe"] - naive["sharpe"]) - lead.value > 0.005:
        cautions.append(
            f"the metrics show a Sharpe difference of {reported:+.2f}, but part of that comes from "
            "cash_rate or debt_rate differing from risk_free, and is not counted"
        )
    if outcome == "beats" and own["total_return"] < 0:
        cautions.append(f"it still lost money ({own['total_return']:+.1%})")
    elif outcome == "beats" and own["total_return"] < naive["total_return"]:
        cautions.append(
            f"it earned less than naive ({own['total_return']:+,.1%} against "
            f"{naive['total_return']:+,.1%}), with {own['exposure']:.0%} of its equity invested"
        )
    return tuple(cautions)
