"""barwise check"""

import textwrap

from barwise.cli.options import File, Overrides, read_run_file
from barwise.errors import BarwiseError


def check(file: File, overrides: Overrides = None) -> None:
    """Audit a run file's strategies for look-ahead, repeatability and awkward prices."""
    from barwise.audit.replay import Audit
    from barwise.report.text import printable
    from barwise.runfile.runfile import BASELINE
    from barwise.running.plan import make_plan

    plan = make_plan(read_run_file(file, overrides))
    stage = plan.stage
    labels = [label for label in plan.strategies if label != BASELINE] or [BASELINE]
    failed = []
    for label in labels:
        print(printable(label), flush=True)
        audit = Audit(plan.strategies[label], label, stage.all_bars, stage.settings, stage.registry)
        for name, error, doubt in audit.findings():
            print(f"  {'FAILED' if error else 'unsure' if doubt else 'ok':6}  {name}", flush=True)
            for line in str(error or doubt or "").splitlines():
                print(textwrap.indent(printable(line), " " * 10))
            if error and label not in failed:
                failed.append(label)
    if failed:
        raise BarwiseError(f"{printable(', '.join(failed))} failed the check.")
