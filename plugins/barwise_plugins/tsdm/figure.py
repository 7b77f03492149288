"""The report's picture of one pick."""

import html
from typing import Any, NamedTuple

import numpy as np

from barwise_plugins.tsdm.clusters import ORDERS, Clusters, Norm, PhaseSpace


class Pick(NamedTuple):
    symbol: str
    time: np.datetime64
    space: PhaseSpace
    clusters: Clusters
    stock: int  # its row in `space` and `clusters`


def draw_pick(pick: Pick, series: str, delay: int, norm: Norm) -> Any:
    """The patterns and their cluster, seen along the two newest coordinates."""
    import plotly.graph_objects as go

    points, events, newest = (table[pick.stock] for table in pick.space)
    centre, radius, members, *_ = (table[pick.stock] for table in pick.clusters)
    dimension = len(centre)
    across = max(dimension - 2, 0)  # with one coordinate, the points lie on the diagonal

    angles = np.linspace(0, 2 * np.pi, 121)
    rim = np.array([np.cos(angles), np.sin(angles)])
    rim *= radius / np.linalg.norm(rim, ORDERS[norm] if dimension > 1 else np.inf, axis=0)
    figure = go.Figure()
    figure.add_scatter(
        x=centre[across] + rim[0],
        y=centre[-1] + rim[1],
        name="cluster",
        mode="lines",
        line={"color": "#2563eb", "width": 1},
        fill="toself",
        fillcolor="rgba(37, 99, 235, 0.08)",
        hoverinfo="skip",
    )
    for name, shown, colour in (("outside", ~members, "#9ca3af"), ("inside", members, "#2563eb")):
        figure.add_scatter(
            x=points[shown, across],
            y=points[shown, -1],
            name=f"{name}, then {events[shown].mean():+.1%}" if shown.any() else name,
            mode="markers",
            marker={"color": colour, "size": 9},
            customdata=events[shown],
            hovertemplate="then %{customdata:+.1%}<extra></extra>",
        )
    figure.add_scatter(
        x=[newest[across]],
        y=[newest[-1]],
        name="newest",
        mode="markers",
        marker={"color": "#ea580c", "size": 15, "symbol": "star"},
    )

    value, ticks = ("Weekly return", ".1%") if series == "returns" else ("Weekly close", "")
    earlier = f"{value}, {delay} week{'s' * (delay > 1)} earlier" if dimension > 1 else value
    day = np.datetime_as_string(pick.time, unit="D")
    title = f"Phase space of {html.escape(pick.symbol, quote=False)}, picked on {day}"
    figure.update_layout(title_text=title)
    if dimension > 2:
        subtitle = f"Two of {dimension} coordinates, so a point within the outline may lie outside."
        figure.update_layout(title_subtitle_text=subtitle)
    figure.update_xaxes(title_text=earlier, tickformat=ticks)
    figure.update_yaxes(title_text=value, tickformat=ticks, scaleanchor="x")
    return figure
