"""Judging each winner of a sweep, knowing how many were tried."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from statistics import median
from typing import Any

import numpy as np

from barwise.analysis import selection
from barwise.analysis.judge import Contest, judge
from barwise.analysis.selection import CHUNK, Rivals, Summaries, Tried, summarize
from barwise.analysis.track import Track
from barwise.backtest.baselines import UNTRADED, Baseline
from barwise.backtest.challenges import Challenger
from barwise.backtest.comparison import SEEN_BY_FACTORS
from barwise.backtest.journal.tries import Journal, Try
from barwise.backtest.progress import Progress
from barwise.backtest.provenance import data_hash, resolved_parameters
from barwise.backtest.reruns import StrategyRun
from barwise.config.runfile import BASELINE
from barwise.sweeps.store import Store
from barwise.sweeps.trial_runner import TrialRunner
from barwise.sweeps.trials import Condition, Run
from barwise.sweeps.winners import Objective, Winner, took_part


@dataclass(frozen=True)
class Jury:
    """Puts each condition's winner before the judge.

    Attributes:
        is_adaptive: Whether later trials were chosen by the results of earlier ones.
    """

    objective: Objective
    store: Store
    runner: TrialRunner
    seed: int
    is_adaptive: bool
    workers: int | None
    progress: Progress
    _journals: dict[Condition, Journal] = field(default_factory=dict)

    def record(self, conditions: Iterable[Condition]) -> None:
        """Enter every candidate that traded in the journal, whether or not a verdict is read."""
        for condition in conditions:
            if not _winner({}, condition, self.objective).no_verdict:
                run, rivals = self._runs(condition)
                every = (each for one in condition.candidates.values() for each in one.runs)
                seeds = [each for each in set(every).difference(rivals) if took_part(each)]
                seeds.sort(key=lambda each: each.key)
                context = self.runner.context(run.values)
                run_file = self.runner.run_file.with_values(run.values)
                journal = Journal(run_file, context, data_hash(context.bars))
                self._journals[condition] = journal
                baseline, judged = self._baseline(condition, run)[1], rivals or [run]
                journal.add("sweep", self._tries(judged, baseline), self._tries(seeds, baseline))

    def winners(self, conditions: Sequence[tuple[dict[str, Any], Condition]]) -> list[Winner]:
        """A winner for each condition, which comes with the values to show for it."""
        winners = [_winner(shown, condition, self.objective) for shown, condition in conditions]
        entered = {n: c for n, (_, c) in enumerate(conditions) if not winners[n].no_verdict}
        own = set().union(*(journal.digests for journal in self._journals.values()))
        seeds = set().union(*(journal.unjudged for journal in self._journals.values())) - own
        tried = (
            self._journals[c].tried(own, seeds)._replace(markets=len(entered))
            for c in entered.values()
        )
        verdicts = judge(map(self._contest, entered.values(), tried, strict=True), self.seed)
        for (number, condition), verdict in zip(entered.items(), verdicts, strict=True):
            run, rivals = self._runs(condition)
            if verdict.beats_naive and self._journals[condition].factor_analyses():
                verdict = replace(verdict, cautions=(*verdict.cautions, SEEN_BY_FACTORS))
            winner = replace(
                winners[number],
                verdict=verdict,
                p_value=verdict.p_value,
                no_verdict=verdict.reason if verdict.p_value is None else None,
                spa_p_value=verdict.selection.any_p if verdict.selection else None,
            )
            is_scored = verdict.p_value is not None and took_part(run)
            winners[number] = _deflated(winner, run, rivals, self.store) if is_scored else winner
        return winners

    def _runs(self, condition: Condition) -> tuple[Run, list[Run]]:
        """The winner's run, and those of all candidates that traded."""
        typical, candidates = self.objective.typical_run, condition.candidates.values()
        best = typical(max(candidates, key=self.objective.of))
        return best, [run for run in map(typical, candidates) if took_part(run)]

    def _contest(self, condition: Condition, tried: Tried) -> Contest:
        run, runs = self._runs(condition)
        own, naive = (self.store.track(each.key) for each in (run, condition.naive.runs[0]))
        baseline, track = self._baseline(condition, run)
        rivals = Rivals(
            partial(_summaries, self.store, runs), len(condition.candidates), self.is_adaptive
        )
        challenger = Challenger(self._account(run), baseline, self.progress, self.workers)
        return Contest(run.label, own, baseline.name, track, naive, challenger, tried, rivals)

    def _baseline(self, condition: Condition, run: Run) -> tuple[Baseline, Track]:
        name = str(self.runner.run_file.with_values(run.values).keys.get("baseline", BASELINE))
        context = self.runner.context(run.values)
        if name in UNTRADED:
            baseline = Baseline(name, context, None)
            return baseline, baseline.untraded_track()
        other = self.objective.typical_run(condition.baseline or condition.naive)
        return Baseline(name, context, self._account(other)), self.store.track(other.key)

    def _tries(self, runs: list[Run], baseline: Track) -> Iterator[Try]:
        if len(baseline.excess) < 2:
            return
        find = cache(partial(self.runner.registry.find, "strategy"))
        terms = Summaries([summarize(baseline)]).sharpe_terms()
        leads = (
            row for chunk in _summaries(self.store, runs) for row in chunk.sharpe_terms() - terms
        )
        for run, lead in zip(runs, leads, strict=True):
            keys = self.runner.run_file.with_values(run.values).keys
            spec = keys["strategies"][run.label] or {}
            plugin = find(str(spec.get("use", run.label)))
            spec = {"seed": keys.get("seed")} | spec
            yield Try(
                run.label, plugin, resolved_parameters(run.label, plugin, spec), run.metrics, lead
            )

    def _account(self, run: Run) -> StrategyRun:
        strategy = self.runner.strategy(run.values, run.label)
        return StrategyRun(self.runner.context(run.values), strategy, run.label)


def _winner(shown: dict[str, Any], condition: Condition, objective: Objective) -> Winner:
    tried = len(condition.candidates)
    if (best := objective.best(condition)) is None:
        why = f"no candidate traded and ended with a defined {objective.metric}"
        if all(run.error for each in condition.candidates.values() for run in each.runs):
            why = "every trial failed"
        return Winner(shown, tried, no_verdict=why)
    others = filter(None, (condition.naive, condition.baseline))
    failed = [each.label for each in others if objective.typical_run(each).error]
    scores = [s for each in best.runs if (s := each.metric(objective.metric)) is not None]
    return Winner(
        shown,
        tried,
        strategy=best.label,
        parameters=best.parameters,
        values=best.values,
        metrics=objective.typical_run(best).metrics,
        naive_metrics=condition.naive.runs[0].metrics,
        seeds=len(best.runs),
        seed_range=(min(scores), median(scores), max(scores)),
        no_verdict=f"{failed[0]}'s run failed" if failed else None,
    )


def _deflated(winner: Winner, run: Run, rivals: list[Run], store: Store) -> Winner:
    """With the deflated Sharpe ratio and the probability of backtest overfitting."""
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
        yield Summaries(store.summaries([run.key for run in runs[first : first + CHUNK]], neutral))
