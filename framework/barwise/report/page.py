"""One-file HTML pages with plotly figures, which open offline.

A page is a template in templates/ that extends base.html. Values are escaped as they enter it.
"""

import html
import json
from functools import cache
from typing import Any

import jinja2
import plotly.graph_objects as go
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from barwise.report.labels import MEANINGS, heading, show

# templates/figures.js has the dark theme's counterpart of each.
INK, MUTED, GRID = "#1c2430", "#667085", "#e9ecf1"
PALE = "#c3c9d4"
GAIN, LOSS = "#17795e", "#c2413b"
COLORS = (
    *("#2563c9", "#e07b1a", "#12917a", "#9b4fc4", "#cf3f6b"),
    *("#2aa5d6", "#8a9a1b", "#8c5a3c", "#4b4fa6", "#d9a514"),
)
_AXIS = {
    "gridcolor": GRID,
    "zerolinecolor": PALE,
    "automargin": True,
    "ticklabelstandoff": 4,
    "title": {"standoff": 10, "font": {"size": 13, "color": MUTED}},
}
_LOOK = {
    "font": {"family": "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif", "color": INK},
    "colorway": COLORS,
    "paper_bgcolor": "white",
    "plot_bgcolor": "white",
    "margin": {"l": 8, "r": 8, "t": 32, "b": 8},
    "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom"},
    "hoverlabel": {"namelength": -1},
    "xaxis": _AXIS,
    "yaxis": _AXIS,
}


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


def new_figure(*traces: Any, **layout: Any) -> go.Figure:
    """A figure in the look of the reports."""
    return go.Figure(list(traces), {"template": {"layout": _LOOK}, **layout})


def plain(text: object) -> str:
    """A user's text for a figure. plotly would read tags, links and templates in it."""
    return html.escape(str(text), quote=False).replace("%{", "&#37;{")


def embed(figure: go.Figure) -> Markup:
    """The HTML that draws a figure. Templates call it as `{{ figure | embed }}`."""
    data = figure.to_json().replace("<", "\\u003c")  # so that no text can end the script
    return Markup(
        '<div class="figure" style="height: {}px"></div><script type="application/json">{}</script>'
    ).format(figure.layout.height or 380, Markup(data))


def as_json(data: Any) -> Markup:
    """For a script element, which no text in it can end."""
    return Markup(json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("barwise.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["embed"] = embed
    environment.globals.update(heading=heading, show=show, meanings=MEANINGS)
    environment.globals["plotly_js"] = lambda: Markup(get_plotlyjs())
    return environment
