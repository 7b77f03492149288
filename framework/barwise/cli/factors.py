"""barwise factors"""

from pathlib import Path
from typing import Annotated

import typer

from barwise.cli.options import File, Overrides, read_run_file

Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Where to write. By default results/<name of FILE>-factors."),
]
Horizons = Annotated[
    list[int] | None,
    typer.Option("--horizon", metavar="BARS", help="Repeatable. By default 1, 5 and 21."),
]
Quantiles = Annotated[int, typer.Option(metavar="N", help="Into how many to sort the symbols.")]


def factors(
    file: File,
    out: Out = None,
    horizons: Horizons = None,
    quantiles: Quantiles = 5,
    overrides: Overrides = None,
) -> None:
    """Show how well the features of a run file's strategies rank later returns."""
    from rich.console import Console

    from barwise.backtest.factors import HORIZONS, TABLES, analyse
    from barwise.backtest.output_folder import check_folder
    from barwise.report.factor_page import print_factors
    from barwise.report.terminal import say

    out = out or Path("results", f"{file.stem}-factors")
    check_folder(out, ["factors.html", *(f"{name}.csv" for name in TABLES)])
    analysis = analyse(read_run_file(file, overrides), horizons or HORIZONS, quantiles)
    analysis.save(out)
    console = Console()
    print_factors(analysis, console)
    say(console, f"Report: {out / 'factors.html'}, beside the CSV tables")
