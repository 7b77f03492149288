"""The figures of a run. Their size does not grow with the number of bars or symbols."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import plotly.graph_objects as go

from barwise.analysis.forecast_tests import MIN_DATES, errors_by_date
from barwise.analysis.random_portfolios import RandomPortfolioTest
from barwise.analysis.returns import drawdowns
from barwise.backtest.result import Result
from barwise.config.runfile import BASELINE
from barwise.core.arrays import Floats, Indices, Times
from barwise.report.page import COLORS, GAIN, INK, LOSS, MUTED, new_figure, plain

Results = Mapping[str, "Result"]

MAX_POINTS = 3_000  # of one line
MAX_POINTS_IN_ALL = 15_000  # of one panel
MAX_SYMBOLS = 3
MAX_FILLS = 500  # of one symbol
_DATES = {"type": "date", "showgrid": False}


def colors(results: Results) -> dict[str, str]:
    return dict(zip(results, cycle(COLORS))) | {BASELINE: MUTED}


def equity_chart(results: Results) -> go.Figure:
    """Equity on a log scale, above the drawdown."""
    color = colors(results)
    lines = [(label, own.history.curve, {"color": color[label]}) for label, own in results.items()]
    first = next(iter(results.values()))
    if (benchmark := first.scoring.benchmark) is not None:
        worth = benchmark / benchmark[0] * first.history.starting_cash
        lines.append(("benchmark", worth, {"color": INK, "dash": "dot"}))
    time = first.history.bars.local_time[first.history.opened :]
    traces = []
    for number, (label, curve, look) in enumerate(lines):
        both: dict[str, Any] = {"share": len(lines), "legendgroup": number}
        below: dict[str, Any] = {"yaxis": "y2", "showlegend": False}
        traces.append(_line(label, time, curve, look | {"width": 1.6}, **both))
        traces.append(_line(label, time, -drawdowns(curve), look | {"width": 1}, **both, **below))
    title = "Equity without deposits" if len(first.history.deposits) else "Equity"
    equity_axis: dict[str, Any] = {"type": "log", "tickformat": ".4~s", "hoverformat": ",.0f"}
    worths = np.concatenate([trace.y for trace in traces[::2]])
    if np.nanmax(worths) > 10 * worths[worths > 0].min():
        equity_axis["nticks"] = 4  # else plotly labels every digit, and 80k runs into 90k
    return _over_time(
        traces,
        height=520,
        xaxis_anchor="y2",
        yaxis=equity_axis | {"title": f"{title}, log scale", "domain": [0.32, 1]},
        yaxis2={"title": "Drawdown", "tickformat": ".1~%", "domain": [0, 0.27]},
        hoversubplots="axis",
    )


def exposure_chart(results: Results) -> go.Figure:
    """Averaged over stretches, since one that jumps in and out would only paint a block."""
    color = colors(results)
    traces = []
    for label, result in results.items():
        history = result.history
        share = history.exposure()
        starts = np.arange(0, len(share), -(-len(share) // 130))
        means = np.add.reduceat(share, starts) / np.diff(starts, append=len(share))
        time = history.bars.local_time[history.first + starts]
        look = {"color": color[label], "width": 1.4}
        traces.append(_line(label, time, means, look))
    return _over_time(traces, height=280, yaxis={"tickformat": ".0%", "rangemode": "tozero"})


def mase_chart(results: Results) -> go.Figure | None:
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
        time = result.history.bars.local_time[steps.due[window - 1 :]]
        look = {"color": colors(results)[label], "width": 1.4}
        traces.append(_line(label, time, ratio, look, share=len(results)))
    if not traces:
        return None
    figure = _over_time(traces, height=280, yaxis={"hoverformat": ".3f"})
    return figure.add_hline(1, line={"color": MUTED, "width": 1, "dash": "dash"})


def luck_chart(luck: RandomPortfolioTest, sharpe: float, color: str) -> go.Figure:
    counts, edges = np.histogram(luck.sharpes, bins=20)
    bars = go.Bar(
        x=(edges[1:] + edges[:-1]) / 2,
        y=counts,
        marker_color="#c3c9d4",
        name="random strategies",
        hovertemplate="%{y} near %{x:.2f}<extra></extra>",
    )
    mark = go.Scatter(
        x=[sharpe, sharpe],
        y=[0, int(counts.max())],
        mode="lines",
        line={"color": color, "width": 3},
        name=f"this one: {sharpe:.2f}",
        hoverinfo="name",
    )
    axis = {"title": "Sharpe ratio", "showgrid": False, "zeroline": False}
    return new_figure(bars, mark, height=300, bargap=0.06, xaxis=axis)


def fills_chart(result: Result) -> go.Figure | None:
    """The closes of the most often traded symbols, one at a time, with their latest fills."""
    history, bars = result.history, result.history.bars
    counts = np.bincount(history.fills["column"])
    busiest = sorted(np.flatnonzero(counts), key=lambda c: (-counts[c], bars.symbols[c]))
    columns = busiest[:MAX_SYMBOLS]
    as_traded = history.instruments.traded_prices
    traces, buttons = [], []
    for column in columns:
        fills = history.fills[history.fills["column"] == column][-MAX_FILLS:]
        start = fills["bar"][0] if counts[column] > MAX_FILLS else history.first
        own = {"visible": bool(column == columns[0])}
        name, look = bars.symbols[column], {"color": "#8b94a5", "width": 1}
        time, rows = bars.local_time[start:], slice(start, None)
        close = as_traded(bars.last_close[rows, column], rows, column)
        traces.append(_line(name, time, close, look, share=MAX_POINTS_IN_ALL // 800, **own))
        for side, sign, shape, color in (("buy", 1, "up", GAIN), ("sell", -1, "down", LOSS)):
            made = fills[fills["units"] * sign > 0]
            points = _points(
                bars.local_time[made["bar"]], as_traded(made["price"], made["bar"], column)
            )
            marker = {"symbol": f"triangle-{shape}", "color": color, "size": 6}
            traces.append(go.Scatter(**points, **own, name=side, mode="markers", marker=marker))
        shown = [bool(other == column) for other in columns for _ in range(3)]
        buttons.append({"label": plain(name), "method": "restyle", "args": [{"visible": shown}]})
    if not traces:
        return None
    menu = {"buttons": buttons, "x": 1, "xanchor": "right", "y": 1.01, "yanchor": "bottom"}
    return _over_time(
        traces,
        height=300,
        hovermode="closest",
        yaxis={"hoverformat": ",.6~g"},
        updatemenus=[menu] if len(buttons) > 1 else [],
    )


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
    name: str, time: Times, values: Floats, look: dict[str, Any], share: int = 1, **options: Any
) -> go.Scatter:
    """`share` is the number of lines in the panel."""
    rows = extremes(values, min(MAX_POINTS, max(MAX_POINTS_IN_ALL // share, 50)))
    points = _points(time[rows], values[rows])
    return go.Scatter(**points, name=plain(name), mode="lines", line=look, **options)


def _points(time: Times, values: Floats) -> dict[str, Any]:
    """Times go as text, because a browser would move numbers into the reader's time zone."""
    return {"x": np.datetime_as_string(time.astype("datetime64[ms]"), "auto"), "y": values}


def _over_time(traces: list[go.Scatter], **layout: Any) -> go.Figure:
    usual = {"xaxis": _DATES, "hovermode": "x unified", "showlegend": True}
    return new_figure(*traces, **usual | layout)
