"""Causal indicators over time x symbol arrays."""

import numpy as np
from numpy.typing import ArrayLike

from barwise.arrays import Floats


def sma(values: ArrayLike, window: int) -> Floats:
    """The mean of the last `window` values."""
    import bottleneck

    array = np.asarray(values, dtype=np.float64)
    if window > len(array):
        return np.full(array.shape, np.nan)
    means: Floats = bottleneck.move_mean(array, window, axis=0)
    return means
