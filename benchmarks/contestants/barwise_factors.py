from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor

import barwise as bw
from barwise_plugins.ranking import Ranker
from workloads import CASH, FEE, HORIZONS, LOOKBACK, TOP, daily_closes

TREES = HistGradientBoostingRegressor(early_stopping=False, random_state=0)


class Momentum(bw.Strategy):
    def features(self, bars):
        return {"rise": bw.change(bars.close, LOOKBACK)}


class Mix(Ranker):
    def features(self, bars):
        rises = {f"rise {window}": bw.change(bars.close, window) for window in (5, 21, 63, 252)}
        return rises | {"volatility": bw.volatility(bars.close, 63)}


def factor(days, symbols):
    bars = bw.Bars(*daily_closes(days, symbols))

    def work():
        found = bw.factors(Momentum(), bars, HORIZONS, journal=False)
        for table in ("summary", "quantiles", "by_year", "decay"):
            getattr(found, table)
        return found.ic.dropna().mean().sum()  # alphalens keeps only dates with every horizon

    return work


def pooled(days, symbols, fits_only=False):
    """The answer is the number of fits."""
    bars, training_sets = bw.Bars(*daily_closes(days, symbols)), []

    def fits_of(model):
        strategy = Mix(long=TOP, short=TOP, model=model)
        result = bw.simulate(strategy, bars, cash=CASH, commission={"rate": FEE})
        return result.records["importance"]["time"].nunique()

    class Recorder(DummyRegressor):
        def fit(self, x, y):
            training_sets.append((x, y))
            return super().fit(x, y)

    fits_of(Recorder())  # for both, so that neither pays for imports
    if fits_only:
        return lambda: len([clone(TREES).fit(x, y) for x, y in training_sets])
    training_sets.clear()
    return lambda: fits_of(TREES)
