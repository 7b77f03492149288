"""barwise trade"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from barwise.cli.options import File, Overrides, read_run_file
from barwise.cli.signals import AsCsv, AsJson, print_data, refuse_both

HELD_BACK = 3  # the exit status; 1 is an error, and 2 a mistake in the command line

Holdings = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Your real cash, positions and fills: the manual broker."),
]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Also draw the record in DIR/forward.html.")
]


def trade(
    file: File,
    holdings: Holdings = None,
    out: Out = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
    overrides: Overrides = None,
) -> None:
    """Take each strategy's forward account up to the newest bar, and print its orders."""
    import contextlib

    from barwise.forward import trade
    from barwise.report.forward import held_back_lines, print_evening
    from barwise.report.text import printable

    refuse_both(as_json, as_csv)
    run_file = read_run_file(file, overrides)
    if holdings:
        given = run_file.settings().forward.broker
        keys = given if isinstance(given, dict) and given.get("use") == "manual" else {}
        broker = keys | {"use": "manual", "holdings": str(holdings.absolute())}
        run_file = run_file.with_values({"forward.broker": broker})
    with contextlib.redirect_stdout(sys.stderr):  # a strategy's prints must not spoil the JSON
        found, is_repeated = trade.trade(run_file)
    if as_csv:  # nobody places naive's orders
        print_data(
            found
            | {"strategies": {k: v for k, v in found["strategies"].items() if "verdict" in v}},
            as_csv,
        )
    elif as_json:
        print_data(found, as_csv)
    else:
        print_evening(found)
    if is_repeated:
        print(
            "No new bar: the same ticket, with any released orders. Place none twice.",
            file=sys.stderr,
        )
    if out:  # after the ticket, which a full disk must not keep from being printed
        from barwise.backtest.output_folder import write_folder
        from barwise.report.forward_page import forward_page

        write_folder(out, {"forward.html": forward_page(run_file, found)})
    if lines := held_back_lines(found):
        print(*map(printable, lines), sep="\n", file=sys.stderr)
        raise typer.Exit(HELD_BACK)
