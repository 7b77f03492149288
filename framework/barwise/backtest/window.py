"""Which bars are scored, and the benchmark's prices on them."""

from datetime import datetime
from typing import Any

import numpy as np

from barwise.core.arrays import Floats, Indices, Times
from barwise.core.bars import Bars
from barwise.core.calendar import DAY, bar_length, period_numbers, period_of, show_time
from barwise.core.errors import SettingError, suggest
from barwise.simulator.config import BrokerConfig


def scored_range(bars: Bars, start: str | None, end: str | None) -> tuple[int, int]:
    """The first scored bar, and the one after the last. An `end` day keeps all of its bars."""
    first = _position(bars, start, after=False) if start else 0
    stop = _position(bars, end, after=True) if end else len(bars)
    if first >= stop:
        span = f"{show_time(bars.local_time[0])} to {show_time(bars.local_time[-1])}"
        raise SettingError(
            ("start" if start and stop else "end",),
            f"there are no bars from {start or 'the beginning'} to {end or 'the end'}. "
            f"The data runs from {span}: choose dates within that.",
        )
    return first, stop


def benchmark_prices(benchmark: Any, bars: Bars, config: BrokerConfig, first: int) -> Floats:
    """What the benchmark is worth, in the account's currency, at each close since it opened.

    If the account opened before the first scored bar, the series starts where it could first buy.
    """
    column, opened = 0, config.opening_bar(first)
    if isinstance(benchmark, str | int | float):
        symbol = str(benchmark)
        if symbol not in bars.symbols:
            problem = f"there is no symbol '{symbol}' in the data. {suggest(symbol, bars.symbols)}"
            raise SettingError((), problem)
        benchmark, column = bars, bars.symbols.index(symbol)
    else:
        if hasattr(benchmark, "to_frame") and not isinstance(benchmark, Bars):  # a pandas Series
            benchmark = Bars.from_frame(benchmark.rename("close").rename_axis("time").reset_index())
        if not isinstance(benchmark, Bars) or len(benchmark.symbols) != 1:
            raise SettingError((), "give one series: a symbol, or data with exactly one symbol.")
    if benchmark.timezone and bars.timezone:
        time, wanted = benchmark.time, bars.time[opened:]
    else:
        time, wanted = benchmark.local_time, bars.local_time[opened:]
    if bar_length(bars.local_time) >= DAY:  # such a bar closes at the end of its date
        time = benchmark.trading_day
    priced = np.flatnonzero(~np.isnan(benchmark.close[:, column]))
    time, opens, close = (
        time[priced],
        benchmark.open[priced, column],
        benchmark.close[priced, column],
    )
    rows = time.searchsorted(wanted, side="right") - 1
    if benchmark is not bars and len(close) > 1:
        rows = _by_period(bars, opened, time, close, rows)
    prices: Floats = close[rows] if len(close) else np.zeros(1)
    quoted_on = rows.clip(0)
    if opened < first and rows[0] < rows[1]:
        quoted_on[0] = rows[0] + 1
        # Where the data has no opens, the first orders fill at the close.
        prices[0] = opens[rows[0] + 1] if bars.opened[first].any() else prices[1]
        rows[0] = max(rows[0], 0)
    # Carrying a price over a holiday is fine. Over a week, or on most bars, it distorts beta.
    is_stale = rows[0] < 0 or wanted[-1] - time[rows[-1]] > max(7 * DAY, bar_length(time))
    is_unfit = is_stale or len(np.unique(rows)) < 0.6 * len(rows)
    if not is_unfit:
        prices = _held(benchmark, column, priced[quoted_on], prices, config)
    if is_unfit or not (prices > 0).all():
        raise SettingError(
            (),
            f"it needs positive prices from {show_time(wanted[0])} to {show_time(wanted[-1])}, "
            "about as frequent as the data's. Give a longer series, or move start and end.",
        )
    return prices


def _held(bars: Bars, column: int, rows: Indices, prices: Floats, config: BrokerConfig) -> Floats:
    """What holding it with all of the equity grows to, through rolls and exchange rates."""
    instruments = config.instruments_of(bars, int(rows[0]))
    if not instruments.varies:
        return prices
    sizes = instruments.notionals(prices, rows, column)
    sizes[prices <= instruments.shifts(rows, column)] = np.nan
    growth = 1 + np.diff(instruments.values(prices, rows, column)) / sizes[:-1]
    return np.cumprod(np.append(sizes[0], growth))


def _by_period(bars: Bars, opened: int, time: Times, close: Floats, by_date: Indices) -> Indices:
    """The benchmark's rows, if either has coarse bars that may be dated by their first day.

    A week dated Monday usually holds Friday's close, but may be a sample of Mondays. The pairing
    under which the two move together is the right one.
    """
    wanted = bars.local_time[opened:]
    if len(wanted) < 3 or not (period := period_of(bar_length(wanted) / DAY)) or period == "daily":
        return by_date
    # A week may begin or end on the Sunday that it is dated by.
    shifts = [(0, 0)] + [(0, 1), (1, 0), (1, 1)] * (period == "weekly")
    pairings = [by_date] + [
        period_numbers(time + own * DAY, period).searchsorted(
            period_numbers(wanted + other * DAY, period), side="right"
        )
        - 1
        for own, other in shifts
    ]
    with np.errstate(divide="ignore", invalid="ignore"):
        moves = np.nan_to_num(np.diff(np.log(bars.close[opened:]), axis=0), posinf=0, neginf=0)
        moves = moves.sum(axis=1) - moves.sum() / max(len(moves), 1)
        theirs = [np.diff(np.log(close[rows.clip(0)])) for rows in pairings]
        fits = np.nan_to_num([abs(moves @ own) / np.std(own) / np.std(moves) for own in theirs])
    # Those are correlations times the count. Another pairing must lead by more than chance would.
    best = int(fits.argmax())
    return pairings[best] if fits[best] - fits[0] > np.sqrt(len(moves)) else by_date


def _position(bars: Bars, moment: str, after: bool) -> int:
    time = bars.local_time
    if "T" not in moment:
        edge = np.datetime64(moment)
    else:
        exact = datetime.fromisoformat(moment)
        if (offset := exact.utcoffset()) is not None and bars.timezone:
            time, exact = bars.time, exact - offset
        edge = np.datetime64(exact.replace(tzinfo=None), "us")
    if after:  # the next year, month, day or microsecond, as it was written
        unit: Any = np.datetime_data(edge.dtype)
        edge += np.timedelta64(1, unit)
    return int(time.searchsorted(edge.astype(time.dtype)))
