"""Weights that are given: fixed ones, or a table that was made elsewhere."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from annotated_types import Interval

import barwise as bw


@dataclass
class Weights(bw.Strategy):
    """Holds fixed weights, or follows a table of weights by date.

    >>> bw.simulate(Weights({"A": 0.6, "B": 0.3}), bars, cash=2000).fills["units"].tolist()
    [12.0, 12.0]

    Attributes:
        weights: Fractions of equity by symbol, as {SPY: 0.6, IEF: 0.4}. In Python also a
            DataFrame of them by date.
        path: A file of weights by date: a column for each symbol, or date, symbol and weight.
        read: How to read the table: `lag` and the other keys of a side file.
        band: Trade only when some weight is off by more than this, as 0.05.
        schedule: When to trade. By default `bar` with a band, each new row of a table, and else
            `monthly`.
    """

    weights: Any = None
    path: Path | None = None
    read: dict[str, Any] = field(default_factory=dict)
    band: Annotated[float, Interval(gt=0, lt=1)] | None = None
    schedule: str = ""

    def __post_init__(self) -> None:
        vars(self).update(bw.checked_fields(self))
        if (self.weights is None) == (self.path is None):
            problem = "give either weights, as {SPY: 0.6, IEF: 0.4}, or the `path` of a table."
            raise bw.SettingError(("weights",), problem)
        self._table: bw.WeightTable | None = None
        if self.path or hasattr(self.weights, "columns"):
            self._table = bw.WeightTable(self.path or self.weights, **self.read)
        elif self.read:
            raise bw.SettingError(("read",), "fixed weights are not read from a table. Remove it.")
        else:
            self.weights = _fixed(self.weights)
        usual = "bar" if self.band else "new_row" if self._table else "monthly"
        self.schedule = self.schedule or usual

    def features(self, bars: bw.Bars) -> dict[str, Any]:
        if self._table is None:
            return {}
        rows = self._table.on(bars)
        return {"weights": bw.carried(rows), "new_row": ~np.isnan(rows[:, 0])}

    def on_start(self, market: bw.Market, account: bw.Account) -> None:
        self._traded_at = 0
        if self._table is None:
            self._row = np.zeros(len(market.symbols))
            for symbol, weight in self.weights.items():
                account.position(symbol)  # an unknown symbol is an error, with the nearest name
                self._row[market.symbols.index(symbol)] = weight
        self._trade(market, account)

    def on_bar(self, market: bw.Market, account: bw.Account) -> None:
        # What cannot be held is always off its weight, and must not set off a trade on every bar.
        drift = np.abs(self._wanted(market) - account.weights) * market.universe
        if self.band is None or drift.max() > self.band:
            self._trade(market, account)

    def on_deposit(self, amount: float, market: bw.Market, account: bw.Account) -> None:
        self._trade(market, account)

    def _wanted(self, market: bw.Market) -> bw.Floats:
        """NaN before a table's first row."""
        return self._row if self._table is None else market["weights"][-1]

    def _trade(self, market: bw.Market, account: bw.Account) -> None:
        wanted = self._wanted(market)
        if self._traded_at == len(market) or np.isnan(wanted).any():
            return
        self._traded_at = len(market)
        account.target(wanted, made_elsewhere=self._table is not None)


def _fixed(given: Any) -> dict[str, float]:
    try:
        weights = {str(symbol): float(weight) for symbol, weight in given.items()}
    except AttributeError, TypeError, ValueError:
        weights = {}
    if not weights or not np.isfinite(list(weights.values())).all():
        raise bw.SettingError(
            ("weights",),
            f"{given!r:.60} will not do. Give a fraction for each symbol, as {{SPY: 0.6, IEF: 0.4}}"
            ", or a file as `path`.",
        )
    if (gross := sum(map(abs, weights.values()))) >= bw.WeightTable.MAX_GROSS:
        raise bw.SettingError(("weights",), f"they add up to {gross:g}. Give 0.6 for 60%.")
    return weights


@bw.hookimpl
def barwise_strategies() -> dict[str, type[bw.Strategy]]:
    return {"weights": Weights, "blend": bw.Blend}
