"""What each strategy would order now, from the newest bar."""

from typing import Any

import numpy as np

from barwise.arrays import Floats, Times, show_time, weekdays
from barwise.audit.decisions import Decision, Recorder
from barwise.bars import Bars
from barwise.runfile.runfile import RunFile
from barwise.running.plan import make_plan
from barwise.running.stage import Stage
from barwise.simulation.engine import Simulation
from barwise.simulation.orders import REFUSED
from barwise.simulation.schedule import PERIODS, period_numbers
from barwise.strategy import Strategy

DAY = np.timedelta64(1, "D")
_PERIOD_NAMES = dict(zip(PERIODS, ("day", "week", "month"), strict=True))


def signals(run_file: RunFile, now: np.datetime64 | None = None) -> dict[str, Any]:
    """The content of `barwise signals --json`. `now` is in UTC."""
    notes = []
    if end := run_file.settings().end:
        notes.append(f"end: {end} is ignored, since signals come from the newest bar.")
    plan = make_plan(run_file.with_values({"end": None, "benchmark": None}))
    bars = plan.stage.bars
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
    if plan.stage.terms.fill_at_close:
        notes.append("fill: close. The run takes these orders to fill at a close that has passed.")
    return {
        "format": 1,
        "time": newest,
        "stale": stale,
        "notes": [*notes, *bars.notes],
        "strategies": {
            label: _signals_of(strategy, label, plan.stage)
            for label, strategy in plan.strategies.items()
        },
    }


def _signals_of(strategy: Strategy, label: str, stage: Stage) -> dict[str, Any]:
    bars, last = stage.bars, len(stage.bars) - 1
    strategy, features, allocator = stage.prepare(strategy, label)
    simulation = stage.simulation()
    recorder = Recorder(strategy, simulation)
    simulation.play(recorder, features, label, allocator)
    # Before finishing, which fills the newest orders under `fill: close`.
    positions = simulation.account.positions
    cancelled = [d for d in recorder.decisions if d.bar == last and d.action == "cancel"]
    working = _working_orders(simulation)
    history = simulation.finish()

    # A broker wants shares and prices as traded, not as adjusted.
    factors = _newest_share_factors(bars)
    shares = dict(zip(bars.symbols, factors.tolist(), strict=True))
    worth = positions * bars.last_close[-1] * history.multiplier
    forecasts = {}
    if (said := history.forecasts) and len(said.made) and said.made[-1] == last:
        prices = zip(bars.symbols, (said.prices[-1] / factors).tolist(), strict=True)
        forecasts = {symbol: price for symbol, price in prices if price == price}

    notes = []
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
        "orders": [
            {
                "action": each.action,
                "symbol": each.symbol,
                "units": each.units * shares[each.symbol],
                "kind": "market" if each.kind == "target" else each.kind,
                **{name: price / shares[each.symbol] for name, price in each.terms.items()},
                "tag": each.tag,
            }
            for each in cancelled + working
        ],
        "positions": {
            bars.symbols[column]: {
                "units": float(positions[column] * factors[column]),
                "weight": float(worth[column] / history.equity[-1]),
            }
            for column in np.flatnonzero(positions)
        },
        "forecasts": forecasts,
    }


def _working_orders(simulation: Simulation) -> list[Decision]:
    """As they stand for the next bar: in whole lots, and with trailing stops moved up."""
    bars, broker = simulation.bars, simulation.broker
    last = len(bars) - 1
    stops = broker.resting.stops_for(len(bars))
    working = []
    for order in broker.working_orders():
        each = Decision.of(order, order.bar, "place" if order.bar == last else "keep")
        if (stop := stops.get(order.id)) is not None:
            each.terms["stop"] = stop
        elif "stop" in each.terms:  # a stop-limit order that was triggered
            each = each._replace(kind="limit")
            del each.terms["stop"]
        if order.kind != "target" and each.units != -simulation.account.position(order.symbol):
            each = each._replace(units=broker.tariff.in_lots(last, order.column, each.units))
        working.append(each)
    return working


def _newest_share_factors(bars: Bars) -> Floats:
    if bars.share_factor is None:
        return np.ones(len(bars.symbols))
    rows = len(bars) - 1 - (~np.isnan(bars.close[::-1])).argmax(axis=0)
    factors: Floats = bars.share_factor[rows, np.arange(len(rows))]
    return np.nan_to_num(factors, nan=1.0)


def _is_stale(bars: Bars, age: np.timedelta64) -> bool:
    """Whether a further bar should have been complete by now."""
    time = bars.local_time
    step = _step(time)
    unknown_zone = np.timedelta64(12 if step < DAY and not bars.timezone else 0, "h")
    return bool(age > _next_bar(time) - time[-1] + step + unknown_zone)


def _is_over(bars: Bars, period: str) -> bool:
    newest, following = period_numbers(
        np.array([bars.local_time[-1], _next_bar(bars.local_time)]), period
    )
    return bool(newest != following)


def _step(time: Times) -> Any:
    return np.median(np.diff(time[-100:])) if len(time) > 1 else DAY


def _next_bar(time: Times) -> Any:
    """When the next bar is due, going by the weekdays and hours of recent weeks."""
    step = _step(time)
    if step > 4 * DAY:
        return time[-1] + np.diff(time[-13:]).max()
    recent = time[time.searchsorted(time[-1] - 28 * DAY) :]
    days = recent.astype("datetime64[D]")
    clock = recent - days
    if step < DAY and (later := clock[clock > clock[-1]]).size:
        return days[-1] + later.min()
    trades_on = np.bincount(weekdays(days.view(np.int64)), minlength=7) > 0
    if days[-1] - days[0] < 6 * DAY:  # too little to learn the week from
        trades_on[:5] = True
    return np.busday_offset(days[-1], 1, weekmask=trades_on.tolist()) + clock.min()
