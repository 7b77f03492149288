"""Writing a run's output folder."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from barwise.running.comparison import Comparison


def write_results(comparison: Comparison, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    results = comparison.results
    (folder / "result.json").write_text(json.dumps(comparison.to_dict(), indent=2, allow_nan=False))
    pd.DataFrame({label: r.equity for label, r in results.items()}).to_csv(folder / "equity.csv")
    for name in ("fills", "orders", "trades", "forecasts"):
        tables = {label: getattr(result, name) for label, result in results.items()}
        table = pd.concat(tables, names=["strategy"]).reset_index("strategy")
        table.to_csv(folder / f"{name}.csv", index=False)
