"""Futures: taking the gap between one contract and the next out of a spliced series."""

import numpy as np

from barwise.core.arrays import Floats, backward_filled
from barwise.data.panel import Panel


def can_roll_by_ratio(panel: Panel) -> bool:
    close, gap = panel.fields["close"], panel.fields["roll_gap"]
    return not ((close <= 0) | (close - gap <= 0)).any()


def roll_factor(panel: Panel) -> Floats:
    """What prices are multiplied by, forward from the first bar, to keep each bar's return.

    It is also the contracts per unit: a roll keeps the value of a position, not its count.
    """
    close, gap = panel.fields["close"], np.nan_to_num(panel.fields["roll_gap"])
    panel.refuse(
        (close <= 0) | (close - gap <= 0),
        "this contract's price is not positive, so it has no return. Set `roll: difference`.",
    )
    old_over_new = np.nan_to_num(1 - gap / backward_filled(close), nan=1)
    is_listed = np.logical_or.accumulate(~np.isnan(close), axis=0)
    old_over_new[0] = 1
    old_over_new[1:][~is_listed[:-1]] = 1
    factor: Floats = np.cumprod(old_over_new, axis=0, dtype=np.float64)
    return factor


def roll_shift(panel: Panel) -> Floats:
    """What is added to prices to keep each bar's move in points: minus the gaps so far."""
    shift: Floats = -np.nancumsum(panel.fields["roll_gap"], axis=0)
    return shift
