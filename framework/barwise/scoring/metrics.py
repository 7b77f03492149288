"""All the figures of one simulation."""

import math

import numpy as np

from barwise.arrays import Floats
from barwise.scoring import returns
from barwise.scoring.calendar import YEAR
from barwise.scoring.forecasts import Steps, forecast_metrics
from barwise.scoring.returns import ratio
from barwise.scoring.trades import Trades
from barwise.simulation.history import History


def all_metrics(
    history: History,
    trades: Trades,
    steps: Steps | None,
    per_year: float,
    risk_free: float,
    benchmark: Floats | None,
) -> dict[str, float | None]:
    """`benchmark` holds prices from the bar on which the account opened."""
    time = history.bars.time[history.opened :]
    final_equity = float(history.equity[-1])
    growth = final_equity / history.starting_cash
    excess = history.returns - risk_free / per_year if risk_free else history.returns
    spread = returns.deviation(history.returns)
    # Interest on idle cash varies with the weekends, which is no risk.
    is_risky = (spread or 0) > returns.NO_VOLATILITY and len(history.fills) > 0
    cagr = returns.cagr(growth, time)
    max_drawdown, drawdown_days = returns.worst_drawdown(history.curve, time)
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
        **_activity(history, float((time[-1] - time[0]) / YEAR)),
        **_trade_metrics(trades),
        **forecast_metrics(steps),
    }
    if benchmark is not None:
        benchmark_excess = np.diff(benchmark) / benchmark[:-1] - risk_free / per_year
        metrics["benchmark_return"] = float(benchmark[-1] / benchmark[0] - 1)
        metrics |= returns.against_benchmark(excess, benchmark_excess, per_year)
    return metrics


def _gross_growth(history: History, growth: float) -> float:
    return float(np.prod(1 + history.gross_returns)) if any(history.costs.values()) else growth


def _activity(history: History, years: float) -> dict[str, float | None]:
    return {
        "exposure": float(history.exposure().mean()),
        "turnover": ratio(history.traded().sum() / 2, years),
    }


def _trade_metrics(trades: Trades) -> dict[str, float | None]:
    profits = trades.profit[~trades.is_open]
    return {
        "trades": len(profits),
        "win_rate": ratio(np.count_nonzero(profits > 0), len(profits)),
        "profit_factor": ratio(profits[profits > 0].sum(), -profits[profits < 0].sum()),
    }
