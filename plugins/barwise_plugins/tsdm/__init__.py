"""Time series data mining: Diggs and Povinelli's weekly selector of stocks."""

import barwise as bw
from barwise_plugins.tsdm.strategy import Tsdm

__all__ = ["Tsdm"]


@bw.hookimpl
def barwise_strategies() -> dict[str, type[bw.Strategy]]:
    return {"tsdm": Tsdm}
