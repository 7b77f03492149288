"""A history as pandas tables, with prices and shares as they were traded."""

from typing import TYPE_CHECKING, Any

import numpy as np

from barwise.analysis.forecast_metrics import Steps
from barwise.analysis.trade_details import TradeDetails
from barwise.analysis.trades import Trades
from barwise.core.arrays import Indices
from barwise.simulator.history import History

if TYPE_CHECKING:
    import pandas as pd


def fills_table(history: History) -> pd.DataFrame:
    fills, instruments = history.fills, history.instruments
    cells = fills["bar"], fills["column"]
    return _table(
        time=history.bars.index[fills["bar"]],
        symbol=_symbols(history, fills["column"]),
        units=instruments.traded_units(fills["units"], *cells),
        price=instruments.traded_prices(fills["price"], *cells),
        **{name: fills[name] for name in ("fee", "slippage", "order")},
        **{name: history.order_columns.texts_of(name, fills["order"]) for name in ("tag", "kind")},
    )


def orders_table(history: History) -> pd.DataFrame:
    orders, instruments = history.order_columns, history.instruments
    cells, levels = (orders.bar, orders.column), np.full((2, len(orders.id)), np.nan)
    if own := history.orders_with_terms:
        rows = orders.rows_of(np.array([order.id for order in own]))
        revised = np.array([order.revised_at for order in own])
        prices = np.array([(order.limit, order.stop) for order in own], float).T
        levels[:, rows] = instruments.traded_prices(prices, revised, orders.column[rows])
    return _table(
        order=orders.id,
        time=history.bars.index[orders.bar],
        symbol=_symbols(history, orders.column),
        kind=orders.kind,
        units=instruments.traded_units(orders.units, *cells),
        filled=instruments.traded_units(orders.filled, *cells),
        limit=levels[0],
        stop=levels[1],
        status=orders.status,
        reason=orders.reason,
        tag=orders.tag,
    )


def levels_table(history: History) -> pd.DataFrame:
    rows = [
        (order.id, bar, order.column, terms.limit, terms.stop)
        for order in history.orders_with_terms
        for bar, terms in order.versions
        if terms.limit is not None or terms.stop is not None
    ]
    table = np.array(rows, dtype=float).reshape(-1, 5).T
    ids, bars, columns = table[:3].astype(int)
    limit, stop = (history.instruments.traded_prices(each, bars, columns) for each in table[3:])
    time, symbol = history.bars.index[bars], _symbols(history, columns)
    return _table(order=ids, time=time, symbol=symbol, limit=limit, stop=stop)


def trades_table(history: History, trades: Trades) -> pd.DataFrame:
    details = TradeDetails(history, trades)
    worst, best = details.excursions()
    table = _table(
        symbol=_symbols(history, trades.column),
        entry_time=history.bars.index[details.entry_bar],
        exit_time=history.bars.index[details.exit_bar],
        **details.as_traded(),
        fees=trades.fees,
        profit=trades.profit,
        status=np.where(trades.is_open, "open", "closed"),
        tag=history.order_columns.texts_of("tag", details.entry_order),
        exit_reason=details.exit_reason(),
        **{"return": details.returns()},
        bars_held=details.bars_held(),
        mae=worst,
        mfe=best,
        r_multiple=details.r_multiple(),
    )
    return table.sort_values(["entry_time", "symbol"], kind="stable", ignore_index=True)


def forecasts_table(history: History, steps: Steps | None) -> pd.DataFrame:
    """A row's prices are all in the shares of its `time`, so that a split is no miss."""
    if steps is None:
        none, empty = np.zeros(0, np.intp), np.zeros((0, 0))
        steps = Steps(none, none, empty, empty, empty)
    rows, columns = np.nonzero(~np.isnan(steps.forecast))
    made, as_traded = steps.made[rows], history.instruments.traded_prices
    return _table(
        time=history.bars.index[made],
        due=history.bars.index[steps.due[rows]],
        symbol=_symbols(history, columns),
        **{
            name: as_traded(getattr(steps, name)[rows, columns], made, columns)
            for name in ("previous", "forecast", "actual")
        },
    )


def _symbols(history: History, columns: Indices) -> Any:
    return np.array(history.bars.symbols, dtype=object)[columns]


def _table(**columns: Any) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(columns)
