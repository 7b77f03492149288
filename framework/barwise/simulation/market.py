"""What a strategy can see."""

from collections.abc import Mapping

import numpy as np

from barwise.arrays import AnyArray, Flags, Floats, Indices, Times
from barwise.bars import FIELDS, Bars
from barwise.errors import BarwiseError, suggest


class Market:
    """Read-only arrays, time x symbol, that end at the current bar: `market.close[-1]` is now.

    `market["name"]` is one of the strategy's features, or an extra column of the data.
    """

    __slots__ = ("_bars", "_delisted", "_end", "_features", "symbols")

    def __init__(self, bars: Bars, delisted: Indices) -> None:
        self.symbols = bars.symbols
        self._bars = bars
        self._delisted = delisted
        self._features: Mapping[str, AnyArray] = bars.extras
        self._end = 0  # the engine moves this on; it is the number of bars revealed

    @property
    def open(self) -> Floats:
        return self._bars.open[: self._end]

    @property
    def high(self) -> Floats:
        return self._bars.high[: self._end]

    @property
    def low(self) -> Floats:
        return self._bars.low[: self._end]

    @property
    def close(self) -> Floats:
        return self._bars.close[: self._end]

    @property
    def volume(self) -> Floats:
        return self._bars.volume[: self._end]

    @property
    def last_close(self) -> Floats:
        """The close, carried over missing bars."""
        return self._bars.last_close[: self._end]

    @property
    def tradable(self) -> Flags:
        """Where a symbol has a bar and belongs to the universe."""
        return self._bars.tradable[: self._end]

    @property
    def time(self) -> Times:
        return self._bars.time[: self._end]

    @property
    def local_time(self) -> Times:
        """`time` on the market's own clock."""
        return self._bars.local_time[: self._end]

    @property
    def universe(self) -> Flags:
        """Per symbol, whether it can be held now: listed, not delisted, and a member."""
        now, members = self._end - 1, self._bars.members
        listed: Flags = ~np.isnan(self._bars.last_close[now]) & (self._delisted > now)
        return listed if members is None else listed & members[now]

    def __len__(self) -> int:
        return self._end

    def __getitem__(self, name: str) -> AnyArray:
        try:
            return self._features[name][: self._end]
        except KeyError:
            remedy = f"Write market.{name}." if name in FIELDS else suggest(name, self._features)
            raise BarwiseError(f"there is no feature or column '{name}'. {remedy}") from None
