"""One forward account, taken from its stored close to the newest."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from barwise.backtest.context import BacktestContext
from barwise.config.forward_settings import ForwardSettings
from barwise.config.runfile import BASELINE
from barwise.core.arrays import Indices
from barwise.core.calendar import PERIODS, show_time
from barwise.core.errors import BarwiseError, DataError
from barwise.data.wording import listed
from barwise.forward import memory
from barwise.forward.bookkeeping import as_reported, bar_rows, event_rows, riskless_returns
from barwise.forward.changes import altered
from barwise.forward.database import BarRow, EventRow, Memory
from barwise.forward.limits import exposure, is_trade
from barwise.forward.listings import delistings, in_use, refuse_late_prices
from barwise.forward.reconciliation import StatementBroker
from barwise.forward.resumed import Resumed, due_bars, in_cash, revalued
from barwise.forward.signals import newest_forecasts, warnings_since
from barwise.forward.stored import Stored
from barwise.forward.ticket import Standing, still_open, ticket
from barwise.lookahead.state import private_copy
from barwise.simulator.engine import PreparedStrategy
from barwise.simulator.history import History
from barwise.simulator.state import AccountState, row_of
from barwise.trading.orders import FORCED
from barwise.trading.statement import Statement
from barwise.trading.strategy import Strategy

MAX_REPLAYED_ORDERS, MAX_REPLAYED_BARS = 20_000, 5_000  # so that an evening stays quick


class Advanced(NamedTuple):
    stored: Stored
    memory: Memory
    bars: list[BarRow]
    events: list[EventRow]


@dataclass
class ForwardAccount:
    """`stored` is None for an account that opens now, and `statement` for one on paper."""

    label: str
    strategy: Strategy
    rules: dict[str, str]
    context: BacktestContext
    settings: ForwardSettings
    stored: Stored | None
    memory: Memory
    rows: list[BarRow]
    statement: Statement | None

    @cached_property
    def edits(self) -> list[str]:
        old = self.stored["rules"] if self.stored else self.rules
        return [part for part, digest in self.rules.items() if old[part] != digest]

    @cached_property
    def prepared(self) -> PreparedStrategy:
        """It never runs itself. New code gets the full check for look-ahead."""
        thorough = self.label != BASELINE and bool(self.edits or not self.stored)
        return self.context.prepare(private_copy(self.strategy), self.label, thorough)

    def fresh(self) -> PreparedStrategy:
        return self.prepared._replace(strategy=private_copy(self.prepared.strategy))

    def change_notes(self, is_revised: bool) -> list[str]:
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
                why = f"that fails: {error}"
        return [*notes, f"The account was not replayed to see what would differ, since {why}."]

    def advance(self, is_in_time: bool, notes: list[str]) -> Advanced:
        """Take in the new bars. `is_in_time` is whether the bar after the newest is yet to come."""
        stored, bars, ready = self.stored, self.context.bars, self.fresh()
        last = len(bars) - 1
        if stored:
            book = revalued(stored["book"], stored["marks"], self.context)
        else:
            cash = self.statement.cash if self.statement else self.context.config.cash
            book = in_cash(str(bars.time[last]), cash)
        self._refuse_late(book)
        simulation, before = self._resume(book, notes)
        at_start = self._recall(ready.strategy, simulation, notes)
        simulation.calls = self._calls(ready, simulation.first)
        simulation.run(ready, started=stored is not None)
        self._refuse_late(after_book := simulation.state())
        kept = memory.remembered(ready.strategy, self.prepared.strategy, self.label)
        marks, broker = simulation.marks(), simulation.broker
        report, after = ticket(broker, before, self.statement is not None)
        history = simulation.finish()

        decided = set(simulation.calls if stored else [last])
        if self.statement and stored:  # the decisions of the bars that were skipped are missing
            decided |= set(due_bars(ready, bars, simulation.first + 1))
        if type(ready.strategy).on_fill is not Strategy.on_fill:
            decided |= set(history.fills["bar"].tolist())
        rows = self._rows(history, simulation, decided, is_in_time, notes)
        events = event_rows(history, len(book["positions"]))
        differences = []
        if isinstance(broker, StatementBroker):
            differences = broker.differences if stored else []
            if any(each["what"] != "cash" for each in differences):
                self._refuse_old_statement()
            # The cash was set to the statement's by a charge, which the differences tell of.
            events = [event for event in events if event.kind != "holding"]
        report = {
            "equity": rows[-1].equity,
            "cash": after_book["cash"],
            "provisional": False,
            **report,
            "notes": notes + report["notes"] + warnings_since(history, simulation.first),
            "forecasts": newest_forecasts(history),
            "events": [event._asdict() for event in events],
            "differences": differences,
            "late_bars": [row.time for row in rows if row.late],
        }
        written = self.statement and self.statement.written
        was_in_time = bool(stored and stored["in_time"])
        now = Stored(
            book=after_book,
            marks=marks,
            symbol_count=len(bars.symbols),
            is_real=self.statement is not None,
            written=None if written is None else str(written),
            rules=self.rules,
            expected=stored and stored["expected"],
            was_called=last in simulation.calls,
            in_time=is_in_time if last in decided else was_in_time and not decided,
            report=report,
            exposure=exposure(broker, report["orders"], self.rows + rows),
            is_released=False,
            before=before and before | {"orders": still_open(broker, before["orders"])},
            after=after,
        )
        return Advanced(now, Memory(kept, at_start), rows, events)

    @cached_property
    def _delisted(self) -> Indices:
        bars, book = self.context.bars, self.stored and self.stored["book"]
        # Naive places no real orders, so it need not wait to be told.
        waited_for = in_use(book) if book and self.label != BASELINE else set()
        bar = row_of(bars, book["time"]) if book else len(bars) - 1
        return delistings(bars, bar, self.settings, waited_for)

    def _refuse_late(self, book: AccountState) -> None:
        if self.label != BASELINE:
            refuse_late_prices(self.context.bars, self.settings, in_use(book), self.label)

    def _refuse_old_statement(self) -> None:
        """Holdings that nobody brought up to date would have the same trades made twice."""
        written = self.statement.written if self.statement else None
        last = self.stored["written"] if self.stored else None
        if written is not None and (written < self.context.bars.time[-1] or str(written) == last):
            raise DataError(
                f"The holdings date from {show_time(written.astype('M8[m]'))} UTC, and other "
                "positions are expected by now. Bring them up to date, or save the file again "
                "if nothing has changed."
            )

    def _at_opening(self) -> Resumed | None:
        """A scratch account."""
        bars, time = self.context.bars, str(self.context.bars.time[-1])
        time, cash = self.rows[0][:2] if self.rows else (time, self.context.config.cash)
        if np.isnan(bars.close[bars.time == np.datetime64(time)]).all():
            return None
        return Resumed(self.context, in_cash(time, cash), self._delisted)

    def _resume(self, book: AccountState, notes: list[str]) -> tuple[Resumed, Standing | None]:
        """The account at its stored close, and what its broker has been told."""
        stored, context, delisted = self.stored, self.context, self._delisted
        before, dropped = stored and stored["after"], set()
        if stored and not stored["is_released"]:
            before, orders = stored["before"], stored["report"]["orders"]
            dropped = {o["id"] for o in orders if o["action"] == "place" and is_trade(o)}
            notes.append("The last ticket was held back, so its new trades were dropped.")

        def resumed(*options: Any) -> Resumed:
            simulation = Resumed(context, book, delisted, *options)
            for order in simulation.broker.working_orders():
                if str(order.id) in dropped and order.kind not in FORCED:
                    simulation.broker.cancel(order, simulation.first, "held back by a limit")
            return simulation

        if not self.statement:
            return resumed(), before
        book["is_called"] = book["is_ruined"] = False
        expected, real = resumed(Resumed.broker_type, False), resumed(StatementBroker, False)
        expected.run(PreparedStrategy(Strategy(), self.label))
        assert isinstance(real.broker, StatementBroker)
        real.broker.expect(self.statement, expected.broker, real.first)
        return real, before

    def _recall(self, strategy: Strategy, simulation: Resumed, notes: list[str]) -> bytes:
        """Give the strategy what it had on `self`. Returns what today's `on_start` sets up."""
        stored, symbols, at_start = self.stored, self.context.bars.symbols, self.memory.at_start
        load = partial(memory.recalled, strategy=strategy, simulation=simulation, label=self.label)
        kept = load(self.memory.now) if stored else {}
        if not stored or self.edits or stored["symbol_count"] < len(symbols):
            opening, ready = self._at_opening(), self.fresh()
            time = str(simulation.bars.time[simulation.first])
            scratch = opening or Resumed(
                self.context, in_cash(time, self.context.config.cash), self._delisted
            )
            scratch.run(ready, until=scratch.first + 1)
            at_start = memory.remembered(ready.strategy, self.prepared.strategy, self.label)
            if self.edits and opening:  # what on_start derives from a parameter must follow it
                kept = memory.changed_since(kept, load(self.memory.at_start))
            if stored:
                memory.widened(kept, load(at_start), stored["symbol_count"], symbols)
            if self.edits:
                if kept:
                    notes.append(f"Kept on self from before the edit: {listed(sorted(kept))}.")
                kept = load(at_start) | kept
        for name, value in kept.items():
            object.__setattr__(strategy, name, value)
        return at_start

    def _calls(self, ready: PreparedStrategy, first: int) -> list[int]:
        bars, stored = self.context.bars, self.stored
        due = due_bars(ready, bars, first)
        # Without a calendar, only the next bar tells that a holiday ended the period.
        is_owed = not stored or (ready.strategy.schedule in PERIODS and not stored["was_called"])
        due = [bar for bar in due if bar > first or is_owed]
        return [len(bars) - 1] if self.statement and due else due  # nobody can trade in the past

    def _rows(
        self,
        history: History,
        simulation: Resumed,
        decided: set[int],
        is_in_time: bool,
        notes: list[str],
    ) -> list[BarRow]:
        first, last, broker = history.first, len(history.bars) - 1, simulation.broker
        if not self.stored:
            time, equity = str(history.bars.time[last]), float(history.equity[-1])
            return [BarRow(time, equity, 0.0, 0.0, not is_in_time, False, 0.0, 0.0, 0.0)]
        equity, in_time = self.rows[-1].equity, self.stored["in_time"]
        rows = bar_rows(history, equity, riskless_returns(self.context, first), decided, in_time)
        rows[-1] = rows[-1]._replace(late=rows[-1].late and not is_in_time)
        if isinstance(broker, StatementBroker):
            rows = as_reported(rows, broker, equity)
            if broker.unexplained:
                notes.append(
                    f"The holdings have {broker.unexplained:+,.2f} that no fill explains. It is "
                    "taken for money paid in or out, and the bar does not count in the verdict."
                )
        return rows
