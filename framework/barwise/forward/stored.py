"""The JSON that the record keeps of an account. A change to it needs a new `database.FORMAT`."""

from typing import Any, TypedDict

from barwise.forward.limits import Exposure
from barwise.forward.resumed import Mark
from barwise.forward.ticket import Standing
from barwise.forward.verdict import Expectation
from barwise.simulator.state import AccountState


class Stored(TypedDict):
    """An account at its last close, as the record has it."""

    book: AccountState
    marks: dict[str, Mark]
    symbol_count: int
    is_real: bool
    written: str | None  # the last statement
    rules: dict[str, str]
    expected: Expectation | None
    was_called: bool  # on_bar, on this close
    in_time: bool  # the latest decision
    report: dict[str, Any]  # with the ticket
    exposure: Exposure
    is_released: bool  # the ticket has passed the limits
    before: Standing | None  # what the broker has without the ticket
    after: Standing
