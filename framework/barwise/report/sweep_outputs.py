"""The files that a sweep writes. docs/sweeps.md describes them."""

import json
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from barwise.backtest.output_folder import Content
from barwise.config.document import Number
from barwise.core.bars import Bars
from barwise.data import DataSource
from barwise.report.spreadsheet import write_csv
from barwise.report.sweep_page import sweep_page
from barwise.simulator.costs import Commission, Slippage
from barwise.sweeps.outcome import Sweep
from barwise.sweeps.space import role_of
from barwise.sweeps.winners import Winner
from barwise.trading.allocator import Allocator

MAX_RUN_FILES = 100


def sweep_files(sweep: Sweep) -> dict[str, Content]:
    files: dict[str, Content] = {
        "trials.csv": partial(_write_table, sweep.trials),
        "sweep.json": json.dumps(sweep.to_dict(), indent=2, allow_nan=False, default=_plain) + "\n",
    }
    if sweep.has_repeats:
        files["seeds.csv"] = partial(_write_table, sweep.seeds)
    for number, winner in enumerate(sweep.winners[:MAX_RUN_FILES], 1):
        if winner.values is not None and not _has_objects(
            sweep.tried.run_file.with_values(winner.values).keys
        ):
            name = "best.yaml" if len(sweep.winners) == 1 else f"best-{number}.yaml"
            files[name] = _best_run_file(sweep, winner)
    if sweep.comparison:
        from barwise.report.outputs import run_files
        from barwise.report.walk_page import walk_page

        files["stretches.csv"] = partial(_write_table, sweep.stretches)
        files |= run_files(sweep.comparison, walk_page(sweep))
    else:
        files["report.html"] = sweep_page(sweep)
    return files


def _write_table(table: pd.DataFrame, path: Path) -> None:
    """A column of floats is written without its ".0", which makes a share of 1.0 a count of 1."""
    table = table.copy(deep=False)
    for key in table:
        if role_of(key) == "parameter" and any(map(_is_whole_float, table[key])):
            # An array is written as Python prints what it holds.
            cells = [np.array(v) if isinstance(v, Real) else v for v in table[key]]
            table[key] = pd.Series(cells, table.index, dtype=object)
    write_csv(table, path)


def _is_whole_float(value: Any) -> bool:
    return isinstance(value, float) and value.is_integer()


def _best_run_file(sweep: Sweep, winner: Winner) -> str:
    run_file = sweep.tried.run_file.with_values(winner.values or {})
    keys = {key: value for key, value in run_file.keys.items() if key != "sweep"}
    keys["folder"] = str(run_file.folder.resolve())
    return (
        f"# The best of {winner.tried:,} in a sweep. Running it again on the same bars proves "
        "nothing new:\n# only the journal tells its verdict how many were tried.\n"
    ) + yaml.dump(keys, Dumper=_Dumper, sort_keys=False, allow_unicode=True)


def _has_objects(value: Any) -> bool:
    """Bars or a plugin that was given in Python cannot be written into a run file."""
    if isinstance(value, dict | list | tuple):
        return any(map(_has_objects, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Bars | DataSource | Commission | Slippage | Allocator | pd.Series)


def _plain(value: Any) -> Any:
    """For values that were given in Python."""
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


# A number keeps its spelling, since it may be a ticker.
_Dumper.add_representer(
    Number,
    lambda dumper, number: dumper.represent_scalar(
        dumper.resolve(yaml.ScalarNode, str(number), (True, False)), str(number)
    ),
)
_Dumper.add_multi_representer(object, lambda dumper, value: dumper.represent_data(_plain(value)))
