"""What leverage and shorts cost: financing, and the watch for margin calls and ruin."""

import numpy as np

from barwise.core.bars import Bars
from barwise.core.calendar import period_numbers
from barwise.simulator.config import BrokerConfig
from barwise.simulator.ledger import Event, Ledger

FIRST_LOOK = 32
MAX_CELLS = 1 << 16


def finance(bars: Bars, config: BrokerConfig, ledger: Ledger, bar: int) -> None:
    """Charge interest and borrow fees on what was held overnight, by calendar days out of 365."""
    yesterday, today = period_numbers(bars.local_time[bar - 1 : bar + 1], "daily")
    years = int(today - yesterday) / 365
    borrowed = sum(
        abs(ledger.value(bar - 1, column))
        for column in ledger.leveraged
        if ledger.held[column] < 0 and not ledger.instruments.is_future[column]
    )
    # The proceeds of a short sale are the lender's collateral, and earn nothing.
    balance = ledger.settled_cash(bar - 1) - borrowed
    rate = config.cash_rate if balance > 0 else config.debt_rate
    ledger.charge(bar, Event.INTEREST, -balance * rate * years)
    ledger.charge(bar, Event.BORROW, borrowed * config.borrow_rate * years)


class MarginWatch:
    """Finds the next bar on which the positions held now would be in trouble."""

    def __init__(self, bars: Bars, config: BrokerConfig, ledger: Ledger) -> None:
        self._bars = bars
        self._ledger = ledger
        half_of_initial = np.array(ledger.instruments.margin) / 2
        for_stocks = config.maintenance_margin or np.minimum(half_of_initial, 0.25)
        self._rate = np.where(ledger.instruments.is_future, half_of_initial, for_stocks)
        self._per_unit = np.array(ledger.instruments.margin_per_unit) / 2
        self._look = FIRST_LOOK
        self._log_length = 0
        self._safe_until = 0

    def look(self, bar: int) -> tuple[bool, int]:
        """Whether equity is short of maintenance at this close, and when to look again."""
        ledger = self._ledger
        is_unchanged = len(ledger.log) == self._log_length
        if is_unchanged and bar < self._safe_until:
            return False, self._safe_until
        # Reach further each time that the positions have stayed as they were.
        self._log_length = len(ledger.log)
        most = MAX_CELLS // len(ledger.held)
        self._look = max(min(2 * self._look if is_unchanged else FIRST_LOOK, most), 2)

        columns = np.fromiter(ledger.held, np.intp)
        units = np.fromiter(ledger.held.values(), np.float64)
        rows = slice(bar, bar + self._look)
        closes = self._bars.last_close[rows].take(columns, axis=1)
        opens = self._bars.open[rows].take(columns, axis=1)
        opens = np.where(np.isnan(opens), closes, opens)
        opens = ledger.instruments.in_money(opens, rows, columns)
        closes = ledger.instruments.in_money(closes, rows, columns)
        maintenance = np.abs(closes) @ (np.abs(units) * self._rate[columns])
        maintenance += np.abs(units) @ self._per_unit[columns]
        is_short = closes @ units + ledger.cash < maintenance * (1 - 1e-9)
        trouble = (is_short | (opens @ units + ledger.cash <= 0))[1:].nonzero()[0]
        self._safe_until = bar + (1 + int(trouble[0]) if len(trouble) else self._look)
        return bool(is_short[0]), self._safe_until
