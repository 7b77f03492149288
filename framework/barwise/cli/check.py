"""barwise check"""

import textwrap

from barwise.cli.options import File, Overrides, read_run_file
from barwise.core.errors import BarwiseError


def check(file: File, overrides: Overrides = None) -> None:
    """Audit a run file's strategies for look-ahead, repeatability and awkward prices."""
    from barwise.backtest.audit import Audit
    from barwise.backtest.plan import make_plan
    from barwise.config.runfile import BASELINE
    from barwise.report.text import printable

    plan = make_plan(read_run_file(file, overrides))
    labels = [label for label in plan.strategies if label != BASELINE] or [BASELINE]
    failed = []
    for label in labels:
        print(printable(label), flush=True)
        audit = Audit(plan.strategies[label], label, plan.context)
        for name, error, doubt in audit.findings():
            print(f"  {'FAILED' if error else 'unsure' if doubt else 'ok':6}  {name}", flush=True)
            for line in str(error or doubt or "").splitlines():
                print(textwrap.indent(printable(line), " " * 10))
            if error and label not in failed:
                failed.append(label)
    if failed:
        raise BarwiseError(f"{printable(', '.join(failed))} failed the check.")
