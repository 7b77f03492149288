"""A walk forward's report: a run's page, with its folds."""

import math
from typing import Any

import numpy as np
import plotly.graph_objects as go

from barwise.analysis import returns
from barwise.backtest.provenance import for_sharing
from barwise.backtest.result import Result
from barwise.core.arrays import Floats
from barwise.core.calendar import show_time
from barwise.report.labels import heading, show
from barwise.report.page import COLORS, PALE, new_figure, plain
from barwise.report.periods import baseline_curve
from barwise.report.run_page import run_page
from barwise.report.sweep_page import MAX_ROWS, candidate_sections, failures, parameters
from barwise.report.sweep_terminal import assignments
from barwise.sweeps.outcome import Sweep
from barwise.sweeps.trials import Candidate

MAX_SECTIONS_BYTES = 1_000_000


def walk_page(sweep: Sweep) -> str:
    assert sweep.walk
    comparison, label = sweep.walk.comparison, sweep.walk.label
    result, objective = comparison[label], sweep.objective
    history, rival = result.history, comparison.verdicts[label].baseline
    curves = history.curve, baseline_curve(rival, comparison.results)
    choices = [objective.best(each) for each in sweep.tried.conditions.values()]
    # A fold is only a part of one account, so its score must be one that returns alone give.
    is_of_returns = objective.metric in _scores(result, curves[0], 0, 0)
    metric = objective.metric if is_of_returns else "sharpe"
    rows: list[dict[str, Any]] = []
    for fold, choice, stretch in zip(sweep.walk.folds, choices, sweep.walk.stretches, strict=True):
        edges = max(fold.first - 1, history.opened), fold.stop - 1
        own, other = (_scores(result, c, *(e - history.opened for e in edges)) for c in curves)
        dates = [fold.train_first, fold.train_stop - 1, fold.first, fold.stop - 1]
        goal = objective.of(choice) * objective.sign if choice else None
        sharpe = objective.typical_run(choice).metric("sharpe") if choice else None
        rows.append(
            {
                "bars": edges,
                "dates": [show_time(time) for time in history.bars.local_time[dates]],
                "choice": _described(sweep, choice, label) if choice else "none",
                "handover": stretch["handover"],
                "goal": goal,
                "trained": goal if is_of_returns else sharpe,
                "traded": own[metric] if choice else None,
                "baseline": other[metric],
                "return": own["total_return"],
            }
        )
    shown = rows[:MAX_ROWS]
    scored = [row for row in rows if None not in (row["trained"], row["traded"])]
    pairs = [(row["trained"], row["traded"]) for row in scored]
    lengths = [row["bars"][1] - row["bars"][0] for row in scored]  # the last fold may be short
    return run_page(
        comparison,
        "walk.html",
        marked=[bar for row in shown for bar in row["bars"]],
        keys=_keys(sweep),
        plan=sweep.settings.walk_forward,
        objective=objective,
        metric=metric,
        rival=rival,
        folds=shown,
        fold_count=len(rows),
        means=np.average(pairs, axis=0, weights=lengths).tolist() if pairs else None,
        fold_chart=_fold_chart(shown, metric),
        candidates=candidate_sections(sweep, MAX_SECTIONS_BYTES),
        notes=sweep.notes[:MAX_ROWS],
        failures=failures(sweep),
    )


def _scores(result: Result, curve: Floats, start: int, end: int) -> dict[str, float | None]:
    """Of a curve between two of its rows, as `all_metrics` defines them."""
    history, scoring, part = result.history, result.scoring, curve[start : end + 1]
    time, per_year = history.bars.time[history.opened :][start : end + 1], scoring.per_year
    own = np.diff(part) / np.where(part[:-1] > 0, part[:-1], np.inf)
    excess = own - np.broadcast_to(scoring.risk_free / per_year, len(curve) - 1)[start:end]
    growth, spread = returns.ratio(part[-1], part[0]), returns.deviation(own)
    is_risky = (spread or 0) > returns.NO_VOLATILITY
    is_risky &= curve is not history.curve or _is_invested(result, start, end)
    cagr = None if growth is None else returns.cagr(growth, time)
    depth = None if growth is None else returns.worst_drawdown(part, time)[0]
    return {
        "total_return": None if growth is None else growth - 1,
        "cagr": cagr,
        "volatility": spread and spread * math.sqrt(per_year),
        "sharpe": returns.sharpe(excess, per_year) if is_risky else None,
        "sortino": returns.sortino(excess, per_year) if is_risky else None,
        "max_drawdown": depth,
        "calmar": returns.ratio(cagr, depth, returns.NO_VOLATILITY),
    }


def _is_invested(result: Result, start: int, end: int) -> bool:
    """Interest on idle cash varies with the weekends, which is no risk."""
    history = result.history
    filled, shift = history.fills["bar"] - history.opened, history.first - history.opened
    held = history.gross_exposure[max(start - shift, 0) : end + 1 - shift]
    return bool(held.any() or ((start < filled) & (filled <= end)).any())


def _described(sweep: Sweep, choice: Candidate, account: str) -> str:
    name = "" if choice.label == account else choice.label
    return f"{name} {assignments(parameters(sweep, choice))}".strip() or choice.label


def _keys(sweep: Sweep) -> dict[str, Any]:
    """The run file without the swept parameters, whose own values there were never traded."""
    assert sweep.comparison
    swept = {key for axis in sweep.axes for key in axis.keys}

    def without(section: dict[str, Any], path: str) -> dict[str, Any]:
        return {
            key: without(value, f"{path}{key}.") if isinstance(value, dict) else value
            for key, value in section.items()
            if f"{path}{key}" not in swept
        }

    # As they were given: the resolved ones have defaults, and only the strategies that won a fold.
    given = for_sharing({key: sweep.tried.run_file.keys[key] for key in ("strategies", "sweep")})
    given["strategies"] = without(given["strategies"], "strategies.")
    keys: dict[str, Any] = sweep.comparison.provenance["run_file"]
    return keys | given


def _fold_chart(rows: list[dict[str, Any]], metric: str) -> go.Figure:
    bars = [
        go.Bar(
            x=list(range(1, len(rows) + 1)),
            y=[row[key] for row in rows],
            hovertext=[show(metric, row[key]) for row in rows],
            hoverinfo="x+name+text",
            name=name,
            marker_color=color,
        )
        for key, name, color in (("trained", "in training", PALE), ("traded", "traded", COLORS[0]))
    ]
    across = {"title": "Fold", "dtick": math.ceil(len(rows) / 12)}
    up = {"title": plain(heading(metric)), "tickformat": ".1~%" * ("%" in show(metric, 0))}
    return new_figure(*bars, height=260, xaxis=across, yaxis=up)
