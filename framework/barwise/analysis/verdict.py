"""What was found about one strategy, as figures and in words."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from barwise.analysis.alpha import Alpha
from barwise.analysis.breakeven import HIGHEST_COST, BreakEven
from barwise.analysis.challenge import Challenge
from barwise.analysis.forecast_tests import MIN_DATES, Accuracy
from barwise.analysis.random_portfolios import RandomPortfolioTest
from barwise.analysis.selection import Superiority
from barwise.analysis.sharpe import SharpeDifference

CASH = "cash"
LEVEL = 0.05
# For the best of many. The bootstrap of a maximum is a little bold: at 0.05, the best of 400
# moving averages passes on about 6% of random walks.
SELECTED_LEVEL = 0.025

Outcome = Literal["beats", "no_evidence", "worse", "no_verdict"]
_CLAIMS = {
    "beats": "beats {}",
    "no_evidence": "no evidence that it beats {}",
    "worse": "worse than {}",
    "no_verdict": "no verdict",
}


@dataclass(frozen=True)
class Sturdiness:
    """A win's lead under other conditions. It is None where the strategy could not be run so."""

    bar_late: float | None
    best_symbol: str | None
    without_best_symbol: float | None
    halves: tuple[float, float]


@dataclass(frozen=True, repr=False)
class Verdict:
    """One strategy against the baseline. A part that does not apply is None.

    Attributes:
        p_value: For the lead, corrected for the other strategies of the run and of the journal.
        p_value_alone: The same, had there been no tries before this run.
        tries: How many the journal holds on this market, this run's too. None if not counted.
        reason: Why the outcome was settled without the test.
        lead: The difference in Sharpe ratio after costs. Its own `p_value` is not corrected.
        selection: The test of the best of many, if it was picked as such.
        forecasts: Its p-values are corrected for the number of forecasters in the run.
        warm_up: How many bars before the first order were left out of the test.
        challenges: Those that a significant lead has met. They end at the first that it failed.
        is_free: Whether a win was had without any trading costs.
        cautions: What the outcome alone would hide.
    """

    name: str
    outcome: Outcome
    p_value: float | None = None
    reason: str | None = None
    lead: SharpeDifference | None = None
    selection: Superiority | None = None
    forecasts: Accuracy | None = None
    luck: RandomPortfolioTest | None = None
    break_even: BreakEven | None = None
    cautions: tuple[str, ...] = ()
    baseline: str = "naive"
    alpha: Alpha | None = None
    warm_up: int = 0
    tries: int | None = None
    p_value_alone: float | None = None
    is_among_tries: bool = False
    challenges: tuple[Challenge, ...] = ()
    is_free: bool = False
    sturdiness: Sturdiness | None = None

    @property
    def beats_naive(self) -> bool | None:
        return None if self.outcome == "no_verdict" else self.outcome == "beats"

    @property
    def claim(self) -> str:
        if failed := [each for each in self.challenges if not each.passed]:
            return f"ahead of {self.baseline}, but {failed[0].objection}"
        return _CLAIMS[self.outcome].format(self.baseline) + " before costs" * self.is_free

    @property
    def grounds(self) -> str:
        if self.reason or self.lead is None:
            return self.reason or ""
        interval = f"95% interval {self.lead.low:+.2f} to {self.lead.high:+.2f}"
        return f"Sharpe difference {self.lead.value:+.2f}, {interval}, {self.odds}"

    @property
    def odds(self) -> str:
        odds = show_p(self.p_value or 1.0)
        if self.is_among_tries:
            alone = show_p(self.p_value_alone or 1.0)
            return f"{odds} as the best of {self.tries:,} tries here, {alone} without earlier ones"
        return odds + ", other tries not counted" * (
            self.tries is None and self.p_value_alone is not None
        )

    @property
    def sentence(self) -> str:
        return f"{self.name}: {self.claim} ({self.grounds})"

    @property
    def details(self) -> list[str]:
        """A line for each further finding."""
        lines = [f"Caution: {caution}" for caution in self.cautions]
        if self.warm_up:
            lines.append(f"Judged from the first order. Earlier bars left out: {self.warm_up:,}")
        for each in self.challenges:
            lines.append(f"Challenge {'passed' if each.passed else 'failed'}: {each.finding}")
        if self.sturdiness:
            lines.append(f"Sturdiness: {_about_sturdiness(self.sturdiness)}")
        if alpha := self.alpha:
            found = (
                "above zero"
                if alpha.low > 0
                else "below zero"
                if alpha.high < 0
                else "no evidence of any"
            )
            interval = f"95% interval {alpha.low:+.1%} to {alpha.high:+.1%}"
            figures = f"{alpha.value:+.1%} a year, {interval}, beta {alpha.beta:z.2f}"
            lines.append(f"Alpha against naive: {found} ({figures})")
        if self.forecasts:
            lines += _about_forecasts(self.forecasts)
        if self.luck:
            lines.append(
                f"Luck: ahead of {self.luck.rank:.0%} of {len(self.luck.sharpes)} random "
                "strategies with its exposure and turnover, before costs"
            )
        if self.break_even:
            lines.append(f"Break-even: {_about_costs(self.break_even, self.baseline)}")
        return lines

    def to_dict(self) -> dict[str, Any]:
        lead, luck, sturdy = self.lead, self.luck, self.sturdiness
        return {
            "beats_naive": self.beats_naive,
            "p_value": self.p_value,
            "outcome": self.outcome,
            "sentence": self.sentence,
            "reason": self.reason,
            "sharpe_difference": lead and lead.value,
            "interval": lead and [lead.low, lead.high],
            "uncorrected_p_value": lead and lead.p_value,
            "cautions": list(self.cautions),
            "forecasts": self.forecasts and _forecasts_dict(self.forecasts),
            "luck": luck and _luck_dict(luck),
            "break_even": self.break_even and asdict(self.break_even),
            "baseline": self.baseline,
            "tries": self.tries,
            "p_value_alone": self.p_value_alone,
            "alpha": self.alpha and asdict(self.alpha),
            "warm_up": self.warm_up,
            "challenges": {
                c.name: {"passed": c.passed, "finding": c.finding} for c in self.challenges
            },
            "sturdiness": sturdy and asdict(sturdy) | {"halves": list(sturdy.halves)},
        }

    def __repr__(self) -> str:
        return f"<Verdict {self.sentence}>"


def _forecasts_dict(found: Accuracy) -> dict[str, Any]:
    return asdict(found) | {"interval": found.interval and list(found.interval)}


def _luck_dict(luck: RandomPortfolioTest) -> dict[str, float]:
    median = float(np.median(luck.sharpes))
    return {"rank": luck.rank, "draws": len(luck.sharpes), "median_sharpe": median}


def _about_forecasts(found: Accuracy) -> list[str]:
    mase = f"MASE {found.mase:.3f}"
    if found.interval is None:
        return [f"Forecasts: no verdict ({mase} on {found.dates} dates; {MIN_DATES} are needed)"]
    if found.p_value is None:
        return [f"Forecasts: as accurate as naive's on every date ({mase})"]
    low, high = found.interval
    claim = "less accurate than" if low > 1 else "no evidence that they beat"
    claim = "more accurate than" if found.p_value < LEVEL else claim
    figures = f"{mase}, 95% interval {low:.3f} to {high:.3f}, {show_p(found.p_value)}"
    lines = [f"Forecasts: {claim} naive's ({figures})"]
    if (p_value := found.direction_p_value) is not None:
        claim = "called" if p_value < LEVEL else "no evidence that it is called"
        shares = (
            f"right {found.direction_right:.1%} of the time that the price moved, "
            f"against {found.direction_chance:.1%}"
        )
        lines.append(f"Direction: {claim} better than by chance ({shares}, {show_p(p_value)})")
    return lines


def _about_sturdiness(found: Sturdiness) -> str:
    leads = {"with every order a bar late": found.bar_late}
    if found.best_symbol is not None:
        leads[f"without {found.best_symbol}"] = found.without_best_symbol
    leads |= zip(("in the first half", "in the second"), found.halves, strict=True)
    shown = (
        f"{'unknown' if lead is None else format(lead, '+.2f')} {how}"
        for how, lead in leads.items()
    )
    return f"its lead is {', '.join(shown)}"


def _about_costs(found: BreakEven, baseline: str) -> str:
    paid = f"it paid {found.paid * 1e4:,.1f} bp"
    if found.cost is None:
        return f"still ahead of {baseline} at {HIGHEST_COST * 1e4:.0f} bp of each trade ({paid})"
    if found.cost == 0:
        return f"none, it has no lead even without trading costs ({paid})"
    return f"its lead is gone at a cost of {found.cost * 1e4:,.1f} bp of each trade ({paid})"


def show_p(value: float) -> str:
    if not 0.001 <= value <= 0.99:
        return "p < 0.001" if value < 0.001 else "p > 0.99"
    return f"p = {value:.{3 if value < 0.1 else 2}f}"
