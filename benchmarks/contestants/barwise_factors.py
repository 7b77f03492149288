import barwise as bw
from workloads import HORIZONS, LOOKBACK, daily_closes


class Momentum(bw.Strategy):
    def features(self, bars):
        return {"rise": bw.change(bars.close, LOOKBACK)}


def factor(days, symbols):
    bars = bw.Bars(*daily_closes(days, symbols))

    def work():
        found = bw.factors(Momentum(), bars, HORIZONS, journal=False)
        for table in ("summary", "quantiles", "by_year", "decay"):
            getattr(found, table)
        return found.ic.dropna().mean().sum()  # alphalens keeps only dates with every horizon

    return work
