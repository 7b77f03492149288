"""The prices behind a stored account's equity, by which a revision of them is seen."""

import copy
from typing import Any, TypedDict

from barwise.backtest.context import BacktestContext
from barwise.core.errors import SettingError
from barwise.simulator.ledger import Ledger
from barwise.simulator.state import AccountState, row_of


class Mark(TypedDict):
    """How a position was valued at the stored close."""

    price: float
    point_value: float
    is_future: bool


def marks_of(ledger: Ledger, bar: int) -> dict[str, Mark]:
    return {
        ledger.bars.symbols[column]: Mark(
            price=ledger.marks[bar, column],
            point_value=ledger.instruments.point_value(bar, column),
            is_future=ledger.instruments.is_future[column],
        )
        for column in ledger.held
    }


def revalued(state: AccountState, marks: dict[str, Mark], context: BacktestContext) -> AccountState:
    """The state for today's data, in which the stored close may have been revised.

    A future's cash was settled at the old close, and the difference must not be lost.
    """
    bars, state = context.bars, copy.deepcopy(state)
    bar = row_of(bars, state["time"])
    instruments = context.config.instruments_of(bars, bar)
    columns: dict[str, Any] = {symbol: column for column, symbol in enumerate(bars.symbols)}
    for symbol, then in marks.items():
        column, units = columns[symbol], state["positions"][symbol]
        price, point = bars.last_close.item(bar, column), instruments.point_value(bar, column)
        if price != price:
            raise SettingError(("data",), f"it has lost the past prices of {symbol}. Restore them.")
        if abs(point / then["point_value"] - 1) > 0.05:
            problem = "its multiplier or currency has changed while it is held. Change it back."
            raise SettingError(("instruments", symbol), problem)
        revision = units * (price - then["price"]) * point
        state["trades"][symbol]["profit"] += revision
        state["cash"] += revision * then["is_future"]
        # Its first roll makes a symbol a future, whose worth is in the cash.
        change = instruments.is_future[column] - then["is_future"]
        state["cash"] += change * instruments.value(bar, column, units, price)
    return state
