"""Choosing the best candidate under each condition, and judging it knowing how many were tried."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any

import numpy as np

from barwise.arrays import Floats
from barwise.sweeps import statistics
from barwise.sweeps.statistics import CHUNK, Summaries
from barwise.sweeps.store import Store
from barwise.sweeps.trials import Candidate, Condition, Run

LEVEL = 0.05
FEWEST_BARS = 60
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

    @property
    def beats_naive(self) -> bool:
        return self.p_value is not None and self.p_value <= LEVEL

    @property
    def sentence(self) -> str:
        if self.strategy is None:
            return f"No winner: {self.no_verdict}."
        own = f"strategies.{self.strategy}."
        shown = [f"{key.removeprefix(own)}={v}" for key, v in (self.parameters or {}).items()]
        who = self.strategy + (f" ({', '.join(shown)})" if shown else "")
        who += f", the best of {self.tried:,}" if self.tried > 1 else ""
        if self.p_value is None or not self.metrics or not self.naive_metrics:
            return f"{who}: no verdict, because {self.no_verdict}."
        finding = "beats naive" if self.beats_naive else "no evidence that it beats naive"
        sharpes = f"Sharpe {self.metrics['sharpe']:.2f} against {self.naive_metrics['sharpe']:.2f}"
        return f"{who}: {finding} ({sharpes}, p = {self.p_value:.2g})."


def judge(
    conditions: Sequence[tuple[dict[str, Any], Condition]],
    objective: Objective,
    store: Store,
    seed: int,
    is_adaptive: bool,
) -> list[Winner]:
    """A winner for each condition, which comes with the values to show for it."""
    winners = []
    for shown, condition in conditions:
        winner = Winner(shown, len(condition.candidates))
        if best := objective.best(condition):
            winner = _described(winner, best, condition, objective)
            winner = _tested(winner, best, condition, objective, store, seed, is_adaptive)
        else:
            why = f"no candidate traded and ended with a defined {objective.metric}"
            winner = replace(winner, no_verdict=why)
        winners.append(winner)
    # Holm's correction: each further condition is a further chance to be lucky.
    tested = sorted((w.p_value, i) for i, w in enumerate(winners) if w.p_value is not None)
    floor = 0.0
    for rank, (p_value, index) in enumerate(tested):
        floor = min(max(floor, p_value * (len(tested) - rank)), 1.0)
        winners[index] = replace(winners[index], p_value=floor)
    return winners


def _took_part(run: Run) -> bool:
    has_traded = bool(run.metric("exposure") or run.metric("trades"))
    return has_traded and run.metric("sharpe") is not None and (run.metric("final_equity") or 0) > 0


def _described(
    winner: Winner, best: Candidate, condition: Condition, objective: Objective
) -> Winner:
    scores = [score for run in best.runs if (score := run.metric(objective.metric)) is not None]
    return replace(
        winner,
        strategy=best.label,
        parameters=best.parameters,
        values=best.values,
        metrics=objective.typical_run(best).metrics,
        naive_metrics=condition.baseline.runs[0].metrics,
        seeds=len(best.runs),
        seed_range=(min(scores), median(scores), max(scores)),
    )


def _tested(
    winner: Winner,
    best: Candidate,
    condition: Condition,
    objective: Objective,
    store: Store,
    seed: int,
    is_adaptive: bool,
) -> Winner:
    run, baseline = objective.typical_run(best), condition.baseline.runs[0]
    if not _took_part(run):
        return replace(winner, no_verdict="it has no Sharpe ratio from trading")
    if baseline.metric("sharpe") is None:
        return replace(winner, no_verdict="naive has no Sharpe ratio to compare with")
    own, naive = (Summaries([store.summary(each.key)]) for each in (run, baseline))
    if own.count < FEWEST_BARS:
        return replace(
            winner, no_verdict=f"{own.count} returns are too few: it takes {FEWEST_BARS}"
        )
    rivals = list(filter(_took_part, map(objective.typical_run, condition.candidates.values())))
    naive_terms, grouped = naive.sharpe_terms(), []

    def leads() -> Iterator[Floats]:
        for first in range(0, len(rivals), CHUNK):
            chunk = Summaries(store.summary(each.key) for each in rivals[first : first + CHUNK])
            grouped.append(chunk.grouped())
            yield chunk.sharpe_terms() - naive_terms

    lead = (own.sharpe_terms() - naive_terms)[0]
    test = statistics.superior_predictive_ability(leads(), lead, own.count, seed)
    p_value = test.winner_p
    if is_adaptive:
        # A search that homes in on a lucky spot leaves look-alikes behind, which the bootstrap
        # would count as few. So they count as independent, if that is stricter.
        p_value = max(p_value, 1 - (1 - test.winner_p_alone) ** winner.tried)

    groups = np.concatenate(grouped)
    count, sums, squares = groups.sum(axis=2).T
    sharpes = sums / count / np.sqrt((squares - sums**2 / count) / (count - 1))  # per bar
    sharpe = float(sharpes[rivals.index(run)])
    variance = float(sharpes.var(ddof=1)) if len(rivals) > 1 else 0.0
    by_luck = statistics.expected_best_sharpe(variance, winner.tried)
    return replace(
        winner,
        p_value=p_value,
        spa_p_value=test.any_p,
        deflated_sharpe=statistics.deflated_sharpe(
            sharpe, by_luck, own.count, float(own.skew[0]), float(own.kurtosis[0])
        ),
        sharpe_by_luck=by_luck * (run.metric("sharpe") or 0) / sharpe if sharpe else None,
        overfitting_probability=(
            statistics.overfitting_probability(groups) if len(rivals) > 1 else None
        ),
    )
