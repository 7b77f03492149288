"""An evening of `barwise trade`: all accounts of a run file, in one transaction."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from barwise.backtest.blend import Blend
from barwise.backtest.journal.tries import Journal
from barwise.backtest.plan import Plan, make_plan
from barwise.backtest.provenance import data_hash
from barwise.config.runfile import BASELINE, RunFile
from barwise.config.validation import under
from barwise.core.bars import Bars
from barwise.core.calendar import on_clock, show_time
from barwise.core.errors import BarwiseError, DataError, PluginError, SettingError, in_plugin
from barwise.forward import clock
from barwise.forward.account import ForwardAccount
from barwise.forward.basis import Continued, continued
from barwise.forward.bookkeeping import riskless_returns
from barwise.forward.changes import rules_of
from barwise.forward.database import Memory, Record, opened, record_path
from barwise.forward.limits import breaches
from barwise.forward.listings import delistings, in_use, refuse_unknown_symbols, silence_notes
from barwise.forward.stored import Stored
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
        for label, strategy in plan.strategies.items():
            if isinstance(strategy, Blend):
                problem = "the accounts of a blend's parts cannot be stored. Use barwise signals."
                raise SettingError(("strategies", label), problem)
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
    numbers = [statement.cash, *statement.positions.values(), *(d[1] for d in statement.deposits)]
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

    stored, market = record.accounts(), record.market()
    rows = {label: record.bars(label) for label in plan.strategies}
    data = Continued(given, given, [])
    if market:
        times = np.array([row.time for row in rows[BASELINE]], "M8[us]")
        used = set().union(*(in_use(state["book"]) for state, _ in stored.values()))
        instruments = plan.context.config.instruments
        contracts = [symbol for symbol, own in instruments.items() if own.multiplier != 1]
        data = continued(given, *market, times, used, contracts)
    bars, time = data.bars, str(given.time[-1])
    refuse_unknown_symbols(bars, settings)
    context = plan.context if bars is plan.context.bars else plan.context.on(bars)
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
        rules, real = (
            rules_of(plan.run_file, label, type(strategy)),
            statement if label != BASELINE else None,
        )
        if state and state["is_real"] and not real:
            raise BarwiseError(f"'{label}' is a real account. Give its --holdings FILE.")
        accounts[label] = ForwardAccount(
            label, strategy, rules, context, settings, state, memory, rows[label], real
        )
    is_repeated = all(a.stored and a.stored["book"]["time"] == time for a in accounts.values())
    reports = _advanced(accounts, record, data.is_revised, clock.is_in_time(given, now))
    found = {
        "format": 1,
        "time": show_time(bars.local_time[-1]),
        "stale": bool(stale),
        "notes": [*dict.fromkeys(notes), *given.notes],
        "strategies": reports,
    }
    return Evening(found, is_repeated)


def _advanced(
    accounts: dict[str, ForwardAccount], record: Record, is_revised: bool, is_in_time: bool
) -> dict[str, Any]:
    """Record the new bars of each account, and report on it."""
    context, settings = accounts[BASELINE].context, accounts[BASELINE].settings
    naive = cache(lambda: _backtest(accounts[BASELINE]))
    reports, rows = {}, {}
    for label, account in accounts.items():
        notes = account.change_notes(is_revised and label != BASELINE)
        state, memory, rows[label] = account.stored, account.memory, account.rows
        if state is None or state["book"]["time"] != str(context.bars.time[-1]):
            state, memory, new, events = account.advance(is_in_time, notes)
            if not account.stored and label != BASELINE:
                state["expected"] = _expectation(account, _backtest(account), naive())
            record.add(label, new, events)
            rows[label], notes = rows[label] + new, []
        elif account.statement and not _agrees(account.statement, state):
            notes.append("This bar is booked already. The holdings are read at the next one.")
        is_judged = label != BASELINE and not state["is_released"]
        reasons = breaches(state["exposure"], settings) if is_judged else []
        if state is not account.stored or (is_judged and not reasons):
            state["is_released"] = not reasons
            record.set_account(label, state, memory)
        reports[label] = _report(state, context.bars, notes, reasons), state["expected"]
    for label, (report, expected) in reports.items():
        if label != BASELINE:
            per_year = context.scoring.per_year
            report["verdict"] = verdict(rows[label], rows[BASELINE], expected, per_year)
    return {label: report for label, (report, _) in reports.items()}


def _agrees(statement: Statement, state: Stored) -> bool:
    held = [each["units"] for each in state["report"]["positions"].values()]
    mine, theirs = sorted(held), sorted(statement.positions.values())
    return len(mine) == len(theirs) and np.allclose(
        [state["book"]["cash"], *mine], [statement.cash, *theirs]
    )


def _report(state: Stored, bars: Bars, notes: list[str], reasons: list[str]) -> dict[str, Any]:
    """With times on the market's clock, and without its orders if they are held back."""
    report = state["report"]

    @cache
    def local(time: str) -> str:
        return show_time(on_clock(np.array([time], "M8[us]"), bars.timezone)[0])

    return report | {
        "notes": report["notes"] + notes,
        "orders": [] if reasons else report["orders"],
        "held_back": reasons,
        "withheld": report["orders"] if reasons else [],
        "real": state["is_real"],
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
