"""report.html, and the table that a notebook shows."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import plotly.graph_objects as go
import yaml
from markupsafe import Markup

from barwise.analysis.verdict import Verdict
from barwise.backtest.comparison import Comparison
from barwise.backtest.result import Result
from barwise.config.runfile import BASELINE
from barwise.core.calendar import period_numbers, show_time
from barwise.core.errors import plugin_failure
from barwise.report import charts
from barwise.report.labels import heading, show, span
from barwise.report.page import embed, new_figure, render
from barwise.simulator.history import History
from barwise.trading.orders import EXPIRED, REFUSED, SHRUNK

# These limits keep the file under 10 MB, of which plotly.js takes nearly half.
MAX_SECTIONS = 12
MAX_ORDERS = 10
MAX_NOTES = 200
PLUGIN_FIGURE_BYTES = 1_200_000  # shared among the strategies that draw one

Rows = list[tuple[str, list[str]]]


def run_page(comparison: Comparison) -> str:
    results, verdicts = comparison.results, comparison.verdicts
    shown = [*islice(verdicts, MAX_SECTIONS - 1), BASELINE]
    colors = charts.colors(results)
    own_figures = _own_figures({label: results[label] for label in shown})
    data_notes = comparison.naive.history.bars.notes
    return render(
        "run.html",
        title=comparison.name,
        span=span(comparison.naive.history),
        verdicts=verdicts,
        warnings=comparison.warnings,
        before=_before(comparison.before) if comparison.before else None,
        colors={label: colors[label] for label in results},
        equity=charts.equity_chart(results),
        metrics=_metric_rows(results),
        costs=_cost_rows(results),
        exposure=charts.exposure_chart(results),
        mase=charts.mase_chart(results),
        sections={
            label: _section(results[label], verdicts.get(label), colors[label])
            | {"own_figure": own_figures.get(label)}
            for label in shown
        },
        most_fills=charts.MAX_FILLS,
        data_notes=data_notes[:MAX_NOTES],
        further_notes=len(data_notes[MAX_NOTES:]),
        provenance=comparison.provenance,
        run_file=_yaml(comparison.provenance["run_file"]),
    )


def notebook_table(
    results: Mapping[str, Result], verdicts: Mapping[str, Verdict], notes: Sequence[str]
) -> str:
    rows = _metric_rows(results)
    return render("notebook.html", labels=results, rows=rows, verdicts=verdicts, notes=notes)


def monthly_returns(history: History) -> dict[int, list[float | None]]:
    """By year: the return of each month, then that of the year. None where there is none."""
    months = period_numbers(history.bars.local_time[history.first :], "monthly")
    table: dict[int, list[float | None]] = {}
    for length in (1, 12):
        periods = months // length
        ends = np.flatnonzero(np.append(periods[1:] != periods[:-1], True))
        worth = [history.starting_cash, *history.growth[ends].tolist()]
        for month, before, after in zip(months[ends].tolist(), worth, worth[1:], strict=False):
            row = table.setdefault(1970 + month // 12, [None] * 13)
            row[month % 12 if length == 1 else 12] = after / before - 1 if before > 0 else None
    return table


def _before(before: Comparison) -> dict[str, Any]:
    return {
        "span": span(before.naive.history),
        "verdicts": before.verdicts,
        "metrics": _metric_rows(before.results),
    }


def _metric_rows(results: Mapping[str, Result]) -> Rows:
    names = next(iter(results.values())).metrics
    values = {name: [result.metrics[name] for result in results.values()] for name in names}
    return [
        (heading(name), [show(name, value) for value in row])
        for name, row in values.items()
        if any(value is not None for value in row)
    ]


def _cost_rows(results: Mapping[str, Result]) -> Rows:
    costs = [result.costs for result in results.values()]
    kinds = dict.fromkeys(kind for own in costs for kind in own)
    rows = [
        (kind.capitalize(), [show("costs", own.get(kind, 0)) for own in costs]) for kind in kinds
    ]
    totals = {"costs": "In all", "gross_return": "Gross return", "total_return": "Net return"}
    return rows + [
        (title, [show(name, result.metrics[name]) for result in results.values()])
        for name, title in totals.items()
    ]


def _section(result: Result, verdict: Verdict | None, color: str) -> dict[str, Any]:
    history = result.history
    months = monthly_returns(history)
    sizes = [abs(value) for row in months.values() for value in row[:12] if value]
    unfilled = (order for order in history.orders if order.status in (REFUSED, EXPIRED, SHRUNK))
    orders = sorted(unfilled, key=lambda o: o.filled and o.filled / o.units)  # the gravest first
    return {
        "months": months,
        "large_month": float(np.quantile(sizes, 0.95)) if sizes else 1.0,
        "luck": verdict
        and verdict.luck
        and charts.luck_chart(verdict.luck, verdict.luck.own, color),
        "fills": charts.fills_chart(result),
        "notes": result.notes,
        "orders": [(show_time(history.bars.local_time[o.bar]), o) for o in orders[:MAX_ORDERS]],
        "further_orders": len(orders[MAX_ORDERS:]),
    }


def _own_figures(results: Mapping[str, Result]) -> dict[str, Markup]:
    """Each strategy's own figure as HTML, or why there is none. It must not cost the run."""
    drawn, problems = {}, {}
    for label, result in results.items():
        try:
            if (figure := result.strategy.figure(result.history.bars)) is not None:
                drawn[label] = _captioned(figure)
        except Exception as error:
            problems[label] = str(plugin_failure("The strategy's figure raised", error))
    room = PLUGIN_FIGURE_BYTES
    for label in sorted(drawn, key=lambda label: len(drawn[label])):
        room -= len(drawn[label])
        if room < 0:
            problems[label] = (
                f"The strategy's figure takes {len(drawn[label]):,} bytes, and a report has room "
                f"for {PLUGIN_FIGURE_BYTES:,} in all. Draw fewer points."
            )
    excuse = Markup("<h3>The strategy's own figure is missing</h3><pre>{}</pre>")
    return drawn | {label: excuse.format(why) for label, why in problems.items()}


def _captioned(figure: object) -> Markup:
    """The figure in the report's look. Its title moves into the page, where it can wrap."""
    if not isinstance(figure, go.Figure):
        raise TypeError(f"figure() must return a plotly Figure, not {type(figure).__name__}.")
    layout = figure.layout.to_plotly_json()
    layout = {key: value for key, value in layout.items() if key not in ("template", "title")}
    titles = (figure.layout.title.text, figure.layout.title.subtitle.text)
    caption = Markup('<h3>{}</h3><p class="muted">{}</p>').format(
        *(Markup(title or "").striptags() for title in titles)
    )
    return caption + embed(new_figure(*figure.data, **layout))


def _yaml(keys: Mapping[str, Any]) -> str:
    given = {key: value for key, value in keys.items() if value not in (None, {}, [])}
    return yaml.safe_dump(given, sort_keys=False, allow_unicode=True, default_flow_style=None)
