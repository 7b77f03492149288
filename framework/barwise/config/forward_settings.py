"""The `forward` section of a run file, which `barwise trade` reads."""

from typing import Any

from pydantic import Field

from barwise.config.settings import Positive, Share
from barwise.config.validation import Section


class ForwardSettings(Section):
    broker: Any = Field("paper", description="Who says what is held: paper, manual or a plugin.")
    delisted: list[str] = Field([], description="Symbols that will have no further price.")
    halted: list[str] = Field([], description="Symbols whose missing prices are not waited for.")
    not_split: list[str] = Field([], description="Symbols whose split-like jump is a real move.")
    max_order: Positive | None = Field(None, description="The largest order, in money.")
    max_turnover: Positive | None = Field(None, description="A day's trades, over the equity.")
    max_drawdown: Share | None = Field(None, description="The deepest fall from the peak.")
