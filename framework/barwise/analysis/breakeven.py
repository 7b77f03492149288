"""The trading cost at which a strategy's lead over the baseline is gone."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from barwise.analysis.returns import sharpe
from barwise.core.arrays import Floats
from barwise.simulator.history import History

HIGHEST_COST = 0.05


@dataclass(frozen=True)
class BreakEven:
    """Costs are commission and slippage as a share of the value traded, on each side.

    Attributes:
        cost: 0 if there is no lead even for free. None if there still is one at `HIGHEST_COST`.
        paid: What the strategy paid in this run.
    """

    cost: float | None
    paid: float


def break_even(own: History, baseline: History | None, excess: tuple[Floats, Floats]) -> BreakEven:
    """Both accounts' trades are kept as they were, and charged one rate in place of their costs.

    `excess` may leave out the first returns. Without a `baseline`, the rival does not trade.
    """
    count = len(excess[0])
    traded, paid = _trading(own)[:, -count:]
    naive_traded, naive_paid = _trading(baseline)[:, -count:] if baseline else np.zeros((2, count))
    free, naive_free = excess[0] + paid, excess[1] + naive_paid

    def lead(cost: float) -> float:
        ours = sharpe(free - cost * traded, 1) or 0.0
        return ours - (sharpe(naive_free - cost * naive_traded, 1) or 0.0)

    rate = float(paid.sum() / (traded.sum() or 1))
    if lead(0.0) <= 0:
        return BreakEven(0.0, rate)
    # In steps, since a lead that is gone can come back when costs swamp the baseline too.
    for cost in np.geomspace(1e-4, HIGHEST_COST, 10):
        if lead(cost) <= 0:
            return BreakEven(_root(lead, float(cost)), rate)
    return BreakEven(None, rate)


def _root(lead: Callable[[float], float], high: float) -> float:
    """By bisection, since importing scipy.optimize would take longer than a small run."""
    low = 0.0
    while high - low > 1e-9:
        middle = (low + high) / 2
        low, high = (middle, high) if lead(middle) > 0 else (low, middle)
    return (low + high) / 2


def _trading(history: History) -> Floats:
    """The value traded and the costs of it, over equity, for each return."""
    fills = history.fills
    costs = fills["fee"] + fills["slippage"]
    return np.array([history.traded(), history.per_return(fills, costs)])
