"""The comparison as the terminal shows it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from barwise.report.labels import heading, show, span

if TYPE_CHECKING:
    from barwise.running.comparison import Comparison

_COLUMNS = ("total_return", "cagr", "sharpe", "max_drawdown", "costs", "mase", "hit_rate")
_STYLES = {"beats": "green", "no_evidence": "yellow", "worse": "red", "no_verdict": ""}


def print_comparison(comparison: Comparison, console: Console) -> None:
    say(console, span(comparison.plan.stage))
    console.print(_table(comparison))
    for verdict in comparison.verdicts.values():
        say(console, verdict.sentence, f"bold {_STYLES[verdict.outcome]}")
        for line in verdict.details:
            say(console, f"  {line}")
        console.print()
    for note in comparison.notes:
        say(console, note)
    for label, result in comparison.results.items():
        for note in result.notes:
            say(console, f"{label}: {note}", "dim")


def say(console: Console, line: str, style: str = "") -> None:
    """Print one line, which the terminal wraps, so that it can be copied and searched whole."""
    console.print(as_text(line, style), soft_wrap=True)


def as_text(text: str, style: str = "") -> Text:
    """Text in which neither markup nor control codes take effect."""
    return Text("".join(c if c.isprintable() else ascii(c)[1:-1] for c in text), style)


def _table(comparison: Comparison) -> Table:
    results = comparison.results
    own = list(comparison.plan.stage.extra_metrics)
    columns = [
        name
        for name in dict.fromkeys([*_COLUMNS, *own])
        if any(result.metrics[name] is not None for result in results.values())
    ]
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("Strategy", overflow="fold")
    for name in columns:
        table.add_column(as_text(heading(name)), justify="right", no_wrap=True)
    for label, result in results.items():
        table.add_row(as_text(label), *(show(name, result.metrics[name]) for name in columns))
    return table
