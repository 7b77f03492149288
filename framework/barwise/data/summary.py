"""What `barwise data` says about bars: their span, frequency and gaps."""

import numpy as np

from barwise.core.bars import Bars
from barwise.core.calendar import DAY, period_of, show_time
from barwise.core.wording import listed
from barwise.data.anomalies import anomaly_notes, find_anomalies
from barwise.data.reading import Reading


def summary(reading: Reading) -> dict[str, list[str]]:
    """Lines under their headings."""
    bars = reading.bars
    alike: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for source, facts in reading.facts.items():
        alike.setdefault(tuple(facts.items()), []).append(source)
    sections = {
        listed(sources): [f"{name}: {fact}" for name, fact in facts]
        for facts, sources in alike.items()
    }
    span = " to ".join(show_time(time) for time in bars.local_time[[0, -1]])
    sections["Bars"] = [
        f"symbols: {len(bars.symbols):,} ({listed(list(bars.symbols))})",
        f"span: {span}" + (f" ({bars.timezone})" if bars.timezone else ""),
        f"frequency: {_frequency(bars)}",
        f"bars: {np.count_nonzero(~np.isnan(bars.close)):,} at {len(bars):,} times",
        f"prices: {reading.adjustment}",
    ]
    if bars.extras:
        sections["Extra columns"] = [_extra(bars, name) for name in bars.extras]
    sections["Gaps"] = _gaps(bars) or ["none"]
    anomalies = find_anomalies(reading.as_read)
    in_brief = anomaly_notes(anomalies)
    sections["Notes"] = [note for note in bars.notes if note not in in_brief]
    sections["Suspects"] = [anomaly.text for anomaly in anomalies] or ["none"]
    return {heading: lines for heading, lines in sections.items() if lines}


def _extra(bars: Bars, name: str) -> str:
    known = np.mean(~np.isnan(bars[name][~np.isnan(bars.close)]))
    groups = f", groups {listed(list(bars.labels[name]))}" if name in bars.labels else ""
    return f"{name}: known on {known:.0%} of the bars{groups}"


def _frequency(bars: Bars) -> str:
    if len(bars) < 2:
        return "one bar only"
    step = np.sort(np.diff(bars.time))[(len(bars) - 2) // 2]
    if period := period_of(step / DAY, tolerance=0.1):
        return period
    seconds = step / np.timedelta64(1, "s")
    units = {"days": 86_400, "h": 3600, "min": 60}
    unit = next((unit for unit, size in units.items() if seconds % size == 0), "s")
    return f"{seconds / units.get(unit, 1):g} {unit}"


def _gaps(bars: Bars) -> list[str]:
    is_priced = ~np.isnan(bars.close)
    first = is_priced.argmax(axis=0)
    stop = len(bars) - is_priced[::-1].argmax(axis=0)
    missing = stop - first - is_priced.sum(axis=0)
    worst = [column for column in np.argsort(-missing, kind="stable") if missing[column]]

    def on(column: int, row: int) -> str:
        return f"{bars.symbols[column]} ({show_time(bars.local_time[row])})"

    found = {
        "no bars at all": _silences(bars),
        "missing while others trade": [f"{bars.symbols[c]} ({missing[c]:,})" for c in worst],
        "start late": [on(int(c), first[c]) for c in np.flatnonzero(first)],
        "end early": [on(int(c), stop[c] - 1) for c in np.flatnonzero(stop < len(bars))],
    }
    return [f"{what}: {listed(items)}" for what, items in found.items() if items]


def _silences(bars: Bars) -> list[str]:
    """The pauses that nights and long weekends do not explain, longest first."""
    if len(bars) < 3:
        return []
    steps, time = np.diff(bars.time), bars.local_time
    is_same_day = time[1:].astype("datetime64[D]") == time[:-1].astype("datetime64[D]")
    is_long = (steps > 1.5 * np.median(steps)) & (is_same_day | (steps > 4 * DAY))
    rows = np.flatnonzero(is_long)
    rows = rows[np.argsort(-steps[rows], kind="stable")]
    return [f"{show_time(time[row])} to {show_time(time[row + 1])}" for row in rows]
