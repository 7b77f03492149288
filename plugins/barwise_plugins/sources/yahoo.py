"""Prices from Yahoo Finance, through yfinance, kept on disk so that a run repeats offline."""

import re
import tempfile
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import quote

import numpy as np

import barwise as bw

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class YahooSource(bw.DataSource):
    """Prices from Yahoo Finance. Needs the `yahoo` extra.

    Attributes:
        symbols: Yahoo's names, as `AAPL`, `SAP.DE` or `^GSPC`.
        start: The first day. By default as early as Yahoo has.
        end: The last day, inclusive. By default the day of the download.
        interval: The length of a bar. For weeks or months, use `resample`.
        adjust: Whether to adjust for dividends. Yahoo's prices are always adjusted for splits.
        tolerance: How far outside its range, as a share of the price, a close may lie.
        columns: Another column for a role, or none, as `{adj_close: null}`.
        refresh: Whether to download again what is already in the cache.
        cache: The folder for downloads. By default the user's cache folder.
    """

    symbols: list[str] | str
    start: date | None = None
    end: date | None = None
    interval: Literal["1m", "2m", "5m", "15m", "30m", "1h", "1d"] = "1d"
    adjust: bool = True
    tolerance: float | None = None
    columns: dict[str, str | None] | None = None
    refresh: bool = False
    cache: Path | None = None

    def __post_init__(self) -> None:
        if not self.symbols:
            raise ValueError("symbols is empty. Name at least one, such as AAPL.")
        if self.start and self.end and self.start > self.end:
            raise ValueError("start is after end. Swap them.")

    def load(self) -> bw.Bars:
        import pandas as pd

        symbols = [self.symbols] if isinstance(self.symbols, str) else self.symbols
        frames = {symbol: self._cached(symbol) for symbol in symbols}
        currencies = {symbol: frame.attrs["currency"] for symbol, frame in frames.items()}
        notes = self._notes(frames)
        if len(set(currencies.values())) > 1:
            examples = {currency: symbol for symbol, currency in reversed(currencies.items())}
            named = ", ".join(f"{currency} ({examples[currency]})" for currency in sorted(examples))
            notes.append(
                f"The prices are in different currencies: {named}. "
                "A run needs their rates, as symbols like EURUSD=X or columns like EURUSD."
            )
        is_daily = self.interval == "1d"
        zones = {str(frame.index.tz) for frame in frames.values()}
        zone = zones.pop() if len(zones) == 1 else "UTC"
        for frame in frames.values():
            frame.index = (
                frame.index.tz_localize(None) if is_daily else frame.index.tz_convert(zone)
            )
        # Within a day Yahoo's Adj Close only repeats the close, so the dividends must do its job.
        unwanted = ["Capital Gains", "Repaired?"] + ([] if is_daily else ["Adj Close"])
        table = pd.concat(frames, names=["Symbol", "Date"]).drop(columns=unwanted, errors="ignore")
        bars = self._bars(table)
        if self.end:
            count = int(bars.local_time.searchsorted(np.datetime64(self.end + timedelta(days=1))))
            if not count:
                raise bw.DataError(f"Yahoo has no prices up to {self.end}. Set a later `end`.")
            bars = bars.head(count)
        return bars.replace(notes=[*bars.notes, *notes], currencies=currencies)

    def _bars(self, table: pd.DataFrame) -> bw.Bars:
        def located(text: str) -> str:
            """The user has never seen the table, so a row's number would tell nothing."""
            return re.sub(
                r"The frame, row (\d+)",
                lambda row: "{} on {:%F}".format(*table.index[int(row[1])]),
                text,
            )

        keys = {"adjust": self.adjust, "tolerance": self.tolerance, "columns": self.columns}
        try:
            bars = bw.Bars.from_frame(table, already_adjusted="splits", **keys)
        except bw.DataError as error:
            raise bw.DataError(f"In Yahoo's prices, {located(str(error))}") from None
        return bars.replace(notes=[located(note) for note in bars.notes])

    def _cached(self, symbol: str) -> pd.DataFrame:
        import pandas as pd
        from platformdirs import user_cache_path

        folder = self.cache or user_cache_path("barwise") / "yahoo"
        name = f"{quote(symbol, safe='')}_{self.interval}_{self.start}_{self.end}"
        path = folder / f"{name}_repaired.parquet"
        try:
            if self.refresh or not path.exists():
                frame = self._download(symbol)
                frame.attrs["downloaded"] = str(pd.Timestamp.now(frame.index.tz).date())
                folder.mkdir(parents=True, exist_ok=True)
                # Moved into place whole, so that a stopped run leaves no half of a file.
                with tempfile.TemporaryDirectory(dir=folder) as scratch:
                    frame.to_parquet(Path(scratch, "part"))
                    Path(scratch, "part").replace(path)
            return pd.read_parquet(path)
        except (OSError, ValueError) as error:
            raise bw.DataError(
                f"The cached prices at {path} cannot be written or read: {error}. "
                "Set `refresh: true`, or set `cache` to another folder."
            ) from None

    def _download(self, symbol: str) -> pd.DataFrame:
        try:
            import yfinance
        except ImportError:
            raise bw.DataError(
                "`source: yahoo` needs yfinance. Install barwise with its `yahoo` extra."
            ) from None

        # Without a start, yfinance gives one month. Its end is exclusive. Daily prices are fetched
        # up to today, since only the splits after `end` tell what a share was at the time.
        span: dict[str, Any] = {"start": str(self.start)} if self.start else {"period": "max"}
        # "max" counts back from the end, and Yahoo keeps intraday bars only so long before today.
        if self.start and self.end and self.interval != "1d":
            span["end"] = str(self.end + timedelta(days=1))
        try:
            ticker = yfinance.Ticker(symbol)
            # Yahoo has dividends in the wrong unit, missed splits and gains counted twice.
            frame = ticker.history(
                interval=self.interval, auto_adjust=False, actions=True, repair=True, **span
            )
        except yfinance.exceptions.YFRateLimitError:
            raise bw.DataError(
                f"Yahoo refused {symbol}: too many requests. Run again in a few minutes. "
                "What has been downloaded is kept."
            ) from None
        except Exception as error:
            raise bw.DataError(
                f"{symbol} could not be downloaded from Yahoo: {error}. Check the connection."
            ) from None
        if frame.empty:  # how yfinance reports most failures
            raise bw.DataError(
                f"Yahoo sent no prices for {symbol}. Check the symbol, the dates and the "
                "connection. Yahoo drops delisted symbols, and keeps intraday bars briefly."
            )
        facts = ticker.history_metadata
        if facts.get("instrumentType") == "CRYPTOCURRENCY":  # whose volume is the money traded
            frame["Volume"] = frame["Volume"] / frame["Close"].where(frame["Close"] > 0)
        frame.attrs = {"currency": facts.get("currency") or "unknown"}
        return frame

    def _notes(self, frames: dict[str, pd.DataFrame]) -> list[str]:
        """Whether the cache ends before the days asked for do."""
        days = {symbol: frame.attrs["downloaded"] for symbol, frame in frames.items()}
        first, last = min(days.values()), max(days.values())
        if self.end and str(self.end) < first:
            return []
        when = first if first == last else f"{first} to {last}"
        notes = [f"Yahoo's prices are as of {when}. Set `refresh: true` for newer ones."]
        if any(str(frame.index[-1].date()) == days[symbol] for symbol, frame in frames.items()):
            notes.append("The last bar was downloaded on its own day, and may be unfinished.")
        return notes
