"""A sweep's figures: how the score changes with the swept keys, and how the candidates spread."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from barwise.report.page import COLORS, INK, LOSS, MUTED, new_figure, plain

MAX_KEYS = 4  # which make six heat maps
MAX_CELLS = 50  # along one side

Rows = Sequence[Mapping[str, Any]]


def score_maps(
    rows: Rows, scores: Sequence[float], title: str, sign: int, best: int | None = None
) -> list[go.Figure]:
    """A heat map for each pair of keys that vary, or bars for one. Row `best` is marked.

    A cell is the median of its rows. Their best would paint every noisy region as promising.
    """
    keys = list(dict.fromkeys(key for row in rows for key in row))
    columns = {key: [row.get(key) for row in rows] for key in keys}
    varied = [key for key in keys if len(set(map(str, columns[key]))) > 1][:MAX_KEYS]
    sides = {key: _side(columns[key], len(varied)) for key in varied}
    values = pd.Series(scores, dtype=float)
    if len(varied) == 1:
        cells = values.groupby(sides[varied[0]], observed=False).median()
        bars = go.Bar(x=list(cells.index), y=cells.to_numpy(), marker_color=COLORS[0])
        return [new_figure(bars, xaxis=_axis(varied[0]), yaxis_title=plain(title), height=320)]
    figures = []
    for across, up in combinations(varied, 2):
        cells = values.groupby([sides[up], sides[across]], observed=False).median().unstack()
        traces = [
            go.Heatmap(
                x=list(cells.columns),
                y=list(cells.index),
                z=cells.to_numpy(np.float32),
                colorscale="Viridis",
                reversescale=sign < 0,
                colorbar={"thickness": 12, "title": {"text": plain(title), "side": "right"}},
                hovertemplate="%{x}, %{y}: %{z:.3g}<extra></extra>",
                hoverongaps=False,
            )
        ]
        if best is not None:
            star = {"symbol": "star", "size": 14, "color": "white", "line": {"width": 1.5}}
            x, y = [sides[across][best]], [sides[up][best]]
            traces.append(go.Scatter(x=x, y=y, mode="markers", marker=star, name="winner"))
        figures.append(new_figure(*traces, xaxis=_axis(across), yaxis=_axis(up), showlegend=False))
    return figures


def sharpe_spread(sharpes: Sequence[float], marks: Mapping[str, float | None]) -> go.Figure:
    counts, edges = np.histogram(sharpes, bins=min(40, len(sharpes)))
    middles = (edges[1:] + edges[:-1]) / 2
    traces = [go.Bar(x=middles, y=counts, marker_color="#a9c1ea", name="candidates")]
    for (name, sharpe), color in zip(marks.items(), (MUTED, LOSS, INK), strict=False):
        if sharpe is not None:
            line = {"color": color, "dash": "dot", "width": 2}
            x, y = [sharpe] * 2, [0, int(counts.max())]
            traces.append(go.Scatter(x=x, y=y, mode="lines", line=line, name=name))
    return new_figure(*traces, xaxis_title="Sharpe", bargap=0.05)


def _axis(key: str) -> dict[str, Any]:
    return {"title": {"text": plain(key)}, "type": "category", "showgrid": False}


def _side(values: list[Any], dimensions: int) -> pd.Categorical:
    """Each row's place along one side. Numbers are put in order, and in bins if they are many."""
    if not all(isinstance(value, Real) and not isinstance(value, bool) for value in values):
        texts = pd.Series([plain("-" if value is None else _short(str(value))) for value in values])
        shown = texts.unique()[:MAX_CELLS]
        return pd.Categorical(texts.where(texts.isin(shown)), shown)
    distinct, places = np.unique(np.array(values, float), return_inverse=True)
    # A search scatters its points, so that most values occur once.
    is_scattered = dimensions > 1 and len(values) < 2 * len(distinct)
    count = min(len(distinct), max(int(len(values) ** 0.5), 5) if is_scattered else MAX_CELLS)
    bins = np.array_split(distinct, min(count, MAX_CELLS))
    names = [f"{b[0]:.12g}" if len(b) == 1 else f"{b[0]:.7g} to {b[-1]:.7g}" for b in bins]
    labels = np.repeat(names, [len(each) for each in bins])[places]
    return pd.Categorical(labels, list(dict.fromkeys(names)))


def _short(text: str) -> str:
    return text if len(text) <= 48 else f"{text[:20]}…{text[-27:]}"
