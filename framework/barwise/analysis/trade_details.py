"""What the table of trades says beyond their profit. A run's metrics need none of it."""

from bisect import bisect_right
from typing import Any

import numpy as np

from barwise.analysis.trades import Trades
from barwise.core.arrays import AnyArray, Flags, Floats, Indices
from barwise.simulator.events import Events
from barwise.simulator.history import History
from barwise.trading.orders import AT_CLOSE, MARKET, TARGET


class TradeDetails:
    """Each figure has one element per trade."""

    def __init__(self, history: History, trades: Trades) -> None:
        self._history, self._trades, self._legs = history, trades, trades.legs
        self._fills = history.position_changes[trades.legs.rows]
        self._orders = history.order_columns
        self._adds = trades.legs.units * trades.legs.position > 0
        self._cells = self._fills["bar"], self._fills["column"]
        self._entries, self._exits = self._fills[trades.legs.first], self._fills[trades.legs.last]
        self.entry_bar: Indices = self._entries["bar"]
        self.exit_bar: Indices = np.where(trades.is_open, len(history.bars) - 1, self._exits["bar"])
        self.entry_order: Indices = self._entries["order"]

    def as_traded(self) -> dict[str, Floats]:
        """All the shares that were added, and the average prices of those added and removed."""
        legs, instruments, column = self._legs, self._history.instruments, self._trades.column
        shares = instruments.traded_units(legs.units, *self._cells)
        worth = shares * instruments.traded_prices(self._fills["price"], *self._cells)
        held = instruments.traded_units(legs.position[legs.last], -1, column)
        close = instruments.traded_prices(self._history.bars.last_close[-1, column], -1, column)
        added, removed = legs.total(shares * self._adds), legs.total(shares * ~self._adds) - held
        return {
            "units": added,
            "entry_price": _over(legs.total(worth * self._adds), added),
            "exit_price": _over(legs.total(worth * ~self._adds) - held * close, removed),
        }

    def exit_reason(self) -> AnyArray:
        """The kind of the order that closed the trade. Empty while it is open."""
        closing = np.where(self._trades.is_open, -1, self._exits["order"])
        return self._orders.texts_of("kind", closing)

    def returns(self) -> Floats:
        """The profit over the size, in money, of all that was added."""
        sizes = self._history.instruments.notionals(self._fills["price"], *self._cells)
        added = self._legs.total(np.abs(self._legs.units) * sizes * self._adds)
        return _over(self._trades.profit, added)

    def bars_held(self) -> Indices:
        """The symbol's own bars after that of the entry."""
        counts = np.cumsum(~np.isnan(self._history.bars.close), axis=0, dtype=np.int32)
        column = self._trades.column
        return (counts[self.exit_bar, column] - counts[self.entry_bar, column]).astype(np.intp)

    def excursions(self) -> tuple[Floats, Floats]:
        """The worst and the best move from the first fill's price, as a share of that price.

        Of a bar that was held in part, only the prices count that were certainly seen.
        """
        bars, legs, column = self._history.bars, self._legs, self._trades.column
        entry, exit, price = self.entry_bar, self.exit_bar, self._fills["price"]
        is_held_to_close = self._trades.is_open | self._is_at_close(self._exits)
        start, stop = entry + ~self._is_at_open(self._entries), exit + is_held_to_close
        is_overnight = exit > entry
        seen = [
            np.where(is_overnight | is_held_to_close, bars.close[entry, column], np.nan),
            np.where(is_overnight & bars.opened[exit, column], bars.open[exit, column], np.nan),
        ]
        first = self._entries["price"]
        size = np.abs(first - self._history.instruments.shifts(entry, column))
        moves = []
        for extreme, table in ((np.fmin, bars.low), (np.fmax, bars.high)):
            whole_bars = _over_spans(extreme, table, column, start, stop)
            reached = extreme.reduce([whole_bars, extreme.reduceat(price, legs.first), *seen])
            moves.append(np.sign(legs.units[legs.first]) * _over(reached - first, size))
        return np.minimum(*moves) + 0.0, np.maximum(*moves) + 0.0  # no negative zeros

    def r_multiple(self) -> Floats:
        """The profit over what the trade's first stop put at risk, when that was placed."""
        legs = self._legs
        placed, level = self._first_stops().repeat(legs.last - legs.first + 1, axis=1)
        points = legs.units * (self._fills["price"] - level)
        at_risk = self._history.instruments.in_money(points, *self._cells)
        risk = legs.total(np.where(self._fills["bar"] <= placed, at_risk, 0.0))
        return _over(self._trades.profit, risk.clip(0))

    def _first_stops(self) -> Floats:
        """The bar on which each trade's first stop was placed, and its level. NaN without one."""
        legs, found = self._legs, np.full((2, len(self.entry_bar)), np.nan)
        orders = self._history.orders_with_terms
        if not (stops := [o for o in orders if o.reduce_only and o.first_terms.stop is not None]):
            return found
        trade_of = np.arange(len(legs.first)).repeat(legs.last - legs.first + 1)[self._adds]
        added = zip(
            *(self._fills[name][self._adds].tolist() for name in ("order", "bar")), strict=True
        )
        by_entry = dict(zip(added, trade_of.tolist(), strict=True))
        begun = list(zip(self._trades.column.tolist(), self.entry_bar.tolist(), strict=True))
        for order in reversed(stops):
            level = order.first_terms.stop
            latest = bisect_right(begun, (order.column, order.bar)) - 1
            trade = by_entry.get((order.parent, order.bar), latest)
            if trade < 0 or begun[trade][0] != order.column:
                continue
            is_held = self._trades.is_open[trade] or order.bar < self.exit_bar[trade]
            if (is_held or order.parent is not None) and (
                order.units * legs.units[legs.first[trade]] < 0
            ):
                found[:, trade] = order.bar, level
        return found

    def _is_at_close(self, fills: Events) -> Flags:
        """By an order for the close, under `fill: close`, or for want of an open."""
        bars, cells = self._history.bars, (fills["bar"], fills["column"])
        is_ordered = fills["order"] >= 0
        rows, asked = self._orders.rows_of(fills["order"][is_ordered]), ~is_ordered
        kinds, is_same_bar = self._orders.kind[rows], self._orders.bar[rows] == cells[0][is_ordered]
        asked[is_ordered] = np.isin(kinds, list(AT_CLOSE)) | (
            np.isin(kinds, [MARKET, TARGET]) & is_same_bar
        )
        is_at_close: Flags = ~bars.opened[cells] & self._met(fills, bars.close)
        is_at_close |= asked
        return is_at_close

    def _is_at_open(self, fills: Events) -> Flags:
        return self._met(fills, self._history.bars.open) & ~self._is_at_close(fills)

    def _met(self, fills: Events, prices: Floats) -> Flags:
        """Whether the market stood at these prices, given that a fill's own includes slippage."""
        cells = fills["bar"], fills["column"]
        slipped = fills["slippage"] / self._history.instruments.in_money(fills["units"], *cells)
        return np.asarray(np.isclose(fills["price"] - slipped, prices[cells], rtol=1e-12))


def _over(amounts: Floats, sizes: Floats) -> Floats:
    return amounts / np.where(sizes != 0, sizes, np.nan)


def _over_spans(extreme: Any, table: Floats, column: Indices, start: Indices, stop: Indices) -> Any:
    """The extreme of each `table[start:stop, column]`. NaN where that is empty."""
    edges = np.column_stack([start, stop]) + len(table) * column[:, np.newaxis]
    found = extreme.reduceat(np.append(table.T, np.nan), edges.ravel())[::2]
    return np.where(start < stop, found, np.nan)
