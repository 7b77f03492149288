"""What happened in a simulation, with the curves rebuilt from the ledger's log."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from barwise.arrays import AnyArray, Floats, Indices
from barwise.bars import Bars
from barwise.simulation.ledger import NO_COLUMN
from barwise.simulation.orders import Order


def over_equity(amounts: Floats, equity: Floats) -> Floats:
    """Divide `amounts` by `equity` in place. Once nothing is left, the result is zero."""
    amounts /= (
        equity if not len(equity) or equity.min() > 0 else np.where(equity > 0, equity, np.inf)
    )
    return amounts


@dataclass(frozen=True)
class Forecasts:
    """`prices[i]` was said at the close of bar `made[i]` about bar `due[i]`.

    `due` is one short where the last forecast is about a bar that has not come.
    """

    made: Indices
    due: Indices
    prices: Floats


@dataclass(frozen=True)
class History:
    """Bars are counted from the start of `bars`. Curves cover the scored ones, `first` onwards.

    Attributes:
        opened: The bar at whose close the account opened: `first`, or the one before it.
        log: The ledger's entries, fills and financing charges, in order.
        costs: Money paid, by kind.
        ambiguous_bars: How many bars of a symbol could not tell which of two prices came first.
        tables: The rows that the strategy recorded, each with its bar.
    """

    bars: Bars
    opened: int
    first: int
    starting_cash: float
    multiplier: Floats
    log: AnyArray
    orders: Sequence[Order]
    costs: Mapping[str, float]
    ambiguous_bars: int
    ruined_at: int | None
    forecasts: Forecasts | None
    tables: Mapping[str, Sequence[tuple[int, Mapping[str, Any]]]]

    @cached_property
    def fills(self) -> AnyArray:
        is_fill = self.log["column"] != NO_COLUMN
        fills: AnyArray = self.log if is_fill.all() else self.log[is_fill]
        return fills

    @property
    def equity(self) -> Floats:
        return self._curves[0]

    @property
    def gross_exposure(self) -> Floats:
        """The worth of all positions, long and short alike, in money."""
        return self._curves[1]

    @cached_property
    def curve(self) -> Floats:
        """Equity from the bar on which the account opened: the base of every return."""
        if self.opened < self.first:
            return np.append(self.starting_cash, self.equity)
        if self.equity[0] == self.starting_cash:
            return self.equity
        return np.append(self.starting_cash, self.equity[1:])  # the first close's costs count

    @cached_property
    def returns(self) -> Floats:
        """The return of each bar after `opened`. Zero once the account is ruined."""
        return over_equity(np.diff(self.curve), self.curve[:-1])

    def per_return(self, entries: AnyArray, amounts: Floats) -> Floats:
        """Amounts of money of some log entries, summed by bar like `returns`, over equity."""
        before = self.curve[:-1]
        steps = np.maximum(entries["bar"] - self.opened - 1, 0)
        totals = np.bincount(steps, amounts, len(before))[: len(before)]
        return over_equity(totals.astype(np.float64, copy=False), before)

    @property
    def gross_returns(self) -> Floats:
        """`returns` with each bar's costs added back."""
        gross = self.per_return(self.log, self.log["fee"] + self.log["slippage"])
        gross += self.returns
        return gross

    def traded(self) -> Floats:
        """The value traded, over equity, for each return."""
        fills = self.fills
        value = np.abs(fills["units"] * fills["price"]) * self.multiplier[fills["column"]]
        return self.per_return(fills, value)

    def exposure(self) -> Floats:
        """Gross exposure over equity at each scored close."""
        return over_equity(self.gross_exposure.copy(), self.equity)

    def positions(self) -> Floats:
        """Units held at each scored close, time x symbol."""
        positions = np.zeros((len(self.bars) - self.first, len(self.bars.symbols)))
        for column, rows, units in self._holdings():
            positions[rows, column] = units
        return positions

    def weights(self) -> Floats:
        """Each position's signed worth over equity at each scored close, time x symbol."""
        weights = self.positions()
        weights *= np.nan_to_num(self.bars.last_close[self.first :]) * self.multiplier
        return over_equity(weights, self.equity[:, np.newaxis])

    @cached_property
    def _curves(self) -> tuple[Floats, Floats]:
        changes = np.concatenate([[self.first], self.log["bar"], [len(self.bars)]])
        equity = np.repeat(np.append(self.starting_cash, self.log["cash"]), np.diff(changes))
        gross = np.zeros(len(equity))
        prices = self.bars.last_close[self.first :]
        for column, rows, worth in self._holdings():
            worth *= prices[rows, column]
            if self.multiplier[column] != 1:
                worth *= self.multiplier[column]
            equity[rows] += worth
            gross[rows] += np.abs(worth, out=worth)
        return equity, gross

    def _holdings(self) -> Iterator[tuple[int, slice, Floats]]:
        """For each traded symbol, by name: its column, the scored rows it spans, and its units."""
        order = np.argsort(self.fills["column"], kind="stable")
        columns, bars, positions = (
            self.fills[name][order] for name in ("column", "bar", "position")
        )
        traded, starts = np.unique(columns, return_index=True)
        stops = np.append(starts[1:], len(columns))[: len(starts)]
        # A position lasts until the symbol's next fill. Its last one lasts to the end, if open.
        until = np.roll(bars, -1)
        until[stops - 1] = np.where(positions[stops - 1], len(self.bars), bars[stops - 1])
        lengths = until - bars
        spans = zip(traded.tolist(), starts.tolist(), stops.tolist(), strict=True)
        for column, start, stop in sorted(spans, key=lambda span: self.bars.symbols[span[0]]):
            rows = slice(bars[start] - self.first, until[stop - 1] - self.first)
            yield column, rows, positions[start:stop].repeat(lengths[start:stop])
