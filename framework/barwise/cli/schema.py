"""barwise schema"""

import json
from pathlib import Path
from typing import Annotated

import typer

from barwise.cli.options import read_run_file

AnyFile = Annotated[
    Path | None,
    typer.Argument(metavar="[FILE]", help="A run file whose own plugin files to include."),
]


def schema(file: AnyFile = None) -> None:
    """Print a JSON Schema for run files, with which editors complete and check them."""
    from barwise.cli.run_file_schema import run_file_schema

    print(json.dumps(run_file_schema(read_run_file(file, None) if file else None), indent=1))
