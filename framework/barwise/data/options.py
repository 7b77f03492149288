"""The keys under `data`, which are also the keywords of `read_bars` and `Bars.from_frame`."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from annotated_types import Interval

from barwise.core.errors import SettingError

_LENGTH = re.compile(r"\d{1,5} (second|minute|hour|day|week|month)s?|\d{1,3} years?")


@dataclass(kw_only=True)
class Format:
    """How a table is written.

    Attributes:
        date_format: How dates are written, as `%d/%m/%Y`.
        decimal: The decimal mark.
        encoding: The encoding of a text file.
        sheet: The sheet of a workbook.
    """

    columns: Any = None
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8"
    sheet: str | None = None


@dataclass(kw_only=True)
class Join(Format):
    """A side file, whose columns become extra columns of the bars.

    >>> Path("rates.csv").write_text("date,rate\\n2024-01-02,5.3") and None
    >>> bw.Bars.from_frame(bars.to_frame(), join=[{"path": "rates.csv"}])["rate"][:3, 0]
    array([nan, 5.3, 5.3])

    Attributes:
        path: The file.
        frame: A pandas DataFrame in place of the file.
        lag: How long after its time a value became known, as `1 day`.
        max_age: How long it is seen from then on, as `400 days`. By default until the next one.
        columns: The column for `time`, `clock`, `symbol`, `name`, `value` or `period`.
        where: The text that a row must have in a column, as `{Exchange: binance}`.
        keep: The columns to join. By default all.
        prefix: What goes before the name of each.
        timezone: The zone of times that have no offset. By default the market's.
    """

    path: Path | None = None
    frame: Any = None
    lag: str | None = None
    max_age: str | None = None
    columns: dict[str, str | None] = field(default_factory=dict)
    where: dict[str, str] = field(default_factory=dict)
    keep: list[str] | None = None
    prefix: str = ""
    timezone: str | None = None

    def __post_init__(self) -> None:
        if (self.path is None) == (self.frame is None):
            raise SettingError(("path",), "give the path of a file, or else a `frame`.")
        for key, length in (("lag", self.lag), ("max_age", self.max_age)):
            if length is not None and not _LENGTH.fullmatch(length):
                problem = f"{length!r:.40} is not a length of time. Give one such as 2 hours, "
                raise SettingError((key,), problem + "1 day or 3 months.")


class EveryRow(Join):
    """A table in which a row with no number is a mistake to report, and not a remark."""


@dataclass(kw_only=True)
class Universe:
    """The keys that work with every source.

    Attributes:
        symbols: The symbols to keep.
        membership: A file of symbol, start and end: when each could be held.
        calendar: The exchange whose sessions the bars keep, as `XNYS`, or `FX`.
        suspects: Whether to `keep` or `drop` the prices that look like errors in the data.
        resample: A coarser bar: `5min`, `1h`, `daily`, `weekly`, `monthly` and so on.
        stamped: Whether a bar's time is its start or its end, for `resample` and mixed periods.
        join: Side files, each as `{path: rates.csv, lag: 1 day}`.
    """

    symbols: list[str] | str | None = None
    membership: Path | None = None
    calendar: str | None = None
    suspects: Literal["keep", "drop"] = "keep"
    resample: str | None = None
    stamped: Literal["start", "end"] = "start"
    join: list[dict[str, Any]] | None = None

    @property
    def wanted(self) -> list[str] | None:
        return [self.symbols] if isinstance(self.symbols, str) else self.symbols


@dataclass(kw_only=True)
class ReadOptions(Universe, Format):
    """How to read a table of prices. Most files need none of these.

    >>> bw.ReadOptions(columns={"close": "Last"}, decimal=",").adjust
    True

    Attributes:
        adjust: Whether to adjust for splits, dividends and rolls, where the table has them.
        already_adjusted: What the closes include, in a table of actions with no adjusted close.
        roll: How to adjust for a roll-gap column. By default `ratio`, unless prices reach zero.
        tolerance: How far outside its range, as a share of the price, an open or close may lie
            and be mended. By default 0.02.
        columns: The column for each role, as `{close: Last}`, or a name for every column.
        symbol: The name of a table's only series. By default the name of its file.
        timezone: The market's time zone, as `America/New_York`.
        written_in: The zone of times that have no offset, as `UTC`, if it is not the market's.
    """

    adjust: bool = True
    already_adjusted: Literal["nothing", "splits", "all"] | None = None
    roll: Literal["ratio", "difference"] | None = None
    tolerance: Annotated[float, Interval(ge=0, le=1)] | None = None
    columns: dict[str, str | None] | list[str] | None = None
    symbol: str | None = None
    timezone: str | None = None
    written_in: str | None = None
