"""barwise run"""

from pathlib import Path

from barwise.cli.options import File, Out, Overrides, progress_bar, read_run_file


def run(file: File, out: Out = None, overrides: Overrides = None) -> None:
    """Simulate a run file's strategies and compare them with the naive baseline."""
    from rich.console import Console

    from barwise.report.terminal import print_comparison
    from barwise.running.comparison import compare
    from barwise.running.plan import make_plan

    out = out or Path("results", file.stem)
    with progress_bar("reading") as progress:
        comparison = compare(make_plan(read_run_file(file, overrides)), progress)
        comparison.save(out)
    print_comparison(comparison, Console())
    print(f"Results are in {out}")
