"""A sweep's report."""

import math
from heapq import nlargest
from itertools import zip_longest
from typing import Any

from barwise.analysis.verdict import SELECTED_LEVEL
from barwise.report.charts import challenge_charts
from barwise.report.labels import heading, show
from barwise.report.page import COLORS, embed, render
from barwise.report.sweep_charts import score_maps, sharpe_spread
from barwise.report.sweep_terminal import assignments, details, headline
from barwise.sweeps.outcome import Sweep
from barwise.sweeps.trials import Candidate, Condition
from barwise.sweeps.winners import Winner

# These limits keep the file small, however large the sweep.
MAX_VERDICTS = 100
MAX_SECTIONS = 12
MAX_STRATEGIES = 3
MAX_LEADERS = 10
MAX_ROWS = 200
MAX_SECTIONS_BYTES = 4_000_000

_COLUMNS = ("sharpe", "total_return", "cagr", "max_drawdown", "trades", "costs")


def sweep_page(sweep: Sweep) -> str:
    conditions = [] if sweep.is_void else list(sweep.tried.conditions.values())
    metric = sweep.objective.metric
    verdicts = [(winner, details(winner, metric)) for winner in sweep.winners[:MAX_VERDICTS]]
    return render(
        "sweep.html",
        title=sweep.tried.run_file.name,
        headline=headline(sweep),
        assignments=assignments,
        level=SELECTED_LEVEL,
        is_void=sweep.is_void,
        verdicts=verdicts,
        further_verdicts=len(sweep.winners[MAX_VERDICTS:]),
        overview=_overview(sweep, conditions),
        candidates=candidate_sections(sweep, MAX_SECTIONS_BYTES),
        notes=sweep.notes[:MAX_ROWS],
        failures=failures(sweep),
    )


def candidate_sections(sweep: Sweep, room: int) -> dict[str, Any]:
    """A section for each condition or training window, while their figures fit in `room` bytes."""
    conditions = [] if sweep.is_void else list(sweep.tried.conditions.values())
    sections = []
    for condition, winner in zip_longest(conditions[:MAX_SECTIONS], sweep.winners[:MAX_SECTIONS]):
        section = _section(sweep, condition, winner)
        if (room := room - sum(map(len, section["figures"]))) < 0:
            break
        sections.append(section)
    return {"sections": sections, "further": len(conditions) - len(sections)}


def failures(sweep: Sweep) -> list[tuple[str, str | None]]:
    """One of each kind."""
    runs = list({run.error: run for run in sweep.failures}.values())
    return [(assignments(run.values), run.error) for run in runs[:MAX_LEADERS]]


def _overview(sweep: Sweep, conditions: list[Condition]) -> list[Any]:
    """The best score under each condition."""
    if len(conditions) < 2:
        return []
    points = [condition.point for condition in conditions]
    # Keys that vary together are one side of a map.
    rows = [
        {
            axis.name: point.names.get(axis.name, _joined(point.values, axis.keys))
            for axis in sweep.axes
            if "condition" in axis.roles
        }
        for point in points
    ]
    bests = [sweep.objective.best(condition) for condition in conditions]
    scores = [_score(sweep, best) if best else math.nan for best in bests]
    return score_maps(rows, scores, heading(sweep.objective.metric), sweep.objective.sign)


def _section(sweep: Sweep, condition: Condition, winner: Winner | None) -> dict[str, Any]:
    objective = sweep.objective
    candidates, best = list(condition.candidates.values()), objective.best(condition)
    figures = []
    for label in list(dict.fromkeys(each.label for each in candidates))[:MAX_STRATEGIES]:
        own = [each for each in candidates if each.label == label]
        figures += score_maps(
            [parameters(sweep, each) for each in own],
            [_score(sweep, each) for each in own],
            f"{heading(objective.metric)} of {label}",
            objective.sign,
            own.index(best) if best in own else None,
        )
    runs = [objective.typical_run(each) for each in candidates]
    sharpes = [sharpe for run in runs if (sharpe := run.metric("sharpe")) is not None]
    if len(sharpes) >= MAX_LEADERS:
        marks = {
            "naive": condition.naive.runs[0].metric("sharpe"),
            "best by luck alone": winner.sharpe_by_luck if winner else None,
            "winner": objective.typical_run(best).metric("sharpe") if best else None,
        }
        figures.append(sharpe_spread(sharpes, marks))
    columns = list(dict.fromkeys([objective.metric, *_COLUMNS]))
    leaders = [*nlargest(MAX_LEADERS, candidates, key=objective.of), condition.naive]
    return {
        "title": assignments(sweep.shown(condition)),
        "figures": [embed(figure) for figure in figures],
        "challenges": challenge_charts(winner.verdict if winner else None, COLORS[0]),
        "metrics": columns,
        "leaders": [
            (
                f"{each.label} {assignments(parameters(sweep, each))}",
                [show(name, objective.typical_run(each).metric(name)) for name in columns],
            )
            for each in leaders
        ],
    }


def parameters(sweep: Sweep, candidate: Candidate) -> dict[str, Any]:
    own = f"strategies.{candidate.label}."
    return {key.removeprefix(own): value for key, value in sweep.told_apart(candidate).items()}


def _score(sweep: Sweep, candidate: Candidate) -> float:
    score = sweep.objective.of(candidate)
    return score * sweep.objective.sign if math.isfinite(score) else math.nan


def _joined(values: dict[str, Any], keys: list[str]) -> Any:
    given = [values[key] for key in keys if key in values]
    return given[0] if len(given) == 1 else ", ".join(map(str, given))
