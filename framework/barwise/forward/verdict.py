"""The forward verdict, which may be looked at after every bar.

It is an asymptotic confidence sequence (Waudby-Smith and others, arXiv 2103.06476) for the
difference of two Sharpe ratios, whose variance comes from the delta method.
"""

import math
from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np

from barwise.core.arrays import Floats
from barwise.forward.record.database import BarRow

ALPHA = 0.05  # for both sides together, and for all looks together
MIN_BARS = 100  # the guarantee is asymptotic
MIN_DEVIATION = 1e-7  # of a bar's return; below it an account is in cash
# Robbins' mixture, with the precision at which it is tightest after 1,000 bars. 8.212 is
# -W(-ALPHA**2 / e) - 1, on the lower branch of Lambert's function.
PRECISION = 1000 / 8.212
Z_90 = 1.6449
MAX_YEARS = 100


class Expectation(TypedDict):
    """Of the backtest up to the account's opening, per bar."""

    bars: int
    mean: float  # of log returns
    deviation: float
    lead: float  # in Sharpe ratio, over naive
    lead_deviation: float


def radius(count: Any) -> Any:
    """Half the width of the sequence after `count` bars, in standard deviations of one."""
    total = count + PRECISION
    return np.sqrt(total * np.log(total / (PRECISION * ALPHA**2))) / count


def sharpe_lead(mine: Floats, naive: Floats) -> tuple[float, float] | None:
    """The difference of Sharpe ratios per bar, and the deviation of one bar's influence on it."""
    if len(mine) < 2 or min(mine.std(), naive.std()) < MIN_DEVIATION:
        return None
    ratios, influences = [], []
    for returns in mine, naive:
        ratios.append(ratio := returns.mean() / returns.std())
        scores = (returns - returns.mean()) / returns.std()
        influences.append(scores - ratio / 2 * (scores**2 - 1))
    return float(ratios[0] - ratios[1]), float(np.std(influences[0] - influences[1], ddof=1))


def expectation(mine: Floats, naive: Floats, risk_free: Floats) -> Expectation | None:
    """From the returns of a backtest. None if it is too short, or was ruined."""
    if len(mine) < MIN_BARS or mine.min() <= -1:
        return None
    if not (lead := sharpe_lead(mine - risk_free, naive - risk_free)):
        return None
    logs = np.log1p(mine)
    return Expectation(
        bars=len(mine),
        mean=float(logs.mean()),
        deviation=float(logs.std(ddof=1)),
        lead=lead[0],
        lead_deviation=lead[1],
    )


def verdict(
    rows: Sequence[BarRow], naive: Sequence[BarRow], expected: Expectation | None, per_year: float
) -> dict[str, Any]:
    """`rows` begin with the opening. Sharpe ratios are yearly."""
    rival = {row.time: row.gain for row in naive[1:]}
    rows, sure = rows[1:], {row.time for row in naive if row.counted}
    counted = [row for row in rows if row.counted and row.time in sure]
    mine = np.array([row.gain - row.risk_free for row in counted])
    theirs = np.array([rival[row.time] - row.risk_free for row in counted])
    outcome, difference, interval = "too early", None, None
    if len(counted) >= MIN_BARS:
        outcome = "no evidence"
        if lead := sharpe_lead(mine, theirs):
            difference = lead[0] * math.sqrt(per_year)
            # Two accounts that hold the same differ by rounding alone, which is no evidence.
            width = float(max(lead[1], 1e-3) * radius(len(counted))) * math.sqrt(per_year)
            interval = [difference - width, difference + width]
            outcome = "beats" if interval[0] > 0 else "worse" if interval[1] < 0 else outcome
    found = {
        "outcome": outcome,
        "bars": len(rows),
        "counted_bars": len(counted),
        "sharpe_difference": difference,
        "interval": interval,
        "total_return": math.prod(1 + row.gain for row in rows) - 1,
        "naive_return": math.prod(1 + rival.get(row.time, 0.0) for row in rows) - 1,
        "costs": math.fsum(row.cost for row in rows),
        "simulated_costs": math.fsum(row.simulated_cost for row in rows),
        "expected_range": None,
        "backtest_sharpe_difference": None,
        "years_needed": None,
        "years_needed_at_half": None,
    }
    if expected:
        lead_then, deviation = expected["lead"], expected["lead_deviation"]
        found |= {
            "expected_range": expected_range(expected, len(rows)),
            "backtest_sharpe_difference": lead_then * math.sqrt(per_year),
            "years_needed": years_needed(lead_then, deviation, per_year),
            "years_needed_at_half": years_needed(lead_then / 2, deviation, per_year),
        }
    return found


def expected_range(expected: Expectation, count: int) -> list[float]:
    """The return after `count` bars, with a chance of 90%. The backtest's mean is uncertain too."""
    spread = Z_90 * expected["deviation"] * math.sqrt(count + count**2 / expected["bars"])
    return [math.expm1(count * expected["mean"] + side * spread) for side in (-1, 1)]


def years_needed(lead: float, deviation: float, per_year: float) -> float | None:
    """Until a true lead of this size has an even chance to show. None beyond `MAX_YEARS`."""
    counts = np.geomspace(MIN_BARS, max(MAX_YEARS * per_year, MIN_BARS), 2000)
    is_enough = deviation * radius(counts) < lead
    return float(counts[is_enough.argmax()] / per_year) if is_enough.any() else None
