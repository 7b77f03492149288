"""barwise run"""

from pathlib import Path

from barwise.cli.options import File, Out, Overrides, progress_bar, read_run_file


def run(file: File, out: Out = None, overrides: Overrides = None) -> None:
    """Simulate a run file's strategies and compare them with the naive baseline."""
    from rich.console import Console

    from barwise.backtest.comparison import run_and_save
    from barwise.report.terminal import print_comparison, say

    out = out or Path("results", file.stem)
    with progress_bar("reading") as progress:
        comparison = run_and_save(read_run_file(file, overrides), out, progress)
    console = Console()
    print_comparison(comparison, console)
    say(console, f"Report: {out / 'report.html'}, beside result.json and the CSV tables")
