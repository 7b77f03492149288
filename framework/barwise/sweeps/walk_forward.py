"""One account that trades each stretch with the candidate that was best before it.

When the candidate changes, working orders are cancelled. The newcomer is rehearsed from the start
of its training window, on an account of its own, to see what it would be holding by now:

- If it only ever called `target`, the account trades to those weights, and the rehearsed strategy
  carries on. It pays for the difference, and does not wait for a rare signal.
- If it placed orders of its own, or remembers amounts of money or units, these make sense on the
  rehearsal's account only. The account is closed out, and the newcomer starts from cash.
"""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from barwise.arrays import AnyArray
from barwise.audit.state import differing_attributes
from barwise.runfile.runfile import BASELINE, RunFile
from barwise.running.comparison import Comparison, Progress
from barwise.running.plan import Plan
from barwise.running.result import Result
from barwise.running.stage import Stage
from barwise.simulation.account import Account
from barwise.simulation.engine import Simulation
from barwise.simulation.market import Market
from barwise.simulation.terms import Allocator
from barwise.strategy import Strategy
from barwise.sweeps.stretches import Stretch, moments
from barwise.sweeps.trials import Candidate
from barwise.sweeps.workshop import Workshop

MOST_WAIT = 5  # bars, for positions to close; a halted symbol must not keep the account idle


@dataclass(frozen=True)
class Walk:
    """The out-of-sample account beside the baseline, and a row about each stretch."""

    comparison: Comparison
    label: str
    stretches: list[dict[str, Any]]


@dataclass
class _Handover(Strategy):
    """Cancels the working orders and trades to `weights`. With None it only lets bars pass."""

    weights: Mapping[str, float] | None = None

    def on_start(self, market: Market, account: Account) -> None:
        if self.weights is not None:
            account.cancel()
            account.target(self.weights, tag="change of parameters")


def walk(
    run_file: RunFile,
    workshop: Workshop,
    stretches: Sequence[Stretch],
    choices: Sequence[Candidate | None],
    progress: Progress,
) -> Walk:
    bars = workshop.stage({"benchmark": None}).bars
    start = moments(bars, [stretches[0].first])[0]
    stage = workshop.stage({"start": start})
    labels = {choice.label for choice in choices if choice}
    label = labels.pop() if len(labels) == 1 else "walk_forward"
    simulation = stage.simulation()
    strategy: Strategy = _Handover()
    rows: list[dict[str, Any]] = []
    # A candidate that wins again simply goes on.
    pairs = zip(stretches, choices, strict=True)
    for _, group in groupby(pairs, key=lambda pair: pair[1] and pair[1].key):
        progress("walking forward", len(rows), len(stretches))
        tenure = list(group)
        first, choice = tenure[0]
        opening = stage.terms.opening_bar(first.first)
        stop = tenure[-1][0].stop
        until = stage.terms.opening_bar(stop) if stop < len(bars) else stop
        if choice is None:
            simulation.play(_Handover({}), {}, label, until=until)
            handover = "in cash"
        else:
            strategy, handover = _trade(simulation, workshop, choice, opening, until)
        for number, (stretch, chosen) in enumerate(tenure):
            rows.append(_row(stage, stretch, chosen, handover if number == 0 else "unchanged"))
    results = {
        label: Result(label, strategy, simulation.finish(), stage),
        BASELINE: stage.run(workshop.strategy({}, BASELINE), BASELINE),
    }
    strategies = {
        each.label: workshop.strategy(each.values, each.label) for each in choices if each
    }
    strategies[BASELINE] = results[BASELINE].strategy
    return Walk(Comparison(Plan(run_file, stage, strategies), results), label, rows)


def _trade(
    simulation: Simulation, workshop: Workshop, choice: Candidate, opening: int, until: int
) -> tuple[Strategy, str]:
    """Let a candidate decide from the close of `opening` on. Says how it took over."""
    name, fresh = choice.label, workshop.strategy(choice.values, choice.label)
    # The thorough check, now on the bars that are about to be traded too.
    strategy, features, allocator = workshop.stage({"benchmark": None}).prepare(fresh, name)
    if opening == simulation.opened:
        handover, bar = "first", opening
    elif rehearsed := _rehearsed(simulation, workshop, choice, opening):
        handover, bar = "rebalanced", opening + 1
        strategy, features, allocator, weights = rehearsed
        simulation.play(_Handover(weights), {}, name, until=bar)
        vars(strategy)["on_start"] = _Handover().on_start  # it has started already
    else:
        handover, bar = "closed out", _close_out(simulation, name, opening, until)
    if bar < until:
        simulation.play(strategy, features, name, allocator, until)
    return strategy, handover


def _close_out(simulation: Simulation, name: str, opening: int, until: int) -> int:
    """Sell everything, and return the first bar at whose close the account is flat."""
    simulation.play(_Handover({}), {}, name, until=opening + 1)
    for bar in range(opening + 1, until):
        simulation.play(_Handover(), {}, name, until=bar)  # this bar's fills, but not its close
        if not simulation.account.positions.any() or bar >= opening + MOST_WAIT:
            return bar
        simulation.play(_Handover(), {}, name, until=bar + 1)
    return until


class _Rehearsed(NamedTuple):
    strategy: Strategy
    features: Mapping[str, AnyArray]
    allocator: Allocator | None
    weights: dict[str, float]


def _rehearsed(
    heir: Simulation, workshop: Workshop, choice: Candidate, bar: int
) -> _Rehearsed | None:
    """The candidate after deciding on `bar`, if it can be moved to the account of `heir`."""
    fresh = workshop.strategy(choice.values, choice.label)
    strategies = []
    # Twice: whatever it remembers of money or units then differs.
    for cash in (heir.terms.cash * 1.5, heir.terms.cash):
        stage = workshop.stage({"start": choice.values["start"], "cash": cash, "benchmark": None})
        strategy, features, allocator = stage.prepare(fresh, choice.label, thorough=False)
        simulation = stage.simulation()
        simulation.play(strategy, features, choice.label, allocator, until=bar + 1)
        kinds = {order.kind for order in simulation.broker.orders}
        if kinds - {"target", "delisting", "left_universe", "margin_call"}:
            return None
        swapped = {id(simulation.market): heir.market, id(simulation.account): heir.account}
        try:
            strategies.append(copy.deepcopy(strategy, swapped))
        except Exception:  # it holds something like an open file
            return None
    if differing_attributes(strategies[0], strategies[1]):
        return None
    return _Rehearsed(strategies[-1], features, allocator, _intended_weights(simulation, bar))


def _intended_weights(simulation: Simulation, bar: int) -> dict[str, float]:
    """The positions together with the orders still waiting."""
    account, bars = simulation.account, simulation.bars
    units = account.positions
    for order in account.open_orders:
        units[order.column] += order.units - order.filled
    worth = units * abs(bars.last_close[bar]) * simulation.broker.ledger.multiplier
    return {bars.symbols[c]: float(worth[c] / account.equity) for c in units.nonzero()[0]}


def _row(stage: Stage, stretch: Stretch, choice: Candidate | None, handover: str) -> dict[str, Any]:
    edges = [stretch.train_first, stretch.train_stop - 1, stretch.first, stretch.stop - 1]
    names = ("train_start", "train_end", "start", "end")
    return {
        **dict(zip(names, moments(stage.bars, edges), strict=True)),
        "strategy": choice.label if choice else None,
        **(choice.parameters if choice else {}),
        "handover": handover,
    }
