"""The settings that a run file and `simulate` have in common."""

import re
from datetime import date
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from barwise.config.validation import Section

_MOMENT = re.compile(
    r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?)"
    r"(?:[T ]+(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:\d\d)?)?)?)?"
)


def _moment(given: Any) -> str:
    """A date or time in ISO form, as precise as it was given."""
    text = str(given).strip()
    if isinstance(given, date | np.datetime64):  # midnight is how Python writes a whole day
        text = re.sub(r"[T ]00:00(:00(\.0+)?)?$", "", text)
    if match := _MOMENT.fullmatch(re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text)):
        year, month, day, hour, minutes, offset = match.groups()
        iso = "-".join(part.zfill(2) for part in (year, month, day) if part)
        iso += f"T{hour:0>2}{minutes[:13]}" if hour else ""
        try:
            np.datetime64(iso)
        except ValueError:
            raise ValueError(f"there is no such date or time as '{text}'. Correct it.") from None
        return iso + (offset or "")
    raise ValueError(
        f"'{text}' is not a date with the year first. Write 2024-01-31 or 2024-01-31 09:30."
    )


def _currency(code: str) -> str:
    # Only in capitals, since GBp means pence.
    if not re.fullmatch("[A-Z]{3,5}", code):
        raise ValueError(
            f"'{code}' is no currency. Give a code in capitals: EUR, or GBX for pence."
        )
    return code


Moment = Annotated[str, BeforeValidator(_moment)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(gt=0, le=1)]
# Capped, so that 5 meant as 5% is refused and not charged as 500%.
YearlyRate = Annotated[float, Field(gt=-1, lt=1)]
# With some character that no number has, so that a number out of range is not taken for a name.
Column = Annotated[str, Field(pattern=r"[^\d\s.,eE+%-]")]
_NUMBER_FIRST = Field(union_mode="left_to_right")
Rate = Annotated[YearlyRate | Column, _NUMBER_FIRST]
Fee = Annotated[Annotated[float, Field(ge=0, lt=1)] | Column, _NUMBER_FIRST]
Currency = Annotated[str, AfterValidator(_currency)]


class DepositSettings(Section):
    """Money that is paid in at a close. A negative amount is taken out."""

    amount: Annotated[float | Column, _NUMBER_FIRST] = Field(description="Money, or a column.")
    schedule: Literal["bar", "daily", "weekly", "monthly", "quarterly", "yearly"] | None = Field(
        None, description="Paid on the last bar of each period. A column needs none."
    )

    @model_validator(mode="after")
    def _says_when(self) -> Self:
        if self.schedule is None and not isinstance(self.amount, str):
            raise ValueError("a fixed amount needs a schedule. Add one, as `schedule: monthly`.")
        return self


class InstrumentSettings(Section):
    """How one symbol trades. With either margin it is a future."""

    multiplier: Positive = Field(1.0, description="Money per point of price, per unit.")
    margin: Share | None = Field(None, description="Initial margin, as a share of the value.")
    margin_per_unit: Positive | None = Field(None, description="Initial margin, in money.")
    lot: Positive | None = Field(None, description="This symbol's smallest step, in shares.")
    tick: Positive | None = Field(None, description="The smallest step of its price.")
    currency: Currency | None = Field(None, description="That of its prices, margin and own fees.")
    commission: Any = Field(None, description="Its own, in place of the run's.")
    slippage: Any = Field(None, description="Its own, in place of the run's.")
    funding: Rate = Field(0.0, description="What longs pay shorts at each funding time.")
    funding_hours: float = Field(8.0, ge=0.01, description="The time between funding payments.")
    swap_long: Rate = Field(0.0, description="Yearly interest earned on a long position.")
    swap_short: Rate = Field(0.0, description="Yearly interest earned on a short position.")

    @model_validator(mode="after")
    def _one_margin(self) -> Self:
        if self.margin and self.margin_per_unit:
            raise ValueError("margin and margin_per_unit are both given. Keep one.")
        return self


class Settings(Section):
    start: Moment | None = Field(
        None, description="The first bar scored. Earlier ones are history."
    )
    end: Moment | None = Field(None, description="The last bar scored, inclusive.")
    cash: Positive = Field(100_000.0, description="Starting cash.")
    seed: int = Field(0, ge=0, description="Seeds strategies and the verdict.")
    commission: Any = Field(None, description="A commission model and its parameters.")
    slippage: Any = Field(None, description="A slippage model and its parameters, or a list.")
    fill: Literal["next", "close"] = Field(
        "next", description="Market orders fill on the next bar, or at the deciding close."
    )
    limit_fills: Literal["through", "touch"] = Field(
        "through", description="A limit fills when the price passes it, or on a touch."
    )
    lot: Positive | None = Field(None, description="The smallest step in shares; 1 for whole ones.")
    leverage: float = Field(1.0, ge=1, description="The most gross exposure per unit of equity.")
    maintenance_margin: Share | None = Field(
        None, description="Equity per unit of stock exposure below which a margin call is made."
    )
    instruments: dict[str, InstrumentSettings] = Field({}, description="Contract terms by symbol.")
    cash_rate: Rate = Field(0.0, description="Yearly interest earned on cash.")
    debt_rate: Rate = Field(0.0, description="Yearly interest paid on debt.")
    borrow_rate: Fee = Field(0.0, description="Yearly fee on shorted stock.")
    risk_free: Rate = Field(0.0, description="Yearly, for Sharpe. By default `cash_rate`.")
    benchmark: Any = Field(None, description="A symbol of the data, or a data section of its own.")
    metrics: list[str] = Field([], description="Metric plugins to add to the results.")
    currency: Currency | None = Field(
        None, description="The account's. By default the data's, or USD."
    )
    short_rate: Rate = Field(0.0, description="Yearly interest on the proceeds of short sales.")
    holding_costs: Any = Field(
        None, description="A further model of what holding costs, or a list."
    )
    deposits: DepositSettings | None = Field(None, description="Money paid in or taken out.")

    @model_validator(mode="before")
    @classmethod
    def _risk_free_follows_cash(cls, given: Any) -> Any:
        """Or interest alone would give an account that is mostly in cash a fine Sharpe ratio."""
        if isinstance(given, dict) and "cash_rate" in given:
            return {"risk_free": given["cash_rate"]} | given
        return given

    @model_validator(mode="after")
    def _maintenance_within_initial(self) -> Self:
        if (self.maintenance_margin or 0) > 1 / self.leverage:
            raise ValueError(
                f"maintenance_margin is above the initial margin of {1 / self.leverage:.3g} "
                "(1 / leverage), so a full position would be called at once. Lower one of them."
            )
        return self
