"""Prices from the user's own files."""

from dataclasses import asdict, dataclass
from pathlib import Path

import barwise as bw


@dataclass
class FileSource(bw.ReadOptions, bw.DataSource):
    """Prices from a CSV, Parquet, Feather, JSON or Excel file, a folder of them, or a glob.

    Attributes:
        path: The file, folder or glob.
    """

    path: Path

    def load(self) -> bw.Bars:
        return bw.read_bars(**asdict(self))
