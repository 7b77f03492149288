"""What happened in a simulation, read from the ledger's events."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from barwise.core.arrays import Floats, Indices
from barwise.core.bars import Bars
from barwise.simulator.events import Events
from barwise.simulator.ledger import CHARGES, FILL, Event
from barwise.simulator.order_log import OrderColumns, OrderLog
from barwise.trading.instruments import Instruments
from barwise.trading.orders import Order, Terms

NO_TERMS = Terms()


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
        events: The ledger's log, in order.
        slippage_kinds: The name of each of an event's `slippage_parts`.
        ambiguous_bars: How many bars of a symbol could not tell which of two prices came first.
        tables: The rows that the strategy recorded, each with its bar.
    """

    bars: Bars
    opened: int
    first: int
    starting_cash: float
    instruments: Instruments
    events: Events
    slippage_kinds: Sequence[str]
    order_log: OrderLog
    ambiguous_bars: int
    ruined_at: int | None
    forecasts: Forecasts | None
    tables: Mapping[str, Sequence[tuple[int, Mapping[str, Any]]]]

    @cached_property
    def orders(self) -> list[Order]:
        """All as objects, which takes a microsecond each. `order_columns` is quicker."""
        return list(self.order_log.values())

    @cached_property
    def order_columns(self) -> OrderColumns:
        return self.order_log.columns()

    @property
    def orders_with_terms(self) -> list[Order]:
        """Those that have a limit, a stop or a bracket, by id."""
        objects = self.order_log.objects.values()
        return sorted((order for order in objects if order.terms != NO_TERMS), key=lambda o: o.id)

    @cached_property
    def _kinds(self) -> set[int]:
        kinds = self.events["kind"]
        if not np.count_nonzero(kinds):  # a tenth of the time of counting them
            return {FILL} if len(kinds) else set()
        return set(np.bincount(kinds).nonzero()[0].tolist())

    def of_kind(self, *kinds: Event) -> Events:
        if self._kinds <= set(kinds):
            return self.events
        rows = np.isin(self.events["kind"], kinds) if self._kinds & set(kinds) else slice(0)
        return self.events[rows]

    @cached_property
    def fills(self) -> Events:
        return self.of_kind(FILL)

    @cached_property
    def position_changes(self) -> Events:
        return self.of_kind(FILL, Event.OPENING)

    @cached_property
    def by_symbol(self) -> tuple[Indices, Events, Indices]:
        """`position_changes` by column: their rows, the events, and where each column's end."""
        changes, count = self.position_changes, len(self.bars.symbols)
        if count == 1:
            return np.arange(len(changes)), changes, np.array([len(changes)])
        columns = changes["column"].astype(np.min_scalar_type(count))  # for a radix sort
        rows = columns.argsort(kind="stable")
        return rows, changes[rows], np.bincount(columns, minlength=count).cumsum()

    @cached_property
    def costs(self) -> dict[str, float]:
        """Money paid, by kind. Interest earned is negative."""
        costs = {"commission": float(self.fills["fee"].sum())}
        if self.fills["slippage"].any():
            totals = self.fills["slippage_parts"].sum(axis=0).tolist()
            costs |= zip(self.slippage_kinds, totals, strict=True)
        for name, charge in CHARGES.items():
            if charge in self._kinds:
                costs[name] = float(self.of_kind(charge)["fee"].sum())
        return costs

    @property
    def equity(self) -> Floats:
        return self._curves[0]

    @property
    def gross_exposure(self) -> Floats:
        """The worth of all positions, long and short alike, in money."""
        return self._curves[1]

    @cached_property
    def deposits(self) -> Events:
        """The money paid in is minus their `value`."""
        return self.of_kind(Event.DEPOSIT)

    @property
    def is_emptied(self) -> bool:
        """Whether it was a withdrawal that ended the account."""
        return self.ruined_at is not None and bool(self.events["kind"][-1] == Event.DEPOSIT)

    @cached_property
    def capital(self) -> Floats:
        """Equity from the bar on which the account opened: the base of every return."""
        if self.opened < self.first:
            return np.append(self.starting_cash, self.equity)
        if self.equity[0] == self.starting_cash:
            return self.equity
        return np.append(self.starting_cash, self.equity[1:])  # the first close's costs count

    @cached_property
    def returns(self) -> Floats:
        """The return of each bar after `opened`, without deposits. Zero once it is ruined."""
        returns = over_equity(np.diff(self.capital), self.capital[:-1])
        if len(self.deposits):
            returns += self.per_return(self.deposits, self.deposits["value"])
        return returns

    @cached_property
    def curve(self) -> Floats:
        """What the starting cash grew to by `returns`. Without deposits, that is `capital`."""
        if not len(self.deposits):
            return self.capital
        return np.cumprod(np.append(self.starting_cash, 1 + self.returns))

    @property
    def growth(self) -> Floats:
        """`curve` at each scored close. Without deposits, that is `equity`."""
        if not len(self.deposits):
            return self.equity
        return np.append(self.equity[: self.opened + 1 - self.first], self.curve[1:])

    def per_return(self, events: Events, amounts: Floats) -> Floats:
        """Amounts of money of some events, summed by bar like `returns`, over equity."""
        before = self.capital[:-1]
        totals = np.bincount(events["bar"], amounts, len(self.bars)).astype(float, copy=False)
        later = totals[self.opened + 1 :]
        later[:1] += totals[self.opened]  # the costs of the first close count in the first return
        return over_equity(later, before)

    @property
    def gross_returns(self) -> Floats:
        """`returns` with each bar's costs added back."""
        gross = self.per_return(self.events, self.events["fee"] + self.events["slippage"])
        gross += self.returns
        return gross

    def traded(self) -> Floats:
        """The value traded, over equity, for each return."""
        fills, sizes = self.fills, self.fills["value"]
        if self.instruments.varies:
            cells = fills["bar"], fills["column"]
            sizes = fills["units"] * self.instruments.notionals(fills["price"], *cells)
        return self.per_return(fills, np.abs(sizes))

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
        """Each position's share of the equity at each scored close, negative if it is short."""
        rows, sizes = slice(self.first, None), self.positions()
        sizes *= np.nan_to_num(
            self.instruments.notionals(self.bars.last_close[rows], rows, slice(None))
        )
        return over_equity(sizes, self.equity[:, np.newaxis])

    def paid_for(self) -> Floats:
        """The share of the equity that stock takes up, at each scored close.

        Short sales count against it only if their proceeds earn interest.
        """
        paid = np.zeros(len(self.equity))
        least = -np.inf if Event.SHORT_REBATE in self._kinds else 0
        for column, rows, worth in self._worths(self.instruments.values):
            if not self.instruments.is_future[column]:
                paid[rows] += worth.clip(least)
        return over_equity(paid, self.equity)

    @cached_property
    def _curves(self) -> tuple[Floats, Floats]:
        bars = self.events["bar"]
        is_last = np.ones(len(bars), bool)  # of its bar
        np.not_equal(bars[:-1], bars[1:], out=is_last[:-1])
        changes = np.concatenate([[self.first], bars[is_last], [len(self.bars)]])
        cash = np.concatenate([[self.starting_cash], self.events["cash"][is_last]])
        equity = cash.repeat(changes[1:] - changes[:-1])
        gross, varies = np.zeros(len(equity)), self.instruments.varies
        for _, rows, worth in self._worths(self.instruments.values):
            equity[rows] += worth
            if not varies:
                gross[rows] += np.abs(worth, out=worth)
        for _, rows, size in self._worths(self.instruments.notionals) if varies else ():
            gross[rows] += np.abs(size)
        return equity, gross

    def _worths(
        self, per_unit: Callable[[Floats, slice, int], Floats]
    ) -> Iterator[tuple[int, slice, Floats]]:
        """`_holdings` in money."""
        for column, rows, units in self._holdings():
            bars = slice(self.first + rows.start, self.first + rows.stop)
            units *= per_unit(self.bars.last_close[bars, column], bars, column)
            yield column, rows, units

    def _holdings(self) -> Iterator[tuple[int, slice, Floats]]:
        """For each traded symbol, by name: its column, the scored rows it spans, and its units."""
        _, changes, ends = self.by_symbol
        bars, positions, stops = changes["bar"], changes["position"], ends.tolist()
        for column in sorted(range(len(stops)), key=self.bars.symbols.__getitem__):
            if (start := stops[column - 1] if column else 0) == (stop := stops[column]):
                continue
            # A position lasts until the symbol's next fill. Its last one lasts to the end, if open.
            own, lengths = bars[start:stop], np.empty(stop - start, np.intp)
            np.subtract(own[1:], own[:-1], out=lengths[:-1])
            until = len(self.bars) if positions.item(stop - 1) else own.item(-1)
            lengths[-1] = until - own.item(-1)
            rows = slice(own.item(0) - self.first, until - self.first)
            yield column, rows, positions[start:stop].repeat(lengths)
