"""One account that trades each fold with the candidate that was best before it.

When the candidate changes, working orders are cancelled. The newcomer is warmed up from the start
of its training window, on an account of its own, to see what it would be holding by now:

- If it only ever called `target`, the account trades to those weights, and the warmed-up strategy
  carries on. It pays for the difference, and does not wait for a rare signal.
- If it placed orders of its own, or remembers amounts of money or units, these make sense on the
  warm-up's account only. The account is closed out, and the newcomer starts from cash.
"""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from barwise.backtest.baselines import UNTRADED
from barwise.backtest.comparison import Comparison
from barwise.backtest.context import BacktestContext
from barwise.backtest.moments import moments
from barwise.backtest.plan import Plan
from barwise.backtest.progress import Progress, silent
from barwise.backtest.reruns import Scenario
from barwise.backtest.result import Result
from barwise.config.runfile import BASELINE
from barwise.core.bars import Bars
from barwise.lookahead.state import differing_attributes
from barwise.simulator.engine import PreparedStrategy, Simulation
from barwise.sweeps.folds import Fold
from barwise.sweeps.trial_runner import TrialRunner
from barwise.sweeps.trials import Candidate
from barwise.trading.account import Account
from barwise.trading.market import Market
from barwise.trading.orders import FORCED, TARGET, OrderKind
from barwise.trading.strategy import Strategy

MAX_WAIT = 5  # bars, for positions to close; a halted symbol must not keep the account idle


@dataclass(frozen=True)
class Walk:
    """The out-of-sample account beside the baseline, and a row about each fold."""

    comparison: Comparison
    label: str
    stretches: list[dict[str, Any]]
    folds: list[Fold]


@dataclass
class _Handover(Strategy):
    """Cancels the working orders and trades to `weights`. With None it only lets bars pass."""

    weights: Mapping[str, float] | None = None

    def on_start(self, market: Market, account: Account) -> None:
        if self.weights is not None:
            account.cancel()
            account.target(self.weights, tag="change of parameters")


def _handover(name: str, weights: Mapping[str, float] | None = None) -> PreparedStrategy:
    return PreparedStrategy(_Handover(weights), name)


def walk(
    runner: TrialRunner, folds: list[Fold], choices: list[Candidate | None], progress: Progress
) -> Walk:
    start = moments(runner.context({"benchmark": None}).bars, [folds[0].first])[0]
    context = runner.context({"start": start})
    baseline = runner.run_file.keys.get("baseline", BASELINE)
    strategies = {each.label: runner.strategy(each.values, each.label) for each in choices if each}
    label = next(iter(strategies)) if len(strategies) == 1 else "walk_forward"
    first = next(iter(strategies.values()), _Handover())
    account = _WalkForward(replace(runner), folds, choices, label, context, first)
    result, rows = _walked(account.runner, account, context, progress)
    results = {label: result}
    for other in dict.fromkeys([BASELINE] if baseline in UNTRADED else [baseline, BASELINE]):
        strategies[other] = runner.strategy({}, other)
        results[other] = context.run(strategies[other], other)
    plan = Plan(runner.run_file, context, strategies)
    return Walk(Comparison(plan, results, progress, {label: account}), label, rows, folds)


@dataclass(frozen=True)
class _WalkForward:
    """The account, for the challenges to make again. Its choices stay as they were made."""

    runner: TrialRunner
    folds: list[Fold]
    choices: list[Candidate | None]
    label: str
    context: BacktestContext
    strategy: Strategy

    def rerun(self, scenario: Scenario) -> Result:
        runner = replace(self.runner, scenario=scenario)
        context = scenario.applied_to(self.context)
        return _walked(runner, self, context, silent)[0]


def _walked(
    runner: TrialRunner, account: _WalkForward, context: BacktestContext, progress: Progress
) -> tuple[Result, list[dict[str, Any]]]:
    folds, choices, label, bars = account.folds, account.choices, account.label, context.bars
    simulation = context.simulation()
    ready = _handover(label)
    rows: list[dict[str, Any]] = []
    # A candidate that wins again simply goes on.
    pairs = zip(folds, choices, strict=True)
    for _, group in groupby(pairs, key=lambda pair: pair[1] and pair[1].key):
        progress("walking forward", len(rows), len(folds))
        tenure = list(group)
        first, choice = tenure[0]
        opening = context.config.opening_bar(first.first)
        stop = tenure[-1][0].stop
        until = context.config.opening_bar(stop) if stop < len(bars) else stop
        if choice is None:
            simulation.run(_handover(label, {}), until)
            handover = "in cash"
        else:
            ready, handover = _trade(simulation, runner, choice, opening, until)
        for number, (fold, chosen) in enumerate(tenure):
            rows.append(_row(bars, fold, chosen, handover if number == 0 else "unchanged"))
    return context.result(ready._replace(name=label), simulation), rows


def _trade(
    simulation: Simulation, runner: TrialRunner, choice: Candidate, opening: int, until: int
) -> tuple[PreparedStrategy, str]:
    """Let a candidate decide from the close of `opening` on. Says how it took over."""
    name, fresh = choice.label, runner.strategy(choice.values, choice.label)
    # The thorough check, now on the bars that are about to be traded too.
    ready = runner.context({"benchmark": None}).prepare(fresh, name)
    if opening == simulation.opened:
        handover, bar = "first", opening
    elif warmed_up := _warmed_up(simulation, runner, choice, opening):
        handover, bar = "rebalanced", opening + 1
        ready, weights = warmed_up
        simulation.run(_handover(name, weights), bar)
    else:
        handover, bar = "closed out", _close_out(simulation, name, opening, until)
    if bar < until:
        simulation.run(ready, until, started=handover == "rebalanced")
    return ready, handover


def _close_out(simulation: Simulation, name: str, opening: int, until: int) -> int:
    """Sell everything, and return the first bar at whose close the account is flat."""
    simulation.run(_handover(name, {}), opening + 1)
    for bar in range(opening + 1, until):
        simulation.run(_handover(name), bar)  # this bar's fills, but not its close
        if not simulation.account.positions.any() or bar >= opening + MAX_WAIT:
            return bar
        simulation.run(_handover(name), bar + 1)
    return until


def _warmed_up(
    target: Simulation, runner: TrialRunner, choice: Candidate, bar: int
) -> tuple[PreparedStrategy, dict[str, float]] | None:
    """The candidate after deciding on `bar`, if it can be moved to `target`, and its weights."""
    fresh = runner.strategy(choice.values, choice.label)
    strategies = []
    # Twice: whatever it remembers of money or units then differs.
    for cash in (target.config.cash * 1.5, target.config.cash):
        context = runner.context({"start": choice.values["start"], "cash": cash, "benchmark": None})
        ready = context.prepare(fresh, choice.label, thorough=False)
        simulation = context.simulation()
        simulation.run(ready, bar + 1)
        kinds = {order.kind for order in simulation.broker.order_log.objects.values()}
        if kinds - {TARGET, OrderKind.DELISTING, *FORCED}:
            return None
        swapped = {id(simulation.market): target.market, id(simulation.account): target.account}
        try:
            strategies.append(copy.deepcopy(ready.strategy, swapped))
        except Exception:  # it holds something like an open file
            return None
    if differing_attributes(strategies[0], strategies[1]):
        return None
    weights, symbols = simulation.intended_weights(bar), simulation.bars.symbols
    held = {symbols[column]: weights.item(column) for column in weights.nonzero()[0]}
    return ready._replace(strategy=strategies[-1]), held


def _row(bars: Bars, fold: Fold, choice: Candidate | None, handover: str) -> dict[str, Any]:
    edges = [fold.train_first, fold.train_stop - 1, fold.first, fold.stop - 1]
    names = ("train_start", "train_end", "start", "end")
    return {
        **dict(zip(names, moments(bars, edges), strict=True)),
        "strategy": choice.label if choice else None,
        **(choice.parameters if choice else {}),
        "handover": handover,
    }
