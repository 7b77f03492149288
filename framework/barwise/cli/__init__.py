"""The `barwise` command. Each subcommand imports what it needs when it runs, to start quickly."""

import gc
import io
import sys
from collections.abc import Callable
from functools import wraps

import typer

from barwise.cli.check import check
from barwise.cli.data import data
from barwise.cli.factors import factors
from barwise.cli.journal import journal
from barwise.cli.list_plugins import list_plugins
from barwise.cli.new import new
from barwise.cli.run import run
from barwise.cli.schema import schema
from barwise.cli.signals import signals
from barwise.cli.sweep import sweep
from barwise.cli.trade import trade
from barwise.core.errors import BarwiseError, plugin_failure


def _without_exits(command: Callable[..., None]) -> Callable[..., None]:
    """A plugin that calls `sys.exit()` would end the command early, with a status of success."""

    @wraps(command)
    def guarded(**options: object) -> None:
        try:
            command(**options)
        except SystemExit as error:
            if isinstance(error.__context__, BrokenPipeError):  # as after `| head`
                raise
            raise plugin_failure(
                "A plugin ended the program. Raise an error instead", error
            ) from error

    return guarded


app = typer.Typer(
    help="Find out whether a trading strategy beats a random walk after costs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (run, sweep, check, factors, journal, signals, trade, new, data, schema):
    app.command()(_without_exits(command))
app.command("list")(_without_exits(list_plugins))


def _import_for_run() -> None:
    """Hide libraries from the garbage collector, which would spend a fifth of a small run on them.

    Plugins come later and stay in its sight, so that a file that one leaves open is flushed.
    """
    gc.disable()
    import barwise.report.outputs  # noqa: F401 (it brings pandas and most of barwise)

    gc.freeze()
    gc.enable()


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack a symbol's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    if sys.argv[1:2] == ["run"] and "--help" not in sys.argv:
        _import_for_run()
    try:
        app()
    except BarwiseError as error:
        sys.exit(f"Error: {error}")
