"""Weekly closes from bars of any length."""

import numpy as np

import barwise as bw

# Week numbers seed the searches, and a seed cannot be negative.
_FIRST_WEEK = bw.period_numbers(np.array(["0001-01-01"], "datetime64[D]"), "weekly").item()


class WeeklyCloses:
    """Each symbol's last close in each of the latest weeks in which it had a bar.

    A week without a bar is skipped for that symbol alone, so no symbol's closes depend on the
    calendars of the others.

    Attributes:
        closes: Symbol x week, oldest first. NaN until a symbol has enough weeks.
        week: The number of the latest bar's week, which runs from Monday to Sunday.
    """

    def __init__(self, symbols: int, weeks: int) -> None:
        self.closes = np.full((symbols, weeks), np.nan)
        self.week = -1
        self._newest_week = np.full(symbols, -1)
        self._seen = 0

    @property
    def is_current(self) -> bw.Flags:
        """Per symbol, whether it has had a bar in the latest week."""
        current: bw.Flags = self._newest_week == self.week
        return current

    def catch_up(self, market: bw.Market) -> None:
        """Take in the bars revealed since the last call."""
        weeks = bw.period_numbers(market.local_time[self._seen :], "weekly") - _FIRST_WEEK
        for week, bars in zip(*np.unique(weeks, return_counts=True), strict=True):
            self.week, stop = int(week), self._seen + int(bars)
            traded = ~np.isnan(market.close[self._seen : stop]).all(axis=0)
            begins = traded & ~self.is_current
            self.closes[begins, :-1] = self.closes[begins, 1:]
            self.closes[:, -1] = market.last_close[stop - 1]
            self._newest_week[traded] = self.week
            self._seen = stop
