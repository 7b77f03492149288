"""Is one Sharpe ratio higher than another over the same bars?"""

import math
from dataclasses import dataclass

import numpy as np

from barwise.analysis.bootstrap import in_rows, resampled_sums
from barwise.core.arrays import Floats

_TINY = 1e-12  # stands in for a variance of zero; the series are scaled to a variance of one


@dataclass(frozen=True)
class SharpeDifference:
    """A difference in yearly Sharpe ratio, its 95% interval, and the one-sided p that it is > 0."""

    value: float
    low: float
    high: float
    p_value: float


def sharpe_difference(
    first: Floats, second: Floats, per_year: float, resamples: int, seed: int
) -> SharpeDifference:
    """The lead of one series of excess returns over another. That of cash is all zeros.

    The percentile bootstrap is too bold on short samples, and the studentised one when a few
    large gains make the lead. So the more doubtful of the two counts.
    """
    table = _products(first, second)
    sums = np.vstack([table.sum(axis=0), resampled_sums(table, resamples, seed)])
    yearly = math.sqrt(per_year * (len(first) - 1) / len(first))  # as with the sample deviation
    leads, errors = _leads_and_errors(sums.reshape(-1, 5, 5))
    lead, error = leads[0], errors[0]
    # A resample that misses the few bars on which two series differ has next to no error.
    scale = error / np.maximum(errors[1:], error / 3)
    plausible = np.array([leads[1:], lead - scale * (leads[1:] - lead)])
    low, high = np.quantile(plausible, [0.025, 0.975], axis=1)
    not_ahead = np.count_nonzero(plausible <= 0, axis=1).max()
    return SharpeDifference(
        value=float(lead * yearly),
        low=float(low.min() * yearly),
        high=float(high.max() * yearly),
        p_value=float((not_ahead + 1) / len(leads)),
    )


def _products(first: Floats, second: Floats) -> Floats:
    """The products of any two of 1, a, a^2, b, b^2: all that a lead and its error depend on."""
    a, b = first / first.std(), second / (second.std() or 1)
    terms = (np.ones(len(a)), a, a * a, b, b * b)
    return np.column_stack([in_rows(x * y) for x in terms for y in terms])


def _leads_and_errors(sums: Floats) -> tuple[Floats, Floats]:
    """Each sample's lead per bar, and its standard error by the delta method."""
    count = sums[:, 0, 0]
    moments = sums / count[:, np.newaxis, np.newaxis]
    means = moments[:, 0]
    mean, square = means[:, [1, 3]], means[:, [2, 4]]
    variance = np.maximum(square - mean**2, _TINY)
    sharpe = mean / np.sqrt(variance)
    signed = np.array([1, -1]) / variance**1.5
    gradient = np.zeros_like(means)
    gradient[:, [1, 3]], gradient[:, [2, 4]] = square * signed, -mean / 2 * signed
    covariance = moments - means[:, :, np.newaxis] * means[:, np.newaxis]
    spread = np.einsum("ni,nij,nj->n", gradient, covariance, gradient)
    return sharpe[:, 0] - sharpe[:, 1], np.sqrt(np.maximum(spread, _TINY) / count)
