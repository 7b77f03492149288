"""An evening's simulation as rows for the record."""

from collections.abc import Collection, Mapping

import numpy as np

from barwise.backtest.context import BacktestContext
from barwise.core.arrays import Floats
from barwise.core.bars import ROLL_GAP
from barwise.forward.real.broker import StatementBroker
from barwise.forward.record.database import BarRow, EventRow
from barwise.forward.tickets.broker_terms import FACTOR_NOISE, HALF_CENT, tidy
from barwise.simulator.events import Events
from barwise.simulator.history import History
from barwise.simulator.ledger import FILL, Event


def bar_rows(
    history: History,
    equity: float,
    risk_free: Floats,
    decided: Collection[int],
    in_time: bool,
    owed: Mapping[int, float],
) -> list[BarRow]:
    """A row for each bar after the stored close, at which the account had `equity`.

    The strategy `decided` on some bars. None counts that follows a late decision, and only the
    newest can be in time. `in_time` is whether the last earlier one was. `owed` has, by bar, the
    dividends that belong to the equity and are not in the cash.
    """
    first, fills, count = history.first, history.fills, len(history.equity)

    def by_bar(events: Events, amounts: Floats) -> list[float]:
        totals: list[float] = np.bincount(events["bar"] - first, amounts, count).tolist()
        return totals

    flows = by_bar(history.deposits, -history.deposits["value"])
    sizes = history.instruments.notionals(fills["price"], fills["bar"], fills["column"])
    traded = by_bar(fills, np.abs(fills["units"]) * sizes)
    costs = by_bar(fills, fills["fee"] + fills["slippage"])
    rows = []
    for step, after in enumerate(history.equity.tolist()[1:], 1):
        bar = first + step
        after += owed.get(bar, 0.0)
        in_time = in_time and bar - 1 not in decided
        gain = (after - flows[step]) / equity - 1 if equity > 0 else 0.0
        time, rate, cost = str(history.bars.time[bar]), risk_free.item(step - 1), costs[step]
        counts = in_time and equity > 0
        rows.append(
            BarRow(time, after, gain, rate, bar in decided, counts, traded[step], cost, cost)
        )
        equity = after
    return rows


def as_reported(rows: list[BarRow], broker: StatementBroker, equity: float) -> list[BarRow]:
    """With the real costs, and without the money that nothing explains."""
    first = len(broker.bars) - len(rows)
    costs = (broker.booker.costs_by_bar[bar] for bar in range(first, len(broker.bars)))
    rows = [
        row._replace(cost=cost, simulated_cost=simulated)
        for row, (cost, simulated) in zip(rows, costs, strict=True)
    ]
    if abs(unexplained := broker.cash_reconciler.unexplained) >= HALF_CENT:
        base = rows[-2].equity if len(rows) > 1 else equity
        gain = rows[-1].gain - unexplained / base if base > 0 else 0.0
        rows[-1] = rows[-1]._replace(gain=gain, counted=False)
    return rows


def riskless_returns(context: BacktestContext, first: int) -> Floats:
    """Of each bar after `first`."""
    rates = np.broadcast_to(context.scoring.risk_free, len(context.bars) - context.opened - 1)
    rates = np.append(np.zeros(context.opened), np.nan_to_num(rates))
    returns: Floats = rates[first:] / context.scoring.per_year
    return returns


def event_rows(history: History, brought: int) -> list[EventRow]:
    """Without the first events, which are the positions `brought` along."""
    bars, instruments, rows = history.bars, history.instruments, _action_rows(history)
    # The broker's own orders are never rows of a basket, so those need not become objects.
    delistings = {o.id for o in history.order_log.objects.values() if o.kind == "delisting"}
    for kind, column, bar, order, units, price, value, fee, *_ in history.events[brought:].tolist():
        time = str(bars.time[bar])
        if column < 0:
            amount = -value if kind == Event.DEPOSIT else fee
            rows.append(EventRow(time, Event(kind).name.lower(), amount=amount))
            continue
        factor = float(instruments.shares(bar, column))
        traded = tidy(units * factor), tidy((price - instruments.shift(bar, column)) / factor)
        if kind == FILL:
            name = "delisting" if order in delistings else "fill"
            rows.append(EventRow(time, name, str(order), bars.symbols[column], *traded, fee))
        else:
            rows.append(EventRow(time, "adjustment", None, bars.symbols[column], *traded))
    return sorted(rows, key=lambda row: row.time)


def _action_rows(history: History) -> list[EventRow]:
    """The shares that splits and dividends added, and the contracts that were rolled."""
    bars, first = history.bars, history.first
    if bars.share_factor is None and ROLL_GAP not in bars.extras:
        return []
    factors = history.instruments.shares(slice(first, None), slice(None))
    held, steps = history.positions()[:-1], np.diff(factors, axis=0)
    gaps = (
        np.nan_to_num(bars.totals(ROLL_GAP)[first + 1 :]) if ROLL_GAP in bars.extras else 0 * held
    )
    rows = []
    for step, column in np.argwhere(
        held * ((abs(steps) > FACTOR_NOISE * factors[1:]) | (gaps != 0))
    ):
        gap, added = float(gaps[step, column]), tidy(held[step, column] * steps[step, column])
        time, kind = str(bars.time[first + 1 + step]), "rolled" if gap else "split_or_dividend"
        rows.append(EventRow(time, kind, None, bars.symbols[column], added, gap or None))
    return rows
