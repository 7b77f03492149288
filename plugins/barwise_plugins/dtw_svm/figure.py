"""The report's figure: the latest window, aligned with its closest match in the past."""

import html
from typing import TYPE_CHECKING, Any

import numpy as np

import barwise_native
from barwise_plugins.dtw_svm.distances import squared_distances
from barwise_plugins.learning.steps import Steps

if TYPE_CHECKING:
    from barwise_plugins.dtw_svm.strategy import DtwSvm


def closest_match(steps: Steps, strategy: DtwSvm) -> Any:
    """Drawn for the first symbol, by name, of those that traded last. None without a match."""
    market, length = steps.market, strategy.window
    columns = np.flatnonzero(steps.latest >= 2 * length).tolist()
    if not columns:
        return None
    ended = {each: steps.last_bars(steps.latest[[each]], each).item() for each in columns}
    column = min(columns, key=lambda each: (-ended[each], market.symbols[each]))
    now = steps.latest[column]

    # Windows that overlap the latest would match it for no better reason than that.
    past = np.arange(max(now - length - strategy.train, length), now - length + 1)
    windows, latest = steps.windows(past, column), steps.windows(np.array([now]), column)
    is_whole = np.isfinite(windows).all(axis=(1, 2))
    if not is_whole.any() or not np.isfinite(latest).all():
        return None
    past, windows = past[is_whole], windows[is_whole]
    best = squared_distances(latest, windows, strategy).argmin()
    path, _ = barwise_native.dtw_path(latest[0], windows[best], band=strategy.band)
    ends = market.local_time[steps.last_bars(np.array([now, past[best]]), column)]
    dates = [text.replace("T", " ") for text in np.datetime_as_string(ends, unit="auto")]

    figure = _alignment(latest[0, :, 0], windows[best, :, 0], np.asarray(path), dates)
    symbol, channel = html.escape(market.symbols[column]), html.escape(strategy.channels[0])
    return figure.update_layout(
        title=f"{symbol}: the latest window and its closest past match",
        xaxis_title="steps before the window's end",
        yaxis={"title": f"{channel} (the match is drawn lower)", "showticklabels": False},
        yaxis_showgrid=False,
        yaxis_zeroline=False,
    )


def _alignment(latest: Any, match: Any, path: Any, dates: list[str]) -> Any:
    import plotly.graph_objects as go

    offsets = np.arange(1 - len(latest), 1)
    lowered = match - (match.max() - latest.min() + 1)
    breaks = np.full(len(path), np.nan)
    figure = go.Figure()
    figure.add_scatter(
        x=np.column_stack([offsets[path], breaks]).ravel(),
        y=np.column_stack([latest[path[:, 0]], lowered[path[:, 1]], breaks]).ravel(),
        name="warping path",
        mode="lines",
        line={"color": "#a0a6ad", "width": 1, "dash": "dot"},
        hoverinfo="skip",
    )
    lines = (("latest", latest, latest), ("match", lowered, match))
    for (name, drawn, values), date in zip(lines, dates, strict=True):
        figure.add_scatter(
            x=offsets,
            y=drawn,
            customdata=values,
            name=f"{name}, to {date}",
            mode="lines+markers",
            hovertemplate="%{customdata:.2f}",
        )
    return figure
