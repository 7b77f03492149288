"""Support vector machines on dynamic kernels, after Mager, Paasche and Sick.

The scikit-learn estimators are in `barwise_plugins.dtw_svm.estimators`, which is slow to import.
"""

import barwise as bw
from barwise_plugins.dtw_svm.strategy import DtwSvm

__all__ = ["DtwSvm"]


@bw.hookimpl
def barwise_strategies() -> dict[str, type[bw.Strategy]]:
    return {"dtw_svm": DtwSvm}
