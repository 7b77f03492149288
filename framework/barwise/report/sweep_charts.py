"""A sweep's figures: how the score changes with the swept keys, and how the candidates spread."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from barwise.report.page import COLORS, INK, LOSS, MUTED, PALE, new_figure, plain

MAX_KEYS = 4  # which make six heat maps
MAX_CELLS = 50  # along one side
MAX_WRITTEN = 12  # along one side, for the values to fit in their cells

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
        (key,) = varied
        cells = values.groupby(sides[key], observed=False).median()
        is_best = [best is not None and name == sides[key][best] for name in cells.index]
        bars = go.Bar(
            x=list(cells.index),
            y=cells.to_numpy(),
            marker={"color": COLORS[0], "line": {"color": LOSS, "width": np.multiply(is_best, 3)}},
            hovertemplate=f"{plain(key)}=%{{x}}<br>{plain(title)}: %{{y:,.4~r}}<extra></extra>",
        )
        return [new_figure(bars, xaxis=_axis(key), yaxis_title=plain(title), height=320)]
    figures = []
    for across, up in combinations(varied, 2):
        cells = values.groupby([sides[up], sides[across]], observed=False).median().unstack()
        heat = go.Heatmap(
            x=list(cells.columns),
            y=list(cells.index),
            z=cells.to_numpy(np.float32),
            colorscale="Viridis",
            reversescale=sign < 0,
            colorbar={"thickness": 12, "title": {"text": plain(title), "side": "right"}},
            hovertemplate=(
                f"{plain(across)}=%{{x}}, {plain(up)}=%{{y}}<br>"
                f"{plain(title)}: %{{z:,.4~r}}<extra></extra>"
            ),
            hoverongaps=False,
            texttemplate=_cell_format(cells) if max(cells.shape) <= MAX_WRITTEN else None,
        )
        figure = new_figure(heat, xaxis=_axis(across), yaxis=_axis(up))
        if best is not None:  # a shape, since a marker would hide its cell from the pointer
            x, y = (int(sides[key].codes[best]) for key in (across, up))
            if min(x, y) >= 0:
                edges = {"x0": x - 0.5, "x1": x + 0.5, "y0": y - 0.5, "y1": y + 0.5}
                figure.add_shape(type="rect", **edges, line={"color": LOSS, "width": 3})
        figures.append(figure)
    return figures


def sharpe_spread(sharpes: Sequence[float], marks: Mapping[str, float | None]) -> go.Figure:
    counts, edges = np.histogram(sharpes, bins=min(40, len(sharpes)))
    middles = (edges[1:] + edges[:-1]) / 2
    traces = [go.Bar(x=middles, y=counts, marker_color=PALE, name="candidates")]
    for (name, sharpe), color in zip(marks.items(), (MUTED, LOSS, INK), strict=False):
        if sharpe is not None:
            line = {"color": color, "dash": "dot", "width": 2}
            x, y = [sharpe] * 2, [0, int(counts.max())]
            traces.append(go.Scatter(x=x, y=y, mode="lines", line=line, name=name))
    return new_figure(*traces, xaxis_title="Sharpe", bargap=0.05)


def _cell_format(cells: pd.DataFrame) -> str:
    return "%{z:.2f}" if 0.1 <= cells.abs().max(axis=None) < 100 else "%{z:.3~g}"


def _axis(key: str) -> dict[str, Any]:
    return {"title": {"text": plain(key)}, "type": "category", "showgrid": False}


def _side(values: list[Any], dimensions: int) -> pd.Categorical:
    """Each row's place along one side. Numbers are put in order, and in bins if they are many."""
    are_numbers = all(isinstance(value, Real) and not isinstance(value, bool) for value in values)
    # 1 and 1.0 are equal as numbers, but may mean different things.
    if not are_numbers or len({(v, isinstance(v, Integral)) for v in values}) > len(set(values)):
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
