"""What each strategy would order now, from the newest bar."""

from typing import Any

import numpy as np

from barwise.backtest.context import BacktestContext
from barwise.backtest.decisions import Decision, Recorder
from barwise.backtest.journal.tries import Journal
from barwise.backtest.plan import make_plan
from barwise.backtest.provenance import data_hash
from barwise.config.runfile import RunFile
from barwise.core.bars import Bars
from barwise.core.calendar import DAY, PERIODS, next_time, recent_step, show_time
from barwise.core.resampling import Periods
from barwise.simulator.engine import Simulation
from barwise.simulator.history import History
from barwise.trading.orders import DISTANCES, REFUSED, TERMS
from barwise.trading.strategy import Strategy

_PERIOD_NAMES = dict(zip(PERIODS, ("day", "week", "month", "quarter", "year"), strict=True))
_OPTIONALLY_REDUCING = ("market", "market_on_close", "limit", "stop", "stop_limit", "trailing_stop")


def signals(run_file: RunFile, now: np.datetime64 | None = None) -> dict[str, Any]:
    """The content of `barwise signals --json`. `now` is in UTC."""
    notes = []
    if end := run_file.settings().end:
        notes.append(f"end: {end} is ignored, since signals come from the newest bar.")
    plan = make_plan(run_file.with_values({"end": None, "benchmark": None, "holdout": None}))
    bars = plan.context.bars
    if run_file.settings().holdout is not None:
        notes.append("The hold-out is used, since signals come from the newest bar.")
        Journal(run_file, plan.context, data_hash(bars)).add("signals")
    newest = show_time(bars.local_time[-1])
    age = (np.datetime64("now") if now is None else now) - bars.time[-1]
    stale = _is_stale(bars, age)
    if stale:
        count, unit = (age // DAY, "day") if age >= 2 * DAY else (age / DAY * 24, "hour")
        notes.append(
            f"The data is stale: its newest bar, {newest}, is {count:,.0f} {unit}s old. Unless "
            "the market has been closed since, update the data before acting on this."
        )
    priced = ~np.isnan(bars.close[-5:])
    if behind := [bars.symbols[i] for i in np.flatnonzero(priced.any(axis=0) & ~priced[-1])]:
        notes.append(f"The newest bar lacks {', '.join(behind)}, taken for closed or delisted.")
    if plan.context.config.fill_at_close:
        notes.append("fill: close. The run takes these orders to fill at a close that has passed.")
    return {
        "format": 1,
        "time": newest,
        "stale": stale,
        "notes": [*notes, *bars.notes],
        "strategies": {
            label: _signals_of(strategy, label, plan.context)
            for label, strategy in plan.strategies.items()
        },
    }


def _signals_of(strategy: Strategy, label: str, context: BacktestContext) -> dict[str, Any]:
    bars, last = context.bars, len(context.bars) - 1
    ready = context.prepare(strategy, label)
    simulation = context.simulation()
    recorder = Recorder(ready.strategy, simulation)
    simulation.run(ready._replace(strategy=recorder))
    # Before finishing, which fills the newest orders under `fill: close`.
    positions = simulation.account.positions
    newest = [each for each in recorder.decisions if each.bar == last]
    cancelled = [each for each in newest if each.action == "cancel"]
    working = _working_orders(simulation, {d.order for d in newest if d.action == "modify"})
    history = simulation.finish()

    instruments = history.instruments
    worth = positions * instruments.notionals(bars.last_close[-1], last, slice(None))
    shares = instruments.traded_units(positions, last, slice(None))
    forecasts = {}
    if (said := history.forecasts) and len(said.made) and said.made[-1] == last:
        quoted = instruments.traded_prices(said.prices[-1], last, slice(None))
        prices = zip(bars.symbols, quoted.tolist(), strict=True)
        forecasts = {symbol: price for symbol, price in prices if price == price}

    notes = []
    strategy = ready.strategy
    provisional = strategy.schedule in PERIODS and not _is_over(bars, strategy.schedule)
    if provisional:
        notes.append(
            f"The {_PERIOD_NAMES[strategy.schedule]} is not over, unless the market is closed for "
            "the rest of it. This is what the strategy would order if it ended now."
        )
    if history.ruined_at is not None:
        notes.append(f"The account was ruined on {show_time(bars.local_time[history.ruined_at])}.")
    notes += [
        f"An order for {order.symbol} was refused: {order.reason}."
        for order in history.orders
        if order.bar == last and order.status == REFUSED
    ]
    return {
        "equity": float(history.equity[-1]),
        "provisional": provisional,
        "notes": notes,
        "orders": [_for_a_broker(each, history) for each in cancelled + working],
        "positions": {
            bars.symbols[column]: {
                "units": float(shares[column]),
                "weight": float(worth[column] / history.equity[-1]),
            }
            for column in np.flatnonzero(positions)
        },
        "forecasts": forecasts,
    }


def _working_orders(simulation: Simulation, modified: set[int]) -> list[Decision]:
    """As they stand for the next bar: in whole lots, and with trailing stops moved up."""
    bars, broker = simulation.bars, simulation.broker
    last, in_lots = len(bars) - 1, broker.portfolio.instruments.in_lots
    working = []
    for order in broker.working_orders():
        action = "place" if order.bar == last else "modify" if order.id in modified else "keep"
        each = Decision.of(order, order.bar, action)
        if (stop := broker.stop_level(order, last)) is not None:
            each.terms["stop"] = stop
        elif "stop" in each.terms:  # a stop-limit order that was triggered
            each = each._replace(kind="limit")
            del each.terms["stop"]
        if order.kind != "target" and each.units != -simulation.account.position(order.symbol):
            each = each._replace(units=in_lots(last, order.column, each.units))
        working.append(each)
    return working


def _for_a_broker(order: Decision, history: History) -> dict[str, Any]:
    """With shares and prices as traded, not as adjusted."""
    instruments, cell = history.instruments, (-1, history.bars.symbols.index(order.symbol))
    terms = dict(order.terms)
    for name in terms.keys() & TERMS:
        shift = instruments.shift(*cell) if name in DISTANCES else 0.0  # which a distance lacks
        terms[name] = float(instruments.traded_prices(terms[name] + shift, *cell))
    return {
        "action": order.action,
        "symbol": order.symbol,
        "units": float(instruments.traded_units(order.units, *cell)),
        "kind": "market" if order.kind == "target" else order.kind,
        **terms,
        "tag": order.tag,
        **(
            {"reduce_only": True}
            if order.reduce_only and order.kind in _OPTIONALLY_REDUCING
            else {}
        ),
    }


def _is_stale(bars: Bars, age: np.timedelta64) -> bool:
    """Whether a further bar should have been complete by now."""
    time = bars.local_time
    step = recent_step(time)
    unknown_zone = np.timedelta64(12 if step < DAY and not bars.timezone else 0, "h")
    return bool(age > next_time(time) - time[-1] + step + unknown_zone)


def _is_over(bars: Bars, period: str) -> bool:
    return bool(Periods(bars, period, "start").is_closing[-1])
