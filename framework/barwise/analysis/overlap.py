"""A test of the mean of a series whose terms overlap, as returns over many bars do."""

import math
from typing import NamedTuple

import numpy as np

from barwise.core.arrays import Floats

MIN_COSINES = 3


class MeanTest(NamedTuple):
    """The p-value is two-sided. It and the standard error are NaN if the series is too short."""

    mean: float
    error: float = math.nan
    p_value: float = math.nan


def mean_test(series: Floats, horizon: int) -> MeanTest:
    """The equal-weighted cosine test of Lazarus, Lewis, Stock and Watson (2018). NaN is left out.

    Newey-West errors with `horizon` lags are too small here: they discount the very overlap.
    """
    from scipy.special import stdtr

    rows = np.flatnonzero(~np.isnan(series))
    if not (count := len(rows)):
        return MeanTest(math.nan)
    values = series[rows]
    mean = float(values.mean())
    overlap = int((rows.searchsorted(rows + horizon) - np.arange(count)).max())
    # Their rule, capped: overlap damps faster cosines, which would understate the variance.
    cosines = int(min(0.4 * count ** (2 / 3), count / (3 * overlap)))
    if cosines < MIN_COSINES:
        return MeanTest(mean)
    from scipy.fft import dct

    projections = dct(values, norm="ortho")[1 : cosines + 1]
    error = math.sqrt(np.mean(projections**2) / count)
    statistic = abs(mean) / max(error, 1e-15)
    return MeanTest(mean, error, float(2 * stdtr(cosines, -statistic)))
