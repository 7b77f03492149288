"""Choosing the best candidate under each condition, and judging it knowing how many were tried."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from statistics import median
from typing import Any

import numpy as np

from barwise.analysis import selection
from barwise.analysis.judge import Contest, judge
from barwise.analysis.selection import CHUNK, Rivals, Summaries
from barwise.analysis.verdict import Verdict
from barwise.sweeps.store import Store
from barwise.sweeps.trials import Candidate, Condition, Run

_FORECAST_METRICS = ("mase", "hit_rate", "hits")


@dataclass(frozen=True)
class Objective:
    metric: str
    sign: int  # 1 if more is better

    def of_run(self, run: Run) -> float:
        """Higher is better. A run that failed, sat still or was ruined cannot win."""
        value = run.metric(self.metric)
        if value is None or not (self.metric in _FORECAST_METRICS or _took_part(run)):
            return -math.inf
        return self.sign * value

    def of(self, candidate: Candidate) -> float:
        """The median over seeds."""
        return median(map(self.of_run, candidate.runs))

    def typical_run(self, candidate: Candidate) -> Run:
        """The median seed's run, or the worse of the middle two."""
        return sorted(candidate.runs, key=self.of_run)[(len(candidate.runs) - 1) // 2]

    def best(self, condition: Condition) -> Candidate | None:
        """Of equals, the first that was tried."""
        best = max(condition.candidates.values(), key=self.of, default=None)
        return best if best and self.of(best) > -math.inf else None


@dataclass(frozen=True)
class Winner:
    """The best candidate under one condition. docs/sweeps.md explains the figures.

    Attributes:
        values: The swept keys, other than seeds, that give this winner.
        metrics: Those of its median seed.
        no_verdict: Why the figures from `p_value` on are None, if they are.
        verdict: The judge's, if there was a winner and a baseline to judge.
    """

    condition: dict[str, Any]
    tried: int
    strategy: str | None = None
    parameters: dict[str, Any] | None = None
    values: dict[str, Any] | None = None
    metrics: dict[str, float | None] | None = None
    naive_metrics: dict[str, float | None] | None = None
    seeds: int = 1
    seed_range: tuple[float, float, float] | None = None  # the least, the median and the most
    no_verdict: str | None = None
    p_value: float | None = None
    spa_p_value: float | None = None
    deflated_sharpe: float | None = None
    sharpe_by_luck: float | None = None
    overfitting_probability: float | None = None
    verdict: Verdict | None = None

    @property
    def beats_naive(self) -> bool | None:
        return self.verdict.beats_naive if self.verdict else None

    @property
    def sentence(self) -> str:
        if self.strategy is None:
            return f"No winner: {self.no_verdict}."
        own = f"strategies.{self.strategy}."
        shown = [f"{key.removeprefix(own)}={v}" for key, v in (self.parameters or {}).items()]
        who = self.strategy + (f" ({', '.join(shown)})" if shown else "")
        who += f", the best of {self.tried:,}" if self.tried > 1 else ""
        if self.no_verdict or not (self.verdict and self.metrics and self.naive_metrics):
            return f"{who}: no verdict ({self.no_verdict})."
        grounds = self.verdict.reason or (
            f"Sharpe {self.metrics['sharpe']:.2f} against {self.naive_metrics['sharpe']:.2f}, "
            f"p = {self.p_value:.2g}"
        )
        return f"{who}: {self.verdict.claim} ({grounds})."

    def to_dict(self) -> dict[str, Any]:
        figures = {name: value for name, value in asdict(self).items() if name != "verdict"}
        return {"beats_naive": self.beats_naive, "sentence": self.sentence, **figures}


def judged_winners(
    conditions: Sequence[tuple[dict[str, Any], Condition]],
    objective: Objective,
    store: Store,
    seed: int,
    is_adaptive: bool,
) -> list[Winner]:
    """A winner for each condition, which comes with the values to show for it."""
    winners = [_winner(shown, condition, objective) for shown, condition in conditions]
    entrants = {}  # by the winner's place: its run, the baseline's, and its rivals'
    for number, (_, condition) in enumerate(conditions):
        if (best := objective.best(condition)) and not winners[number].no_verdict:
            typical = map(objective.typical_run, condition.candidates.values())
            rivals = list(filter(_took_part, typical))
            entrants[number] = objective.typical_run(best), condition.baseline.runs[0], rivals
    contests = (
        Contest(
            run.label,
            store.track(run.key),
            store.track(baseline.key),
            Rivals(partial(_summaries, store, rivals), winners[number].tried, is_adaptive),
        )
        for number, (run, baseline, rivals) in entrants.items()
    )
    for number, verdict in zip(entrants, judge(contests, seed), strict=True):
        why_not = verdict.reason if verdict.p_value is None else None
        winner = replace(
            winners[number], verdict=verdict, p_value=verdict.p_value, no_verdict=why_not
        )
        run, _, rivals = entrants[number]
        if verdict.selection:
            winner = replace(winner, spa_p_value=verdict.selection.any_p)
        is_scored = not why_not and _took_part(run)
        winners[number] = _deflated(winner, run, rivals, store) if is_scored else winner
    return winners


def _winner(shown: dict[str, Any], condition: Condition, objective: Objective) -> Winner:
    tried = len(condition.candidates)
    if (best := objective.best(condition)) is None:
        why = f"no candidate traded and ended with a defined {objective.metric}"
        if all(run.error for each in condition.candidates.values() for run in each.runs):
            why = "every trial failed"
        return Winner(shown, tried, no_verdict=why)
    baseline = condition.baseline.runs[0]
    scores = [s for each in best.runs if (s := each.metric(objective.metric)) is not None]
    return Winner(
        shown,
        tried,
        strategy=best.label,
        parameters=best.parameters,
        values=best.values,
        metrics=objective.typical_run(best).metrics,
        naive_metrics=baseline.metrics,
        seeds=len(best.runs),
        seed_range=(min(scores), median(scores), max(scores)),
        no_verdict="naive's run failed" if baseline.error else None,
    )


def _deflated(winner: Winner, run: Run, rivals: list[Run], store: Store) -> Winner:
    groups = np.concatenate([chunk.grouped() for chunk in _summaries(store, rivals)])
    (own,) = _summaries(store, [run])
    # Per bar, with the sample deviation, as the metric has it.
    sharpe = (own.mean / np.sqrt(own.variance * own.count / (own.count - 1))).item()
    yearly = [each.metric("sharpe") or 0.0 for each in rivals]
    variance = float(np.var(yearly, ddof=1)) if len(rivals) > 1 else 0.0
    by_luck = selection.expected_best_sharpe(variance, winner.tried)
    threshold = by_luck * sharpe / (run.metric("sharpe") or math.inf)
    shape = float(own.skew[0]), float(own.kurtosis[0])
    overfitting = selection.overfitting_probability(groups) if len(rivals) > 1 else None
    return replace(
        winner,
        deflated_sharpe=selection.deflated_sharpe(sharpe, threshold, own.count, *shape),
        sharpe_by_luck=by_luck,
        overfitting_probability=overfitting,
    )


def _summaries(store: Store, runs: list[Run], neutral: bool = False) -> Iterator[Summaries]:
    for first in range(0, len(runs), CHUNK):
        yield Summaries(store.summary(run.key, neutral) for run in runs[first : first + CHUNK])


def _took_part(run: Run) -> bool:
    has_traded = bool(run.metric("exposure") or run.metric("trades"))
    return has_traded and run.metric("sharpe") is not None and (run.metric("final_equity") or 0) > 0
