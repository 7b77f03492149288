"""The files that a run writes. docs/results.md describes them."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from barwise.backtest.comparison import Comparison
from barwise.backtest.output_folder import Content
from barwise.backtest.result import Result
from barwise.backtest.tables import fills_table, orders_table
from barwise.config.runfile import BASELINE
from barwise.report.run_page import run_page
from barwise.report.spreadsheet import write_parts

Results = Mapping[str, Result]


def run_files(
    comparison: Comparison, page: str | None = None, parquet: bool = False
) -> dict[str, Content]:
    """Each table is built when its file is written, so that they are not all in memory at once."""
    results = comparison.results
    whole: dict[str, Callable[[], pd.DataFrame]] = {
        "equity": partial(_equity, results),
        "positions": partial(_positions, results),
    }
    for name in dict.fromkeys(name for result in results.values() for name in result.records):
        whole[_record_file(name, whole)] = partial(_records, results, name)
    long: dict[str, Callable[[Result], pd.DataFrame]] = {
        "fills": lambda result: fills_table(result.history),
        "orders": lambda result: orders_table(result.history),
        "trades": lambda result: result.trades,
        "forecasts": partial(_forecasts, results[BASELINE]),
    }
    if any(len(result.levels) for result in results.values()):
        long["levels"] = lambda result: result.levels
    suffix = ".parquet" if parquet else ".csv"
    return {
        "result.json": json.dumps(comparison.to_dict(), indent=2, allow_nan=False) + "\n",
        "report.html": page or run_page(comparison),
        **{name + suffix: partial(_write, table) for name, table in whole.items()},
        **{name + suffix: partial(_write_each, results, table) for name, table in long.items()},
    }


def _write(table: Callable[[], pd.DataFrame], path: Path) -> None:
    write_parts([table()], path)


def _equity(results: Results) -> pd.DataFrame:
    curves = pd.DataFrame({label: result.equity for label, result in results.items()})
    other = "time (strategy)"
    while other in results:
        other += "'"
    return curves.rename(columns={"time": other}).reset_index()


def _positions(results: Results) -> pd.DataFrame:
    """A row for the first close, and for each one by which a trade or a split changed something."""
    tables = {}
    for label, result in results.items():
        history = result.history
        cells = slice(history.first, None), slice(None)
        shares = history.instruments.traded_units(history.positions(), *cells)
        changed = np.append(True, ~np.isclose(shares[1:], shares[:-1], 1e-9, 0).all(axis=1))
        rows = np.union1d(np.flatnonzero(changed), history.fills["bar"] - history.first)
        time = history.bars.index[history.first + rows]
        tables[label] = pd.DataFrame(shares[rows], time, history.bars.symbols)
    return pd.concat(tables, names=["strategy"]).reset_index(allow_duplicates=True)


def _write_each(results: Results, table: Callable[[Result], pd.DataFrame], path: Path) -> None:
    """One strategy at a time, since each may have a row for every bar and symbol."""

    def parts() -> Iterator[pd.DataFrame]:
        for label, result in results.items():
            part = table(result).copy(deep=False)
            part.insert(0, "strategy", label)
            yield part

    write_parts(parts(), path, results[BASELINE].history.bars.index.to_series())


def _forecasts(naive: Result, result: Result) -> pd.DataFrame:
    # The baseline's forecast of no change is already there, as the column `previous`.
    is_plain = result is naive and not getattr(result.strategy, "persistence", False)
    return result.forecast_table(None if is_plain else result.forecast_steps)


def _records(results: Results, name: str) -> pd.DataFrame:
    tables = {label: own.records[name] for label, own in results.items() if name in own.records}
    return pd.concat(tables, names=["strategy"]).reset_index(0, allow_duplicates=True)


def _record_file(table: str, taken: Mapping[str, object]) -> str:
    """A file name that is safe on any disk, whatever the strategy called its table."""
    stem = "records-" + re.sub(r"[^\w-]+", "_", str(table).lower())[:50]
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    return name
