"""barwise journal"""

from pathlib import Path
from typing import Annotated

import typer

from barwise.core.errors import BarwiseError

MAX_SHOWN = 40

Place = Annotated[Path, typer.Argument(metavar="FILE", help="A run file, or its folder.")]
Numbers = Annotated[
    list[int] | None,
    typer.Argument(metavar="[TRY [TRY]]", help="Two tries to compare, or one to write."),
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Write the try to this new folder.")]
Everything = Annotated[bool, typer.Option("--all", help=f"List more than the last {MAX_SHOWN}.")]


def journal(
    file: Place, numbers: Numbers = None, out: Out = None, everything: Everything = False
) -> None:
    """List what has been tried, compare two tries, or write one out as a run file."""
    from rich.console import Console

    from barwise.backtest.journal import review
    from barwise.report.terminal import print_tries, say

    folder, console = review.folder_of(file), Console()
    chosen = [review.entry(folder, number) for number in numbers or []]
    if out and len(chosen) == 1:
        lacking = review.restore(chosen[0], folder, out)
        say(
            console,
            f"Wrote {out / 'run.yaml'}." + f" Fill in {', '.join(lacking)}." * bool(lacking),
        )
    elif len(chosen) == 2 and not out:
        for heading, lines in review.differences(*chosen).items():
            say(console, heading, "bold")
            for line in lines or ["the same"]:
                say(console, f"  {line}")
    elif chosen or out:
        raise BarwiseError("Give two tries to compare them, or one and --out DIR to write it out.")
    else:
        tries = review.entries(folder)
        print_tries(tries if everything else tries[-MAX_SHOWN:], len(tries), console)
