"""barwise data"""

from pathlib import Path
from typing import Annotated, Any

import typer

Prices = Annotated[
    str, typer.Argument(metavar="PATH", help="A price file, a folder or a quoted glob.")
]
Keys = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="A key of `data`, as decimal=, or columns.close=Last."
    ),
]


def data(path: Prices, keys: Keys = None) -> None:
    """Show how prices are read: columns, span, frequency, gaps and suspect moves."""
    from barwise.config.parameters import build
    from barwise.data.options import ReadOptions
    from barwise.data.reading import read_path
    from barwise.data.summary import summary

    options = build(ReadOptions, _given(keys or []), Path())
    for heading, lines in summary(read_path(path, options)).items():
        print(heading, *lines, sep="\n  ")


def _given(keys: list[str]) -> dict[str, Any]:
    from barwise.config.runfile import RunFile, parse_override

    given: dict[str, Any] = {}
    for key in keys:
        name, _, text = key.partition("=")
        # As YAML, neither %d/%m/%Y nor a lone comma would be valid.
        given |= dict([(name, text) if name in ("date_format", "decimal") else parse_override(key)])
    return RunFile(Path(), {}).with_values(given).keys
