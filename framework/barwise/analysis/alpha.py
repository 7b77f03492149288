"""Jensen's alpha against naive: the return that its exposure to naive does not explain."""

from dataclasses import dataclass

import numpy as np

from barwise.analysis.bootstrap import in_rows, resampled_sums
from barwise.core.arrays import Floats


@dataclass(frozen=True)
class Alpha:
    """A yearly alpha with its 95% interval, and the beta that goes with it."""

    value: float
    low: float
    high: float
    beta: float


def alpha_of(own: Floats, naive: Floats, per_year: float, resamples: int, seed: int) -> Alpha:
    """Least squares on excess returns, with a percentile bootstrap."""
    terms = np.ones(len(own)), naive, own, naive * naive, naive * own
    table = np.column_stack([in_rows(each) for each in terms])
    sums = np.vstack([table.sum(axis=0), resampled_sums(table, resamples, seed)])
    _, x, y, xx, xy = (sums / sums[:, :1]).T
    beta = (xy - x * y) / np.maximum(xx - x * x, 1e-30)
    alpha = (y - beta * x) * per_year
    low, high = np.quantile(alpha[1:], [0.025, 0.975]).tolist()
    return Alpha(float(alpha[0]), low, high, float(beta[0]))
