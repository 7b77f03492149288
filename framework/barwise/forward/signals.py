"""What each strategy would order now, from the newest bar."""

from typing import Any

import numpy as np

from barwise.backtest.context import BacktestContext
from barwise.backtest.journal.tries import Journal
from barwise.backtest.plan import make_plan
from barwise.backtest.provenance import data_hash
from barwise.config.runfile import RunFile
from barwise.core.arrays import Indices
from barwise.core.bars import Bars
from barwise.core.calendar import PERIODS, show_time
from barwise.forward.market import clock
from barwise.forward.market.listings import delistings, silence_notes
from barwise.forward.tickets.ticket import standing, ticket
from barwise.simulator.history import History
from barwise.trading.account import WARNINGS
from barwise.trading.strategy import Strategy

_PERIOD_NAMES = dict(zip(PERIODS, ("day", "week", "month", "quarter", "year"), strict=True))


def signals(run_file: RunFile, now: np.datetime64 | None = None) -> dict[str, Any]:
    """The content of `barwise signals --json`. `now` is in UTC."""
    now = np.datetime64("now") if now is None else now
    notes = []
    if end := run_file.settings().end:
        notes.append(f"end: {end} is ignored, since signals come from the newest bar.")
    plan = make_plan(run_file.with_values({"end": None, "benchmark": None, "holdout": None}))
    bars = plan.context.bars
    if run_file.settings().holdout is not None:
        notes.append("The hold-out is used, since signals come from the newest bar.")
        Journal(run_file, plan.context, data_hash(bars)).add("signals")
    if stale := clock.stale_note(bars, now):
        notes.append(stale)
    if is_forming := clock.closed_count(bars, now) < len(bars):
        notes.append(f"{clock.forming_note(bars)} Until then these orders are provisional.")
    delisted = delistings(bars, len(bars) - 1, run_file.settings().forward)
    notes += silence_notes(bars, delisted)
    if plan.context.config.fill_at_close:
        notes.append("fill: close. The run takes these orders to fill at a close that has passed.")
    return {
        "format": 1,
        "time": show_time(bars.local_time[-1]),
        "stale": bool(stale),
        "notes": [*notes, *bars.notes],
        "strategies": {
            label: _signals_of(strategy, label, plan.context, delisted, is_forming)
            for label, strategy in plan.strategies.items()
        },
    }


def newest_forecasts(history: History) -> dict[str, float]:
    """By symbol, as traded."""
    said, last = history.forecasts, len(history.bars) - 1
    if not (said and len(said.made) and said.made[-1] == last):
        return {}
    quoted = history.instruments.traded_prices(said.prices[-1], last, slice(None))
    prices = zip(history.bars.symbols, quoted.tolist(), strict=True)
    return {symbol: price for symbol, price in prices if price == price}


def warnings_since(history: History, bar: int) -> list[str]:
    """What the strategy gave to `account.warn`, each text once."""
    rows = history.tables.get(WARNINGS, ())
    return list(dict.fromkeys(row["text"] for when, row in rows if when >= bar))


def _signals_of(
    strategy: Strategy, label: str, context: BacktestContext, delisted: Indices, is_forming: bool
) -> dict[str, Any]:
    bars, last = context.bars, len(context.bars) - 1
    ready = context.prepare(strategy, label)
    simulation, before = context.simulation(delisted), None
    if simulation.opened < last:
        simulation.run(ready, until=last)
        before = standing(simulation.broker, last - 1)
    simulation.run(ready, started=before is not None)
    # Before finishing, which fills the newest orders under `fill: close`.
    found, _ = ticket(simulation.broker, before)
    history = simulation.finish()
    found["notes"] += warnings_since(history, last)

    schedule = ready.strategy.schedule
    is_early = schedule in PERIODS and not clock.ends_period(bars, schedule)
    if is_early:
        unless = "" if bars.sessions else ", unless a holiday ends it, which `calendar` would tell"
        found["notes"].append(
            f"The {_PERIOD_NAMES[schedule]} is not over{unless}. "
            "This is what the strategy would order if it ended now."
        )
    if schedule in PERIODS and before and not bars.sessions and _ended_unseen(bars, schedule):
        found["notes"].append(
            f"The {_PERIOD_NAMES[schedule]} ended early, on {show_time(bars.local_time[-2])}. "
            "That bar's provisional orders are taken as placed: check your positions."
        )
    return {
        "equity": float(history.equity[-1]),
        "provisional": is_early or is_forming,
        **found,
        "forecasts": newest_forecasts(history),
    }


def _ended_unseen(bars: Bars, period: str) -> bool:
    """Whether only the newest bar told that the one before it had ended a period."""
    earlier = bars.head(len(bars) - 1)
    as_known_then = Bars(earlier.time, ["any"], np.ones(len(earlier)), timezone=bars.timezone)
    return clock.ends_period(earlier, period) and not clock.ends_period(as_known_then, period)
