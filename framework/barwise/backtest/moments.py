"""Bars by their times, as a run file names them."""

from barwise.core.bars import Bars


def moments(bars: Bars, positions: list[int]) -> list[str]:
    """Bars' times as `start` and `end` take them, each meaning that bar and no other."""
    days = bars.local_time.astype("datetime64[D]")
    if (days == bars.local_time).all():
        return [str(day) for day in days[positions]]
    zone = "Z" if bars.timezone else ""
    return [f"{time}".removesuffix(".000000") + zone for time in bars.time[positions]]
