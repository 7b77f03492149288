"""Files and tables that a strategy reads beside the bars. No check can see a leak in them."""

import contextlib
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from barwise.core.bars import Bars
from barwise.lookahead.reachable import MAX_ITEMS, may_be_file, reachable, with_parts
from barwise.trading.strategy import Strategy

MIN_TABLE_ROWS = 50  # a shorter table is taken for a parameter, and not for a time series


def outside_data(strategy: Strategy) -> str | None:
    """A file or a table that the strategy was given or refers to, in words."""
    named = [(f"self.{n}", v) for each in with_parts(strategy) for n, v in vars(each).items()]
    for name, value in [*named, *(("its code", each) for each in reachable(strategy))]:
        items = value.values() if isinstance(value, dict) else value
        for each in islice(items, MAX_ITEMS) if isinstance(value, dict | list | tuple) else [value]:
            if _is_file(each):
                return f"the file {each}"
            if _is_table(each):
                return f"a table of {len(each):,} rows in {name}"
    return None


def _is_file(value: Any) -> bool:
    with contextlib.suppress(OSError, ValueError):
        return (isinstance(value, Path) or may_be_file(value)) and Path(value).exists()
    return False


def _is_table(value: Any) -> bool:
    is_array = isinstance(value, np.ndarray) and value.ndim > 0
    has_rows = is_array or hasattr(type(value), "iloc") or isinstance(value, Bars)
    return has_rows and len(value) >= MIN_TABLE_ROWS
