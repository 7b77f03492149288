"""How well the rankings did, and what the model leaned on."""

import html
from typing import Any

import numpy as np
from plotly.subplots import make_subplots

MAX_POINTS = 1_000
MAX_FEATURES = 20


def ranking_figure(time: Any, ics: list[float], importances: dict[str, float]) -> Any:
    titles = ["Cumulative IC", *(["Importance"] if importances else [])]
    figure = make_subplots(cols=len(titles), subplot_titles=titles, horizontal_spacing=0.15)
    shown = slice(None, None, -(-len(ics) // MAX_POINTS))
    dates = np.datetime_as_string(time[shown], "auto")
    figure.add_scatter(x=dates, y=np.cumsum(ics)[shown], mode="lines", name="cumulative IC")
    if names := sorted(importances, key=importances.__getitem__)[-MAX_FEATURES:]:
        labels = [html.escape(name, quote=False) for name in names]  # plotly would read tags
        shares = [importances[name] for name in names]
        figure.add_bar(x=shares, y=labels, orientation="h", name="importance", row=1, col=2)
        figure.update_layout(xaxis2={"tickformat": ".0%"}, yaxis2={"type": "category"})
    title = {
        "text": f"Out-of-sample rank IC: {np.mean(ics):+.3f} on {len(ics):,} rankings",
        "subtitle": {"text": "Each ranking against the returns over the horizon that followed it."},
    }
    return figure.update_layout(title=title, height=340, showlegend=False)
