"""Taking one account from its stored close to the newest."""

import copy
from typing import Any, NamedTuple

from barwise.backtest.context import BacktestContext
from barwise.config.runfile import BASELINE
from barwise.core.calendar import PERIODS
from barwise.forward.account import ForwardAccount
from barwise.forward.edits import context_under, terms_of
from barwise.forward.market.listings import (
    in_use,
    refuse_late_prices,
    refuse_unlisted_splits,
    unlisted_splits,
)
from barwise.forward.real.broker import StatementBroker
from barwise.forward.real.checks import refuse_old_statement
from barwise.forward.real.corrections import replacing, summary
from barwise.forward.real.dividends import AsTicketed
from barwise.forward.record.database import BarRow, EventRow, Memory
from barwise.forward.record.rows import as_reported, bar_rows, event_rows, riskless_returns
from barwise.forward.record.stored import Real, Stored, is_withheld
from barwise.forward.resuming import memory
from barwise.forward.resuming.contracts import contracts_of
from barwise.forward.resuming.marks import revalued
from barwise.forward.resuming.simulation import Resumed, due_bars, in_cash
from barwise.forward.signals import newest_forecasts, warnings_since
from barwise.forward.tickets.broker_terms import HALF_CENT
from barwise.forward.tickets.drawdown import Peaks, drawdown
from barwise.forward.tickets.limits import cancel_withheld, drop_withheld, exposure
from barwise.forward.tickets.ticket import Line, Standing, ticket
from barwise.simulator.broker import SimulatedBroker
from barwise.simulator.engine import PreparedStrategy
from barwise.simulator.history import History
from barwise.simulator.state import AccountState, row_of
from barwise.trading.strategy import Strategy, hears_fills

MIN_NAIVE_WEIGHT = 0.02


class Replaced(NamedTuple):
    """Of an evening that was undone: the lines that went out, and the first id that is free."""

    lines: list[Line]
    next_order: int


class Advanced(NamedTuple):
    stored: Stored
    memory: Memory
    bars: list[BarRow]
    events: list[EventRow]


def advance(
    account: ForwardAccount, is_in_time: bool, notes: list[str], replaced: Replaced | None = None
) -> Advanced:
    """Take in the new bars. `is_in_time` is whether the bar after the newest is yet to come."""
    stored, statement, bars = account.stored, account.statement, account.context.bars
    ready, last = account.fresh(), len(bars) - 1
    context, was_in_time = _last_ticket_terms(account, notes)
    if stored:
        book = revalued(stored["book"], stored["marks"], context)
    else:
        book = in_cash(str(bars.time[last]), statement.cash if statement else context.config.cash)
    if replaced:  # no id may get a second meaning
        book["next_order"] = replaced.next_order
    _refuse_doubtful_prices(account, book)
    simulation, before = _resume(account, context, book, notes)
    at_start = account.recall(ready.strategy, simulation, notes)
    calls = _calls(account, ready, simulation.first)
    latest = _run(account, simulation, ready, calls, is_edited=context is not account.context)
    _refuse_doubtful_prices(account, after_book := latest.state())
    kept = memory.remembered(ready.strategy, account.prepared.strategy, account.label)
    marks, broker = latest.marks(), simulation.broker
    report, after = ticket(latest.broker, before, statement is not None)
    if replaced:
        report["orders"] = replacing(report["orders"], replaced.lines)
    history = simulation.finish()
    newest = history if latest is simulation else latest.finish()

    decided = set(calls if stored else [last])
    if simulation.is_owed_call:
        decided.add(simulation.first)
    if statement and stored:  # the decisions of the bars that were skipped are missing
        decided |= set(_due(account, ready, simulation.first + 1))
    if hears_fills(ready.strategy):
        decided |= set(history.fills["bar"].tolist())
    if stored:
        rows = _new_rows(account, context, broker, history, decided, was_in_time)
        rows[-1] = rows[-1]._replace(late=rows[-1].late and not is_in_time)
    else:
        time, equity = str(bars.time[last]), float(history.equity[-1])
        rows = [BarRow(time, equity, 0.0, 0.0, not is_in_time, False, 0.0, 0.0, 0.0)]
    events, differences, real = event_rows(history, len(book["positions"])), [], None
    if statement and isinstance(broker, StatementBroker):
        if stored:
            rows = as_reported(rows, broker, account.rows[-1].equity)
            differences = broker.differences
            notes += _statement_notes(broker)
        written = None if statement.written is None else str(statement.written)
        real = Real(
            summary=summary(statement), written=written, booked=broker.booked(book["orders"])
        )
        # The cash was set to the statement's by a charge, which the differences tell of.
        events = [event for event in events if event.kind != "holding"]
    warnings = warnings_since(history, simulation.first) + warnings_since(newest, last)
    report = {
        "equity": rows[-1].equity,
        "cash": after_book["cash"],
        "provisional": False,
        **report,
        "notes": notes + report["notes"] + list(dict.fromkeys(warnings)),
        "forecasts": newest_forecasts(newest),
        "events": [event._asdict() for event in events],
        "differences": differences,
        "late_bars": [row.time for row in rows if row.late],
    }
    peaks = stored["peaks"] if stored else Peaks(held={}, restated={}, corrected=[])
    if isinstance(broker, StatementBroker):
        peaks = peaks | {"corrected": peaks["corrected"] + broker.cash_reconciler.restated}
    fall, peaks = drawdown(peaks, account.rows + rows, history)
    now = Stored(
        book=after_book,
        marks=marks,
        symbol_count=len(bars.symbols),
        real=real,
        opening_cash=stored["opening_cash"] if stored else context.config.cash,
        rules=account.rules,
        terms=terms_of(account.run_file),
        expected=stored and stored["expected"],
        schedule=ready.strategy.schedule,
        was_called=last in calls,
        in_time=is_in_time if last in decided else was_in_time and not decided,
        report=report,
        exposure=exposure(latest.broker, report["orders"], book, account.rows + rows, fall),
        peaks=peaks,
        is_released=False,
        after=after,
    )
    return Advanced(now, Memory(kept, at_start), rows, events)


def _new_rows(
    account: ForwardAccount,
    context: BacktestContext,
    broker: SimulatedBroker,
    history: History,
    decided: set[int],
    was_in_time: bool,
) -> list[BarRow]:
    """`decided` has the bars of its decisions. `was_in_time` is about the last one before them."""
    bars, first = history.bars, history.first
    rates = riskless_returns(context, first)
    owed = broker.cash_reconciler.owed if isinstance(broker, StatementBroker) else {}
    rows = bar_rows(history, account.rows[-1].equity, rates, decided, was_in_time, owed)
    if account.label == BASELINE:  # a split that the data lacks would be a false loss
        held = {bars.symbols[c] for c in broker.ledger.held} - contracts_of(account.context.config)
        doubted = {bar for bar, _ in unlisted_splits(bars, first, account.settings, held)}
        return [row._replace(counted=bar not in doubted) for bar, row in enumerate(rows, first + 1)]
    if "code" in account.edits:  # it may have been edited to fit the bars that were skipped
        rows[1:] = [row._replace(counted=False) for row in rows[1:]]
    return rows


def _last_ticket_terms(account: ForwardAccount, notes: list[str]) -> tuple[BacktestContext, bool]:
    """The settings under which the last ticket fills, and whether its bars count in the verdict.

    Both must be fixed before those bars begin, or they could be chosen with hindsight. For the same
    reason a ticket that stayed held back does not count: the user could have released it.
    """
    stored, context = account.stored, account.context
    counts = bool(stored and stored["in_time"] and not is_withheld(stored))
    if not stored or account.statement or "settings" not in account.edits:
        return context, counts
    if earlier := context_under(stored["terms"], account.run_file, context):
        return earlier, counts
    notes.append("The earlier settings no longer work, so the last ticket's bars do not count.")
    return context, False


def _refuse_doubtful_prices(account: ForwardAccount, book: AccountState) -> None:
    context, symbols, stored = account.context, in_use(book), account.stored
    if account.label != BASELINE:
        refuse_late_prices(context.bars, account.settings, symbols, account.label)
    elif stored:  # for naive's sake only where it would sway the verdict
        weights = stored["report"]["positions"]
        symbols = {s for s, own in weights.items() if abs(own["weight"]) > MIN_NAIVE_WEIGHT}
    if stored:
        first = row_of(context.bars, stored["book"]["time"])
        stocks = symbols - contracts_of(context.config)
        refuse_unlisted_splits(context.bars, first, account.settings, stocks)


def _resume(
    account: ForwardAccount, context: BacktestContext, book: AccountState, notes: list[str]
) -> tuple[Resumed, Standing | None]:
    """The account at its stored close, and what its broker has been told."""
    stored, statement = account.stored, account.statement
    before = stored and stored["after"]
    if stored and is_withheld(stored):
        before = drop_withheld(book, stored["after"], stored["exposure"])
        notes.append("What the last ticket held back was dropped, and its bars do not count.")

    def resumed(state: AccountState, *options: Any) -> Resumed:
        simulation = Resumed(context, state, account.delisted, *options)
        if stored and is_withheld(stored):
            cancel_withheld(simulation.broker, simulation.first, stored["exposure"])
        return simulation

    if not statement:
        return resumed(book, account.broker_type), before
    book["is_called"] = book["is_ruined"] = False
    expected = resumed(book, AsTicketed, False)
    assert isinstance(expected.broker, AsTicketed)
    expected.broker.keep_shares(expected.first, account.settings.not_split)
    expected.run(PreparedStrategy(Strategy(), account.label))
    earlier = stored and stored["real"]
    booked = copy.deepcopy(earlier["booked"]) if earlier else None
    lapsed = [order for _, order in booked["lapsed"]] if booked else []
    real = resumed(book | {"orders": lapsed + book["orders"]}, StatementBroker)
    assert isinstance(real.broker, StatementBroker)
    real.broker.expect(statement, expected.broker, real.first, booked, account.settings.not_split)
    if stored and any(each["what"] != "cash" for each in real.broker.differences):
        last = earlier["written"] if earlier else None
        refuse_old_statement(statement.written, last, context.bars.time[-1])
    return real, before


def _due(account: ForwardAccount, ready: PreparedStrategy, first: int) -> list[int]:
    """An edited schedule begins with the newest bar."""
    bars, last = account.context.bars, len(account.context.bars) - 1
    due, old = due_bars(ready, bars, first), _old_schedule(account, ready)
    if old == ready.strategy.schedule:
        return due
    return [bar for bar in due_bars(ready, bars, first, old) if bar < last] + [last] * (last in due)


def _old_schedule(account: ForwardAccount, ready: PreparedStrategy) -> Any:
    old = account.stored and account.stored["schedule"]
    return old if old in ("bar", *PERIODS, *ready.features) else ready.strategy.schedule


def _calls(account: ForwardAccount, ready: PreparedStrategy, first: int) -> list[int]:
    """The bars on which to call `on_bar` this evening. `first` is the stored close."""
    bars, stored = account.context.bars, account.stored
    due = _due(account, ready, first)
    # Without a calendar, only the next bar tells that a holiday ended the period.
    is_owed = not stored or (_old_schedule(account, ready) in PERIODS and not stored["was_called"])
    due = [bar for bar in due if bar > first or is_owed]
    return [len(bars) - 1] if account.statement and due else due  # nobody can trade in the past


def _run(
    account: ForwardAccount,
    simulation: Resumed,
    ready: PreparedStrategy,
    calls: list[int],
    is_edited: bool,
) -> Resumed:
    """Returns the simulation that made the newest decision: edited settings begin with that."""
    last = len(simulation.bars) - 1
    simulation.calls = [bar for bar in calls if bar < last or not is_edited]
    simulation.run(ready, started=account.stored is not None)
    if not is_edited:
        return simulation
    latest = simulation.handed_over(account.context, ready, account.prepared.strategy)
    latest.calls = calls
    latest.run(ready, started=True)
    return latest


def _statement_notes(broker: StatementBroker) -> list[str]:
    cash = broker.cash_reconciler
    if abs(cash.unexplained) < HALF_CENT:
        owed = cash.owed[len(broker.bars) - 1]
        note = f"The equity includes {owed:+,.2f} of dividends that the cash does not show yet."
        return broker.reported.notes + [note] * (abs(owed) >= HALF_CENT)
    return [
        f"The first holdings have {cash.unexplained:+,.2f} that the paper account lacks. That is "
        "taken for money paid in or out, and the bar does not count in the verdict."
    ]
