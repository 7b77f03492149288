from dataclasses import dataclass
from pathlib import Path

import barwise as bw


@dataclass
class FileSource(bw.DataSource):
    """Prices from a file."""

    path: Path
    adjust: bool = True

    def load(self) -> bw.Bars:
        return bw.read_bars(self.path, adjust=self.adjust)
