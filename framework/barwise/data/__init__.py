"""From files, frames and data sources to `Bars`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from barwise.bars import Bars
from barwise.data.options import ReadOptions as ReadOptions

if TYPE_CHECKING:
    import pandas as pd

    from barwise.plugins.registry import Registry


class DataSource:
    """Where prices come from. Typed fields of a subclass are its keys under `data`."""

    def load(self) -> Bars:
        raise NotImplementedError("A DataSource must define load(self).")


def load_data(section: Any, registry: Registry) -> Bars:
    """The bars that a run file's `data` section describes."""
    bars: Bars = registry.make("data source", section, default="file", key="source").load()
    return bars


def read_bars(path: str | Path, adjust: bool = True) -> Bars:
    import pandas as pd

    return bars_from_frame(pd.read_csv(path, keep_default_na=False, na_values=[""]), adjust)


def bars_from_frame(frame: pd.DataFrame, adjust: bool = True) -> Bars:
    import pandas as pd

    frame = frame.rename(columns=str.lower).rename(columns={"date": "time", "timestamp": "time"})
    frame = frame.assign(time=pd.to_datetime(frame["time"]), symbol=frame.get("symbol", "A"))
    wide = frame.pivot(index="time", columns="symbol")
    factor = wide["adj close"] / wide["close"] if adjust and "adj close" in frame else 1
    prices = {
        name: wide[name] * factor for name in ("open", "high", "low", "close") if name in frame
    }
    prices.pop("high", None), prices.pop("low", None)
    return Bars(wide.index, list(wide["close"].columns), **prices)
