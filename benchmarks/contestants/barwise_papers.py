import sys
from pathlib import Path

import numpy as np

import barwise as bw
from barwise_plugins.dtw_svm import DtwSvm
from barwise_plugins.tsdm import Tsdm
from barwise_plugins.tsdm.clusters import embed
from workloads import daily_closes, windows


def svm_steps(steps):
    """Daily refits on 300 windows of 20. The simulation around them is timed too."""
    bars = bw.Bars(*daily_closes(400 + steps, 1))
    strategy, start = DtwSvm(window=20, train=300, refit=1), bars.time[1 - steps]
    return lambda: bw.simulate(strategy, bars, start=start).metrics["mase"]


def tsdm_week(stocks, together):
    sys.path.append(str(Path(__file__).parents[2] / "tests"))
    from tsdm_reference import search_one_stock

    returns = 0.04 * windows(stocks, 25)
    space, tsdm = embed(returns, np.cumprod(1 + returns, axis=1), 3, 1, 1), Tsdm()
    if together:
        return lambda: tsdm.search.best(space, [0]).radius.sum()
    pairs = list(zip(space.points, space.events, strict=True))
    return lambda: sum(search_one_stock(*pair, tsdm, [0])[1] for pair in pairs)


def tsdm_run(days, symbols):
    bars = bw.Bars(*daily_closes(days + 130, symbols))
    return lambda: bw.simulate(Tsdm(), bars, start=bars.time[130]).metrics["final_equity"]
