"""One-file HTML pages with plotly figures, which open offline.

A page is a template in templates/ that extends base.html. Values are escaped as they enter it.
"""

import base64
import html
import json
from contextlib import suppress
from functools import cache
from typing import Any

import jinja2
import plotly.graph_objects as go
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from barwise.core.arrays import AnyArray
from barwise.report.labels import MEANINGS, heading, show

# A figure as plotly.js reads it. plotly's classes check theirs, which takes a tenth of a small run.
type Chart = dict[str, Any]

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


def new_chart(*traces: Any, **layout: Any) -> Chart:
    """In the look of the reports."""
    return {"data": list(traces), "layout": {"template": {"layout": _LOOK}, **layout}}


def new_figure(*traces: Any, **layout: Any) -> go.Figure:
    return go.Figure(new_chart(*traces, **layout))


def plain(text: object) -> str:
    """A user's text for a figure. plotly would read tags, links and templates in it."""
    return html.escape(str(text), quote=False).replace("%{", "&#37;{")


def embed(figure: go.Figure | Chart) -> Markup:
    """The HTML that draws a figure. Templates call it as `{{ figure | embed }}`."""
    chart = figure if isinstance(figure, dict) else json.loads(figure.to_json())
    return Markup(
        '<div class="figure" style="height: {}px"></div><script type="application/json">{}</script>'
    ).format(chart["layout"].get("height", 380), as_json(chart))


def as_json(data: Any) -> Markup:
    """For a script element, which no text in it can end."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False, default=_typed_array)
    return Markup(text.replace("<", "\\u003c"))


def _typed_array(values: AnyArray) -> dict[str, str]:
    kind = "f8" if values.dtype.kind == "f" else "i4"
    return {"dtype": kind, "bdata": base64.b64encode(values.astype(f"<{kind}").tobytes()).decode()}


class _TemplateCache(jinja2.FileSystemBytecodeCache):
    """Compiled templates, in a private temporary folder. One that is full costs only time."""

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("barwise.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    with suppress(OSError, RuntimeError):  # there is no folder that is safe to use
        environment.bytecode_cache = _TemplateCache(pattern="barwise-%s.cache")
    environment.filters["embed"] = embed
    environment.globals.update(heading=heading, show=show, meanings=MEANINGS)
    environment.globals["plotly_js"] = lambda: Markup(get_plotlyjs())
    return environment
