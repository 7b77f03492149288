"""Prices as read-only arrays, time x symbol."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from barwise.core.arrays import AnyArray, Flags, Floats, Indices, Times, forward_filled, read_only
from barwise.core.calendar import next_time, on_clock, show_time
from barwise.core.errors import DataError, suggest
from barwise.core.sessions import Sessions
from barwise.core.updates import Updates

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

FIELDS = ("open", "high", "low", "close", "volume")
# The extra columns of a spliced future: each roll's gap, and what adjusting for the gaps by
# differences has added to the price.
ROLL_GAP, ROLL_SHIFT = "roll_gap", "roll_shift"


class Bars:
    """Bars of one or more symbols on a shared time axis. A NaN close means no bar.

    Only `close` is required. Where the open is missing the close stands in for it, so an order
    fills at the close of that bar.

    >>> bw.Bars(["2024-01-02", "2024-01-03"], ["A", "B"], close=[[10, 20], [11, np.nan]])
    <Bars: 2 bars x 2 symbols, 2024-01-02 to 2024-01-03>

    Attributes:
        time: When each bar happened: UTC if `timezone` is set, else as the source wrote it.
        opened: Where a bar has an open of its own. Elsewhere `open` is the close.
        has_opens: Whether any bar has an open of its own.
        timezone: The market's time zone, in which days, weeks and months end.
        members: Where a symbol belongs to the universe. None means always.
        share_factor: Shares as traded per unit of these adjusted prices. None means one.
        extras: Further columns, such as a fundamental, read as `bars["name"]`.
        updates: For the extra columns whose values were carried or merged, those that were given.
        labels: For each extra column of groups, the text that 0, 1, 2 and so on stand for.
        currencies: The currency of each symbol's prices, where the source tells.
        sessions: The exchange's sessions, if the data has a `calendar`.
        notes: What was mended or looked suspect while reading.
    """

    def __init__(
        self,
        time: ArrayLike,
        symbols: Sequence[str],
        close: ArrayLike,
        *,
        open: ArrayLike | None = None,
        high: ArrayLike | None = None,
        low: ArrayLike | None = None,
        volume: ArrayLike | None = None,
        timezone: str | None = None,
        members: ArrayLike | None = None,
        share_factor: ArrayLike | None = None,
        extras: Mapping[str, ArrayLike] | None = None,
        updates: Mapping[str, Updates] | None = None,
        labels: Mapping[str, Sequence[str]] | None = None,
        currencies: Mapping[str, str] | None = None,
        sessions: Sessions | None = None,
        notes: Sequence[str] = (),
    ) -> None:
        self.time: Times = _time_axis(time)
        self.symbols = _symbol_axis(symbols)
        self.timezone = timezone
        self.updates = dict(updates or {})
        self.labels = {name: tuple(texts) for name, texts in (labels or {}).items()}
        self.currencies = dict(currencies or {})
        self.sessions = sessions
        self.notes = tuple(notes)
        self._next_time: Any = None  # known if these are the first of more bars
        self.close: Floats = self._table("close", close)
        if open is None:
            self.opened: Flags = np.broadcast_to(False, self.shape)
            self.open = top = bottom = self.close
        else:
            open = self._table("open", open)
            self.opened = read_only(~(np.isnan(open) | np.isnan(self.close)))
            self.open = self._price("open", open, self.close)
            top, bottom = np.maximum(self.open, self.close), np.minimum(self.open, self.close)
        self.has_opens = open is not None and bool(self.opened.any())
        self.high = self._price("high", high, top)
        self.low = self._price("low", low, bottom)
        self._refuse(self.high < top, "the high is below the open or the close")
        self._refuse(self.low > bottom, "the low is above the open or the close")
        self.volume: Floats = (
            np.broadcast_to(np.nan, self.shape) if volume is None else self._table("volume", volume)
        )
        self.members: Flags | None = (
            None if members is None else self._table("members", members, np.bool_)
        )
        self.share_factor: Floats | None = (
            None if share_factor is None else self._table("share_factor", share_factor)
        )
        self.extras: dict[str, Floats] = {
            name: self._table(name, values) for name, values in (extras or {}).items()
        }

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, **options: Any) -> Bars:
        """Bars from a DataFrame in any shape that `read_bars` accepts, with the same options.

        >>> import pandas as pd
        >>> bw.Bars.from_frame(pd.DataFrame({"date": week, "A": 10.0, "B": 20.0})).symbols
        ('A', 'B')
        """
        from barwise.data import bars_from_frame

        return bars_from_frame(frame, **options)

    def to_frame(self) -> pd.DataFrame:
        """A row per bar and symbol: time, symbol, open, high, low, close, volume, extras.

        >>> bars.to_frame()["close"].tolist()[:3]
        [100.0, 50.0, 102.0]
        """
        import pandas as pd

        rows, columns = np.nonzero(~np.isnan(self.close))
        tables = {name: getattr(self, name) for name in FIELDS} | self.extras
        frame = pd.DataFrame(
            {"time": self.index[rows], "symbol": np.array(self.symbols, dtype=object)[columns]}
            | {name: table[rows, columns] for name, table in tables.items()}
        )
        for name in self.labels.keys() & self.extras.keys():
            frame[name] = frame[name].map(dict(enumerate(self.labels[name])))
        return frame

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.time), len(self.symbols)

    @property
    def real_open(self) -> Floats:
        """`open`, but NaN where a bar has no open of its own."""
        return np.where(self.opened, self.open, np.nan)

    @cached_property
    def index(self) -> pd.DatetimeIndex:
        """`time` for pandas, in the market's time zone."""
        import pandas as pd

        index = pd.DatetimeIndex(self.time, name="time")
        return index.tz_localize("UTC").tz_convert(self.timezone) if self.timezone else index

    @cached_property
    def local_time(self) -> Times:
        """`time` on the market's own clock."""
        return read_only(on_clock(self.time, self.timezone))

    @cached_property
    def trading_day(self) -> Times:
        """The date that each bar counts to: that of its session, or else the local one."""
        if self.sessions:
            return read_only(self.sessions.days[self.sessions.numbers(self.time)])
        return read_only(self.local_time.astype("datetime64[D]").astype(self.time.dtype))

    @property
    def next_time(self) -> Any:
        """When the bar after the last is due: by the calendar, or else by recent weeks."""
        if self._next_time is not None:
            return self._next_time
        if self.sessions:
            return self.sessions.next_time(self.time[-1])
        return self.time[-1] + (next_time(self.local_time) - self.local_time[-1])

    @cached_property
    def bars_since_open(self) -> Indices:
        """For each bar, how many came before it in its session, by the `calendar`."""
        return read_only(self._calendar().bars_since_open(self.time))

    @cached_property
    def bars_to_close(self) -> Indices:
        """For each bar, how many are still due in its session, by the `calendar`."""
        return read_only(self._calendar().bars_to_close(self.time))

    @cached_property
    def last_close(self) -> Floats:
        """The close, carried over missing bars. NaN before a symbol's first bar."""
        return read_only(forward_filled(self.close))

    @cached_property
    def tradable(self) -> Flags:
        """Where a symbol has a bar and belongs to the universe."""
        priced = ~np.isnan(self.close)
        return read_only(priced if self.members is None else priced & self.members)

    def resample(self, period: str, stamped: str = "start") -> Bars:
        """Coarser bars, such as `"5min"`, `"1h"`, `"daily"`, `"weekly"` or `"monthly"`.

        `stamped` says whether the time of an intraday bar is its `"start"` or its `"end"`.

        >>> bars.resample("weekly").low
        array([[100.,  46.]])
        """
        from barwise.core.resampling import resample

        return resample(self, period, stamped)

    def completed(
        self, period: str, compute: Callable[[Bars], Any] | None = None, stamped: str = "start"
    ) -> Floats:
        """At each bar, the close of the latest coarser bar that is over. For `features`.

        With `compute`, its result on the coarser bars takes the place of their close:
        `bars.completed("weekly", lambda weekly: bw.sma(weekly.close, 10))`.

        A period is over at the close of its last bar, on which a `schedule` calls the strategy.

        >>> bars.completed("weekly")[:, 0]
        array([ nan,  nan,  nan,  nan, 110.])
        """
        from barwise.core.resampling import completed

        return completed(self, period, compute, stamped)

    def given(self, name: str) -> Updates:
        """The values of an extra column, each once."""
        return self.updates.get(name) or Updates.of(self[name], self.time, self.symbols)

    def totals(self, name: str) -> Floats:
        """An extra column as amounts: the sum of those that came with each bar, or NaN."""
        own = self.updates.get(name)
        return own.totals(self.time, self.symbols) if own else self[name]

    def fresh(self, name: str) -> Floats:
        """An extra column, but NaN where its value was only carried forward."""
        return np.where(np.isnan(self.totals(name)), np.nan, self[name])

    def head(self, count: int) -> Bars:
        """The first `count` bars, sharing this object's memory."""
        if count >= len(self):
            return self
        part = object.__new__(type(self))
        part.__dict__ = {
            name: value[:count] if isinstance(value, np.ndarray) or name == "index" else value
            for name, value in vars(self).items()
        }
        part.extras = {name: table[:count] for name, table in self.extras.items()}
        part.updates = {
            name: own.chosen(own.seen <= part.time[-1]) for name, own in self.updates.items()
        }
        part._next_time = self.time[count]
        return part

    def taken(self, rows: Indices, columns: Indices | None = None) -> Bars:
        """The bars at these positions on the time axis, and on the axis of symbols.

        >>> bars.taken([0, 4], [1]).close
        array([[50.],
               [46.]])
        """
        columns = np.arange(len(self.symbols)) if columns is None else columns
        cells = np.ix_(rows, columns)
        tables = {name: getattr(self, name) for name in (*FIELDS, "members", "share_factor")}
        tables["open"] = self.real_open if self.has_opens else None
        return self.replace(
            time=self.time[rows],
            symbols=[self.symbols[column] for column in columns],
            extras={name: table[cells] for name, table in self.extras.items()},
            updates=self.updates,
            **{name: table[cells] for name, table in tables.items() if table is not None},
        )

    def replace(self, **changes: Any) -> Bars:
        """These bars with some of the constructor's arguments changed. A NaN open means none.

        >>> bars.replace(open=np.where([True, False], bars.close, np.nan)).opened[0]
        array([ True, False])
        """
        names = ("time", "symbols", *FIELDS, "timezone", "members", "share_factor", "extras")
        facts = ("labels", "currencies", "sessions", "notes")
        kept = {name: getattr(self, name) for name in (*names, *facts)}
        if "open" not in changes:
            kept["open"] = self.real_open if self.has_opens else None
        extras = changes.get("extras", self.extras) or {}
        kept["updates"] = {
            name: own for name, own in self.updates.items() if extras.get(name) is self.extras[name]
        }
        changed = Bars(**kept | changes)
        changed._next_time = None if "time" in changes else self._next_time
        return changed

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, name: str) -> Floats:
        if name not in self.extras:
            if name in FIELDS:
                raise DataError(f"'{name}' is no extra column. Write bars.{name}.")
            raise DataError(f"The data has no extra column '{name}'. {suggest(name, self.extras)}")
        return self.extras[name]

    def __repr__(self) -> str:
        span = f"{show_time(self.time[0])} to {show_time(self.time[-1])}"
        return f"<Bars: {len(self):,} bars x {len(self.symbols):,} symbols, {span}>"

    def _calendar(self) -> Sessions:
        if not self.sessions:
            raise DataError("The data has no sessions. Give it a calendar, as `calendar: XNYS`.")
        return self.sessions

    def _table(self, name: str, values: ArrayLike, dtype: type = np.float64) -> AnyArray:
        try:
            table: AnyArray = np.asarray(values, dtype=dtype)
            if 0 not in table.strides:  # a broadcast series is not copied for every symbol
                table = np.ascontiguousarray(table)
        except (TypeError, ValueError) as error:
            raise DataError(f"'{name}' must hold numbers: {error}.") from error
        if table.ndim == 1:
            table = table[:, np.newaxis]
        if table.shape != self.shape:
            raise DataError(
                f"'{name}' has shape {table.shape}, but time x symbols is {self.shape}. "
                "Give a row per time and a column per symbol."
            )
        self._refuse(np.isinf(table), f"the {name} is infinite")
        return read_only(table)

    def _price(self, name: str, values: ArrayLike | None, stand_in: Floats) -> Floats:
        """A price table that is NaN exactly where the close is."""
        if values is None:
            return read_only(stand_in)
        table = self._table(name, values)
        differs = np.isnan(table) != np.isnan(self.close)
        return read_only(np.where(differs, stand_in, table)) if differs.any() else table

    def _refuse(self, wrong: Flags, problem: str) -> None:
        if wrong.any():
            row, column = np.argwhere(wrong)[0]
            raise DataError(
                f"{self.symbols[column]} on {show_time(self.time[row])}: {problem}. "
                "Correct the bar, or leave it out by making its close NaN."
            )


def _time_axis(time: ArrayLike) -> Times:
    given = np.asarray(time)
    if given.ndim != 1 or not len(given) or given.dtype.kind in "iuf":
        raise DataError("'time' must be a list of at least one date, such as numpy.datetime64.")
    try:
        axis = np.ascontiguousarray(given, dtype="datetime64[us]")
    except (TypeError, ValueError) as error:
        raise DataError(f"'time' must hold dates: {error}.") from error
    wrong = np.isnat(axis)
    wrong[1:] |= axis[1:] <= axis[:-1]
    if wrong.any():
        row = int(wrong.argmax())
        raise DataError(
            f"Times must rise, but row {row} is {show_time(axis[row])}. "
            "Sort the bars and drop repeats, or let Bars.from_frame do it."
        )
    return read_only(axis)


def _symbol_axis(symbols: Sequence[str]) -> tuple[str, ...]:
    axis = (symbols,) if isinstance(symbols, str) else tuple(map(str, symbols))
    if not axis:
        raise DataError("Bars need at least one symbol.")
    symbol, count = Counter(axis).most_common(1)[0]
    if count > 1:
        raise DataError(f"The symbol '{symbol}' is listed {count} times. Give each column its own.")
    return axis
