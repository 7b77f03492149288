"""The forward record as a page: beside naive, and beside what the backtest led one to expect."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from barwise.config.runfile import BASELINE, RunFile
from barwise.forward.record.database import BarRow, opened, record_path
from barwise.forward.verdict import Expectation, expected_range
from barwise.report.forward import news, verdict_lines
from barwise.report.page import COLORS, MUTED, PALE, new_figure, plain, render

MAX_POINTS = 3_000  # of a line


def forward_page(run_file: RunFile, found: dict[str, Any]) -> str:
    """`found` is the evening's report."""
    accounts = {}
    with opened(record_path(run_file)) as record:
        naive, stored = record.bars(BASELINE), record.accounts()
        for label, own in found["strategies"].items():
            if label != BASELINE:
                accounts[label] = own | {
                    "findings": verdict_lines(own["verdict"], own["real"]),
                    "news": news(own) + own["notes"],
                    "chart": _chart(label, record.bars(label), naive, stored[label][0]["expected"]),
                }
    return render("forward.html", name=run_file.name, found=found, accounts=accounts)


def _chart(
    label: str, rows: Sequence[BarRow], naive: Sequence[BarRow], expected: Expectation | None
) -> go.Figure:
    shown = np.unique(np.linspace(0, len(rows) - 1, MAX_POINTS).round().astype(int))
    time = np.datetime_as_string(np.array([row.time for row in rows], "M8[us]")[shown], "auto")
    rival = {row.time: row.gain for row in naive}
    traces = []
    if expected:
        low, high = np.array([expected_range(expected, count) for count in shown.tolist()]).T
        band = {"x": time, "mode": "lines", "line": {"width": 0, "color": PALE}}
        name = "the backtest's 90% range"
        traces += [
            go.Scatter(y=low.tolist(), name="its low end", showlegend=False, **band),
            go.Scatter(y=high.tolist(), name=name, fill="tonexty", fillcolor="#8090a833", **band),
        ]
    for name, gains, color in (
        (BASELINE, [rival.get(row.time, 0.0) for row in rows[1:]], MUTED),
        (plain(label), [row.gain for row in rows[1:]], COLORS[0]),
    ):
        returns = np.cumprod(np.add([0.0, *gains], 1))[shown] - 1
        traces.append(go.Scatter(x=time, y=returns.tolist(), name=name, line={"color": color}))
    up = {"title": "Return since the opening", "tickformat": "+.1~%"}
    return new_figure(*traces, xaxis={"type": "date"}, yaxis=up, hovermode="x unified")
