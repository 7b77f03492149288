"""The figures of a run. Their size does not grow with the number of bars or symbols."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from barwise.analysis.forecast_tests import MIN_DATES, errors_by_date
from barwise.analysis.returns import drawdowns
from barwise.analysis.verdict import Verdict
from barwise.backtest.result import Result
from barwise.config.runfile import BASELINE
from barwise.core.arrays import AnyArray, Floats, Indices
from barwise.report.page import COLORS, INK, MUTED, PALE, Chart, new_chart, plain

Results = Mapping[str, "Result"]

MAX_POINTS = 3_000  # of one line
MAX_POINTS_IN_ALL = 15_000  # of one panel
_ROUGH_SHARPE = "Rough Sharpe: no costs, no risk-free rate"


def colors(results: Results) -> dict[str, str]:
    return dict(zip(results, cycle(COLORS))) | {BASELINE: MUTED}


def equity_chart(results: Results, by_bar: bool = False) -> Chart:
    """Equity on a log scale, above the drawdown."""
    color = colors(results)
    lines = [(label, own.history.curve, {"color": color[label]}) for label, own in results.items()]
    first = next(iter(results.values()))
    if (benchmark := first.scoring.benchmark) is not None:
        worth = benchmark / benchmark[0] * first.history.starting_cash
        lines.append(("benchmark", worth, {"color": INK, "dash": "dot"}))
    bars = first.history.bars
    time = (np.arange(len(bars)) if by_bar else bars.local_time)[first.history.opened :]
    traces = []
    for number, (label, curve, look) in enumerate(lines):
        both: dict[str, Any] = {"share": len(lines), "legendgroup": str(number)}
        below: dict[str, Any] = {"yaxis": "y2", "showlegend": False}
        traces.append(_line(label, time, curve, look | {"width": 1.6}, **both))
        traces.append(_line(label, time, -drawdowns(curve), look | {"width": 1}, **both, **below))
    title = "Equity without deposits" if len(first.history.deposits) else "Equity"
    equity_axis: dict[str, Any] = {"type": "log", "tickformat": ".4~s", "hoverformat": ",.0f"}
    worths = np.concatenate([trace["y"] for trace in traces[::2]])
    if np.nanmax(worths) > 10 * worths[worths > 0].min():
        equity_axis["nticks"] = 4  # else plotly labels every digit, and 80k runs into 90k
    return _over_time(
        traces,
        by_bar,
        height=460,
        anchor="y2",
        yaxis=equity_axis | {"title": {"text": f"{title}, log scale"}, "domain": [0.32, 1]},
        yaxis2={"title": {"text": "Drawdown"}, "tickformat": ".1~%", "domain": [0, 0.27]},
        hoversubplots="axis",
    )


def exposure_chart(results: Results) -> Chart:
    """Averaged over stretches, since one that jumps in and out would only paint a block."""
    color = colors(results)
    traces = []
    for label, result in results.items():
        history = result.history
        share = history.exposure()
        starts = np.arange(0, len(share), -(-len(share) // 130))
        means = np.add.reduceat(share, starts) / np.diff(starts, append=len(share))
        look = {"color": color[label], "width": 1.4}
        traces.append(_line(label, history.first + starts, means, look))
    return _over_time(
        traces, by_bar=True, height=280, yaxis={"tickformat": ".0%", "rangemode": "tozero"}
    )


def mase_chart(results: Results) -> Chart | None:
    """The forecasts' errors over the naive ones, in a window of a tenth of the forecasts."""
    traces = []
    for label, result in results.items():
        steps = None if label == BASELINE else result.forecast_steps
        if steps is None or len(steps.due) <= MIN_DATES:
            continue
        window = max(len(steps.due) // 10, MIN_DATES)
        totals = np.cumsum(np.pad(errors_by_date(steps), [(0, 0), (1, 0)]), axis=1)
        errors, naive_errors = totals[:, window:] - totals[:, :-window]
        ratio = errors / np.where(naive_errors > 0, naive_errors, np.nan)
        look = {"color": colors(results)[label], "width": 1.4}
        traces.append(_line(label, steps.due[window - 1 :], ratio, look, share=len(results)))
    if not traces:
        return None
    level = {"type": "line", "xref": "x domain", "x0": 0, "x1": 1, "yref": "y", "y0": 1, "y1": 1}
    shapes = [level | {"line": {"color": MUTED, "width": 1, "dash": "dash"}}]
    return _over_time(traces, by_bar=True, height=280, yaxis={"hoverformat": ".3f"}, shapes=shapes)


def draws_chart(draws: ArrayLike, own: float, measure: str, name: str, color: str) -> Chart:
    """The real figure among the random ones, which go by `name`."""
    values = np.asarray(draws, float)
    low, high = min(values.min(), own), max(values.max(), own)
    counts, edges = np.histogram(values, bins=30, range=(low - 0.005, high + 0.005))
    bars = {
        "type": "bar",
        "x": (edges[1:] + edges[:-1]) / 2,
        "y": counts,
        "marker": {"color": PALE},
        "name": f"{len(values)} {name}",
        "hovertemplate": "%{y} near %{x:.2f}<extra></extra>",
    }
    mark = {
        "x": [own, own],
        "y": [0, int(counts.max())],
        "mode": "lines",
        "line": {"color": color, "width": 3},
        "name": f"real: {own:.2f}",
        "hoverinfo": "name",
    }
    axis = {"title": {"text": measure}, "showgrid": False, "zeroline": False}
    counted = {"dtick": 1} if counts.max() < 6 else {}
    return new_chart(bars, mark, height=240, bargap=0.06, xaxis=axis, yaxis=counted)


def challenge_charts(verdict: Verdict | None, color: str) -> list[tuple[str, str, Chart]]:
    """A title, a caption and a figure for each test that drew at random."""
    if verdict is None:
        return []
    found, is_luck_shown = [], False
    for each in verdict.challenges:
        if each.random and each.own is not None and not each.error:
            is_luck_shown = each.name == "random_choices"
            name = "random choices" if is_luck_shown else "random markets"
            measure = _ROUGH_SHARPE if is_luck_shown else "Sharpe difference"
            title = f"{name.capitalize()}: {'passed' if each.passed else 'failed'}"
            caption = f"{each.finding[0].upper()}{each.finding[1:]}."
            found.append((title, caption, draws_chart(each.random, each.own, measure, name, color)))
    if (luck := verdict.luck) and not is_luck_shown:
        figure = draws_chart(luck.sharpes, luck.own, _ROUGH_SHARPE, "random strategies", color)
        found.append(("Luck", "The same trades in random symbols at random times.", figure))
    return found


def extremes(values: Floats, most: int) -> Indices:
    """At most about `most` rows that keep a line's shape: its ends, and each stretch's extremes."""
    if len(values) <= most:
        return np.arange(len(values))
    length = -(-2 * len(values) // most)
    stretches = np.pad(values, (0, -len(values) % length), mode="edge").reshape(-1, length)
    starts, is_unknown = np.arange(0, len(values), length), np.isnan(stretches)
    lows = np.where(is_unknown, np.inf, stretches).argmin(axis=1)
    highs = np.where(is_unknown, -np.inf, stretches).argmax(axis=1)
    return np.unique(np.concatenate([[0, len(values) - 1], starts + lows, starts + highs]))


def _line(
    name: str, x: AnyArray, values: Floats, look: dict[str, Any], share: int = 1, **options: Any
) -> dict[str, Any]:
    """`x` holds times or bar numbers. `share` is the number of lines in the panel."""
    rows = extremes(values, min(MAX_POINTS, max(MAX_POINTS_IN_ALL // share, 50)))
    at: Any = x[rows]
    if x.dtype.kind == "M":  # as text: a browser would move numbers into the reader's time zone
        at = np.datetime_as_string(at.astype("datetime64[ms]"), "auto").tolist()
    line = {"x": at, "y": values[rows], "name": plain(name), "mode": "lines", "line": look}
    return line | options


def _over_time(
    traces: list[dict[str, Any]], by_bar: bool, anchor: str = "y", **layout: Any
) -> Chart:
    """By bar, nights and weekends take no room. templates/timeline.js writes the dates then."""
    axis = {"type": "linear" if by_bar else "date", "showgrid": False, "zeroline": False}
    usual = {"xaxis": axis | {"anchor": anchor}, "hovermode": "x unified", "showlegend": True}
    return new_chart(*traces, **usual | layout, meta={"byBar": by_bar})
