"""Real prices that skfolio and arch ship. Their terms allow them for examples only."""

from dataclasses import dataclass
from importlib.metadata import distribution
from typing import Literal

import barwise as bw

# The files are read directly: either package takes over a second to import.
_FILES = {
    "stocks": "skfolio/datasets/data/sp500_dataset.csv.gz",
    "index": "skfolio/datasets/data/sp500_index.csv.gz",
    "factors": "skfolio/datasets/data/factors_dataset.csv.gz",
    "sp500": "arch/data/sp500/sp500.csv.gz",
    "nasdaq": "arch/data/nasdaq/nasdaq.csv.gz",
}


@dataclass
class SampleSource(bw.DataSource):
    """Real daily prices that need no download. For examples only.

    Attributes:
        dataset: Closes from skfolio: `stocks` (20 large US stocks) and `index` (the S&P 500),
            1990 to 2022, and `factors` (5 funds), 2014 to 2022. Open, high, low, close and
            volume from arch: the `sp500` and `nasdaq` indices, 1999 to 2018.
    """

    dataset: Literal["stocks", "index", "factors", "sp500", "nasdaq"] = "stocks"

    def load(self) -> bw.Bars:
        import pandas as pd

        file = _FILES[self.dataset]
        package = distribution(file.split("/")[0])
        frame = pd.read_csv(package.locate_file(file), index_col="Date", parse_dates=True)
        if "Close" in frame:
            return bw.Bars.from_frame(frame, symbol=self.dataset.upper(), adjust=False)
        closes = frame.sort_index(axis="columns")
        return bw.Bars(closes.index, list(closes.columns), closes)
