"""A holdings file: the cash, positions, fills and deposits of a real account."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from barwise.core.errors import DataError, suggest
from barwise.data.options import EveryRow, Join
from barwise.data.parsing.numbers import read_numbers
from barwise.data.parsing.times import read_times
from barwise.data.tables.files import file_sheet
from barwise.data.tables.names import find_column
from barwise.data.tables.sheet import Sheet
from barwise.trading.statement import ReportedFill, Statement

_COLUMNS = {
    "symbol": ["symbol", "ticker", "instrument", "asset"],
    "units": ["units", "quantity", "qty", "shares", "contracts", "position"],
    "type": ["type"],
    "price": ["price"],
    "fee": ["fee", "fees", "commission"],
    "order": ["order", "orderid", "id"],
    "date": ["date", "time", "datetime"],
}
_SIGNS = {"buy": 1, "sell": -1, "withdrawal": -1}
_TYPES = ("position", "cash", "fill", "deposit", "income", *_SIGNS)


def read_holdings(
    path: str | Path,
    date_format: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str = "utf-8",
) -> Statement:
    """A table with the columns symbol and units, in which the symbol CASH is the cash.

    >>> Path("holdings.csv").write_text("symbol,units\\nCASH,980\\nA,10") and None
    >>> statement = bw.read_holdings("holdings.csv")
    >>> statement.cash, statement.positions
    (980.0, {'A': 10.0})
    """
    path = Path(path).expanduser()
    options = EveryRow(path=path, date_format=date_format, decimal=decimal, encoding=encoding)
    rows = _Rows(file_sheet(path, options), options)
    balances: dict[str | None, float] = {}  # the cash is under None
    fills, deposits, income = [], [], []
    for row, kind in rows.kinds.items():
        units = rows.number("units", row)
        units = _SIGNS[kind] * abs(units) if kind in _SIGNS else units
        if kind in ("cash", "position"):
            symbol = None if kind == "cash" else rows.required("symbol", row)
            if symbol in balances:
                problem = f"{symbol or 'the cash'} is listed twice. Give the total in one row"
                raise rows.sheet.error(row, f"{problem}, and mark trades in a `type` column.")
            balances[symbol] = units
        elif kind in ("deposit", "withdrawal"):
            deposits.append((rows.time(row), units))
        elif kind == "income":
            income.append((rows.time(row), units))
        else:
            fee = rows.number("fee", row) if rows.text("fee", row) else 0.0
            symbol, price = rows.required("symbol", row), rows.number("price", row)
            order = rows.text("order", row)
            fills.append(ReportedFill(rows.time(row), symbol, units, price, abs(fee), order))
    if None not in balances:
        raise DataError(f"{path} does not give the cash. Add a row with the symbol CASH.")
    positions = {symbol: units for symbol, units in balances.items() if symbol and units}
    written = np.datetime64(path.stat().st_mtime_ns // 1000, "us")
    return Statement(balances[None], positions, fills, deposits, written, income)


class _Rows:
    """The cells of a sheet by the names in `_COLUMNS`. `kinds` has each row that is not empty."""

    def __init__(self, sheet: Sheet, options: Join) -> None:
        self.sheet = sheet
        self._options = options
        found = {name: find_column(sheet.headers, names) for name, names in _COLUMNS.items()}
        self._columns = {name: column for name, column in found.items() if column is not None}
        for name in ("symbol", "units"):
            if name not in self._columns:
                raise DataError(f"{sheet.source} has no column '{name}'. Begin with symbol,units.")
        if not sheet.columns:
            raise DataError(f"{sheet.source} has no rows. Add one with the symbol CASH.")
        for column in (number for number, name in enumerate(sheet.headers) if not name):
            for row in range(len(sheet.columns[column])) if column else ():
                if sheet.cell(column, row):
                    problem = "a cell has no header. Write numbers as 4210.50, or in quotes."
                    raise sheet.error(row, problem)
        numeric = [self._columns[n] for n in ("units", "price", "fee") if n in self._columns]
        self._numbers = read_numbers(sheet, numeric, [], options.decimal)
        self.kinds = {
            row: self._kind(row)
            for row in range(len(sheet.columns[0]))
            if any(self.text(name, row) for name in self._columns)
        }

    def text(self, name: str, row: int) -> str:
        return self.sheet.cell(self._columns[name], row) if name in self._columns else ""

    def required(self, name: str, row: int) -> str:
        if not (text := self.text(name, row)):
            raise self.sheet.error(row, f"'{name}' is missing. Fill it in, or remove the row.")
        return text

    def number(self, name: str, row: int) -> float:
        text = self.required(name, row)
        number = float(self._numbers[self._columns[name]].values[row])
        if not math.isfinite(number) or "%" in text:
            raise self.sheet.error(row, f"'{name}' is {text!r:.40}. Give a number.")
        return number

    def time(self, row: int) -> np.datetime64:
        """Without one, yesterday's fill that was left in the file would be booked again."""
        text = self.required("date", row)
        dated = [each for each in self.kinds if self.text("date", each)]
        if not hasattr(self, "_times"):
            cells = self.sheet.columns[self._columns["date"]].iloc[dated].reset_index(drop=True)
            only = replace(self.sheet, headers=["date"], columns=[cells])
            self._times = read_times(only, 0, None, self._options.date_format).local
        time: np.datetime64 = self._times[dated.index(row)]
        if np.isnat(time):
            raise self.sheet.error(row, f"the date is {text!r:.40}. Write it as 2024-01-31.")
        return time

    def _kind(self, row: int) -> str:
        kind = self.text("type", row).lower() or "position"
        if kind not in _TYPES:
            raise self.sheet.error(
                row, f"the type {kind!r:.40} is unknown. {suggest(kind, _TYPES)}"
            )
        is_cash = not self.text("type", row) and self.text("symbol", row).lower() == "cash"
        return "cash" if is_cash else kind
