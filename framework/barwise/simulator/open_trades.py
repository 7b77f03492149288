"""The entries of the positions that are held, read from the ledger's log only when asked for."""

from typing import NamedTuple

from barwise.simulator.ledger import FILL, Ledger


class Entry(NamedTuple):
    bar: int
    units: float
    price: float  # the average cost
    paid: float  # all money put in, less that taken out, with fees


class OpenTrades:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._by_column: dict[int, Entry] = {}
        self._read = 0  # events

    def of(self, column: int) -> Entry:
        """The entry of a column that is held."""
        if self._read < self._ledger.count:
            self.catch_up()
        return self._by_column[column]

    def profit(self, bar: int, column: int) -> float:
        return self._ledger.value(bar, column) - self.of(column).paid

    def take_up(self, bar: int, column: int, entry_bar: int, price: float, profit: float) -> None:
        """Note the past of a position that the account brought along at the close of `bar`."""
        paid = self._ledger.value(bar, column) - profit
        self._by_column[column] = Entry(entry_bar, self._ledger.held[column], price, paid)

    def forget(self, column: int) -> None:
        """Note that a position is gone with no fill."""
        self._by_column.pop(column, None)

    def catch_up(self) -> None:
        events = self._ledger.events(self._read).tolist()
        self._read = self._ledger.count
        for kind, column, bar, _, units, price, value, fee, _, position, *_ in events:
            if kind != FILL:
                continue
            old = self._by_column.pop(column, None)
            if old and old.units * position > 0:
                added = max(units / position, 0.0)
                cost = old.price + added * (price - old.price)
                self._by_column[column] = Entry(old.bar, position, cost, old.paid + value + fee)
            elif position:  # of a reversal, only the part that opens
                paid = (value + fee) * position / units
                self._by_column[column] = Entry(bar, position, price, paid)
