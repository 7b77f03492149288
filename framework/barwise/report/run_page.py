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
from barwise.core.calendar import show_time
from barwise.core.errors import plugin_failure
from barwise.report import charts
from barwise.report.explorer import explorer_data, money_decimals
from barwise.report.labels import metrics_that_apply, show, span
from barwise.report.packing import pack
from barwise.report.page import as_json, embed, new_figure, render
from barwise.report.periods import baseline_curve, drawdown_rows, months_table
from barwise.simulator.history import History
from barwise.trading.orders import Order

# These limits keep the file under 10 MB, of which plotly.js takes nearly half.
MAX_BYTES = 9_800_000
MAX_SECTIONS = 12
MAX_ORDERS = 10
MAX_NOTES = 200
PLUGIN_FIGURE_BYTES = 1_200_000  # shared among the strategies that draw one
_DATA = Markup("<explorer-data>")  # filled in last, when the room left for it is known

Rows = list[tuple[str, list[str]]]


def run_page(
    comparison: Comparison,
    template: str = "run.html",
    marked: Sequence[int] = (),
    keys: Mapping[str, Any] | None = None,
    **values: Any,
) -> str:
    """A template that extends run.html brings its own `values`, and perhaps other run file `keys`.

    A period can always begin and end on the `marked` bars.
    """
    results, verdicts = comparison.results, comparison.verdicts
    shown = [*islice(verdicts, MAX_SECTIONS - 1), BASELINE]
    colors = charts.colors(results)
    own_figures = _own_figures({label: results[label] for label in shown})
    history = comparison.naive.history
    data_notes = history.bars.notes
    milliseconds = history.bars.local_time.astype("datetime64[ms]").view(np.int64)
    page = render(
        template,
        title=comparison.name,
        span=span(comparison.naive.history),
        verdicts=verdicts,
        warnings=comparison.warnings,
        before=_before(comparison.before) if comparison.before else None,
        colors={label: colors[label] for label in results},
        equity=charts.equity_chart(results, by_bar=True),
        metrics=_metric_rows(results),
        costs=_cost_rows(results),
        exposure=charts.exposure_chart(results),
        mase=charts.mase_chart(results),
        sections={
            label: _section(comparison, label, colors[label])
            | {"own_figure": own_figures.get(label)}
            for label in shown
        },
        money=f"{{:+,.{0 if history.starting_cash >= 10_000 else money_decimals(history)}f}}",
        times=as_json(pack(milliseconds, delta=True)),
        explorer=_DATA,
        data_notes=data_notes[:MAX_NOTES],
        further_notes=len(data_notes[MAX_NOTES:]),
        provenance=comparison.provenance,
        run_file=_yaml(keys or comparison.provenance["run_file"]),
        **values,
    )
    room = MAX_BYTES - len(page.encode())
    return page.replace(_DATA, explorer_data({k: results[k] for k in shown}, marked, room))


def notebook_table(
    results: Mapping[str, Result], verdicts: Mapping[str, Verdict], notes: Sequence[str]
) -> str:
    rows = _metric_rows(results)
    return render("notebook.html", labels=results, rows=rows, verdicts=verdicts, notes=notes)


def _before(before: Comparison) -> dict[str, Any]:
    return {
        "span": span(before.naive.history),
        "verdicts": before.verdicts,
        "metrics": _metric_rows(before.results),
    }


def _metric_rows(results: Mapping[str, Result], names: Sequence[str] | None = None) -> Rows:
    return [
        (name, [show(name, result.metrics.get(name)) for result in results.values()])
        for name in names or metrics_that_apply(results)
    ]


def _cost_rows(results: Mapping[str, Result]) -> Rows:
    costs = [result.costs for result in results.values()]
    kinds = dict.fromkeys(kind for own in costs for kind in own if kind != "commission")
    rows = [
        (kind.replace("_", " ").capitalize(), [show("costs", own.get(kind, 0)) for own in costs])
        for kind in kinds
    ]
    totals = _metric_rows(results, ["costs", "gross_return", "total_return"])
    return _metric_rows(results, ["fees"]) + rows + totals


def _section(comparison: Comparison, label: str, color: str) -> dict[str, Any]:
    result, verdict = comparison[label], comparison.verdicts.get(label)
    history = result.history
    baseline = baseline_curve(verdict.baseline, comparison.results) if verdict else None
    orders = history.order_columns
    rows = orders.unfilled()
    gravest = orders.id[rows[orders.share_filled(rows).argsort(kind="stable")[:MAX_ORDERS]]]
    return {
        "baseline": verdict and verdict.baseline,
        "months": months_table(history, baseline),
        "drawdowns": drawdown_rows(history, baseline),
        "challenges": charts.challenge_charts(verdict, color),
        "notes": result.notes,
        "orders": [_order_row(history, history.order_log[id]) for id in gravest.tolist()],
        "further_orders": len(rows) - len(gravest),
    }


def _order_row(history: History, order: Order) -> tuple[str, Order, float, float]:
    """When it was placed, and the units that were asked for and filled, as traded."""
    sizes = np.array([order.units, order.filled])
    units, filled = history.instruments.traded_units(sizes, order.bar, order.column)
    return show_time(history.bars.local_time[order.bar]), order, units, filled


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
