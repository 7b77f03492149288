"""The trades that a page lists, and the bars, fills and exits with which it draws them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from barwise.backtest.result import Result
from barwise.core.arrays import AnyArray, Flags, Floats, Indices
from barwise.report.candles import candles
from barwise.report.exit_levels import ExitLevel, ExitLevels
from barwise.report.packing import decimals_for, pack

MARGIN = 20  # bars before the entry and after the exit
MAX_BARS = 1_500  # at each end of one trade
MAX_TAG = 60


class TradeList:
    """At most `most` rows of a strategy's trades.csv: the largest losses and profits in turn.

    They count as a share of the equity. One trade of each symbol is kept before any other, so
    that the symbol can be reached.

    Attributes:
        details: By row, the fills and exits of the trades that have real bars.
    """

    def __init__(self, result: Result, most: int) -> None:
        self.history = history = result.history
        trades = result.round_trips
        self._legs, self.total = trades.legs, len(trades.column)
        bars = history.position_changes["bar"][trades.legs.rows]
        entry = bars[trades.legs.first]
        exit = np.where(trades.is_open, len(history.bars) - 1, bars[trades.legs.last])
        equity = history.capital[np.maximum(entry - 1 - history.opened, 0)]
        by_size = _extremes_first(trades.profit / np.maximum(equity, 1e-9))
        is_largest = np.zeros(self.total, bool)
        is_largest[np.unique(trades.column[by_size], return_index=True)[1]] = True
        self._trades = kept = by_size[np.sort(np.argsort(~is_largest, kind="stable")[:most])]
        self.column, self.entry, self.exit = trades.column[kept], entry[kept], exit[kept]
        self._is_open = trades.is_open[kept]
        # The table is in order of entry and then symbol.
        names = np.argsort(np.argsort(np.array(history.bars.symbols, object)))
        places = np.argsort(np.lexsort((names[trades.column], entry)))
        self._table = result.trades.iloc[places[kept]]
        self._exits = ExitLevels(history)
        self.details: dict[int, tuple[AnyArray, list[ExitLevel]]] = {}

    def __len__(self) -> int:
        return len(self._trades)

    def add_details(self, row: int, room: float) -> float:
        """Keep a trade's fills and exits if they fit. Returns the room left, or less than none."""
        legs, trade = self._legs, self._trades[row]
        own = slice(legs.first[trade], legs.last[trade] + 1)
        if (room := room - 2 * int(own.stop - own.start)) < 0:
            return room
        fills = self.history.position_changes[legs.rows[own]].records()
        fills["units"] = legs.units[own]  # a reversal's fill is shared with another trade
        levels = self._exits.of_trade(fills, bool(fills["units"][0] > 0), self._is_open[row])
        if (room := room - sum(1 + len(each.bars) for each in levels)) >= 0:
            self.details[row] = fills, levels
        return room

    def packed(self, money: int) -> dict[str, Any]:
        """`money` is the number of decimals for that."""
        table = self._table
        columns = {"column": pack(self.column), "entry": pack(self.entry)}
        columns["length"] = pack(self.exit - self.entry)
        for name in ("units", "entry_price", "exit_price"):
            values = table[name].to_numpy()
            columns[name] = pack(values, decimals_for(values))
        decimals = {"profit": money, "fees": money, "bars_held": 0, "r_multiple": 2}
        for name, count in (decimals | dict.fromkeys(("return", "mae", "mfe"), 4)).items():
            columns[name] = pack(table[name], count)
        texts = {}
        for name in ("exit_reason", "tag"):
            codes, found = table[name].factorize()
            columns[name] = pack(codes)
            texts[name] = [t if len(t) <= MAX_TAG else f"{t[:MAX_TAG]}…" for t in found]
        return {"total": self.total, "columns": columns, "texts": texts, **self._packed_details()}

    def _packed_details(self) -> dict[str, Any]:
        instruments, details = self.history.instruments, self.details
        each = [own for own, _ in details.values()]
        bar, column, price, units = (
            np.concatenate([self.history.fills[name][:0], *(own[name] for own in each)])
            for name in ("bar", "column", "price", "units")
        )
        price = instruments.traded_prices(price, bar, column)
        units = instruments.traded_units(units, bar, column)
        exits = [(row, level) for row, (_, levels) in details.items() for level in levels]
        levels = np.concatenate([[], *(level.prices for _, level in exits)])
        return {
            "fills": {
                "row": pack(np.repeat(list(details), [len(own) for own in each]), delta=True),
                "bar": pack(bar, delta=True),
                "price": pack(price, decimals_for(price), delta=True),
                "units": pack(units, decimals_for(units)),
            },
            "exits": {
                "row": pack([row for row, _ in exits], delta=True),
                "isStop": pack([level.is_stop for _, level in exits]),
                "last": pack([level.last for _, level in exits]),
                "count": pack([len(level.bars) for _, level in exits]),
                "bar": pack(np.concatenate([[], *(level.bars for _, level in exits)]), delta=True),
                "price": pack(levels, decimals_for(levels), delta=True),
            },
        }


def _extremes_first(profits: Floats) -> Indices:
    """The worst, the best, the next worst and so on. By size, stopped losses would come last."""
    ranks = np.argsort(np.argsort(profits, kind="stable"))
    from_end = np.where(profits < 0, ranks, len(profits) - 1 - ranks)
    return np.lexsort((profits, from_end))


def choose_details(lists: Sequence[TradeList], room: float, real: dict[int, Flags]) -> float:
    """Give real bars to the largest trades of each list in turn, and mark those bars in `real`.

    Room is counted in bars. What is left of it is returned.
    """
    for row in range(max(map(len, lists), default=0)):
        if room < MARGIN:
            break
        for own in (each for each in lists if row < len(each)):
            is_real, entry, exit = real[int(own.column[row])], own.entry[row], own.exit[row]
            middle = min(entry + MAX_BARS, exit)
            ends = (
                is_real[max(entry - MARGIN, 0) : middle],
                is_real[max(exit - MAX_BARS, middle) : exit + MARGIN + 1],
            )
            needed = sum(len(end) - int(np.count_nonzero(end)) for end in ends)
            if (left := own.add_details(row, room - needed)) >= 0:
                room, ends[0][:], ends[1][:] = left, True, True
    return room


def prices_for(
    lists: Sequence[TradeList], last: TradeList, real_bars: float, merged_bars: float
) -> dict[int, dict[str, Any]]:
    """By column, for each symbol in the lists. `last` gets only the room that the others leave."""
    history = last.history
    count, start = len(history.bars), max(history.first - MARGIN, 0)
    columns = np.unique(np.concatenate([own.column for own in (*lists, last)]))
    real: dict[int, Flags] = defaultdict(lambda: np.zeros(count, bool))
    choose_details([last], choose_details(lists, real_bars, real), real)
    step = int(len(columns) * (count - start) / merged_bars) + 1
    return {c: candles(history, c, start, real[c], step) for c in columns.tolist()}
