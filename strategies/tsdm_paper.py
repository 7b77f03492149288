"""The yardstick and the figures of the tsdm paper's table, as plugins for tsdm_paper.yaml."""

import numpy as np

import barwise as bw


class EqualWeights(bw.Strategy):
    """What tsdm would do if it picked every stock: equal parts, restored each week."""

    schedule = "weekly"

    def on_bar(self, market, account):
        universe = market.universe
        account.target(universe / (universe.sum() or 1))


def weekly_gross(result):
    return _per_week(result, "gross_return")


def weekly_net(result):
    return _per_week(result, "total_return")


def weekly_index(result):
    return _per_week(result, "benchmark_return")


def weekly_cost(result):
    """In money."""
    return result.metrics["costs"] / _weeks(result)


def _per_week(result, metric):
    """The geometric mean."""
    return max(1 + result.metrics[metric], 0) ** (1 / _weeks(result)) - 1


def _weeks(result):
    history = result.history
    return (history.bars.time[-1] - history.bars.time[history.opened]) / np.timedelta64(7, "D")
