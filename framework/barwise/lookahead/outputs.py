"""What `features` returns, as read-only arrays with a row per bar."""

from typing import TYPE_CHECKING, Any

import numpy as np

from barwise.core.arrays import AnyArray, read_only
from barwise.core.bars import Bars
from barwise.core.calendar import show_time
from barwise.core.errors import BarwiseError, PluginError, plugin_failure
from barwise.trading.strategy import Strategy

if TYPE_CHECKING:
    import pandas as pd


def computed_features(strategy: Strategy, bars: Bars, name: str) -> dict[str, AnyArray]:
    """Call `features` once. Nothing is checked for look-ahead."""
    try:
        returned = strategy.features(bars)
    except BarwiseError as error:
        error.args = (f"Strategy '{name}' in features(): {error}",)
        raise
    except Exception as error:
        raise plugin_failure(f"Strategy '{name}' raised in features()", error) from error
    if not hasattr(returned, "items") or not all(isinstance(k, str) for k, _ in returned.items()):
        raise PluginError(
            f"Strategy '{name}': features() returned a {type(returned).__name__}. "
            "It must return arrays by name, as in `return {'trend': values}`."
        )
    features = {}
    for feature, values in returned.items():
        try:
            features[feature] = read_only(_as_array(values, bars))
        except (ValueError, TypeError) as error:
            raise PluginError(f"Strategy '{name}', feature '{feature}': {error}") from None
    return features


def _as_array(values: Any, bars: Bars) -> AnyArray:
    if hasattr(values, "iloc"):
        array = _aligned(values, bars)
    elif type(values) is not np.ndarray and np.ma.isMaskedArray(values):
        array = np.ma.filled(values.astype(float), np.nan)
    else:
        array = np.asarray(values)
    if array.ndim == 0 or len(array) != len(bars):
        if isinstance(values, tuple):
            remedy = "Give each of the tuple's arrays a name of its own."
        elif array.shape[::-1] == bars.shape:
            remedy = "Transpose it."
        else:
            remedy = "Put NaN in the rows that have no value yet."
        raise ValueError(
            f"its shape is {array.shape}, but it needs a row for each of the {len(bars):,} bars. "
            + remedy
        )
    if array.dtype != object:
        return array
    if all(isinstance(value, bool | np.bool_) for value in array.flat):
        return array.astype(bool)
    try:
        return array.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"it must hold numbers or booleans ({error}).") from None


def _aligned(table: pd.Series | pd.DataFrame, bars: Bars) -> AnyArray:
    """A pandas object placed by its labels. What it leaves out is NaN, or False."""
    import pandas as pd

    kinds = {dtype.kind for dtype in (table.dtypes if table.ndim == 2 else [table.dtype])}
    missing = False if kinds == {"b"} else np.nan
    if table.ndim == 1 and table.index.nlevels == 2:
        time_first = isinstance(table.index.levels[0], pd.DatetimeIndex)
        table = table.unstack(int(time_first), fill_value=missing)
    if not table.index.is_unique:
        raise ValueError("its index has repeats. Give it one row per bar, indexed by bars.index.")
    table = table.reindex(_row_labels(table.index, bars), fill_value=missing)
    if table.ndim == 2:
        table = table.reindex(columns=_column_labels(table.columns, bars), fill_value=missing)
    array: AnyArray = table.to_numpy()
    if array.dtype == object:  # pandas' nullable types
        array = np.where(pd.isna(array), missing, array)
    return array


def _row_labels(index: pd.Index, bars: Bars) -> pd.Index:
    """The label that each bar has in `index`."""
    import pandas as pd

    if index.dtype.kind in "iu":
        numbers = pd.RangeIndex(len(bars))
        is_renumbered = 0 < len(index) < len(bars) and index.equals(numbers[: len(index)])
        if is_renumbered or not index.isin(numbers).all():
            raise ValueError(
                f"its {len(index):,} numbered rows cannot be matched with the {len(bars):,} bars. "
                "Index it by bars.index."
            )
        return numbers
    if not isinstance(index, pd.DatetimeIndex):
        raise ValueError(f"its index holds {index.dtype}, not times. Index it by bars.index.")
    if index.tz is None:
        in_utc = pd.DatetimeIndex(bars.time)
        wanted = in_utc if index.isin(in_utc).all() else pd.DatetimeIndex(bars.local_time)
    elif bars.timezone:
        wanted = bars.index.tz_convert(index.tz)
    else:
        raise ValueError("its index has a time zone and the bars have none. Use bars.index.")
    if not index.equals(wanted) and not wanted.isin(index).all():
        strays = index[~index.isin(wanted)]
        if len(strays) < len(index):  # an outside series may begin earlier and end later
            strays = strays[(strays > wanted[0]) & (strays < wanted[-1])]
        if len(strays):
            raise ValueError(
                f"it has a row for {show_time(strays.tz_localize(None).to_numpy()[0])}, where "
                "there is no bar. For coarser bars, use "
                "bars.completed('monthly', lambda monthly: ...), which knows when each is over."
            )
    return wanted


def _column_labels(columns: pd.Index, bars: Bars) -> list[Any]:
    """The label that each symbol has in `columns`."""
    if columns.is_unique:
        by_name = {str(label): label for label in columns}
        if by_name.keys() <= set(bars.symbols) or by_name.keys() >= set(bars.symbols):
            return [by_name.get(symbol, symbol) for symbol in bars.symbols]
        if set(columns) == set(range(len(bars.symbols))):
            return list(range(len(bars.symbols)))
        if len(columns) == len(bars.symbols) == 1:
            return list(columns)
    raise ValueError(
        f"its columns ({', '.join(map(str, columns[:5]))}) are not the symbols. Label them with "
        "bars.symbols, or add .to_numpy() if they are something else."
    )
