"""The terms on which a simulated account trades."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from barwise.simulator.costs import Commission, Slippage
from barwise.trading.instruments import Instrument


@dataclass(frozen=True)
class BrokerConfig:
    """The run's settings, with plugins in place of their names."""

    cash: float = 100_000.0
    commission: Commission | None = None
    slippage: Sequence[Slippage] = ()
    fill_at_close: bool = False
    limit_fills: str = "through"
    leverage: float = 1.0
    maintenance_margin: float | None = None
    lot: float | None = None
    instruments: Mapping[str, Instrument] = field(default_factory=dict)
    cash_rate: float = 0.0
    debt_rate: float = 0.0
    borrow_rate: float = 0.0

    def opening_bar(self, first: int) -> int:
        """The bar on which orders can first be placed, if `first` is the first that is scored."""
        return first if self.fill_at_close else max(first - 1, 0)
