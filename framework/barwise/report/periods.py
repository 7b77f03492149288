"""The tables of a page that go by time: months beside the baseline's, and the worst drawdowns."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from barwise.analysis.verdict import CASH
from barwise.backtest.result import Result
from barwise.core.arrays import Floats
from barwise.core.calendar import DAY, period_numbers, show_time
from barwise.report.attribution import attribution, worst_drawdowns
from barwise.simulator.history import History

MAX_LOSERS = 3

Months = dict[int, list[float | None]]


def baseline_curve(name: str, results: Mapping[str, Result]) -> Floats:
    """Like `History.curve`. Cash earns the risk-free rate."""
    if name in results:
        return results[name].history.curve
    first = next(iter(results.values()))
    scoring = first.scoring
    if name == CASH:
        rates = np.broadcast_to(scoring.risk_free / scoring.per_year, len(first.history.returns))
        return np.cumprod(np.append(1.0, 1 + rates))
    assert scoring.benchmark is not None
    return scoring.benchmark


def monthly_returns(history: History, curve: Floats) -> Months:
    """By year: the return of each month, then that of the year. None where there is none."""
    months = period_numbers(history.bars.local_time[history.first :], "monthly")
    table: Months = {}
    for length in (1, 12):
        periods = months // length
        ends = np.flatnonzero(np.append(periods[1:] != periods[:-1], True))
        worth = curve[np.append(0, ends + history.first - history.opened)].tolist()
        for month, before, after in zip(months[ends].tolist(), worth, worth[1:], strict=False):
            row = table.setdefault(1970 + month // 12, [None] * 13)
            row[month % 12 if length == 1 else 12] = after / before - 1 if before > 0 else None
    return table


def months_table(history: History, baseline: Floats | None) -> dict[str, Any]:
    """For each year a row, or three: its own, the baseline's and the difference."""
    years = {year: [row] for year, row in monthly_returns(history, history.curve).items()}
    if baseline is not None:
        for year, other in monthly_returns(history, baseline).items():
            pairs = zip(years[year][0], other, strict=True)
            years[year] += [other, [None if a is None or b is None else a - b for a, b in pairs]]
    sizes = [abs(value) for rows in years.values() for value in rows[-1][:12] if value]
    return {"years": years, "large": float(np.quantile(sizes, 0.95)) if sizes else 1.0}


def drawdown_rows(history: History, baseline: Floats | None) -> list[dict[str, Any]]:
    """Each with the baseline's return and the largest losses, from the peak to the trough."""
    bars, rows, found = history.bars, [], worst_drawdowns(history)
    time = bars.local_time
    closes = np.unique([history.opened, *(bar for each in found for bar in each[:2])])
    totals = attribution(history, closes).profit
    for each in found:
        edges = np.array([each.peak, each.trough])
        profit = np.diff(totals[closes.searchsorted(edges)], axis=0)[0]
        noise = 1e-9 * history.starting_cash
        losers = [column for column in np.argsort(profit)[:MAX_LOSERS] if profit[column] < -noise]
        before, after = (0, 0) if baseline is None else baseline[edges - history.opened]
        rows.append(
            {
                "bars": edges.tolist(),
                "depth": each.depth,
                "peak": show_time(time[each.peak]),
                "trough": show_time(time[each.trough]),
                "recovery": each.recovery and show_time(time[each.recovery]),
                "days": (bars.time[each.recovery or -1] - bars.time[each.peak]) / DAY,
                "baseline": after / before - 1 if before > 0 else None,
                "losers": [(bars.symbols[column], profit[column]) for column in losers],
            }
        )
    return rows
