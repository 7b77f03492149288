"""The judge's verdict on each strategy of a run, with the findings that need its whole history."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from barwise.analysis.bootstrap import RESAMPLES
from barwise.analysis.breakeven import break_even
from barwise.analysis.forecast_tests import Accuracy, accuracy
from barwise.analysis.judge import Contest, compared_returns, holm, judge
from barwise.analysis.random_portfolios import RandomPortfolios
from barwise.analysis.selection import Tried, lead_terms
from barwise.analysis.verdict import Verdict
from barwise.backtest.baselines import UNTRADED, Baseline
from barwise.backtest.challenges import Challenger
from barwise.backtest.progress import Progress
from barwise.backtest.reruns import Rerunnable
from barwise.backtest.result import Result
from barwise.config.runfile import BASELINE
from barwise.core.arrays import Floats
from barwise.trading.account import OUTSIDE_WEIGHTS

ABSURD_MASE = 10


def verdicts_on(
    results: Mapping[str, Result],
    accounts: Mapping[str, Rerunnable],
    baseline: str,
    count: Callable[[Mapping[str, Floats]], Tried],
    progress: Progress,
) -> dict[str, Verdict]:
    """On every result but naive's. `accounts` can make each of them again.

    `count` enters the strategies' leads in the journal, and tells what else has been tried.
    """
    naive, context = results[BASELINE], accounts[BASELINE].context
    seed, contests = context.settings.seed, []
    results = {label: result for label, result in results.items() if label != BASELINE}
    for label, result in results.items():
        name = BASELINE if label == baseline else baseline  # the baseline itself meets naive
        rival = Baseline(name, context, None if name in UNTRADED else accounts[name])
        track = results.get(name, naive).track if rival.account else rival.untraded_track()
        challenger = Challenger(accounts[label], rival, progress, known=(result, track))
        contests.append(
            Contest(label, result.track, name, track, naive.track, challenger, Tried(None))
        )
    tried = count({each.name: lead_terms(each.own, each.baseline) for each in contests})
    contests = [each._replace(tried=tried) for each in contests]
    # Enough resamples that the smallest p-value survives the correction.
    judged = judge(contests, seed, max(RESAMPLES, 100 * len(results)))
    market = RandomPortfolios(naive.history) if any(each.lead for each in judged) else None
    forecasts = _forecast_tests(results, seed)
    verdicts = {}
    for verdict, contest in zip(judged, contests, strict=True):
        label, own_track = contest.name, contest.own
        if verdict.lead and market:
            history, pair = results[label].history, compared_returns(own_track, contest.baseline)
            other = (
                None
                if verdict.baseline in UNTRADED
                else results.get(verdict.baseline, naive).history
            )
            luck = market.test(history, own_track.idle, own_track.per_year, seed)
            verdict = replace(
                verdict,
                break_even=break_even(history, other, pair),
                luck=luck if luck and luck.has_choice else None,
            )
        own, cautions = forecasts.get(label), verdict.cautions
        if own and own.mase > ABSURD_MASE:
            cautions += ("its forecasts are far off. They must be prices, not returns or signals",)
        if OUTSIDE_WEIGHTS in results[label].history.tables:
            cautions += ("its weights were made elsewhere, and cannot be audited for look-ahead",)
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
