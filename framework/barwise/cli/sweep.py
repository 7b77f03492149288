"""barwise sweep"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from barwise.cli.options import File, Overrides, progress_bar, read_run_file

Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Where to write. By default results/<name of FILE>-sweep."),
]
Workers = Annotated[
    int | None, typer.Option(metavar="N", help="How many processes. By default all cores.")
]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
]


def sweep(
    file: File,
    out: Out = None,
    workers: Workers = None,
    cluster: Cluster = None,
    overrides: Overrides = None,
) -> None:
    """Try the values under `sweep`, and judge the best knowing how many were tried."""
    from rich.console import Console

    from barwise.report.sweep_terminal import print_sweep
    from barwise.sweeps.driver import run_sweep

    out = out or Path("results", f"{file.stem}-sweep")
    try:
        with progress_bar("reading") as progress:
            outcome = run_sweep(read_run_file(file, overrides), out, workers, cluster, progress)
    except KeyboardInterrupt:
        print("Stopped. Run the same command to resume from the finished trials.", file=sys.stderr)
        raise typer.Exit(130) from None
    print_sweep(outcome, Console())
    print(f"Results are in {out}")
