"""Excess returns whose Sharpe ratio does not move with leverage.

Unless cash and debt both bear the risk-free rate, holding more or less of the baseline changes
its Sharpe ratio, steadily enough to pass any test. That is the broker's doing, not skill.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from barwise.arrays import Floats

if TYPE_CHECKING:
    from barwise.running.result import Result


def excess_returns(result: Result) -> Floats:
    """The returns behind the `sharpe` metric."""
    return result.history.returns - result.stage.settings.risk_free / result.stage.per_year


def neutral_returns(result: Result) -> Floats:
    """Excess returns, had cash earned and debt cost exactly the risk-free rate."""
    history, settings = result.history, result.stage.settings
    if not (settings.risk_free or settings.cash_rate or settings.debt_rate):
        return history.returns
    terms = [result.stage.terms.instruments.get(symbol) for symbol in history.bars.symbols]
    is_paid_for = [not (own and own.is_future) for own in terms]
    # Only long stock uses cash: futures are not paid for, and a short's proceeds earn nothing.
    invested = history.weights().clip(0) @ np.array(is_paid_for, dtype=float)
    invested = np.append(0.0, invested)[-len(history.curve) : -1]  # as each return begins
    # The broker charges by calendar days, when a new day begins.
    days = np.diff(history.bars.local_time[history.opened :].astype("datetime64[D]")).astype(int)
    rate = np.where(invested < 1, settings.cash_rate, settings.debt_rate)
    interest = (1 - invested) * rate * days / 365
    neutral: Floats = history.returns - invested * settings.risk_free / result.stage.per_year
    neutral -= interest
    return neutral
