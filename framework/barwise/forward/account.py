"""One forward account: its strategy, what the record has of it, and what was edited since."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from barwise.backtest.context import BacktestContext
from barwise.config.forward_settings import ForwardSettings
from barwise.config.runfile import BASELINE, RunFile
from barwise.core.arrays import Indices
from barwise.core.errors import BarwiseError
from barwise.core.wording import listed
from barwise.forward.edits import altered, rules_of
from barwise.forward.market.listings import (
    delistings,
    in_use,
    refuse_late_prices,
    refuse_unlisted_splits,
)
from barwise.forward.record.database import BarRow, Memory
from barwise.forward.record.stored import Stored
from barwise.forward.resuming import memory
from barwise.forward.resuming.contracts import WholeContracts, contracts_of
from barwise.forward.resuming.recall import Recall
from barwise.forward.resuming.simulation import Resumed, due_bars, in_cash
from barwise.lookahead.state import private_copy
from barwise.simulator.broker import SimulatedBroker
from barwise.simulator.engine import PreparedStrategy
from barwise.simulator.state import row_of
from barwise.trading.statement import Statement
from barwise.trading.strategy import Strategy

MAX_REPLAYED_ORDERS, MAX_REPLAYED_BARS = 20_000, 5_000  # so that an evening stays quick


@dataclass
class ForwardAccount:
    """`stored` is None for an account that opens now, and `statement` for one on paper."""

    label: str
    strategy: Strategy
    run_file: RunFile
    context: BacktestContext
    settings: ForwardSettings
    stored: Stored | None
    memory: Memory
    rows: list[BarRow]
    statement: Statement | None

    @cached_property
    def rules(self) -> dict[str, str]:
        return rules_of(self.run_file, self.label, self.strategy)

    @cached_property
    def edits(self) -> list[str]:
        old = self.stored["rules"] if self.stored else self.rules
        return [part for part, digest in self.rules.items() if old[part] != digest]

    @cached_property
    def prepared(self) -> PreparedStrategy:
        """A template that is never run: see `fresh`. New code gets the full look-ahead check."""
        thorough = self.label != BASELINE and bool(self.edits or not self.stored)
        return self.context.prepare(private_copy(self.strategy), self.label, thorough)

    def fresh(self) -> PreparedStrategy:
        return self.prepared._replace(strategy=private_copy(self.prepared.strategy))

    def change_notes(self, is_revised: bool) -> list[str]:
        """After an edit or a revision of the data: what a replay from the opening would hold."""
        if not self.stored or not (self.edits or is_revised):
            return []
        notes = []
        if self.edits:
            notes.append(
                f"Edited: the {' and '.join(self.edits)}. That holds from the next order on."
            )
        book = self.stored["book"]
        if book["next_order"] > MAX_REPLAYED_ORDERS or len(self.rows) > MAX_REPLAYED_BARS:
            why = "the record is too long"
        elif not (replay := self._at_opening()):
            why = "the data no longer reaches back to its opening"
        else:
            ready, bars = self.fresh(), self.context.bars
            replay.calls = due_bars(ready, bars, replay.first)
            try:
                replay.run(ready, until=row_of(bars, book["time"]) + 1)
                return [*notes, altered(replay, book, self.rows[-1].equity)]
            except BarwiseError as error:
                why = f"that fails: {error}".rstrip(".")
        return [*notes, f"The account was not replayed to see what would differ, since {why}."]

    @cached_property
    def delisted(self) -> Indices:
        bars, book = self.context.bars, self.stored and self.stored["book"]
        # Naive places no real orders, so it need not wait to be told.
        waited_for = in_use(book) if book and self.label != BASELINE else set()
        bar = row_of(bars, book["time"]) if book else len(bars) - 1
        return delistings(bars, bar, self.settings, waited_for)

    @property
    def broker_type(self) -> type[SimulatedBroker]:
        """Naive places no real orders, so it may hold a part of a contract."""
        return SimulatedBroker if self.label == BASELINE else WholeContracts

    def _at_opening(self) -> Resumed | None:
        """A scratch account in cash at the opening, or None if the data begins after that."""
        bars, time = self.context.bars, str(self.context.bars.time[-1])
        time, cash = self.rows[0][:2] if self.rows else (time, self.context.config.cash)
        if np.isnan(bars.close[bars.time == np.datetime64(time)]).all():
            return None
        return Resumed(self.context, in_cash(time, cash), self.delisted, self.broker_type)

    def recall(self, strategy: Strategy, simulation: Resumed, notes: list[str]) -> bytes:
        """Give the strategy what it had on `self`. Returns what today's `on_start` sets up."""
        stored, bars = self.stored, self.context.bars
        if not stored:
            return self._started(simulation)
        is_new = self.edits or stored["symbol_count"] < len(bars.symbols)
        anew = self._started(simulation) if is_new else b""
        at_start = self.memory.at_start if self.edits and self._at_opening() else b""
        recall = Recall(self.context, stored["symbol_count"], bool(self.edits))
        ready = self.prepared._replace(strategy=strategy)
        is_owed = recall.give(ready, simulation, self.memory.now, at_start, anew)
        simulation.is_owed_call = is_owed and not self.statement  # nobody can trade in the past
        if recall.kept:
            notes.append(f"Kept on self from before the edit: {listed(recall.kept)}.")
        # What a blend's parts hold may net out, so that the account itself does not show it.
        refuse_late_prices(bars, self.settings, recall.in_use, self.label)
        stocks = recall.in_use - contracts_of(self.context.config)
        refuse_unlisted_splits(bars, simulation.first, self.settings, stocks)
        return anew or self.memory.at_start

    def _started(self, simulation: Resumed) -> bytes:
        """What today's `on_start` sets up, at the opening if the data reaches back to it."""
        book = in_cash(str(simulation.bars.time[simulation.first]), self.context.config.cash)
        scratch = self._at_opening() or Resumed(self.context, book, self.delisted, self.broker_type)
        scratch.run(ready := self.fresh(), until=scratch.first + 1)
        return memory.remembered(ready.strategy, self.prepared.strategy, self.label)
