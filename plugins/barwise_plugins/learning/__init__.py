"""Forecasters that learn from past windows, and the `sklearn` strategy built on them."""

import barwise as bw
from barwise_plugins.learning.regressor import Sklearn
from barwise_plugins.learning.walk import Examples, Learner, WalkForward

__all__ = ["Examples", "Learner", "Sklearn", "WalkForward"]


@bw.hookimpl
def barwise_strategies() -> dict[str, type[bw.Strategy]]:
    return {"sklearn": Sklearn}
