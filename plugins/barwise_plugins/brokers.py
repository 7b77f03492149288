"""The brokers of `barwise trade`. Neither sends an order anywhere."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import barwise as bw


class Paper(bw.BrokerAdapter):
    """The simulator fills the orders, as in a backtest."""

    def statement(self) -> None:
        return None


@dataclass
class Manual(bw.BrokerAdapter):
    """You place the orders, and write what you hold in a file."""

    holdings: Path | None = None
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8"

    def statement(self) -> bw.Statement:
        if self.holdings is None:
            raise bw.SettingError(("holdings",), "name the file, here or with --holdings FILE.")
        return bw.read_holdings(self.holdings, self.date_format, self.decimal, self.encoding)


@bw.hookimpl
def barwise_brokers() -> dict[str, type[bw.BrokerAdapter]]:
    return {"paper": Paper, "manual": Manual}
