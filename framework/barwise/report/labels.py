"""How a run and its metrics are headed and written, in the terminal, the report and a notebook."""

from __future__ import annotations

from typing import TYPE_CHECKING

from barwise.arrays import show_time

if TYPE_CHECKING:
    from barwise.running.stage import Stage

# Each built-in metric's heading and number format.
METRICS = {
    "final_equity": ("Final equity", ",.0f"),
    "total_return": ("Return", "+,.1%"),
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
    "turnover": ("Turnover a year", ",.1f"),
    "trades": ("Closed trades", ",.0f"),
    "win_rate": ("Win rate", ".1%"),
    "profit_factor": ("Profit factor", ",.2f"),
    "mase": ("MASE", ".3f"),
    "hit_rate": ("Hit rate", ".1%"),
    "hits": ("HITS", ".1%"),
    "benchmark_return": ("Benchmark's return", "+,.1%"),
    "alpha": ("Alpha", "+,.1%"),
    "beta": ("Beta", ".2f"),
    "information_ratio": ("Information ratio", ".2f"),
}


def heading(metric: str) -> str:
    return METRICS.get(metric, (metric, ""))[0]


def show(metric: str, value: float | None) -> str:
    if value is None:
        return "-"
    style = METRICS.get(metric, ("", ",.6g"))[1]
    if style.endswith("%") and abs(value) >= 1e5:  # such as a good day's CAGR
        return f"{value * 100:+.1e}%"
    return format(value, style if abs(value) < 1e13 else ".2e")


def span(stage: Stage) -> str:
    bars = stage.bars
    what = bars.symbols[0] if len(bars.symbols) == 1 else f"{len(bars.symbols):,} symbols"
    start, end = (show_time(bars.local_time[bar]) for bar in (stage.first, -1))
    count = len(bars) - stage.first
    return f"{what}, {start} to {end}, {count:,} bar{'s' * (count != 1)}"
