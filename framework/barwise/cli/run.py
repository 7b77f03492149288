"""barwise run"""

from pathlib import Path
from typing import Annotated

import typer

from barwise.cli.options import File, Out, Overrides, progress_bar, read_run_file

Reveal = Annotated[
    bool, typer.Option("--reveal", help="Score the hold-out. The journal counts it.")
]
Parquet = Annotated[
    bool, typer.Option("--parquet", help="Write the tables as Parquet: smaller and quicker.")
]


def run(
    file: File,
    out: Out = None,
    overrides: Overrides = None,
    reveal: Reveal = False,
    parquet: Parquet = False,
) -> None:
    """Simulate a run file's strategies and compare them with the naive baseline."""
    from rich.console import Console

    from barwise.backtest.comparison import run_and_save
    from barwise.report.terminal import print_comparison, say

    out = out or Path("results", file.stem + "-holdout" * reveal)
    with progress_bar("reading") as progress:
        run_file = read_run_file(file, overrides)
        comparison = run_and_save(run_file, out, progress, reveal, parquet)
    console = Console()
    print_comparison(comparison, console)
    kind = "Parquet" if parquet else "CSV"
    say(console, f"Report: {out / 'report.html'}, beside result.json and the {kind} tables")
