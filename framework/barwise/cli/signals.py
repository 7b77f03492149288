"""barwise signals"""

import io
import json
import sys
from typing import Annotated, Any

import typer

from barwise.cli.options import File, Overrides, read_run_file

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]
AsCsv = Annotated[bool, typer.Option("--csv", help="Print the orders as CSV instead of tables.")]


def signals(
    file: File, as_json: AsJson = False, as_csv: AsCsv = False, overrides: Overrides = None
) -> None:
    """Show what each strategy would order now, from the newest bar."""
    import contextlib

    from barwise.forward import signals
    from barwise.report.ticket import plain_console, print_ticket, say

    refuse_both(as_json, as_csv)
    with contextlib.redirect_stdout(sys.stderr):  # a strategy's prints must not spoil the JSON
        found = signals.signals(read_run_file(file, overrides))
    if as_json or as_csv:
        print_data(found, as_csv)
        return
    console = plain_console()
    heading = f"Orders at the close of {found['time']}, for each simulated account."
    say(console, heading, *found["notes"])
    for label, account in found["strategies"].items():
        print_ticket(console, label, account)


def refuse_both(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise typer.BadParameter("--json and --csv are both given. Keep one.")


def print_data(found: dict[str, Any], as_csv: bool) -> None:
    """CSV has no place for notes, so they go to the error stream."""
    from barwise.report.text import printable
    from barwise.report.ticket import tickets_as_csv

    if not as_csv:
        print(json.dumps(found, indent=2, allow_nan=False))
        return
    own = [f"{label}: {n}" for label, each in found["strategies"].items() for n in each["notes"]]
    for note in (*found["notes"], *own):
        print(printable(note), file=sys.stderr)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows' code page would garble a symbol
        sys.stdout.reconfigure(encoding="utf-8")
    print(tickets_as_csv(found), end="")
