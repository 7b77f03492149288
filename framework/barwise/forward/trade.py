"""An evening of `barwise trade`: all accounts of a run file, in one transaction."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from barwise.backtest.journal.tries import Journal
from barwise.backtest.plan import Plan, make_plan
from barwise.backtest.provenance import data_hash
from barwise.config.runfile import BASELINE, RunFile
from barwise.config.validation import under
from barwise.core.bars import Bars
from barwise.core.calendar import on_clock, show_time
from barwise.core.errors import BarwiseError, DataError, PluginError, SettingError, in_plugin
from barwise.forward.account import ForwardAccount
from barwise.forward.advance import Replaced, advance
from barwise.forward.market import clock
from barwise.forward.market.basis import Continued, continued
from barwise.forward.market.listings import (
    delistings,
    in_use,
    refuse_unknown_symbols,
    silence_notes,
)
from barwise.forward.real.corrections import refuse_newer_holdings, summary
from barwise.forward.record.database import Memory, Record, opened, record_path
from barwise.forward.record.rows import riskless_returns
from barwise.forward.record.stored import Stored, is_withheld
from barwise.forward.resuming.contracts import contracts_of
from barwise.forward.tickets.limits import WENT_OUT, breaches, passing, released
from barwise.forward.verdict import Expectation, expectation, verdict
from barwise.simulator.history import History
from barwise.trading.statement import Statement


class Evening(NamedTuple):
    """`report` is the content of `barwise trade --json`, and the same on a repeated call."""

    report: dict[str, Any]
    is_repeated: bool


def trade(run_file: RunFile, now: np.datetime64 | None = None) -> Evening:
    """Take the accounts up to the newest bar that has closed. `now` is in UTC."""
    settings = run_file.settings()
    with run_file.locating_errors():
        if settings.fill == "close":
            problem = "nobody can trade at a close that has passed. Take it out to trade forward."
            raise SettingError(("fill",), problem)
        plan = make_plan(run_file.with_values({"end": None, "benchmark": None, "holdout": None}))
        statement = _statement(plan)
        with opened(record_path(run_file)) as record:
            evening = _evening(
                plan, record, statement, np.datetime64("now") if now is None else now
            )
    notes = evening.report["notes"]
    if settings.end:
        notes.append(f"end: {settings.end} is ignored, since trading is at the newest bar.")
    if settings.holdout is not None:
        notes.append("The hold-out is used, since trading is at the newest bar.")
        if not evening.is_repeated:
            Journal(run_file, plan.context, data_hash(plan.context.bars)).add("signals")
    return evening


def _statement(plan: Plan) -> Statement | None:
    with under("forward", "broker"):
        spec = plan.run_file.settings().forward.broker
        broker = plan.context.registry.make("broker adapter", spec, default="paper")
        name = type(broker).__name__
        with in_plugin(f"The broker {name} raised in statement()", passing=(BarwiseError,)):
            statement = broker.statement()
    if statement is None:
        return None
    if not isinstance(statement, Statement):
        raise PluginError(f"{name}.statement() returned {statement!r:.40}. Give a bw.Statement.")
    numbers = [statement.cash, *statement.positions.values()]
    numbers += [amount for _, amount in (*statement.deposits, *statement.income)]
    numbers += [n for fill in statement.fills for n in (fill.units, fill.price, fill.fee)]
    if not all(isinstance(n, int | float | np.number) and math.isfinite(n) for n in numbers):
        raise PluginError(f"{name}.statement() has an amount that is no finite number. Correct it.")
    if len(plan.strategies) != 2:
        problem = "real holdings belong to one strategy. Give it a run file of its own."
        raise SettingError(("strategies",), problem)
    return statement


def _evening(
    plan: Plan, record: Record, statement: Statement | None, now: np.datetime64
) -> Evening:
    given, settings = plan.context.bars, plan.run_file.settings().forward
    if not (count := clock.closed_count(given, now)):
        raise DataError(f"No bar has closed. {clock.forming_note(given)}")
    notes = [f"{clock.forming_note(given)} It is left out."] if count < len(given) else []
    given = given.head(count)
    stale = clock.stale_note(given, now)
    if statement and stale:
        raise DataError(f"{stale} Real orders are not made from it.")

    replaced = _undo_if_corrected(plan, record, statement, given, now) if statement else None
    stored, market = record.accounts(), record.market()
    rows = {label: record.bars(label) for label in plan.strategies}
    data = Continued(given, given, [])
    if market:
        times = np.array([row.time for row in rows[BASELINE]], "M8[us]")
        used = set().union(*(in_use(state["book"]) for state, _ in stored.values()))
        data = continued(given, *market, times, used, contracts_of(plan.context.config))
    bars, time = data.bars, str(given.time[-1])
    refuse_unknown_symbols(bars, settings)
    context = plan.context if bars is plan.context.bars else plan.context.on(bars)
    states = [stored[label][0] for label in plan.strategies if label in stored]
    is_repeated = [state["book"]["time"] for state in states] == [time] * len(plan.strategies)
    if statement and not is_repeated:
        record.checkpoint()
    if market and market[0]["time"] == time:
        notes += market[0]["notes"]
    else:
        record.set_market(*data.stored())
    notes += [*data.notes, *filter(None, [stale])]
    notes += silence_notes(bars, delistings(bars, len(bars) - 1, settings))
    notes += [
        f"The account '{label}' is kept, but the run file no longer has its strategy."
        for label in sorted(stored.keys() - plan.strategies.keys())
    ]

    accounts = {}
    for label, strategy in plan.strategies.items():
        state, memory = stored.get(label, (None, Memory()))
        real = statement if label != BASELINE else None
        if state and state["real"] and not real:
            raise BarwiseError(f"'{label}' is a real account. Give its --holdings FILE.")
        accounts[label] = ForwardAccount(
            label, strategy, plan.run_file, context, settings, state, memory, rows[label], real
        )
    is_in_time = clock.is_in_time(given, now)
    reports = _advanced(accounts, record, data.is_revised, is_in_time, replaced)
    found = {
        "format": 1,
        "time": show_time(bars.local_time[-1]),
        "stale": bool(stale),
        "notes": [*dict.fromkeys(notes), *given.notes],
        "strategies": reports,
    }
    return Evening(found, is_repeated)


def _undo_if_corrected(
    plan: Plan, record: Record, statement: Statement, bars: Bars, now: np.datetime64
) -> Replaced | None:
    """Until the next bar begins, other holdings are a correction of those that were booked."""
    label = next(label for label in plan.strategies if label != BASELINE)
    state, _ = record.accounts().get(label, (None, None))
    if not (state and state["real"] and state["book"]["time"] == str(bars.time[-1])):
        return None
    if state["real"]["summary"] == summary(statement) or not clock.is_in_time(bars, now):
        return None
    if not record.can_undo(label, state["book"]["time"]):
        return None
    lines = state["report"]["orders"]
    lines = lines if state["is_released"] else passing(lines, state["exposure"])
    lines = [
        line | {"action": "place"} if line.get("reason") == WENT_OUT else line for line in lines
    ]
    if not clock.is_shut(bars, now):
        refuse_newer_holdings(state["real"]["summary"], summary(statement), lines)
    record.undo()
    return Replaced(lines, state["book"]["next_order"])


def _advanced(
    accounts: dict[str, ForwardAccount],
    record: Record,
    is_revised: bool,
    is_in_time: bool,
    replaced: Replaced | None,
) -> dict[str, Any]:
    """Record the new bars of each account, and report on it."""
    context, settings = accounts[BASELINE].context, accounts[BASELINE].settings
    naive = cache(lambda: _backtest(accounts[BASELINE]))
    reports, rows = {}, {}
    for label, account in accounts.items():
        notes = account.change_notes(is_revised and label != BASELINE)
        state, memory, rows[label] = account.stored, account.memory, account.rows
        if state is None or state["book"]["time"] != str(context.bars.time[-1]):
            if replaced and account.statement:
                notes.append("The holdings were corrected. This ticket replaces this bar's last.")
            corrected = replaced if account.statement else None
            state, memory, new, events = advance(account, is_in_time, notes, corrected)
            if not account.stored and label != BASELINE:
                state["expected"] = _expectation(account, _backtest(account), naive())
            record.add(label, new, events)
            rows[label], notes = rows[label] + new, []
        elif account.statement and not _agrees(account.statement, state):
            notes.append("This bar is booked already. The holdings are read at the next one.")
        if state["opening_cash"] != context.config.cash and label != BASELINE:
            notes.append("The new `cash` is ignored, since the account is open. Make a deposit.")
        is_judged = label != BASELINE and not state["is_released"]
        reasons = breaches(state["exposure"], settings) if is_judged else []
        if state is not account.stored or (is_judged and not reasons):
            if state is account.stored and is_withheld(state):
                state["report"]["orders"] = released(state["report"]["orders"], state["exposure"])
                state["in_time"] &= is_in_time
            state["is_released"] = not reasons
            record.set_account(label, state, memory)
        reports[label] = _report(state, context.bars, notes, reasons), state
    for label, (report, state) in reports.items():
        if label != BASELINE:
            per_year = context.scoring.per_year
            found = verdict(rows[label], rows[BASELINE], state["expected"], per_year)
            report["verdict"] = found | {"drawdown": state["exposure"]["drawdown"]}
    return {label: report for label, (report, _) in reports.items()}


def _agrees(statement: Statement, state: Stored) -> bool:
    return state["real"] is not None and state["real"]["summary"] == summary(statement)


def _report(state: Stored, bars: Bars, notes: list[str], reasons: list[str]) -> dict[str, Any]:
    """With times on the market's clock, and without the orders that are held back."""
    report, found = state["report"], state["exposure"]

    @cache
    def local(time: str) -> str:
        return show_time(on_clock(np.array([time], "M8[us]"), bars.timezone)[0])

    return report | {
        "notes": report["notes"] + notes,
        "orders": passing(report["orders"], found) if reasons else report["orders"],
        "held_back": reasons,
        "withheld": [line for line in report["orders"] if reasons and line["id"] in found["risky"]],
        "real": state["real"] is not None,
        "events": [event | {"time": local(event["time"])} for event in report["events"]],
        "late_bars": [local(time) for time in report["late_bars"]],
    }


def _backtest(account: ForwardAccount) -> History:
    simulation = account.context.simulation()
    simulation.run(account.fresh())
    return simulation.finish()


def _expectation(account: ForwardAccount, mine: History, naive: History) -> Expectation | None:
    """From the strategy's first fill on, since its warm-up says nothing of what is to come."""
    if not len(mine.fills):
        return None
    skipped = max(int(mine.fills["bar"][0]) - mine.opened - 1, 0)
    risk_free = riskless_returns(account.context, mine.opened)
    return expectation(mine.returns[skipped:], naive.returns[skipped:], risk_free[skipped:])
