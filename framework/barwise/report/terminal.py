"""The comparison as the terminal shows it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from barwise.analysis.metrics import METRICS
from barwise.backtest.comparison import Comparison
from barwise.backtest.result import Result
from barwise.report.labels import heading, metrics_that_apply, show, span
from barwise.report.text import printable

_COLUMNS = (
    *("total_return", "money_weighted_return", "cagr", "sharpe", "max_drawdown", "beta"),
    *("turnover", "fees", "costs", "mase", "hit_rate"),
)
_STYLES = {"beats": "green", "no_evidence": "yellow", "worse": "red", "no_verdict": ""}


def print_comparison(comparison: Comparison, console: Console) -> None:
    if comparison.before:
        say(console, "Before the hold-out", "bold")
        print_comparison(comparison.before, console)
        console.print()
        say(console, "The hold-out", "bold")
    say(console, span(comparison.naive.history))
    console.print(*_tables(comparison, console.width))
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


def print_tries(tries: Sequence[Mapping[str, Any]], total: int, console: Console) -> None:
    """The journal's entries. Of their parameters, those that differ within a label are shown."""
    values: dict[tuple[str, str], set[str]] = defaultdict(set)
    for each in tries:
        for name, value in each["parameters"].items():
            values[each["label"], name].add(repr(value))
    figures = ("total_return", "sharpe")
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for name in ("Try", "When", "Strategy", "Code", "Scored", *map(heading, figures)):
        table.add_column(name, overflow="fold")
    for each in tries:
        varied = [
            f"{k}={v}" for k, v in each["parameters"].items() if len(values[each["label"], k]) > 1
        ]
        what = " ".join([each["label"], *varied, *(["(hold-out)"] * (each["kind"] == "reveal"))])
        cells = [
            each["id"],
            each["time"][:16],
            what,
            each["code"][:6],
            f"{each['start']} to {each['end']}",
        ]
        table.add_row(
            *(
                as_text(str(c))
                for c in (*cells, *(show(n, each["metrics"].get(n)) for n in figures))
            )
        )
    if tries:
        console.print(table)
    say(
        console,
        f"Tries in the journal: {total:,}." + " --all lists every one." * (total > len(tries)),
    )


def say(console: Console, line: str, style: str = "") -> None:
    """Print one line, which the terminal wraps, so that it can be copied and searched whole."""
    console.print(as_text(line, style), soft_wrap=True)


def as_text(text: str, style: str = "") -> Text:
    """Text in which neither markup nor control codes take effect."""
    return Text(printable(text), style)


def _columns(results: Mapping[str, Result]) -> list[str]:
    """The metrics that tell something about this run, and then the plugins' own."""
    known = metrics_that_apply(results)
    names = [name for name in _COLUMNS if name in known]
    if all(each.metrics["costs"] == each.metrics["fees"] for each in results.values()):
        names.remove("costs")
    if not any(each.metrics["fees"] for each in results.values()):
        names.remove("fees")
    return names + [name for name in known if name not in METRICS]


def _tables(comparison: Comparison, width: int) -> list[Table]:
    """As many tables as it takes to show every figure whole."""
    results = comparison.results
    labels = [as_text(label) for label in ("Strategy", *results)]
    label_width = min(max(label.cell_len for label in labels), width // 2)
    groups: list[list[list[Text]]] = []
    room = 0
    for name in _columns(results):
        values = [result.metrics.get(name) for result in results.values()]
        column = [as_text(heading(name)), *(Text(show(name, value)) for value in values)]
        needed = max(cell.cell_len for cell in column) + 2
        if needed > room:
            groups.append([])
            room = width - label_width - 2
        groups[-1].append(column)
        room -= needed
    tables = []
    for columns in groups:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        table.add_column(labels[0], overflow="fold")
        for column in columns:
            table.add_column(column[0], justify="right", no_wrap=True)
        for row in list(zip(labels, *columns, strict=True))[1:]:
            table.add_row(*row)
        tables.append(table)
    return tables
