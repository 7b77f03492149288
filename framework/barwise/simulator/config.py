"""The terms on which a simulated account trades."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from barwise.core.bars import Bars
from barwise.simulator.costs import TradingCosts
from barwise.simulator.deposits import Deposits
from barwise.simulator.holding import HoldingCost
from barwise.trading.instruments import Instrument, Instruments, instruments_of


@dataclass(frozen=True)
class BrokerConfig(TradingCosts):
    """The run's settings, with plugins in place of their names."""

    cash: float = 100_000.0
    currency: str = "USD"
    fill_at_close: bool = False
    limit_fills: str = "through"
    leverage: float = 1.0
    maintenance_margin: float | None = None
    lot: float | None = None
    instruments: Mapping[str, Instrument] = field(default_factory=dict)
    holding_costs: Sequence[HoldingCost] = ()
    deposits: Deposits | None = None

    def opening_bar(self, first: int) -> int:
        """The bar on which orders can first be placed, if `first` is the first that is scored."""
        return first if self.fill_at_close else max(first - 1, 0)

    def instruments_of(self, bars: Bars, first: int) -> Instruments:
        return instruments_of(bars, self.instruments, self.leverage, self.lot, self.currency, first)
