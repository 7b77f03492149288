"""The keys under `data`, which are also the keywords of `read_bars` and `Bars.from_frame`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from annotated_types import Interval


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
    """

    symbols: list[str] | str | None = None
    membership: Path | None = None
    calendar: str | None = None
    suspects: Literal["keep", "drop"] = "keep"
    resample: str | None = None
    stamped: Literal["start", "end"] = "start"

    @property
    def wanted(self) -> list[str] | None:
        return [self.symbols] if isinstance(self.symbols, str) else self.symbols


@dataclass(kw_only=True)
class ReadOptions(Universe):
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
        date_format: How dates are written, as `%d/%m/%Y`.
        decimal: The decimal mark.
        timezone: The market's time zone, as `America/New_York`.
        written_in: The zone of times that have no offset, as `UTC`, if it is not the market's.
        encoding: The encoding of a text file.
        sheet: The sheet of a workbook.
    """

    adjust: bool = True
    already_adjusted: Literal["nothing", "splits", "all"] | None = None
    roll: Literal["ratio", "difference"] | None = None
    tolerance: Annotated[float, Interval(ge=0, le=1)] | None = None
    columns: dict[str, str | None] | list[str] | None = None
    symbol: str | None = None
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None
    timezone: str | None = None
    written_in: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
