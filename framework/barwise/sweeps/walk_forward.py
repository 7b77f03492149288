"""One account that trades each stretch with the candidate that was best before it.

When the candidate changes, working orders are cancelled. What happens to the positions depends on
the newcomer, which is first rehearsed over its training window on an account of its own:

- If it only ever called `target` and kept no state, the account trades straight to the weights
  that it would be holding. It pays for the difference, and does not wait for a rare signal.
- Otherwise its positions, orders and state belong together, and cannot be made up. The account is
  closed out, and the newcomer starts from cash, as it did in training.
"""

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from barwise.runfile.runfile import BASELINE, RunFile
from barwise.running.comparison import Comparison, Progress
from barwise.running.plan import Plan
from barwise.running.result import Result
from barwise.running.stage import Stage
from barwise.simulation.account import Account
from barwise.simulation.engine import Simulation
from barwise.simulation.market import Market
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
    bars = workshop.stage({}).bars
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
            strategy, handover = _trade(simulation, stage, workshop, choice, opening, until)
        for number, (stretch, chosen) in enumerate(tenure):
            rows.append(_row(stage, stretch, chosen, handover if number == 0 else "unchanged"))
    results = {
        label: Result(label, strategy, simulation.finish(), stage),
        BASELINE: stage.run(workshop.strategy({}, BASELINE), BASELINE),
    }
    strategies = {name: result.strategy for name, result in results.items()}
    return Walk(Comparison(Plan(run_file, stage, strategies), results), label, rows)


def _trade(
    simulation: Simulation,
    stage: Stage,
    workshop: Workshop,
    choice: Candidate,
    opening: int,
    until: int,
) -> tuple[Strategy, str]:
    """Let a candidate decide from the close of `opening` on. Says how it took over."""
    name, fresh = choice.label, workshop.strategy(choice.values, choice.label)
    strategy, features, allocator = stage.prepare(fresh, name)
    handover, bar = "first", opening
    if opening > stage.opened:
        window = workshop.stage({"start": choice.values["start"]})
        weights = _rehearsed_weights(window, fresh, name, opening)
        handover = "closed out" if weights is None else "rebalanced"
        bar += 1
        simulation.play(_Handover(weights or {}), {}, name, until=bar)
        if weights is not None:
            vars(strategy)["on_start"] = _Handover().on_start  # it started in the rehearsal
        while weights is None and bar < until:
            simulation.play(_Handover(), {}, name, until=bar)  # this bar's fills, and no more
            if not simulation.account.positions.any() or bar >= opening + MOST_WAIT:
                break
            bar += 1
            simulation.play(_Handover(), {}, name, until=bar)
    if bar < until:
        simulation.play(strategy, features, name, allocator, until)
    return strategy, handover


def _rehearsed_weights(
    stage: Stage, fresh: Strategy, name: str, bar: int
) -> dict[str, float] | None:
    """What the strategy would hold after deciding on `bar`, if weights are all there is to it."""
    strategy, features, allocator = stage.prepare(fresh, name, thorough=False)
    before = _state(strategy)
    simulation = stage.simulation()
    simulation.play(strategy, features, name, allocator, until=bar + 1)
    account, ledger = simulation.account, simulation.broker.ledger
    kinds = {order.kind for order in simulation.broker.orders}
    if kinds - {"target", "delisting", "left_universe", "margin_call"}:
        return None
    if before is None or _state(strategy) != before:
        return None
    units = account.positions
    for order in account.open_orders:
        units[order.column] += order.units - order.filled
    equity = ledger.equity(bar)
    return {
        stage.bars.symbols[column]: float(
            units[column] * abs(ledger.marks[bar, column]) * ledger.multiplier[column] / equity
        )
        for column in units.nonzero()[0].tolist()
    }


def _state(strategy: Strategy) -> bytes | None:
    try:
        return pickle.dumps(vars(strategy))
    except Exception:
        return None


def _row(stage: Stage, stretch: Stretch, choice: Candidate | None, handover: str) -> dict[str, Any]:
    edges = [stretch.train_first, stretch.train_stop - 1, stretch.first, stretch.stop - 1]
    names = ("train_start", "train_end", "start", "end")
    return {
        **dict(zip(names, moments(stage.bars, edges), strict=True)),
        "strategy": choice.label if choice else None,
        **(choice.parameters if choice else {}),
        "handover": handover,
    }
