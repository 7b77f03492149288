"""Arguments that several subcommands take, and the progress bar that they show."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from barwise.backtest.progress import Progress
    from barwise.config.runfile import RunFile

File = Annotated[Path, typer.Argument(metavar="FILE", help="The run file.", show_default=False)]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Where to write. By default results/<name of FILE>."),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a key, by dotted path. Repeatable."),
]


def read_run_file(file: Path, overrides: list[str] | None) -> RunFile:
    from barwise.config.runfile import RunFile, parse_override

    return RunFile.read(file).with_values(dict(map(parse_override, overrides or [])))


@contextmanager
def progress_bar(first_step: str) -> Iterator[Progress]:
    """Progress on the error stream, if that is a terminal."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(first_step, total=None)
        yield lambda step, done, total: bar.update(
            task, description=step, completed=done, total=total
        )
