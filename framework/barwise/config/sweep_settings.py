"""The `sweep` section of a run file."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from barwise.config.validation import Section


def length_of(given: Any) -> int | str:
    """A number of bars, or a count and a calendar unit in the form '6 months'."""
    text = str(given).strip().lower()
    if not (match := re.fullmatch(r"(\d{1,9}) *(?:(bar|day|week|month|year)s?)?", text)):
        raise ValueError(
            f"'{given}' is not a length. Give a number of bars, or write 10 days, 4 weeks, "
            "6 months or 3 years."
        )
    count, unit = int(match[1]), match[2]
    return count if unit in (None, "bar") or not count else f"{count} {unit}s"


Length = Annotated[int | str, BeforeValidator(length_of)]


class Range(Section):
    """Numbers from one to another, both included."""

    first: int | float = Field(alias="from")
    to: int | float
    step: int | float | None = Field(None, gt=0)
    log: bool = False

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.first > self.to:
            raise ValueError("`from` is above `to`. Swap them.")
        if self.log and (self.step or self.first <= 0):
            raise ValueError("`log` needs a range above zero, without a step. Change one of them.")
        return self


class Search(Section):
    method: Literal["random", "optuna"] = "random"
    budget: int = Field(ge=1, description="How many sets of parameters to try.")


class WalkForward(Section):
    train: Length = Field(description="How much of the past each choice is made on.")
    test: Length = Field(description="How long each choice is traded.")
    gap: Length = Field(0, description="What is left out between the two.")
    window: Literal["rolling", "expanding"] = "rolling"

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if self.train == 0 or self.test == 0:
            raise ValueError("train and test must be above zero. Give each a length.")
        return self


class SweepSettings(BaseModel):
    """Any other key is a dotted path into the run file, with the values to try."""

    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)

    cases: list[dict[str, Any]] | dict[str, list[dict[str, Any]]] | None = Field(
        None, description="Keys that vary together: a list of mappings, or several lists by name."
    )
    search: Search | None = Field(None, description="Try only some of the parameters.")
    maximize: str | None = Field(None, description="The metric that picks the winner: sharpe.")
    minimize: str | None = Field(None, description="The same, for a metric such as mase.")
    walk_forward: WalkForward | None = Field(
        None, description="Choose on the past, and trade the next stretch."
    )
    time_limit: float | None = Field(
        None, gt=0, le=1e6, description="The seconds after which a run counts as failed."
    )

    @model_validator(mode="after")
    def _one_objective(self) -> Self:
        if self.maximize and self.minimize:
            raise ValueError("maximize and minimize are both given. Keep one.")
        return self
