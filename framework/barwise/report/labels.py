"""How a run and its metrics are headed and written, in the terminal, the report and a notebook."""

from collections.abc import Mapping

from barwise.analysis.metrics import METRICS
from barwise.backtest.result import Result
from barwise.config.runfile import BASELINE
from barwise.core.calendar import show_time
from barwise.simulator.history import History

FORECAST_METRICS = ("mase", "hit_rate", "hits")
# docs/metrics.md has the exact definitions.
MEANINGS = {
    "final_equity": "Cash plus positions at the last close.",
    "total_return": "Each bar's return after costs, compounded. Deposits are no part of it.",
    "deposits": "Money paid in, less money taken out.",
    "money_weighted_return": "The yearly rate at which the money paid in grew to the final equity.",
    "gross_return": "The return with each bar's costs added back.",
    "cagr": "The compound growth a year, by calendar time.",
    "volatility": "The standard deviation of returns, scaled to a year.",
    "sharpe": "The mean excess return over its standard deviation, scaled to a year.",
    "sortino": "Like Sharpe, but only returns below the risk-free rate count as risk.",
    "max_drawdown": "The largest fall from a peak, as a share of that peak.",
    "max_drawdown_days": "The most calendar days from a peak to its recovery, or to the end.",
    "calmar": "CAGR over the largest drawdown.",
    "fees": "The commission paid.",
    "costs": "Fees, slippage and the costs of holding, less interest earned.",
    "exposure": "Long and short positions over equity, on average.",
    "turnover": "How many times a year the whole equity was replaced.",
    "trades": "Round trips in a symbol, from flat to flat or to the other side.",
    "win_rate": "The share of closed trades with a profit after fees.",
    "profit_factor": "The profits of closed trades over their losses.",
    "expectancy": "The mean profit of a closed trade, after fees.",
    "mase": "The forecasts' mean error over that of forecasting no change. Below 1 is better.",
    "hit_rate": "How often the price moved the way that the forecast said.",
    "hits": "How often the price moved the way that the forecast itself had changed.",
    "benchmark_return": "The benchmark's return over the same bars, without costs.",
    "alpha": "The yearly excess return that beta to the benchmark does not explain.",
    "beta": "The slope of excess returns on the benchmark's.",
    "information_ratio": "The mean lead over the benchmark's returns, over its spread, a year.",
}


def metrics_that_apply(results: Mapping[str, Result]) -> list[str]:
    """Those with a value. naive's forecast of no change alone does not call for a MASE."""
    has_forecasts = any(
        result.metrics["hit_rate" if label == BASELINE else "mase"] is not None
        for label, result in results.items()
    )
    known = {
        name
        for result in results.values()
        for name, value in result.metrics.items()
        if value is not None and (has_forecasts or name not in FORECAST_METRICS)
    }
    names = dict.fromkeys(name for result in results.values() for name in result.metrics)
    return [name for name in names if name in known]


def heading(metric: str) -> str:
    return METRICS.get(metric, (metric, ""))[0]


def show(metric: str, value: float | None) -> str:
    if value is None:
        return "-"
    style = METRICS.get(metric, ("", ",.6g"))[1]
    if style.endswith("%") and abs(value) >= 1e5:  # such as a good day's CAGR
        return f"{value * 100:+.1e}%"
    return format(value, style if abs(value) < 1e13 else ".2e")


def span(history: History) -> str:
    bars = history.bars
    what = bars.symbols[0] if len(bars.symbols) == 1 else f"{len(bars.symbols):,} symbols"
    start, end = (show_time(bars.local_time[bar]) for bar in (history.first, -1))
    count = len(bars) - history.first
    return f"{what}, {start} to {end}, {count:,} bar{'s' * (count != 1)}"
