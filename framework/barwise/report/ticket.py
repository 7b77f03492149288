"""Tickets as tables for the terminal, and as CSV."""

import csv
import io
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from barwise.forward.tickets.ticket import PRICE_KEYS, Line
from barwise.report.spreadsheet import as_text
from barwise.report.text import printable

_TERMS = (*PRICE_KEYS, "expires_after", "expires", "parent", "oco", "contract")
_CSV = ("action", "id", "symbol", "units", "kind", *_TERMS, "reduce_only", "tag", "reason")


def say(console: Console, *lines: str) -> None:
    for line in lines:
        console.print(printable(line), soft_wrap=True)


def plain_console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def print_ticket(console: Console, label: str, account: dict[str, Any]) -> None:
    positions = account["positions"]
    say(console, "", f"{label}: equity {account['equity']:,.0f}, positions: {len(positions)}")
    say(console, *account["notes"])
    # Folded, since a number cut short would be a different order.
    columns = [
        Column(name, justify="right" if name in ("units", "held") else "left", overflow="fold")
        for name in ("action", "id", "symbol", "units", "kind", "terms", "held", "tag")
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for order in account["orders"]:
        held = positions.get(order["symbol"], {}).get("units", 0)
        cells = [order["action"], order["id"], order["symbol"], f"{order['units']:+,.12g}"]
        cells += [order["kind"], _terms(order), f"{held:,.7g}", order["tag"]]
        table.add_row(*map(printable, cells))
    console.print(table if account["orders"] else "No orders.")


def tickets_as_csv(found: dict[str, Any]) -> str:
    """A row per order. The columns are always the same."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["strategy", "time", *_CSV])
    for label, account in found["strategies"].items():
        for order in account["orders"]:
            cells = [label, found["time"], *(order.get(key) for key in _CSV)]
            writer.writerow(as_text(printable(c)) if isinstance(c, str) else c for c in cells)
    return text.getvalue()


def _terms(order: Line) -> str:
    terms = [f"{key} {order[key]}".removesuffix(".0") for key in _TERMS if key in order]
    terms += ["reduce_only"] * ("reduce_only" in order)
    return ", ".join([*terms, order["reason"]] if "reason" in order else terms)
