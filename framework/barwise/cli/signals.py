"""barwise signals"""

import json
from typing import Annotated, Any

import typer

from barwise.cli.options import File, Overrides, read_run_file

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]


def signals(file: File, as_json: AsJson = False, overrides: Overrides = None) -> None:
    """Show what each strategy would order now, from the newest bar."""
    import contextlib
    import sys

    from barwise.forward import signals

    with contextlib.redirect_stdout(sys.stderr):  # a strategy's prints must not spoil the JSON
        found = signals.signals(read_run_file(file, overrides))
    if as_json:
        print(json.dumps(found, indent=2, allow_nan=False))
    else:
        _print_tables(found)


def _print_tables(found: dict[str, Any]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    from barwise.report.text import printable
    from barwise.trading.orders import TERMS

    console = Console(markup=False, emoji=False, highlight=False)

    names = [name + ending for name in TERMS for ending in ("", "_percent")]

    def say(*lines: str) -> None:
        for line in lines:
            console.print(printable(line), soft_wrap=True)

    say(f"Orders at the close of {found['time']}, for each simulated account.", *found["notes"])
    for label, each in found["strategies"].items():
        positions = each["positions"]
        say("", f"{label}: equity {each['equity']:,.0f}, positions: {len(positions)}")
        say(*each["notes"])
        # Folded, since a number cut short would be a different order.
        headings = ("action", "symbol", "units", "kind", "terms", "held", "tag")
        columns = [
            Column(name, justify="right" if name in ("units", "held") else "left", overflow="fold")
            for name in headings
        ]
        table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)
        for order in each["orders"]:
            held = positions.get(order["symbol"], {}).get("units", 0)
            given = [f"{name} {order[name]:.7g}" for name in names if name in order]
            terms = ", ".join(given + ["reduce_only"] * ("reduce_only" in order))
            cells = [order["action"], order["symbol"], f"{order['units']:+,.7g}", order["kind"]]
            table.add_row(*map(printable, [*cells, terms, f"{held:,.7g}", order["tag"]]))
        console.print(table if each["orders"] else "No orders.")
