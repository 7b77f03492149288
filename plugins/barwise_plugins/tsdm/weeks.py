"""Weekly closes from bars of any length."""

import numpy as np

import barwise as bw

_A_MONDAY = np.datetime64("0001-01-01")
_WEEK = np.timedelta64(7, "D")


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
        time = market.local_time
        while self._seen < len(time):
            self.week = int((time[self._seen] - _A_MONDAY) // _WEEK)
            next_monday = (_A_MONDAY + (self.week + 1) * _WEEK).astype(time.dtype)
            stop = int(time.searchsorted(next_monday))
            traded = ~np.isnan(market.close[self._seen : stop]).all(axis=0)
            begins = traded & ~self.is_current
            self.closes[begins, :-1] = self.closes[begins, 1:]
            self.closes[:, -1] = market.last_close[stop - 1]
            self._newest_week[traded] = self.week
            self._seen = stop
