"""An exchange's trading sessions, as plain arrays, and where bars lie in them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from barwise.core.arrays import AnyArray, Flags, Indices, Times
from barwise.core.calendar import DAY


@dataclass(frozen=True, eq=False)
class Sessions:
    """The sessions around a set of bars. They reach past the newest bar.

    Attributes:
        days: Each session's date. A session may open on the evening before it.
        opens: In UTC, as are the closes and the breaks.
        break_starts: When the lunch break begins. Without one, it begins and ends at the close.
        step: The length of a bar. Daily bars have dates for times, and the others UTC.
        stamped: Whether an intraday bar's time is its "start" or its "end".
    """

    name: str
    timezone: str
    days: Times
    opens: Times
    break_starts: Times
    break_ends: Times
    closes: Times
    step: Any = DAY
    stamped: str = "start"

    def numbers(self, time: Times) -> Indices:
        """The session of each bar, or the next one for a bar that is outside them."""
        if self.step == DAY:
            return self.days.searchsorted(time)
        return self.closes.searchsorted(time, "left" if self.stamped == "end" else "right")

    def hold(self, time: Times) -> Flags:
        """Whether the market was open during any part of each bar."""
        own = self.numbers(time)
        if self.step == DAY:
            is_session: Flags = self.days[own] == time
            return is_session
        start, end = self._span(time)
        is_open: Flags = self._open_for(end, own) > self._open_for(start, own)
        return is_open

    def closing_times(self, time: Times) -> Times:
        """When each bar closed, in UTC."""
        closes = self.closes[self.numbers(time)]
        return closes if self.step == DAY else np.minimum(self._span(time)[1], closes)

    def bars_since_open(self, time: Times) -> Indices:
        return self._count(self._open_for(self._span(time)[0], self.numbers(time)))

    def bars_to_close(self, time: Times) -> Indices:
        own = self.numbers(time)
        whole = self._open_for(self.closes[own], own)
        return self._count(whole - self._open_for(self._span(time)[1], own))

    def next_time(self, time: Any) -> Any:
        """The time of the bar that is due after the one at `time`."""
        own = self.numbers(time)
        if self.step == DAY:
            return self.days[own + 1]
        if self.bars_to_close(time):
            return min(time + self.step, self.closes[own])
        return self.opens[own + 1] + self.step * (self.stamped == "end")

    def _span(self, time: Times) -> tuple[Times, Times]:
        if self.step == DAY:
            own = self.numbers(time)
            return self.opens[own], self.closes[own]
        return (time - self.step, time) if self.stamped == "end" else (time, time + self.step)

    def _open_for(self, moment: Times, own: Indices) -> AnyArray:
        """How long each moment's session had been trading by then."""
        opens, pauses = self.opens[own], self.break_starts[own]
        resumes, closes = self.break_ends[own], self.closes[own]
        morning = np.minimum(np.maximum(moment, opens), pauses) - opens
        lengths: AnyArray = morning + (np.minimum(np.maximum(moment, resumes), closes) - resumes)
        return lengths

    def _count(self, lengths: AnyArray) -> Indices:
        """A part of a bar counts as a bar."""
        counts: Indices = -(-lengths // self.step)
        return counts
