"""The judge's verdict on each strategy of a run, with the findings that need its whole history."""

from collections.abc import Mapping
from dataclasses import replace

from barwise.analysis.bootstrap import RESAMPLES
from barwise.analysis.breakeven import break_even
from barwise.analysis.forecast_tests import Accuracy, accuracy
from barwise.analysis.judge import Contest, holm, judge, less_flattering_pair
from barwise.analysis.random_portfolios import random_portfolio_test, symbol_returns
from barwise.analysis.verdict import Verdict
from barwise.backtest.result import Result

ABSURD_MASE = 10


def verdicts_on(results: Mapping[str, Result], baseline: Result, seed: int) -> dict[str, Verdict]:
    """`results` do not include the baseline."""
    contests = [Contest(label, result.track, baseline.track) for label, result in results.items()]
    # Enough resamples that the smallest p-value survives the correction.
    judged = judge(contests, seed, max(RESAMPLES, 100 * len(results)))
    returns = symbol_returns(baseline.history) if any(each.lead for each in judged) else None
    forecasts = _forecast_tests(results, seed)
    verdicts = {}
    for verdict, (label, result) in zip(judged, results.items(), strict=True):
        if verdict.lead:
            pair = less_flattering_pair(result.track, baseline.track)
            verdict = replace(
                verdict,
                break_even=break_even(result.history, baseline.history, pair),
                luck=random_portfolio_test(result.history, returns, result.scoring, seed),
            )
        own, cautions = forecasts.get(label), verdict.cautions
        if own and own.mase > ABSURD_MASE:
            cautions += ("its forecasts are far off. They must be prices, not returns or signals",)
        verdicts[label] = replace(verdict, forecasts=own, cautions=cautions)
    return verdicts


def _forecast_tests(results: Mapping[str, Result], seed: int) -> dict[str, Accuracy]:
    found = {}
    for label, result in results.items():
        if (steps := result.forecast_steps) and (own := accuracy(steps, seed)):
            found[label] = own
    size = holm({label: own.p_value for label, own in found.items()})
    direction = holm({label: own.direction_p_value for label, own in found.items()})
    return {
        label: replace(own, p_value=size.get(label), direction_p_value=direction.get(label))
        for label, own in found.items()
    }
