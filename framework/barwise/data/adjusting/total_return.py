"""Applying the factors of splits, dividends and rolls to a panel."""

import numpy as np

from barwise.core.arrays import Floats
from barwise.core.bars import FIELDS, ROLL_GAP, ROLL_SHIFT
from barwise.core.errors import SettingError
from barwise.data.adjusting.actions import Scaling, action_scaling
from barwise.data.adjusting.rolls import can_roll_by_ratio, roll_factor, roll_shift
from barwise.data.options import ReadOptions
from barwise.data.panel import Panel

PRICES = FIELDS[:4]


def adjust(panel: Panel, options: ReadOptions, notes: list[str]) -> Floats | None:
    """Turn the panel's prices into total-return prices. Returns the share factor."""
    fields = panel.fields
    prices = [fields[name] for name in PRICES if name in fields]
    if options.roll and "roll_gap" not in fields:
        problem = "the data has no roll gaps. Name their column, as `columns: {roll_gap: Gap}`."
        raise SettingError(("roll",), problem)
    scaling = action_scaling(panel, options.already_adjusted, notes)
    if "roll_gap" in fields:
        if "adj_close" in fields:  # which has no gaps left to take out
            fields["roll_gap"][:, ~np.isnan(fields["adj_close"]).all(axis=0)] = 0
        panel.extras[ROLL_GAP] = fields["roll_gap"]  # the account pays for each roll
        if options.roll == "ratio" or (not options.roll and can_roll_by_ratio(panel)):
            factor = roll_factor(panel)
            scaling = Scaling(*(factor * other for other in scaling or (1, 1, 1)))
            notes.append(
                "Rolls were adjusted by ratio: returns and weights are right, but an order of "
                "one unit is not one contract. To order contracts, set `roll: difference`."
            )
        else:
            shift = panel.extras[ROLL_SHIFT] = roll_shift(panel)
            for table in prices:
                table += shift
            notes.append(
                "Rolls were adjusted by difference: profits and weights are right, "
                "but percentage moves after the first roll are not."
            )
    if scaling is None:
        return None
    for table in prices:
        table *= scaling.price
    if "volume" in fields:
        fields["volume"] /= scaling.volume
    return scaling.shares if ((scaling.shares < 1) | (scaling.shares > 1)).any() else None
