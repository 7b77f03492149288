"""Reading what a strategy gives by symbol: a name, a mapping, or a row of numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from barwise.core.arrays import Floats
from barwise.core.errors import OrderError, suggest
from barwise.trading.basket import MIN_BASKET
from barwise.trading.order_checks import finite
from barwise.trading.orders import DUST


class Symbols:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self.columns = {symbol: column for column, symbol in enumerate(names)}

    def column(self, symbol: str) -> int:
        try:
            return self.columns[symbol]
        except KeyError, TypeError:
            raise self.unknown(symbol) from None

    def unknown(self, symbol: object) -> OrderError:
        return OrderError(f"there is no symbol {symbol!r}. {suggest(symbol, self.columns)}")

    def row(self, what: str, values: Any) -> Floats:
        try:
            array = np.array(values, dtype=np.float64, copy=None, ndmin=1)
        except TypeError, ValueError:
            array = None
        if array is None or values is None or array.shape != (len(self.columns),):
            found = repr(values)[:60] if array is None or values is None else f"shape {array.shape}"
            raise OrderError(
                f"{what} must be one number for each of the {len(self.columns)} symbols, not "
                f"{found}. Give a mapping by symbol, or one row such as market['name'][-1]."
            )
        return array

    def named_weights(self, weights: Any) -> dict[int, float]:
        """A mapping's weights by column, zeros too."""
        named = {}
        for symbol, weight in weights.items():
            column = self.column(symbol)
            if type(weight) is not float or weight - weight != 0:
                weight = finite(f"the weight of {symbol}", weight)
            named[column] = weight
        return named

    def nonzero_weights(self, weights: Any) -> dict[int, float]:
        """By column, a row's weights that are not zero, nor a solver's rounding noise."""
        wanted = {}
        array = self.row("the weights", weights)
        for column in array.nonzero()[0].tolist():
            weight = array.item(column)
            if weight - weight != 0.0:
                finite(f"the weight of {self._names[column]}", weight)
            if abs(weight) > DUST:
                wanted[column] = weight
        return wanted

    def wide_weights(self, weights: Any) -> Floats | dict[int, float]:
        """The same, but as a row if they are enough for a basket."""
        array = self.row("the weights", weights)
        sizes = np.abs(array)
        is_wanted = sizes > DUST
        if np.count_nonzero(is_wanted) < MIN_BASKET or not sizes.max() < np.inf:
            return self.nonzero_weights(array)
        return array * is_wanted
