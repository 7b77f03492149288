"""A blend as it runs: the sleeves of its parts, and the real account that holds their sum."""

from typing import TypedDict

import numpy as np

from barwise.backtest.sleeves import Sleeve, ends_of
from barwise.core.arrays import Floats
from barwise.core.bars import Bars
from barwise.simulator.engine import PreparedStrategy
from barwise.trading.account import Account

NETTING = "netting"


class Tally(TypedDict):
    """All that a blend knows beside its sleeves. Forward accounts store it."""

    terms: tuple[dict[str, float], str] | None  # the shares and `rebalance`, as last restored
    restored: int  # the bar of that
    scales: dict[str, float]  # real money for each unit of paper money
    deposits: dict[int, float]  # by bar, those that the sleeves have not had yet
    bar: int  # the last that it decided on
    traded: set[int]  # the columns that it set then


class Netting:
    """`profits` has, by bar, what each part added, and last what they do not explain."""

    def __init__(
        self,
        parts: dict[str, PreparedStrategy],
        shares: dict[str, float],
        rebalance: str,
        bars: Bars,
    ) -> None:
        self.parts, self.terms = parts, (shares, rebalance)
        self.sleeves: dict[str, Sleeve] = {}
        self.tally = Tally(terms=None, restored=-1, scales={}, deposits={}, bar=-1, traded=set())
        self.profits: dict[int, Floats] = {}
        self._equity: float | None = None  # at the bar before
        ends = ends_of(bars, rebalance) if rebalance != "never" else False
        self._last_end = np.maximum.accumulate(np.where(ends, np.arange(len(bars)), -1))

    def open_sleeves(self, account: Account, bar: int) -> None:
        """For the parts that have none."""
        for label, share in self.terms[0].items():
            if label not in self.sleeves:
                self.sleeves[label] = Sleeve(self.parts[label], account, bar, share)

    def has_period_ended(self, bar: int) -> bool:
        """Between the last time that the shares were restored, and this close."""
        return bool(self._last_end[bar] > self.tally["restored"])

    def step(self, account: Account, bar: int) -> None:
        """In a forward account it may skip bars, or come to one again that proved to end a week."""
        tally, shares = self.tally, self.terms[0]
        self.open_sleeves(account, bar)
        sleeves = [self.sleeves[label] for label in shares]
        before = np.array([sleeve.account.equity for sleeve in sleeves])
        traded = tally["traded"] if bar == tally["bar"] else set()
        for sleeve in sleeves:
            traded |= sleeve.go_to(bar, tally["deposits"])
            sleeve.pass_on_records(account)
        equities = np.array([sleeve.account.equity for sleeve in sleeves])
        paid_in = np.array([sleeve.paid_in(bar) for sleeve in sleeves])
        scales = np.array([tally["scales"].get(label, 1.0) for label in shares])
        self._attribute(account, bar, scales * (equities - paid_in - before))
        if tally["deposits"] or tally["terms"] != self.terms or self.has_period_ended(bar):
            # A part that was ruined stays out, and its share stays in cash.
            worth = np.array(list(shares.values())) * account.equity
            scales = worth / np.where(equities > 0, equities, np.inf)
            tally["scales"] = dict(zip(shares, scales.tolist(), strict=True))
            tally["terms"], tally["restored"] = self.terms, bar
            traded = set(range(len(account._market.symbols)))
        tally["deposits"], tally["bar"], tally["traded"] = {}, bar, traded
        if traded:
            weights = [sleeve.intended_weights(bar) for sleeve in sleeves]
            total, symbols = scales * equities @ np.array(weights), account._market.symbols
            # Symbols that no part has traded are left to drift, as they do on paper.
            wanted = {symbols[c]: total.item(c) / account.equity for c in sorted(traded)}
            account.target(wanted, keep_others=True)

    def _attribute(self, account: Account, bar: int, profits: Floats) -> None:
        gain = 0.0 if self._equity is None else account.equity - self._equity
        self._equity = account.equity
        rest = gain - sum(self.tally["deposits"].values()) - profits.sum()
        self.profits[bar] = np.append(profits, rest)
        for label, profit in zip([*self.parts, NETTING], self.profits[bar].tolist(), strict=True):
            account.record("parts", part=label, profit=profit)
