"""What a real broker says of an account, and the plugins that fetch it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class ReportedFill:
    """A trade in shares or contracts, at the price as traded. `time` is on the market's clock.

    >>> bw.ReportedFill(np.datetime64("2024-01-03"), "A", -10, 101.5, order="7").fee
    0.0

    Attributes:
        fee: In the account's currency.
        order: The id on the ticket, if it is known.
    """

    time: np.datetime64
    symbol: str
    units: float
    price: float
    fee: float = 0.0
    order: str = ""


@dataclass(frozen=True)
class Statement:
    """An account at the newest close. Dated entries that were booked before are skipped.

    >>> bw.Statement(cash=980.0, positions={"A": 10}).fills
    ()

    Attributes:
        cash: In the account's currency, with the proceeds of short sales and futures settled.
        positions: Shares or contracts by symbol, negative if short.
        deposits: Each time and amount. A withdrawal is negative.
        written: When it was drawn up, in UTC. An old one is refused if trades were expected.
        income: Each time and amount of a dividend, interest or other gain. A cost is negative.
    """

    cash: float
    positions: Mapping[str, float]
    fills: Sequence[ReportedFill] = ()
    deposits: Sequence[tuple[np.datetime64, float]] = ()
    written: np.datetime64 | None = None
    income: Sequence[tuple[np.datetime64, float]] = ()


class BrokerAdapter:
    """Tells `barwise trade` what is really held. Typed fields are its keys under `forward.broker`.

    >>> class Mine(bw.BrokerAdapter):
    ...     def statement(self):
    ...         return bw.Statement(cash=980.0, positions={"A": 10})
    >>> Mine().statement().positions
    {'A': 10}
    """

    def statement(self) -> Statement | None:
        """The account now. None leaves the fills to the simulator."""
        raise NotImplementedError("A BrokerAdapter must define statement(self).")
