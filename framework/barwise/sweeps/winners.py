"""Choosing the best candidate under each condition, and judging it knowing how many were tried."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any

import numpy as np

from barwise.sweeps import statistics
from barwise.sweeps.statistics import CHUNK, Summaries, Superiority
from barwise.sweeps.store import Store
from barwise.sweeps.trials import Candidate, Condition, Run
from barwise.verdict.judge import FEWEST_BARS, FEWEST_BARS_INVESTED, holm

# Half a single run's level. The bootstrap of a maximum is a little bold: at 0.05, the best of 400
# moving averages passes on about 6% of random walks.
LEVEL = 0.025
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
        return self.p_value is not None and self.p_value < LEVEL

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


@dataclass(frozen=True)
class Judge:
    """`is_adaptive` if later trials were chosen by the results of earlier ones."""

    objective: Objective
    store: Store
    seed: int
    is_adaptive: bool

    def winners(self, conditions: Sequence[tuple[dict[str, Any], Condition]]) -> list[Winner]:
        """A winner for each condition, which comes with the values to show for it."""
        winners = [self._winner(shown, condition) for shown, condition in conditions]
        # Holm's correction: each further condition is a further chance to be lucky.
        p_values = holm({index: winner.p_value for index, winner in enumerate(winners)})
        return [replace(each, p_value=p_values.get(index)) for index, each in enumerate(winners)]

    def _winner(self, shown: dict[str, Any], condition: Condition) -> Winner:
        objective, tried = self.objective, len(condition.candidates)
        if (best := objective.best(condition)) is None:
            why = f"no candidate traded and ended with a defined {objective.metric}"
            if all(run.error for each in condition.candidates.values() for run in each.runs):
                why = "every trial failed"
            return Winner(shown, tried, no_verdict=why)
        run, baseline = objective.typical_run(best), condition.baseline.runs[0]
        scores = [s for each in best.runs if (s := each.metric(objective.metric)) is not None]
        winner = Winner(
            shown,
            tried,
            strategy=best.label,
            parameters=best.parameters,
            values=best.values,
            metrics=run.metrics,
            naive_metrics=baseline.metrics,
            seeds=len(best.runs),
            seed_range=(min(scores), median(scores), max(scores)),
            no_verdict=self._obstacle(run, baseline),
        )
        if winner.no_verdict:
            return winner
        rivals = list(filter(_took_part, map(objective.typical_run, condition.candidates.values())))
        winner = self._deflated(winner, run, rivals)
        # As in a single run, a lead must hold both with interest and without.
        kinds = [False, True] if self.store.has_interest(run.key) else [False]
        tests = [self._test(run, rivals, baseline, neutral) for neutral in kinds]
        any_p, p_value, alone = np.max(tests, axis=0).tolist()
        if self.is_adaptive:
            # A search that homes in on a lucky spot leaves look-alikes behind, which the bootstrap
            # would count as few. So they count as independent, if that is stricter.
            p_value = max(p_value, 1 - (1 - alone) ** tried)
        return replace(winner, p_value=p_value, spa_p_value=any_p)

    def _obstacle(self, run: Run, baseline: Run) -> str | None:
        if not _took_part(run):
            return "it has no Sharpe ratio from trading"
        if not _took_part(baseline):
            return "naive has no Sharpe ratio from trading to compare with"
        own = self._summaries([run])
        if own.count < FEWEST_BARS:
            return f"there are {own.count} returns, and {FEWEST_BARS} are needed"
        if (invested := int(own.invested[0])) < FEWEST_BARS_INVESTED:
            return f"it was in the market on {invested} bars, and {FEWEST_BARS_INVESTED} are needed"
        return None

    def _test(self, run: Run, rivals: list[Run], baseline: Run, neutral: bool) -> Superiority:
        own, naive = self._summaries([run], neutral), self._summaries([baseline], neutral)
        terms = naive.sharpe_terms()
        leads = (chunk.sharpe_terms() - terms for chunk in self._chunks(rivals, neutral))
        lead = (own.sharpe_terms() - terms)[0]
        return statistics.superior_predictive_ability(leads, lead, own.count, self.seed)

    def _deflated(self, winner: Winner, run: Run, rivals: list[Run]) -> Winner:
        groups = np.concatenate([chunk.grouped() for chunk in self._chunks(rivals)])
        own = self._summaries([run])
        # Per bar, with the sample deviation, as the metric has it.
        sharpe = (own.mean / np.sqrt(own.variance * own.count / (own.count - 1))).item()
        yearly = [each.metric("sharpe") or 0.0 for each in rivals]
        variance = float(np.var(yearly, ddof=1)) if len(rivals) > 1 else 0.0
        by_luck = statistics.expected_best_sharpe(variance, winner.tried)
        threshold = by_luck * sharpe / (run.metric("sharpe") or math.inf)
        shape = float(own.skew[0]), float(own.kurtosis[0])
        overfitting = statistics.overfitting_probability(groups) if len(rivals) > 1 else None
        return replace(
            winner,
            deflated_sharpe=statistics.deflated_sharpe(sharpe, threshold, own.count, *shape),
            sharpe_by_luck=by_luck,
            overfitting_probability=overfitting,
        )

    def _summaries(self, runs: list[Run], neutral: bool = False) -> Summaries:
        return Summaries(self.store.summary(run.key, neutral) for run in runs)

    def _chunks(self, runs: list[Run], neutral: bool = False) -> Iterator[Summaries]:
        for first in range(0, len(runs), CHUNK):
            yield self._summaries(runs[first : first + CHUNK], neutral)


def _took_part(run: Run) -> bool:
    has_traded = bool(run.metric("exposure") or run.metric("trades"))
    return has_traded and run.metric("sharpe") is not None and (run.metric("final_equity") or 0) > 0
