"""The table in a JSON file."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from barwise.core.errors import DataError
from barwise.data.tables.sheet import EmptyTable, Sheet, frame_sheet


def json_sheet(path: Path) -> Sheet:
    """A list of rows or of records, an object of columns, or a record on each line."""
    try:
        if path.suffix.lower() == ".json":
            content = json.loads(path.read_bytes())
        else:
            content = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
        frame = _frame(content)
    except (ValueError, TypeError, RecursionError) as error:
        raise DataError(
            f"{path} is not a table in JSON: {str(error).rstrip('.')}. Give a list of records, "
            'as [{"date": "2024-01-31", "close": 10}], or name a file of one a line .jsonl.'
        ) from None
    if frame.empty:
        raise EmptyTable(f"{path} has no rows. Check where it came from.")
    sheet = frame_sheet(frame, str(path))
    if isinstance(frame.columns, pd.RangeIndex):
        sheet.headers = [""] * len(sheet.headers)
    sheet.first_row = 1
    return sheet


def _frame(content: Any) -> pd.DataFrame:
    if isinstance(content, dict):
        if content.keys() >= {"columns", "data"}:
            return pd.DataFrame(content["data"], content.get("index"), content["columns"])
        # A service wraps its rows in an object, beside a status and the like.
        tables = [each for each in content.values() if isinstance(each, list) and each]
        if len(tables) == 1 and isinstance(tables[0][0], list | dict):
            return pd.DataFrame(tables[0])
    return pd.DataFrame(content)
