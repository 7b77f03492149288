"""Filling a basket: the `Executor`'s steps for a target's orders, on all rows at once."""

import math
from typing import Any

import numpy as np

from barwise.simulator.basket_ledger import BasketLedger
from barwise.simulator.cost_model import CostModel, wrong_fee
from barwise.simulator.fitting import fits, fitting_scale
from barwise.trading.basket import Basket, Fate
from barwise.trading.broker import Quotes
from barwise.trading.orders import DUST


def fill_basket(
    ledger: BasketLedger, costs: CostModel, basket: Basket, bar: int, at_close: bool
) -> bool:
    """Sales first, then entries fitted to the free equity. Returns whether rows are still open."""
    rows = (~basket.reduce_only).argsort(kind="stable")
    if np.count_nonzero(basket.fates):
        rows = rows[basket.fates[rows] == Fate.OPEN]
    columns = basket.columns[rows]
    price = (ledger.bars.close if at_close else ledger.bars.open)[bar][columns]
    is_selling, is_left = False, bool(np.count_nonzero(is_shut := np.isnan(price)))
    if is_left:
        is_selling = bool(basket.reduce_only[rows[is_shut]].any())
        rows, columns, price = (each[~is_shut] for each in (rows, columns, price))
    if not len(rows):
        return is_left

    units, against = basket.units[rows], -ledger.positions[columns]
    closing = np.minimum(np.maximum(units, np.minimum(against, 0.0)), np.maximum(against, 0.0))
    opening, margin = units - closing, ledger.instruments.margins(price, bar, columns)
    room = ledger.free_equity(bar, [], at_close) if ledger.leveraged else ledger.cash
    room += float(np.abs(closing).dot(margin))
    needed, quotes = float(np.abs(opening).dot(margin)), costs.quotes(bar, columns, units, price)
    excess = needed + _total(quotes, len(rows)) - room
    basket.fates[rows] = Fate.FILLED
    if not fits(needed, excess, room):

        def costs_at(scale: float) -> float:
            return _total(costs.quotes(bar, columns, closing + opening * scale, price), len(rows))

        asked, units = units, closing + opening * fitting_scale(needed, excess, room, costs_at)
        # A holiday can hold up the sales that are to pay for the purchases.
        short: Any = Fate.OPEN if is_selling else np.where(units, Fate.SHRUNK, Fate.NO_ROOM)
        basket.fates[rows] = np.where(units / asked < 1 - DUST, short, Fate.FILLED)
        kept = units.nonzero()[0]
        rows, columns, price, units = rows[kept], columns[kept], price[kept], units[kept]
        quotes = costs.quotes(bar, columns, units, price)
    if len(rows):
        basket.filled[rows] = units
        parts: Any = np.asarray(quotes[2])[..., np.newaxis]
        if len(costs.kinds) > 1:
            parts = parts * costs.split_all(bar, columns, units, price)
        ledger.book_all(bar, columns, rows + basket.first, units, quotes, parts)
    return is_left


def _total(quotes: Quotes, count: int) -> float:
    costs = quotes[1] + quotes[2]
    total = float(np.add.reduce(costs)) if isinstance(costs, np.ndarray) else costs * count
    if not math.isfinite(total):
        raise wrong_fee(total)
    return total
