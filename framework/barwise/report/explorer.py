"""The data with which a page explains a period and draws a trade, cut to the room that is left."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from markupsafe import Markup

from barwise.backtest.result import Result
from barwise.report.attribution import attribution, worst_drawdowns
from barwise.report.packing import pack
from barwise.report.page import as_json
from barwise.report.trade_data import TradeList, prices_for
from barwise.simulator.history import History

# For all strategies together. As a rule these take under FULL_BYTES.
MAX_TRADES = 36_000
MAX_REAL_BARS = 280_000
MAX_MERGED_BARS = 60_000
MAX_CELLS = 200_000  # of profit and weight, time x symbol
MAX_CLOSES = 20_000  # of one strategy
FULL_BYTES = 4_500_000
MIN_SHARE = 0.001


def explorer_data(results: Mapping[str, Result], marked: Sequence[int], room: int) -> Markup:
    """JSON of at most `room` bytes. A period can always begin and end on the `marked` bars."""
    share = min(max(room / FULL_BYTES, MIN_SHARE), 1.0)
    while len(text := as_json(_data(results, marked, share))) > room and share > MIN_SHARE:
        share *= 0.9 * max(room / len(text), 0.1)
    return text


def money_decimals(history: History) -> int:
    """Cents, or more for an account that is counted in something like bitcoin."""
    return max(2, 5 - math.floor(math.log10(history.starting_cash or 1)))


def _data(results: Mapping[str, Result], marked: Sequence[int], share: float) -> dict[str, Any]:
    """naive is the last of the results."""
    runs = list(results.values())
    money = money_decimals(runs[0].history)
    counts = _shared([len(each.round_trips.column) for each in runs], MAX_TRADES * share)
    lists = [TradeList(each, most) for each, most in zip(runs, counts, strict=True)]
    sizes = [len(each.history.curve) * len(np.unique(each.round_trips.column)) for each in runs]
    cells = _shared(sizes, MAX_CELLS * share)
    prices = prices_for(lists[:-1], lists[-1], MAX_REAL_BARS * share, MAX_MERGED_BARS * share)
    return {
        "symbols": runs[0].history.bars.symbols,
        "decimals": money,
        "prices": prices,
        "strategies": [
            {"books": _books(result, marked, most, money), "trades": trades.packed(money)}
            for result, most, trades in zip(runs, cells, lists, strict=True)
        ],
    }


def _shared(wanted: list[int], room: float) -> list[int]:
    """Equal shares of the room. What one does not need goes to the others."""
    given = [0] * len(wanted)
    for done, each in enumerate(np.argsort(wanted).tolist()):
        given[each] = min(wanted[each], max(math.ceil(room / (len(wanted) - done)), 1))
        room -= given[each]
    return given


def _books(result: Result, marked: Sequence[int], cells: int, money: int) -> dict[str, Any]:
    """Running totals at as many closes as fit, so that a period is the difference of two."""
    history, trades = result.history, result.round_trips
    opened, end = history.opened, len(history.bars) - 1
    edges = {end, *marked}.union(*((own.peak, own.trough) for own in worst_drawdowns(history)))
    traded = np.unique(trades.column)
    sizes = np.bincount(trades.column, np.abs(trades.profit))[traded]
    most = max(cells // min(len(edges) + 10, end - opened + 1), 1)
    columns = traded[np.argsort(-sizes, kind="stable")[:most]]
    count = min(cells // len(columns) if cells else MAX_CLOSES, MAX_CLOSES)
    step = math.ceil((end - opened + 1) / count)
    closes = np.union1d(np.arange(opened, end, step), sorted(edges))
    books = attribution(history, closes)
    weights = history.weights()[:, columns]
    if opened < history.first:
        weights = np.pad(weights, [(1, 0), (0, 0)])
    # Over the closes before each: a bar earns on what was held as it began.
    held = weights.cumsum(axis=0)[closes - opened] - weights[closes - opened]
    profit = books.profit[:, columns]
    return {
        "columns": columns.tolist(),
        "furtherSymbols": len(traded) - len(columns),
        "step": step,
        "closes": pack(closes, delta=True),
        "profit": pack(profit.T, money, delta=True),
        "weight": pack(weights[closes - opened].T, 4, delta=True),
        "held": pack(held.T, 4, delta=True),
        "growth": pack(history.curve[closes - opened] / history.curve[0], 12, delta=True),
        "others": pack(books.profit.sum(axis=1) - profit.sum(axis=1), money, delta=True),
        **{
            name: pack(getattr(books, name), money, delta=True)
            for name in ("charges", "deposits", "equity")
        },
    }
