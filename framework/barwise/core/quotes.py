"""The extra columns that hold the bid and the ask."""

import re

import numpy as np

from barwise.core.arrays import Floats
from barwise.core.bars import Bars
from barwise.core.errors import DataError


def quotes(bars: Bars) -> dict[str, Floats]:
    """The bid and then the ask, by their headers, or neither. NaN where a bar has no quote."""
    bids, asks = (
        [name for name in bars.extras if re.fullmatch(rf"(?i){side}([ _]?price)?", name)]
        for side in ("bid", "ask")
    )
    if (bids or asks) and not len(bids) == len(asks) == 1:
        raise DataError(
            f"The data has {' and '.join(map(repr, bids + asks))}, which is not one bid and one "
            "ask. Add the other, or rename what is no quote."
        )
    # Zero is how feeds write an empty side of the book.
    return {name: np.where(bars[name] == 0, np.nan, bars.fresh(name)) for name in bids + asks}
