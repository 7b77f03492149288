"""Real prices that skfolio and arch ship. Their terms allow them for examples only."""

from dataclasses import dataclass
from importlib import import_module
from typing import Literal

import barwise as bw

_SKFOLIO_LOADERS = {
    "stocks": "load_sp500_dataset",
    "index": "load_sp500_index",
    "factors": "load_factors_dataset",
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
        if self.dataset in _SKFOLIO_LOADERS:
            closes = getattr(import_module("skfolio.datasets"), _SKFOLIO_LOADERS[self.dataset])()
            closes = closes.sort_index(axis="columns")
            return bw.Bars(closes.index, list(closes.columns), closes)
        frame = import_module(f"arch.data.{self.dataset}").load()
        return bw.Bars.from_frame(frame, symbol=self.dataset.upper(), adjust=False)
