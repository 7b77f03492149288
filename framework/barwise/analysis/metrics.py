"""All the figures of one simulation."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from barwise.analysis import returns
from barwise.analysis.forecast_metrics import Steps, forecast_metrics
from barwise.analysis.returns import ratio
from barwise.analysis.trades import Trades
from barwise.core.arrays import Floats
from barwise.core.calendar import years_spanned
from barwise.simulator.history import History

# Each built-in metric's heading and number format.
METRICS = {
    "final_equity": ("Final equity", ",.0f"),
    "total_return": ("Return", "+,.1%"),
    "deposits": ("Net deposits", "+,.0f"),
    "money_weighted_return": ("Money-weighted return a year", "+,.1%"),
    "gross_return": ("Return before costs", "+,.1%"),
    "cagr": ("CAGR", "+,.1%"),
    "volatility": ("Volatility", ",.1%"),
    "sharpe": ("Sharpe", ".2f"),
    "sortino": ("Sortino", ".2f"),
    "max_drawdown": ("Drawdown", ".1%"),
    "max_drawdown_days": ("Longest drawdown, days", ",.0f"),
    "calmar": ("Calmar", ",.2f"),
    "fees": ("Fees", ",.0f"),
    "costs": ("Costs", ",.0f"),
    "exposure": ("Exposure", ".0%"),
    "turnover": ("Turnover", ",.1f"),
    "trades": ("Closed trades", ",.0f"),
    "win_rate": ("Win rate", ".1%"),
    "profit_factor": ("Profit factor", ",.2f"),
    "expectancy": ("Profit a trade", "+,.2f"),
    "mase": ("MASE", ".3f"),
    "hit_rate": ("Hit rate", ".1%"),
    "hits": ("HITS", ".1%"),
    "benchmark_return": ("Benchmark's return", "+,.1%"),
    "alpha": ("Alpha", "+,.1%"),
    "beta": ("Beta", ".2f"),
    "information_ratio": ("Information ratio", ".2f"),
}


@dataclass(frozen=True)
class Scoring:
    """What returns are measured by. `benchmark` has prices from the account's opening bar on."""

    per_year: float
    risk_free: float | Floats  # yearly, and perhaps one for each return
    benchmark: Floats | None

    @cached_property
    def has_risk_free(self) -> bool:
        return bool(np.any(self.risk_free))


def all_metrics(
    history: History, trades: Trades, steps: Steps | None, scoring: Scoring
) -> dict[str, float | None]:
    per_year, risk_free, benchmark = scoring.per_year, scoring.risk_free, scoring.benchmark
    time = history.bars.time[history.opened :]
    final_equity = float(history.equity[-1])
    growth = float(history.growth[-1]) / history.starting_cash
    excess = history.returns - risk_free / per_year if scoring.has_risk_free else history.returns
    spread = returns.deviation(history.returns)
    # Interest on idle cash varies with the weekends, which is no risk.
    is_risky = (spread or 0) > returns.NO_VOLATILITY and len(history.fills) > 0
    cagr = returns.cagr(growth, time)
    max_drawdown, drawdown_days = returns.worst_drawdown(history.curve, time)
    closed = trades.profit[~trades.is_open]
    metrics = {
        "final_equity": final_equity,
        "total_return": growth - 1,
        "gross_return": _gross_growth(history, growth) - 1,
        "cagr": cagr,
        "volatility": None if spread is None else spread * math.sqrt(per_year),
        "sharpe": returns.sharpe(excess, per_year) if is_risky else None,
        "sortino": returns.sortino(excess, per_year) if is_risky else None,
        "max_drawdown": max_drawdown,
        "max_drawdown_days": drawdown_days,
        "calmar": ratio(cagr, max_drawdown, returns.NO_VOLATILITY),
        "fees": history.costs["commission"],
        "costs": sum(history.costs.values()),
        **_activity(history, years_spanned(time)),
        **_trade_metrics(closed),
        **forecast_metrics(steps),
    }
    if benchmark is not None:
        benchmark_excess = np.diff(benchmark) / benchmark[:-1] - risk_free / per_year
        metrics["benchmark_return"] = float(benchmark[-1] / benchmark[0] - 1)
        metrics |= returns.against_benchmark(excess, benchmark_excess, per_year)
    metrics["expectancy"] = ratio(closed.sum(), len(closed))
    if len(history.deposits):
        metrics["deposits"] = -float(history.deposits["value"].sum())
        metrics["money_weighted_return"] = _money_weighted_return(history)
    return metrics


def _money_weighted_return(history: History) -> float | None:
    """The internal rate of return: the yearly rate at which all flows grow to the final equity."""
    from scipy.optimize import brentq

    time, deposits = history.bars.time, history.deposits
    end = len(time) - 1 if history.ruined_at is None else history.ruined_at
    years = years_spanned(time[history.opened : end + 1])
    flows = np.append(history.starting_cash, -deposits["value"])
    left = time[end] - time[np.append(history.opened, deposits["bar"])]
    shares = left / left[0]

    def surplus(log_growth: float) -> float:
        return float(flows @ np.exp(log_growth * shares) - history.equity[-1])

    if surplus(-50) >= 0 or surplus(50) <= 0:
        return -1.0 if history.equity[-1] <= 0 else None
    yearly = brentq(surplus, -50, 50) / years
    return math.expm1(yearly) if yearly < 700 else None


def _gross_growth(history: History, growth: float) -> float:
    return float((1 + history.gross_returns).prod()) if any(history.costs.values()) else growth


def _activity(history: History, years: float) -> dict[str, float | None]:
    return {
        "exposure": float(history.exposure().sum()) / len(history.equity),
        "turnover": ratio(history.traded().sum() / 2, years),
    }


def _trade_metrics(profits: Floats) -> dict[str, float | None]:
    return {
        "trades": len(profits),
        "win_rate": ratio(np.count_nonzero(profits > 0), len(profits)),
        "profit_factor": ratio(profits[profits > 0].sum(), -profits[profits < 0].sum()),
    }
