"""barwise new"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

Folder = Annotated[
    Path, typer.Argument(metavar="FOLDER", help="Where to write. It also names the strategy.")
]


def new(folder: Folder) -> None:
    """Write a small installable plugin: a strategy, its test and a run file."""
    from barwise.cli.scaffold import write_plugin

    files = write_plugin(folder)
    print(f"Wrote {', '.join(files)}. Next:\n")
    print(f"  cd {shlex.quote(folder.as_posix())}")
    print("  barwise run run.yaml     # compare it with the baseline")
    print("  barwise check run.yaml   # audit it")
    print("  pip install -e .         # offer it to every run file, by name")
