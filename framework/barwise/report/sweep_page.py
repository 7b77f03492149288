"""A sweep's report."""

import math
from heapq import nlargest
from typing import Any

from barwise.analysis.verdict import SELECTED_LEVEL
from barwise.report.labels import heading, show
from barwise.report.page import render
from barwise.report.sweep_charts import score_maps, sharpe_spread
from barwise.report.sweep_terminal import details, headline, listed
from barwise.sweeps.outcome import Sweep
from barwise.sweeps.trials import Candidate, Condition
from barwise.sweeps.winners import Winner

# These limits keep the file small, however large the sweep.
MAX_VERDICTS = 100
MAX_SECTIONS = 12
MAX_STRATEGIES = 3
MAX_LEADERS = 10
MAX_ROWS = 200

_COLUMNS = ("sharpe", "total_return", "cagr", "max_drawdown", "trades", "costs")


def sweep_page(sweep: Sweep) -> str:
    conditions = [] if sweep.is_void else list(sweep.tried.conditions.values())
    winners: list[Winner | None] = [*sweep.winners] or [None] * len(conditions)
    metric = sweep.objective.metric
    verdicts = [(winner, details(winner, metric)) for winner in sweep.winners[:MAX_VERDICTS]]
    pairs = list(zip(conditions, winners, strict=True))[:MAX_SECTIONS]
    stretches = sweep.walk.stretches if sweep.walk else []
    failures = list({run.error: run for run in sweep.failures}.values())  # one of each kind
    return render(
        "sweep.html",
        title=sweep.tried.run_file.name,
        headline=headline(sweep),
        listed=listed,
        level=SELECTED_LEVEL,
        is_void=sweep.is_void,
        verdicts=verdicts,
        further_verdicts=len(sweep.winners[MAX_VERDICTS:]),
        walk=sweep.comparison.verdicts if sweep.comparison else {},
        stretches=stretches[:MAX_ROWS],
        stretch_columns=list(dict.fromkeys(key for row in stretches for key in row)),
        overview=_overview(sweep, conditions),
        sections=[_section(sweep, condition, winner) for condition, winner in pairs],
        further_sections=len(conditions[MAX_SECTIONS:]),
        notes=sweep.notes[:MAX_ROWS],
        failures=[(listed(run.values), run.error) for run in failures[:MAX_LEADERS]],
    )


def _overview(sweep: Sweep, conditions: list[Condition]) -> list[Any]:
    """The best score under each condition."""
    if len(conditions) < 2 or sweep.settings.walk_forward:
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
            [_parameters(sweep, each) for each in own],
            [_score(sweep, each) for each in own],
            f"{heading(objective.metric)} of {label}",
            objective.sign,
            own.index(best) if best in own else None,
        )
    runs = [objective.typical_run(each) for each in candidates]
    sharpes = [sharpe for run in runs if (sharpe := run.metric("sharpe")) is not None]
    if len(sharpes) >= MAX_LEADERS:
        marks = {
            "naive": condition.baseline.runs[0].metric("sharpe"),
            "best by luck alone": winner.sharpe_by_luck if winner else None,
            "winner": objective.typical_run(best).metric("sharpe") if best else None,
        }
        figures.append(sharpe_spread(sharpes, marks))
    columns = list(dict.fromkeys([objective.metric, *_COLUMNS]))
    leaders = [*nlargest(MAX_LEADERS, candidates, key=objective.of), condition.baseline]
    return {
        "title": listed(sweep.shown(condition)),
        "figures": figures,
        "headings": [heading(name) for name in columns],
        "leaders": [
            (
                f"{each.label} {listed(_parameters(sweep, each))}",
                [show(name, objective.typical_run(each).metric(name)) for name in columns],
            )
            for each in leaders
        ],
    }


def _parameters(sweep: Sweep, candidate: Candidate) -> dict[str, Any]:
    own = f"strategies.{candidate.label}."
    return {key.removeprefix(own): value for key, value in sweep.told_apart(candidate).items()}


def _score(sweep: Sweep, candidate: Candidate) -> float:
    score = sweep.objective.of(candidate)
    return score * sweep.objective.sign if math.isfinite(score) else math.nan


def _joined(values: dict[str, Any], keys: list[str]) -> Any:
    given = [values[key] for key in keys if key in values]
    return given[0] if len(given) == 1 else ", ".join(map(str, given))
