"""The watch for margin calls and ruin."""

import numpy as np

from barwise.core.bars import Bars
from barwise.simulator.config import BrokerConfig
from barwise.simulator.ledger import Ledger

FIRST_LOOK = 32
FIRST_CELLS = 1 << 10
MAX_CELLS = 1 << 16


class MarginWatch:
    """Finds the next bar on which the positions held now would be in trouble."""

    def __init__(self, bars: Bars, config: BrokerConfig, ledger: Ledger) -> None:
        self._bars = bars
        self._ledger = ledger
        # Maintenance as a share of the initial margin.
        stock_rate = config.maintenance_margin or min(0.5 / config.leverage, 0.25)
        self._share = np.where(ledger.instruments.is_future, 0.5, stock_rate * config.leverage)
        self._look = FIRST_LOOK
        self._event_count = 0
        self._safe_until = 0

    def look(self, bar: int) -> tuple[bool, int]:
        """Whether equity is short of maintenance at this close, and when to look again."""
        ledger = self._ledger
        is_unchanged = ledger.count == self._event_count
        if is_unchanged and bar < self._safe_until:
            return False, self._safe_until
        # Reach further each time that the positions have stayed as they were.
        self._event_count = ledger.count
        columns, units = ledger.holdings()
        further = 2 * self._look if is_unchanged else min(FIRST_LOOK, FIRST_CELLS // len(columns))
        self._look = max(min(further, MAX_CELLS // len(columns)), 2)

        rows = slice(bar, bar + self._look)
        bars, instruments = self._bars, ledger.instruments
        closes = bars.last_close[rows].take(columns, axis=1)
        lows, highs = bars.low[rows].take(columns, axis=1), bars.high[rows].take(columns, axis=1)
        worst = np.where(units > 0, np.fmin(lows, closes), np.fmax(highs, closes))
        least = instruments.values(worst, rows, columns) @ units + ledger.cash
        equity = instruments.values(closes, rows, columns) @ units + ledger.cash
        margins = instruments.margins(closes, rows, columns)
        is_short = equity < margins @ (np.abs(units) * self._share[columns]) * (1 - 1e-9)
        trouble = (is_short | (least <= 1e-9 * abs(ledger.cash)))[1:].nonzero()[0]
        self._safe_until = bar + (1 + int(trouble[0]) if len(trouble) else self._look)
        return bool(is_short[0]), self._safe_until
