"""Rates and amounts that are given as a number, or as the name of one of the data's columns."""

from functools import cached_property

import numpy as np

from barwise.core.arrays import Floats, Times, forward_filled
from barwise.core.bars import Bars
from barwise.core.calendar import show_time
from barwise.core.errors import DataError, suggest


class Rates:
    """A number, or an extra column of the data. A value holds until the column's next one.

    >>> fees = bars.replace(extras={"fee": [[0.01, 0.2]] + [[np.nan, np.nan]] * 4})
    >>> bw.Rates(fees, "fee").at(3, column=1), bw.Rates(fees, 0.05).at(3)
    (0.2, 0.05)
    """

    def __init__(self, bars: Bars, rate: float | str) -> None:
        self._bars, self._rate = bars, rate
        if isinstance(rate, str):
            given = column_named(bars, rate)
            self._table = forward_filled(given)
            known = np.abs(given[~np.isnan(given)])
            if len(known) and np.median(known) >= 1:  # a few borrow fees do exceed 100%
                raise self._in_percent()

    def at(self, bar: int, column: int | None = None) -> float:
        """The rate known at a close, for one symbol or for the account as a whole."""
        if not isinstance(self._rate, str):
            return self._rate
        rate: float = self._common.item(bar) if column is None else self._table.item(bar, column)
        if rate != rate:
            whose = "" if column is None else f" for {self._bars.symbols[column]}"
            raise DataError(
                f"The column '{self._rate}' has no value{whose} by "
                f"{show_time(self._bars.local_time[bar])}. Give one from then on, or start later."
            )
        return rate

    def since(self, bar: int) -> Floats:
        """The account's rate at each close from `bar` on."""
        rate = self.at(bar)
        if isinstance(self._rate, str):
            return self._common[bar:]
        return np.full(len(self._bars) - bar, rate)

    def as_of(self, times: Times, column: int) -> Floats:
        """A symbol's latest rate at each of these times, which need not be those of bars."""
        if not isinstance(self._rate, str):
            return np.full(len(times), self._rate)
        given = self._bars.given(self._rate)
        if given.symbols is not None:
            given = given.chosen(given.columns(self._bars.symbols) == column)
        rates: Floats = np.append(np.nan, given.values)[given.time.searchsorted(times, "right")]
        return rates

    @cached_property
    def _common(self) -> Floats:
        rates = forward_filled(one_series(self._bars, str(self._rate), self._bars[str(self._rate)]))
        if (np.abs(rates) >= 1).any():
            raise self._in_percent()
        return rates

    def _in_percent(self) -> DataError:
        return DataError(
            f"The column '{self._rate}' holds rates of 100% or more, so it seems to be in percent. "
            "Divide it by 100: 5% is 0.05."
        )


def column_named(bars: Bars, name: str) -> Floats:
    if name not in bars.extras:
        raise DataError(
            f"'{name}' is neither a number nor a column of the data. {suggest(name, bars.extras)}"
        )
    return bars.extras[name]


def one_series(bars: Bars, name: str, table: Floats) -> Floats:
    """A column that belongs to the account, on the rows of any or all of the symbols."""
    series: Floats = np.fmax.reduce(table, axis=1)
    if (differs := series > np.fmin.reduce(table, axis=1)).any():
        raise DataError(
            f"The column '{name}' is for the whole account, but differs between symbols on "
            f"{show_time(bars.local_time[differs.argmax()])}. Give one value for each date."
        )
    return series
