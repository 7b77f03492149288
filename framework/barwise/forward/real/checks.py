"""Holdings that do not add up. A guess would be booked as profit or loss, so they are refused."""

from collections.abc import Collection

import numpy as np

from barwise.core.calendar import show_time
from barwise.core.errors import DataError
from barwise.core.wording import listed
from barwise.forward.tickets.broker_terms import split_ratio
from barwise.simulator.broker import SimulatedBroker

MAX_UNEXPLAINED = 0.02  # of the equity; less is taken for a loss, or for money paid in
MIN_SPLIT = 1.2


def refuse_old_statement(
    written: np.datetime64 | None, last: str | None, newest: np.datetime64
) -> None:
    """Holdings that nobody brought up to date would have the same trades made twice."""
    if written is not None and (written < newest or str(written) == last):
        raise DataError(
            f"The holdings date from {show_time(written.astype('M8[m]'))} UTC, and other "
            "positions are expected by now. Bring them up to date, or save the file again "
            "if nothing has changed."
        )


def refuse_unexplained_cash(surplus: float, equity: float, unlisted: Collection[str]) -> None:
    """`unlisted` has the symbols whose positions changed with no fill listed."""
    if abs(surplus) <= MAX_UNEXPLAINED * abs(equity):
        return
    traded = f"No fill is listed for {listed(sorted(unlisted))}. " if unlisted else ""
    raise DataError(
        f"The holdings have {abs(surplus):,.2f} {'more' if surplus > 0 else 'less'} cash than "
        f"their positions and the orders explain. {traded}Nothing was recorded. Check the numbers "
        "and list the fills, or add a row of the type deposit, withdrawal or income."
    )


def refuse_half_told_split(broker: SimulatedBroker, first: int, column: int, units: float) -> None:
    """For a position that is `units` now, with no order or fill to explain it."""
    ledger, last = broker.ledger, len(broker.bars) - 1
    position, symbol = ledger.held.get(column, 0.0), broker.bars.symbols[column]
    ratio = units / position if position else 0.0
    if ratio <= 0 or max(ratio, 1 / ratio) < MIN_SPLIT:
        return
    then, now = (float(ledger.instruments.shares(bar, column)) for bar in (first, last))
    was, close = ledger.marks[first, column], ledger.marks[last, column]
    if split_ratio(now / then) and abs(ratio * now / then - 1) < 0.01:
        raise DataError(
            f"The data has a split of {symbol}, and the holdings do not. Nothing was recorded. "
            f"Give the {position * now:,.7g} shares after it, list the fills, or if it was a "
            f"dividend call with --set 'forward.not_split=[{symbol}]'."
        )
    if (
        was
        and abs(ratio * now / then - 1) >= 0.01
        and abs(ratio * close / was - 1) < min(abs(ratio - 1), abs(1 / ratio - 1), 0.4) / 2
    ):
        raise DataError(
            f"The holdings have {units * now:,.7g} {symbol} in place of {position * now:,.7g}, and "
            "the price moved as in a split that the data lacks. Nothing was recorded. Add the "
            "split to the data, or list the fills."
        )
