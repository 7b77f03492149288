"""Money that is paid into an account, or taken out."""

from dataclasses import dataclass

import numpy as np

from barwise.core.bars import Bars
from barwise.core.calendar import show_time
from barwise.core.errors import DataError
from barwise.core.resampling import Periods
from barwise.simulator.rates import column_named, one_series


@dataclass(frozen=True)
class Deposits:
    """`amount` is a number or a column, negative to withdraw. A column needs no `schedule`."""

    amount: float | str
    schedule: str | None = None

    @property
    def is_periodic(self) -> bool:
        return self.schedule not in (None, "bar")

    def by_bar(self, bars: Bars) -> dict[int, float]:
        """What is paid at each close."""
        if isinstance(self.amount, str):
            table = column_named(bars, self.amount)
            if self.schedule is None:
                table = bars.totals(self.amount)
            amounts = np.nan_to_num(one_series(bars, self.amount, table))
        else:
            amounts = np.full(len(bars), self.amount)
        if self.is_periodic:
            amounts *= Periods(bars, str(self.schedule), "start").is_closing
        elif self.schedule is None:
            repeats = (amounts[1:] == amounts[:-1]) & (amounts[1:] != 0)
            if repeats.sum() > np.count_nonzero(amounts) / 2:
                raise DataError(
                    f"The deposits in '{self.amount}' mostly repeat the bar before, as on "
                    f"{show_time(bars.local_time[repeats.argmax() + 1])}, so they seem to have "
                    "been carried forward. Put zero between them, or give a schedule: `bar` pays "
                    "on every bar."
                )
        return {bar: amounts.item(bar) for bar in np.flatnonzero(amounts).tolist()}
