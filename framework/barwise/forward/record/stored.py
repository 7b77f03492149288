"""The JSON that the record keeps of an account. A change to it needs a new `database.FORMAT`."""

from typing import Any, TypedDict

from barwise.forward.real.corrections import Summary
from barwise.forward.real.reported import Booked
from barwise.forward.resuming.marks import Mark
from barwise.forward.tickets.drawdown import Peaks
from barwise.forward.tickets.limits import Exposure
from barwise.forward.tickets.ticket import Standing
from barwise.forward.verdict import Expectation
from barwise.simulator.state import AccountState


class Real(TypedDict):
    """What a real account keeps of its statements."""

    summary: Summary
    written: str | None
    booked: Booked


class Stored(TypedDict):
    """An account at its last close, as the record has it."""

    book: AccountState
    marks: dict[str, Mark]
    symbol_count: int
    real: Real | None
    opening_cash: float  # as the run file had it
    rules: dict[str, str]
    terms: dict[str, Any]  # the run file's settings, under which the ticket will fill
    expected: Expectation | None
    schedule: str
    was_called: bool  # on_bar, on this close
    in_time: bool  # the latest decision
    report: dict[str, Any]  # with the ticket
    exposure: Exposure
    peaks: Peaks
    is_released: bool  # the ticket has passed the limits
    after: Standing  # what the broker has, with the whole ticket


def is_withheld(state: Stored) -> bool:
    """Whether a limit keeps some orders of the ticket back."""
    return not state["is_released"] and bool(state["exposure"]["risky"])
