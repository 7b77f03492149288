"""An account's track record: all that the judge reads of it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from barwise.analysis.metrics import Scoring
from barwise.core.arrays import Floats
from barwise.core.calendar import show_time
from barwise.simulator.history import History
from barwise.simulator.ledger import Event


@dataclass(frozen=True)
class Track:
    """An account's returns, and the facts that decide whether they can be tested.

    Attributes:
        invested: On how many bars it held or traded something.
        idle: How many returns passed before it placed the first order that was not refused.
        excess: The returns behind the `sharpe` metric.
        neutral: The same, had cash earned and debt cost exactly the risk-free rate, if that
            differs. Otherwise holding more or less of the baseline changes its Sharpe ratio,
            steadily enough to pass any test. That is the broker's doing, not skill.
    """

    metrics: Mapping[str, float | None]
    per_year: float
    invested: int
    idle: int
    ruined_on: str | None
    excess: Floats
    neutral: Floats | None

    def returns(self, neutral: bool) -> Floats:
        return self.neutral if neutral and self.neutral is not None else self.excess


def track_of(history: History, scoring: Scoring, metrics: Mapping[str, float | None]) -> Track:
    is_invested = history.gross_exposure > 0
    is_invested[history.fills["bar"] - history.first] = True
    ruined_at, rate = history.ruined_at, scoring.risk_free / scoring.per_year
    interest, neutral = history.of_kind(Event.INTEREST, Event.SHORT_REBATE), None
    if scoring.has_risk_free or len(interest):
        paid_for = np.append(0.0, history.paid_for())[-len(history.curve) : -1]
        neutral = history.returns - paid_for * rate + history.per_return(interest, interest["fee"])
    return Track(
        metrics,
        scoring.per_year,
        int(np.count_nonzero(is_invested)),
        _idle(history),
        None if ruined_at is None else show_time(history.bars.local_time[ruined_at]),
        history.returns - rate,
        neutral,
    )


def _idle(history: History) -> int:
    if not len(history.fills):
        return 0
    placed = history.order_log.first_accepted()
    # A fill at the deciding close puts its costs into the return that ends there.
    return max(min(placed, int(history.fills["bar"][0]) - 1) - history.opened, 0)
