"""Exchange rates, from the data's columns and symbols that are named like EURUSD."""

import re
from functools import cached_property, partial

import numpy as np

from barwise.core.arrays import Floats, backward_filled
from barwise.core.bars import Bars
from barwise.core.calendar import DAY, show_time
from barwise.core.errors import DataError

MAX_AGE = 7 * DAY  # a rate is carried over holidays, and no further
_CODES = (
    "AUD|BRL|CAD|CHF|CNH|CNY|CZK|DKK|EUR|GBP|HKD|HUF|IDR|ILS|INR|JPY|KRW|MXN|MYR|NOK|NZD|PHP|PLN|"
    "RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|USD|ZAR"
)
_PAIR = re.compile(rf"(?:{_CODES}|XAG|XAU)[/_.-]?({_CODES})(?:=X)?", re.IGNORECASE)
_SUBUNITS = {"GBX": "GBP", "ILA": "ILS", "ZAC": "ZAR"}  # hundredths, in which stocks are quoted
_VENDOR_CODES = {"GBp": "GBX", "ZAc": "ZAC"}


def quote_currency(symbol: str) -> str | None:
    """JPY for USDJPY, USD/JPY or USDJPY=X. None for a symbol that is no currency pair."""
    match = _PAIR.fullmatch(symbol)
    return match[1].upper() if match else None


def stated_currency(bars: Bars, symbol: str) -> str | None:
    """The currency that a symbol's name or the data's source gives for its prices."""
    code = bars.currencies.get(symbol, "")
    code = _VENDOR_CODES.get(code, code)
    return quote_currency(symbol) or (code if code.isupper() else None)


def default_currency(bars: Bars) -> str:
    """The one in which the source says that all is priced, pairs aside. Otherwise dollars."""
    stated = {stated_currency(bars, s) for s in bars.currencies if not quote_currency(s)}
    return (stated.pop() if len(stated) == 1 else None) or "USD"


def exchange_rates(
    tables: RateTables, column: int, currency: str, account: str, first: int
) -> Floats:
    """What one unit of a symbol's `currency` is worth in the `account`'s, at each close.

    It must be known on each of the symbol's bars from `first` on.
    """
    bars, main = tables.bars, _SUBUNITS.get(currency, currency)
    rates = _Quotes(tables, column).derived(main, account)
    symbol = bars.symbols[column]
    if rates is None:
        raise DataError(
            f"{symbol} is priced in {currency} and the account is in {account}, but the data has "
            f"no rate between them. Add a column named {main}{account} or {account}{main}, or set "
            f"`currency: {main}` to keep the account in that."
        )
    is_missing = np.isnan(rates[first:]) & ~np.isnan(bars.close[first:, column])
    if is_missing.any():
        raise DataError(
            f"{symbol} has a price on {show_time(bars.local_time[first + is_missing.argmax()])}, "
            f"but there is no {main}{account} rate from the week before. Give rates for all its "
            "bars, or move start and end."
        )
    # Elsewhere nothing can be traded, and any rate will do that does not move.
    latest = np.maximum.accumulate(np.where(np.isnan(rates), 0, np.arange(len(rates))))
    rates = np.nan_to_num(backward_filled(rates[latest]), nan=1.0)
    return rates if main == currency else rates / 100


class RateTables:
    """The series that may be exchange rates. Each is read once, however many symbols need it.

    Attributes:
        names: By their letters in upper case.
    """

    def __init__(self, bars: Bars) -> None:
        self.bars = bars
        self._tables: dict[str, tuple[Floats, Floats]] = {}

    @cached_property
    def names(self) -> dict[str, str]:
        names = (*self.bars.symbols, *self.bars.extras)
        return {re.sub(r"=X$|[^A-Z]", "", name.upper()): name for name in names}

    def series(self, letters: str, column: int) -> Floats:
        bars, name, time = self.bars, self.names[letters], self.bars.time
        if name not in self._tables:
            is_extra = name in bars.extras
            table = bars.fresh(name) if is_extra else bars.close[:, [bars.symbols.index(name)]]
            self._tables[name] = table, np.fmax.reduce(table, axis=1)
        table, anywhere = self._tables[name]
        own = table[:, column if table.shape[1] > 1 else 0]
        # A rate in a price file may stand on another symbol's rows only.
        rates = np.where(own > 0, own, anywhere)
        latest = np.maximum.accumulate(np.where(rates > 0, np.arange(len(rates)), 0))
        rates = rates[latest]
        known: Floats = np.where((rates > 0) & (time - time[latest] <= MAX_AGE), rates, np.nan)
        return known


class _Quotes:
    """The rates as one symbol sees them."""

    def __init__(self, tables: RateTables, column: int) -> None:
        self._bars, self._names = tables.bars, tables.names
        self._series = partial(tables.series, column=column)

    def derived(self, base: str, quote: str) -> Floats | None:
        """The rate itself, its inverse, or a cross through a third currency."""
        if (rates := self._direct(base, quote)) is not None:
            return rates
        names = [name for name in self._names if name.startswith(base) or name.endswith(base)]
        for third in sorted(name.removeprefix(base).removesuffix(base) for name in names):
            one, other = self._direct(base, third), self._direct(third, quote)
            if one is not None and other is not None:
                return one * other
        return None

    def _direct(self, base: str, quote: str) -> Floats | None:
        if base == quote:
            return np.ones(len(self._bars))
        if base + quote in self._names:
            return self._series(base + quote)
        return 1 / self._series(quote + base) if quote + base in self._names else None
