"""The challenges that a lead must survive to be a win. docs/verdict.md explains each."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from barwise.analysis.bootstrap import RESAMPLES
from barwise.analysis.challenge import Challenge, Name, stands_out
from barwise.analysis.companions import Companion, companions
from barwise.analysis.judge import compared_returns, difference, plain_test
from barwise.analysis.mirror import Mirror
from barwise.analysis.random_portfolios import RandomPortfolios
from barwise.analysis.track import Track
from barwise.analysis.verdict import Sturdiness, Verdict
from barwise.backtest.baselines import Baseline
from barwise.backtest.parallel import on_all_cores
from barwise.backtest.progress import Progress
from barwise.backtest.reruns import Rerunnable, Scenario, quietly
from barwise.backtest.result import Result
from barwise.core.errors import BarwiseError
from barwise.core.wording import listed
from barwise.data.anomalies import without_anomalies
from barwise.lookahead.outside_data import outside_data
from barwise.trading.account import OUTSIDE_WEIGHTS

# A Monte Carlo test: at 5%, one of 39 random markets may match the real lead, or none of 19.
RERUNS = 39
EARLY_RERUNS = 19  # the test ends there only if no lead comes near
# Delayed trades meet other listings than the real ones did, and spread their risk a little less.
RANDOM_CHOICE_MARGIN = 0.03


@dataclass(frozen=True)
class Challenger:
    """Challenges an account's lead. `known` is its result and the baseline's, if at hand."""

    account: Rerunnable
    baseline: Baseline
    progress: Progress
    workers: int | None = None
    known: tuple[Result, Track] | None = None

    def __call__(self, verdict: Verdict, level: float) -> Verdict:
        found: list[Challenge] = []
        challenges = _Challenges(self, verdict, level)
        with quietly():
            for challenge in challenges.in_turn():
                found.append(challenge)
                if not challenge.passed:
                    return replace(verdict, challenges=tuple(found))
            fills = challenges.result.history.fills
            return replace(
                verdict,
                outcome="beats",
                challenges=tuple(found),
                is_free=not (fills["fee"].any() or fills["slippage"].any()),
                sturdiness=challenges.sturdiness(),
                cautions=verdict.cautions + challenges.cautions(),
            )


class _Challenges:
    """Fills at the close and suspect prices go first, so the later challenges test what is left."""

    def __init__(self, challenger: Challenger, verdict: Verdict, level: float) -> None:
        self.account, self.baseline = challenger.account, challenger.baseline
        self.challenger, self.verdict, self.level = challenger, verdict, level
        self.context = self.account.context
        self.seed = self.context.settings.seed
        self.scenario = Scenario(self.context.all_bars)

    def in_turn(self) -> Iterator[Challenge]:
        name: Name = "next_bar" if self.context.config.fill_at_close else "random_markets"
        try:
            if name == "next_bar":
                yield self._still_passes(name, "on the next bar")
            elif self.challenger.known:
                self.result, self.rival = self.challenger.known
            else:
                self._rerun("its own run")
            if (cleaned := without_anomalies(self.scenario.bars)) is not None:
                self.scenario, name = Scenario(cleaned), "suspect_prices"
                yield self._still_passes(name, "without the suspect prices")
        except BarwiseError as error:
            yield Challenge(name, False, f"it fails when run again: {error}", error=str(error))
        if OUTSIDE_WEIGHTS in self.result.history.tables:
            # A fixed table has no lead on random markets, so one that knew the future would pass.
            finding = "weights from outside cannot be made again on random markets"
            yield Challenge("outside_weights", False, finding)
        yield self._random_markets({})
        scored = self.scenario.applied_to(self.context)
        if moved := companions(self.scenario.bars, slice(scored.opened + 1, len(scored.bars))):
            yield self._random_markets(moved)
        yield self._random_choices()

    def sturdiness(self) -> Sturdiness:
        self._progress("how sturdy it is", 0, 1)
        bars, trades = self.scenario.bars, self.result.round_trips
        best = without_best = None
        if len(np.unique(trades.column)) > 1:
            column = int(np.bincount(trades.column, trades.profit).argmax())
            members = np.ones(bars.shape, bool) if bars.members is None else bars.members.copy()
            members[:, column] = False
            best = bars.symbols[column]
            without_best = self._lead_in(Scenario(bars.replace(members=members)))
        own, rival = compared_returns(self.result.track, self.rival)
        halves = zip(np.array_split(own, 2), np.array_split(rival, 2), strict=True)
        first, second = (difference(half, self.rival.per_year) for half in halves)
        return Sturdiness(
            self._lead_in(Scenario(bars, is_late=True), self.rival),
            best,
            without_best,
            (first, second),
        )

    def cautions(self) -> tuple[str, ...]:
        result, rival = self.challenger.known or (self.result, self.rival)
        own, other = result.metrics["total_return"] or 0.0, rival.metrics["total_return"] or 0.0
        cautions = []
        if own < 0:
            cautions.append(f"it still lost money ({own:+.1%})")
        elif own < other:
            cautions.append(
                f"it earned less than {self.baseline.name} ({own:+,.1%} against {other:+,.1%}), "
                f"with {result.metrics['exposure']:.0%} of its equity invested"
            )
        if source := outside_data(self.account.strategy):
            cautions.append(f"it uses {source}, which cannot be checked for look-ahead")
        return tuple(cautions)

    def _rerun(self, what: str) -> None:
        self._progress(what, 0, 1)
        self.result = self.account.rerun(self.scenario)
        self.rival = self.baseline.rerun(self.scenario)

    def _still_passes(self, name: Name, how: str) -> Challenge:
        self._rerun(how)
        again = plain_test("", self.result.track, self.baseline.name, self.rival, self.seed)
        lead, before = again.lead, self.verdict.lead
        level = max(self.level, before.p_value if before else 0.0, 1 / RESAMPLES)
        passed = bool(lead and lead.value > 0 and lead.p_value <= level)
        return Challenge(name, passed, f"{how}: {again.grounds}", lead.value if lead else None)

    def _random_markets(self, moved: Mapping[str, Companion]) -> Challenge:
        own = _lead(self.result.track, self.rival)
        markets = _RandomMarkets(self.account, self.baseline, self.scenario, moved)
        leads: list[float] = []
        errors: list[str] = []
        passed = False
        self._progress("random markets", 0, RERUNS)
        for lead in on_all_cores(markets, RERUNS, self.challenger.workers):
            if isinstance(lead, str):
                errors.append(lead)
            leads.append(own if isinstance(lead, str) else lead)  # a failure counts against it
            self._progress("random markets", len(leads), RERUNS)
            level = {EARLY_RERUNS: self.level / 50, RERUNS: self.level}.get(len(leads))
            passed = bool(level and stands_out(own, np.array(leads), level))
            if passed or sum(each >= own for each in leads) > 1:
                break
        behind = sum(each < own for each in leads)
        finding = (
            f"on random markets its lead is {np.median(leads):+.2f} as a rule, and less than the "
            f"real {own:+.2f} on {behind} of {len(leads)}"
        )
        error = errors[0] if errors and not passed and behind + len(errors) == len(leads) else None
        finding = f"it fails on random markets: {error}" if error else finding
        if moved:
            finding = f"with {listed(list(moved))} mirrored too, {finding}"
        name: Name = "random_columns" if moved else "random_markets"
        return Challenge(name, passed, finding, own, tuple(leads), error)

    def _random_choices(self) -> Challenge:
        history, track = self.result.history, self.result.track
        luck = RandomPortfolios(history).test(history, track.idle, track.per_year, self.seed)
        if luck is None:
            return Challenge(
                "random_choices", True, "random choices were not tried, since prices reach zero"
            )
        margin = RANDOM_CHOICE_MARGIN * abs(float(luck.sharpes.mean()))
        passed = stands_out(luck.own - margin, luck.sharpes, self.level, luck.least_spread)
        finding = (
            f"its rough Sharpe ratio, without costs or interest, is {luck.own:.2f}, and that of "
            f"{len(luck.sharpes)} random choices {np.median(luck.sharpes):.2f} as a rule"
        )
        return Challenge("random_choices", passed, finding, luck.own, tuple(luck.sharpes.tolist()))

    def _lead_in(self, scenario: Scenario, rival: Track | None = None) -> float | None:
        try:
            return _lead(self.account.rerun(scenario).track, rival or self.baseline.rerun(scenario))
        except BarwiseError:
            return None

    def _progress(self, what: str, done: int, total: int) -> None:
        self.challenger.progress(f"challenging {self.verdict.name}: {what}", done, total)


class _RandomMarkets:
    """Gives the lead on the random market of some number, or why the strategy failed there."""

    def __init__(
        self,
        account: Rerunnable,
        baseline: Baseline,
        scenario: Scenario,
        moved: Mapping[str, Companion],
    ) -> None:
        self._account, self._baseline = account, baseline
        context = scenario.applied_to(account.context)
        self._seed, self._count = context.settings.seed, len(context.bars) - context.opened - 1
        self._mirror = Mirror(scenario.bars, context.opened + 1, len(context.bars), moved)

    def __call__(self, number: int) -> float | str:
        # A stream of its own: a strategy that tosses coins with the run's seed must not foresee it.
        rng = np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=[2**31, number]))
        signs = rng.choice([-1.0, 1.0], self._count)
        try:
            with quietly():
                scenario = Scenario(self._mirror.bars(signs))
                own = self._account.rerun(scenario).track
                return _lead(own, self._baseline.rerun(scenario, signs))
        except BarwiseError as error:
            return str(error)


def _lead(own: Track, rival: Track) -> float:
    return difference(compared_returns(own, rival), own.per_year)
