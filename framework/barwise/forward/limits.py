"""The limits that hold a ticket back."""

from typing import TypedDict

import numpy as np

from barwise.config.forward_settings import ForwardSettings
from barwise.core.bars import Bars
from barwise.forward.database import BarRow
from barwise.forward.ticket import Line
from barwise.forward.verdict import drawdown
from barwise.simulator.broker import SimulatedBroker
from barwise.trading.orders import STOP_LOSS, TAKE_PROFIT


class Exposure(TypedDict):
    """What the limits judge, so that a later call can hold it against other limits."""

    largest: tuple[float, str] | None  # the order's worth, and its symbol
    turnover: float
    drawdown: float


def is_trade(line: Line) -> bool:
    """Whether it is more than the upkeep of a position: its exits and its rolls."""
    return line["kind"] not in (STOP_LOSS, TAKE_PROFIT) and "contract" not in line


def exposure(broker: SimulatedBroker, lines: list[Line], rows: list[BarRow]) -> Exposure:
    ledger, bar = broker.ledger, len(broker.bars) - 1
    worths, placed = [], _traded_today(broker.bars, rows)
    for line in lines:
        if line["action"] in ("place", "modify") and is_trade(line):
            column = broker.orders[int(line["id"])].column
            units = abs(line["units"]) / float(ledger.instruments.shares(bar, column))
            worth = ledger.instruments.notional(bar, column, units, ledger.marks[bar, column])
            if worth == worth:  # a symbol with no price yet has no worth
                worths.append((worth, line["symbol"]))
                placed += worth * (line["action"] == "place")
    equity = ledger.equity(bar)
    turnover = placed / equity if worths and equity > 0 else 0.0
    return Exposure(largest=max(worths, default=None), turnover=turnover, drawdown=drawdown(rows))


def breaches(found: Exposure, limits: ForwardSettings) -> list[str]:
    reasons = []
    worth, symbol = found["largest"] or (0.0, "")
    if limits.max_order and worth > limits.max_order * (1 + 1e-9):
        reasons.append(
            f"the order for {symbol} is worth {worth:,.2f}, above max_order {limits.max_order:,g}"
        )
    for name, value, limit in (
        ("turnover", found["turnover"], limits.max_turnover),
        ("drawdown", found["drawdown"], limits.max_drawdown),
    ):
        if limit and value > limit * (1 + 1e-9):
            reasons.append(f"the {name} is {value:.1%}, above max_{name} {limit:g}")
    return reasons


def _traded_today(bars: Bars, rows: list[BarRow]) -> float:
    """On the day of the next bar, which for daily bars is nothing yet."""
    if bars.next_time - bars.time[-1] > np.timedelta64(6, "h"):
        return 0.0
    opened = str(bars.time[bars.trading_day.searchsorted(bars.trading_day[-1])])
    return sum(row.traded for row in rows if row.time >= opened)
