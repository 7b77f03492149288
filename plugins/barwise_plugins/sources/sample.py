from dataclasses import dataclass

import barwise as bw


@dataclass
class SampleSource(bw.DataSource):
    """Daily closes of 20 large US stocks, 1990 to 2022, from skfolio. For examples only."""

    def load(self) -> bw.Bars:
        from skfolio.datasets import load_sp500_dataset

        closes = load_sp500_dataset()
        return bw.Bars(closes.index, list(closes.columns), closes)
