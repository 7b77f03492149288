"""Futures in whole contracts, so that an account earns on what its tickets show."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from barwise.core.arrays import Indices
from barwise.core.bars import ROLL_GAP, Bars
from barwise.forward.resuming.adjusting import set_position
from barwise.forward.tickets.broker_terms import BrokerTerms
from barwise.simulator.broker import NEVER, SimulatedBroker
from barwise.simulator.config import BrokerConfig


def contracts_of(config: BrokerConfig) -> set[str]:
    """The symbols that have a multiplier."""
    return {symbol for symbol, own in config.instruments.items() if own.multiplier != 1}


class WholeContracts(SimulatedBroker):
    """With a multiplier the lot is one, unless it is given. A roll by ratio leaves no fraction."""

    def __init__(self, bars: Bars, config: BrokerConfig, delisted: Indices, first: int) -> None:
        whole = {
            symbol: replace(own, lot=own.lot or config.lot or 1.0)
            for symbol, own in config.instruments.items()
            if own.multiplier != 1
        }
        self._rolls: defaultdict[int, list[int]] = defaultdict(list)
        if whole and ROLL_GAP in bars.extras:
            for bar, column in np.argwhere(np.nan_to_num(bars.totals(ROLL_GAP))).tolist():
                if bar > first and bars.symbols[column] in whole:
                    self._rolls[bar].append(column)
        config = replace(config, instruments={**config.instruments, **whole})
        super().__init__(bars, config, delisted, first)

    def step(self, bar: int) -> None:
        super().step(bar)
        if self._rolls and self.ruined_at is None:
            for column in self._rolls.pop(bar, ()):
                terms = BrokerTerms(self, bar, column)
                set_position(self, bar, column, terms.held / terms.factor)
                self.wake(bar + 1)  # to watch the margin of the new size
            self.wake(min(self._rolls, default=NEVER))
