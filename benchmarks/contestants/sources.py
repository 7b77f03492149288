"""The workloads as data sources, for run files."""

import barwise as bw
from workloads import daily_closes, minute_bars


class Minutes(bw.DataSource):
    count: int = 0

    def load(self):
        return bw.Bars(symbols=["A"], **minute_bars(self.count))


class Panel(bw.DataSource):
    days: int = 0
    symbols: int = 0

    def load(self):
        return bw.Bars(*daily_closes(self.days, self.symbols))
