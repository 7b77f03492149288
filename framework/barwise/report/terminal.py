"""The comparison as the terminal shows it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from barwise.running.comparison import Comparison

COLUMNS = {
    "total_return": ("return", "+,.1%"),
    "cagr": ("CAGR", "+,.1%"),
    "sharpe": ("Sharpe", ".2f"),
    "max_drawdown": ("drawdown", ".1%"),
    "fees": ("fees", ",.0f"),
    "mase": ("MASE", ".3f"),
    "hit_rate": ("hit rate", ".1%"),
}


def print_comparison(comparison: Comparison, console: Console) -> None:
    table = Table("strategy", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading, _ in COLUMNS.values():
        table.add_column(heading, justify="right", no_wrap=True)
    for label, result in comparison.results.items():
        values = [(result.metrics[name], style) for name, (_, style) in COLUMNS.items()]
        table.add_row(Text(label), *("-" if v is None else format(v, style) for v, style in values))
    console.print(table)
    for note in comparison.notes:
        console.print(Text(note))
    for label, result in comparison.results.items():
        for note in result.notes:
            console.print(Text(f"{label}: {note}"))
