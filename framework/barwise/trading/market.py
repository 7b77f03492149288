"""What a strategy can see."""

from collections.abc import Mapping

import numpy as np

from barwise.core.arrays import AnyArray, Flags, Floats, Indices, Times
from barwise.core.bars import FIELDS, Bars
from barwise.core.errors import BarwiseError, suggest


class Feed:
    """The data behind a `Market`. An engine keeps it, and moves it on.

    Attributes:
        delisted: For each symbol, the bar after its last price.
        end: How many bars have been revealed.
    """

    __slots__ = ("bars", "delisted", "end", "features")

    def __init__(self, bars: Bars, delisted: Indices) -> None:
        self.bars = bars
        self.delisted = delisted
        self.features: Mapping[str, AnyArray] = bars.extras
        self.end = 0


class Market:
    """Read-only arrays, time x symbol, that end at the current bar: `market.close[-1]` is now.

    `market["name"]` is one of the strategy's features, or an extra column of the data.

    >>> class Watch(bw.Strategy):
    ...     schedule = "weekly"
    ...     def on_bar(self, market, account):
    ...         print(len(market), market.close[-1])
    >>> result = bw.simulate(Watch(), bars)
    5 [110.  46.]
    """

    __slots__ = ("_feed", "symbols")

    def __init__(self, feed: Feed) -> None:
        self.symbols = feed.bars.symbols
        self._feed = feed

    @property
    def open(self) -> Floats:
        return self._feed.bars.open[: self._feed.end]

    @property
    def high(self) -> Floats:
        return self._feed.bars.high[: self._feed.end]

    @property
    def low(self) -> Floats:
        return self._feed.bars.low[: self._feed.end]

    @property
    def close(self) -> Floats:
        return self._feed.bars.close[: self._feed.end]

    @property
    def volume(self) -> Floats:
        return self._feed.bars.volume[: self._feed.end]

    @property
    def last_close(self) -> Floats:
        """The close, carried over missing bars."""
        return self._feed.bars.last_close[: self._feed.end]

    @property
    def tradable(self) -> Flags:
        """Where a symbol has a bar and belongs to the universe."""
        return self._feed.bars.tradable[: self._feed.end]

    @property
    def share_factor(self) -> Floats:
        """Shares as traded in one unit. `close / share_factor` is the price as traded."""
        bars = self._feed.bars
        factor = bars.share_factor
        return (np.broadcast_to(1.0, bars.shape) if factor is None else factor)[: self._feed.end]

    @property
    def labels(self) -> Mapping[str, tuple[str, ...]]:
        """For each column of groups, the text that 0, 1, 2 and so on stand for."""
        return self._feed.bars.labels

    @property
    def features(self) -> list[str]:
        """The names of the strategy's own features."""
        extras = self._feed.bars.extras
        return [name for name, own in self._feed.features.items() if own is not extras.get(name)]

    @property
    def bars_since_open(self) -> Indices:
        """For each bar, how many came before it in its session. It needs a `calendar`."""
        return self._feed.bars.bars_since_open[: self._feed.end]

    @property
    def bars_to_close(self) -> Indices:
        """For each bar, how many are still due in its session. It needs a `calendar`."""
        return self._feed.bars.bars_to_close[: self._feed.end]

    @property
    def time(self) -> Times:
        return self._feed.bars.time[: self._feed.end]

    @property
    def local_time(self) -> Times:
        """`time` on the market's own clock."""
        return self._feed.bars.local_time[: self._feed.end]

    @property
    def universe(self) -> Flags:
        """Per symbol, whether it can be held now: listed, not delisted, and a member."""
        now, members = self._feed.end - 1, self._feed.bars.members
        listed: Flags = ~np.isnan(self._feed.bars.last_close[now]) & (self._feed.delisted > now)
        return listed if members is None else listed & members[now]

    def __len__(self) -> int:
        return self._feed.end

    def __getitem__(self, name: str) -> AnyArray:
        try:
            return self._feed.features[name][: self._feed.end]
        except KeyError:
            remedy = (
                f"Write market.{name}." if name in FIELDS else suggest(name, self._feed.features)
            )
            raise BarwiseError(f"there is no feature or column '{name}'. {remedy}") from None
