"""Figures of an equity curve. An undefined one is None."""

import math
from typing import SupportsFloat

import numpy as np

from barwise.core.arrays import Floats, Times
from barwise.core.calendar import DAY, years_spanned

# A spread of returns below this is rounding, not risk.
NO_VOLATILITY = 1e-13


def ratio(
    top: SupportsFloat | None, bottom: SupportsFloat | None, least: float = 0.0
) -> float | None:
    if top is None or bottom is None or not float(bottom) > least:
        return None
    return float(top) / float(bottom)


def deviation(returns: Floats) -> float | None:
    if len(returns) < 2:
        return None
    # The same sums as `std`, which takes longer to call than a short run takes to add up.
    centred = returns - returns.sum() / len(returns)
    return math.sqrt(np.square(centred, out=centred).sum() / (len(returns) - 1))


def sharpe(excess: Floats, per_year: float) -> float | None:
    """The yearly Sharpe ratio of returns from which the risk-free rate was already taken."""
    if len(excess) < 2:
        return None
    return ratio(excess.sum() / len(excess) * math.sqrt(per_year), deviation(excess), NO_VOLATILITY)


def sortino(excess: Floats, per_year: float) -> float | None:
    if len(excess) < 2:
        return None
    losses = np.minimum(excess, 0.0)
    downside = math.sqrt(np.square(losses, out=losses).sum() / len(losses))
    return ratio(excess.sum() / len(excess) * math.sqrt(per_year), downside, NO_VOLATILITY)


def cagr(growth: float, time: Times) -> float | None:
    years = years_spanned(time)
    if not years:
        return None
    if growth <= 0:
        return -1.0
    exponent = math.log(growth) / years
    return math.expm1(exponent) if exponent < 700 else None


def drawdowns(curve: Floats) -> Floats:
    """How far each value lies below the highest so far, as a positive share of that."""
    depth: Floats = np.fmax.accumulate(curve)
    np.divide(curve, depth, out=depth)
    np.subtract(1, depth, out=depth)
    return depth


def worst_drawdown(curve: Floats, time: Times) -> tuple[float, float]:
    """The greatest depth, and the most days from a peak to its recovery or to the end."""
    depth = drawdowns(curve)
    is_under = depth > NO_VOLATILITY
    (edges,) = (is_under[1:] != is_under[:-1]).nonzero()
    peaks, recoveries = edges[::2], np.concatenate([edges[1::2] + 1, [len(depth) - 1]])
    lengths = time[recoveries[: len(peaks)]] - time[peaks]
    return float(depth.max()), float((lengths / DAY).max(initial=0))


def against_benchmark(
    excess: Floats, benchmark_excess: Floats, per_year: float
) -> dict[str, float | None]:
    beta = alpha = None
    if (deviation(benchmark_excess) or 0) > NO_VOLATILITY:
        covariance = np.cov(excess, benchmark_excess)
        beta = float(covariance[0, 1] / covariance[1, 1])
        alpha = float(excess.mean() - beta * benchmark_excess.mean()) * per_year
    information_ratio = sharpe(excess - benchmark_excess, per_year)
    return {"alpha": alpha, "beta": beta, "information_ratio": information_ratio}
