"""The `barwise` command. Each subcommand imports what it needs when it runs, to start quickly."""

import sys

import typer

from barwise.cli.check import check
from barwise.cli.data import data
from barwise.cli.journal import journal
from barwise.cli.list_plugins import list_plugins
from barwise.cli.new import new
from barwise.cli.run import run
from barwise.cli.schema import schema
from barwise.cli.signals import signals
from barwise.cli.sweep import sweep
from barwise.core.errors import BarwiseError

app = typer.Typer(
    help="Find out whether a trading strategy beats a random walk after costs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (run, sweep, check, journal, signals, new, data, schema):
    app.command()(command)
app.command("list")(list_plugins)


def main() -> None:
    try:
        app()
    except BarwiseError as error:
        sys.exit(f"Error: {error}")
