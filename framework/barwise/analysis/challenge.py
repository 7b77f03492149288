"""What a lead must survive to count as a win, and when it stands out from random leads."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from barwise.core.arrays import Floats

RANK_LEVEL = 0.05

Name = Literal[
    "suspect_prices",
    "next_bar",
    "outside_weights",
    "random_markets",
    "random_columns",
    "random_choices",
]
_NO_FORESIGHT = (
    "it does as well on random markets: the lead comes from what it holds, or how it sizes or "
    "rebalances"
)
# How the verdict's sentence goes on, after "ahead of naive, but".
OBJECTIONS: dict[Name, str] = {
    "suspect_prices": "not without the suspect prices: the lead depends on errors in the data",
    "next_bar": "not if orders fill on the next bar: the lead depends on `fill: close`",
    "outside_weights": "its weights were made elsewhere, and cannot be audited",
    "random_markets": _NO_FORESIGHT,
    "random_columns": _NO_FORESIGHT,
    "random_choices": (
        "random choices do as well: the lead comes from the market and how it is held, not from "
        "what is picked or when"
    ),
}


@dataclass(frozen=True)
class Challenge:
    """One challenge to a lead.

    Attributes:
        finding: What was found, in words.
        own: The strategy's figure: its lead, or for random choices its Sharpe ratio before costs.
        random: The same figure for each random market or random strategy.
        error: Why the strategy could not be run, if that is what failed the challenge.
    """

    name: Name
    passed: bool
    finding: str
    own: float | None = None
    random: tuple[float, ...] = ()
    error: str | None = None

    @property
    def objection(self) -> str:
        return (
            "it cannot be challenged, since it fails when run again"
            if self.error
            else OBJECTIONS[self.name]
        )


def stands_out(own: float, random: Floats, level: float, least_spread: float = 0.0) -> bool:
    """Whether `own` is in the top 5% of the draws, and beyond their normal tail at `level`.

    The rank is exact whatever their shape. The tail tells apart levels too small to count.
    """
    from scipy.special import stdtr

    count = len(random)
    if (np.count_nonzero(random >= own) + 1) / (count + 1) > RANK_LEVEL:
        return False
    spread = max(random.std(ddof=1), least_spread, 1e-12) * math.sqrt(1 + 1 / count)
    return bool(stdtr(count - 1, (random.mean() - own) / spread) <= level)
