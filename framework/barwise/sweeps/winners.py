"""Choosing the best candidate under each condition."""

import math
from dataclasses import asdict, dataclass
from statistics import median
from typing import Any

from barwise.analysis.verdict import Verdict
from barwise.sweeps.trials import Candidate, Condition, Run

_FORECAST_METRICS = ("mase", "hit_rate", "hits")


@dataclass(frozen=True)
class Objective:
    metric: str
    sign: int  # 1 if more is better

    def of_run(self, run: Run) -> float:
        """Higher is better. A run that failed, sat still or was ruined cannot win."""
        value = run.metric(self.metric)
        if value is None or not (self.metric in _FORECAST_METRICS or took_part(run)):
            return -math.inf
        return self.sign * value

    def of(self, candidate: Candidate) -> float:
        """The median over seeds."""
        runs = candidate.runs
        return self.of_run(runs[0]) if len(runs) == 1 else median(map(self.of_run, runs))

    def typical_run(self, candidate: Candidate) -> Run:
        """The median seed's run, or the worse of the middle two."""
        runs = candidate.runs
        return runs[0] if len(runs) == 1 else sorted(runs, key=self.of_run)[(len(runs) - 1) // 2]

    def best(self, condition: Condition) -> Candidate | None:
        """Of equals, the first that was tried."""
        best = max(condition.candidates.values(), key=self.of, default=None)
        return best if best and self.of(best) > -math.inf else None


@dataclass(frozen=True)
class Winner:
    """The best candidate under one condition. docs/sweeps.md explains the figures.

    Attributes:
        values: The swept keys, other than seeds, that give this winner.
        metrics: Those of its median seed.
        no_verdict: Why the figures from `p_value` on are None, if they are.
        verdict: The judge's, if there was a winner and a baseline to judge.
    """

    condition: dict[str, Any]
    tried: int
    strategy: str | None = None
    parameters: dict[str, Any] | None = None
    values: dict[str, Any] | None = None
    metrics: dict[str, float | None] | None = None
    naive_metrics: dict[str, float | None] | None = None
    seeds: int = 1
    seed_range: tuple[float, float, float] | None = None  # the least, the median and the most
    no_verdict: str | None = None
    p_value: float | None = None
    spa_p_value: float | None = None
    deflated_sharpe: float | None = None
    sharpe_by_luck: float | None = None
    overfitting_probability: float | None = None
    verdict: Verdict | None = None

    @property
    def beats_naive(self) -> bool | None:
        return self.verdict.beats_naive if self.verdict else None

    @property
    def sentence(self) -> str:
        if self.strategy is None:
            return f"No winner: {self.no_verdict}."
        own = f"strategies.{self.strategy}."
        shown = [f"{key.removeprefix(own)}={v}" for key, v in (self.parameters or {}).items()]
        who = self.strategy + (f" ({', '.join(shown)})" if shown else "")
        who += f", the best of {self.tried:,}" if self.tried > 1 else ""
        if self.no_verdict or not self.verdict:
            return f"{who}: no verdict ({self.no_verdict})."
        grounds = self.verdict.reason
        if lead := self.verdict.lead:  # its interval would not allow for the choice
            grounds = f"Sharpe difference {lead.value:+.2f}, {self.verdict.odds}"
        return f"{who}: {self.verdict.claim} ({grounds})."

    def to_dict(self) -> dict[str, Any]:
        figures = asdict(self) | {"verdict": self.verdict and self.verdict.to_dict()}
        return {"beats_naive": self.beats_naive, "sentence": self.sentence, **figures}


def took_part(run: Run) -> bool:
    has_traded = bool(run.metric("exposure") or run.metric("trades"))
    return has_traded and run.metric("sharpe") is not None and (run.metric("final_equity") or 0) > 0
