"""The terms that an order has had."""

import math
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from barwise.trading.orders import Terms


class Versions:
    """Each with the bar on which it was set. A stop may move on millions of bars, so it is packed.

    Attributes:
        stops: NaN where there is none.
    """

    __slots__ = ("_others", "_starts", "bars", "stops")

    def __init__(self, bar: int, terms: Terms) -> None:
        self.bars, self.stops = array("q"), array("d")
        self._starts: list[int] = []  # the versions in which more than the stop has changed
        self._others: list[Terms] = []
        self.add(bar, terms)

    def add(self, bar: int, terms: Terms) -> None:
        self._starts.append(len(self.bars))
        self._others.append(terms)
        self.bars.append(bar)
        self.stops.append(math.nan if terms.stop is None else terms.stop)

    def __len__(self) -> int:
        return len(self.bars)

    def __getitem__(self, index: int) -> tuple[int, Terms]:
        bar, stop = self.bars[index], self.stops[index]
        terms = self._others[bisect_right(self._starts, index % len(self)) - 1]
        return bar, terms if stop != stop or stop == terms.stop else terms._replace(stop=stop)

    def __iter__(self) -> Iterator[tuple[int, Terms]]:
        return map(self.__getitem__, range(len(self)))
