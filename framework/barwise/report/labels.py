"""How a run and its metrics are headed and written, in the terminal, the report and a notebook."""

from barwise.analysis.metrics import METRICS
from barwise.core.calendar import show_time
from barwise.simulator.history import History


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
