"""How many bars make a year, judged from the data's own dates."""

import numpy as np

from barwise.arrays import Times, weekdays

YEAR = np.timedelta64(36525 * 864, "s")  # 365.25 days
# The usual count for bars about this many days apart.
_SLOWER_THAN_DAILY = {7.0: 52.0, 30.4: 12.0, 91.3: 4.0, 365.25: 1.0}


def periods_per_year(time: Times) -> float | None:
    """The conventional count (252 or 365 days, 52 weeks...), unless the dates contradict it."""
    if len(time) < 2:
        return None
    days = time.view(np.int64) // (86_400 * 10**6)
    starts = np.flatnonzero(days[1:] != days[:-1]) + 1
    dates = days[np.append(0, starts)]
    spacing = float(np.median(np.diff(dates))) if len(dates) > 1 else 1.0
    if spacing > 4:
        usual, count = min(_SLOWER_THAN_DAILY.items(), key=lambda item: abs(item[0] - spacing))
        conventional = count if abs(spacing / usual - 1) < 0.15 else 365.25 / spacing
    else:
        counts = np.bincount(weekdays(dates), minlength=7)
        # Every day is open if both weekend days are, and no day in between was skipped as a rule.
        is_daily = counts[5] and counts[6] and len(dates) > 0.9 * (dates[-1] - dates[0] + 1)
        conventional = 365.0 if is_daily else 252.0
        bars_per_day = np.diff(np.concatenate([[0], starts, [len(time)]]))
        whole_days = bars_per_day[1:-1] if len(bars_per_day) > 2 else [bars_per_day.max()]
        conventional *= float(np.median(whole_days))
    years = (time[-1] - time[0]) / YEAR
    measured = float((len(time) - 1) / years)
    # Short samples and holidays move the measured count by a few percent.
    is_contradicted = years > 0.25 and len(time) > 20 and abs(measured / conventional - 1) > 0.1
    return measured if is_contradicted else conventional
