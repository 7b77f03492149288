"""What a factor analysis shows and writes: a table in the terminal, a page, and CSV files."""

import math
from functools import partial
from typing import Any

import pandas as pd
import plotly.graph_objects as go
from rich import box
from rich.console import Console
from rich.table import Table

from barwise.backtest.factors import TABLES, FactorAnalysis
from barwise.backtest.output_folder import Content
from barwise.report.charts import extremes
from barwise.report.page import new_figure, render
from barwise.report.spreadsheet import write_csv
from barwise.report.terminal import as_text, say

# These keep the page small. The CSV files have everything.
MAX_SECTIONS = 30
MAX_GROUPS = 60
MAX_POINTS = 600
MAX_NOTES = 200
_COLUMNS = {
    "ic": ("IC", "+.3f"),
    "ic_error": ("±", ".3f"),
    "spread": ("Spread", "+.2%"),
    "spread_error": ("±", ".2%"),
    "p_value": ("p", ".3f"),
    "turnover": ("Turnover", ".0%"),
    "dates": ("Dates", ",.0f"),
}


def print_factors(analysis: FactorAnalysis, console: Console) -> None:
    say(console, analysis.span)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    heading, *rows = _summary(analysis)
    table.add_column(heading[0], overflow="fold")
    for title in heading[1:]:
        table.add_column(title, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*map(as_text, row))
    console.print(table)
    for sentence in analysis.sentences:
        say(console, sentence, "bold")
    for note in analysis.notes:
        say(console, note)


def factor_files(analysis: FactorAnalysis) -> dict[str, Content]:
    files: dict[str, Content] = {"factors.html": _page(analysis)}
    for name in TABLES:
        table = getattr(analysis, name)
        if name != "summary":  # a row for each value
            table = table.stack(list(range(table.columns.nlevels))).dropna()
            table = table.to_frame("excess_return" if name == "quantiles" else "ic")
        files[f"{name}.csv"] = partial(write_csv, table.reset_index())
    return files


def _page(analysis: FactorAnalysis) -> str:
    by_feature = analysis.summary.groupby("feature", sort=False)
    strongest = by_feature["p_value"].min().sort_values(kind="stable").index[:MAX_SECTIONS]
    return render(
        "factors.html",
        analysis=analysis,
        findings=zip(analysis.sentences, by_feature["significant"].any(), strict=True),
        summary=_summary(analysis),
        sections={name: _section(analysis, name) for name in strongest},
        further_features=by_feature.ngroups - len(strongest),
        notes=analysis.notes[-MAX_NOTES:],
    )


def _summary(analysis: FactorAnalysis) -> list[list[str]]:
    """The heading, and then the rows."""
    rows = [["Feature", "Horizon", *(title for title, _ in _COLUMNS.values())]]
    for (feature, horizon), row in analysis.summary.iterrows():
        cells = (_show(row[name], style) for name, (_, style) in _COLUMNS.items())
        rows.append([feature, str(horizon), *cells])
    return rows


def _section(analysis: FactorAnalysis, name: str) -> dict[str, Any]:
    decay, groups = analysis.decay.loc[name], analysis.by_group.loc[name].T
    groups.index = [f"{column}: {label}" for column, label in groups.index]
    by_quantile = [
        go.Bar(x=row.index, y=row.to_numpy() / horizon, name=f"horizon {horizon}")
        for horizon, row in analysis.quantiles.loc[name].iterrows()
    ]
    return {
        "quantiles": _bars(by_quantile, "Quantile", ".3~%"),
        "decay": _bars([go.Bar(x=decay.index, y=decay.to_numpy())], "Bars of delay", ".3~f"),
        "cumulative": _cumulative(analysis.ic[name]),
        "by_year": _ic_rows(analysis.by_year.loc[name].T),
        "by_group": _ic_rows(groups[:MAX_GROUPS]),
        "further_groups": len(groups[MAX_GROUPS:]),
    }


def _bars(traces: list[go.Bar], title: str, style: str) -> go.Figure:
    axis = {"title": title, "type": "category"}
    return new_figure(*traces, height=280, xaxis=axis, yaxis={"tickformat": style})


def _cumulative(ics: pd.DataFrame) -> go.Figure:
    lines = []
    for horizon, own in ics.items():
        total = own.dropna().cumsum()
        total = total.iloc[extremes(total.to_numpy(), MAX_POINTS)]
        time = total.index.tz_localize(None).astype(str)
        lines.append(go.Scatter(x=time, y=total, mode="lines", name=f"horizon {horizon}"))
    return new_figure(*lines, height=280, xaxis={"type": "date"}, showlegend=True)


def _ic_rows(table: pd.DataFrame) -> list[list[str]]:
    rows = [[str(name), *(_show(ic, "+.3f") for ic in row)] for name, row in table.iterrows()]
    return [["", *(f"horizon {each}" for each in table.columns)], *rows]


def _show(value: float, style: str) -> str:
    return "-" if math.isnan(value) else format(value, style)
