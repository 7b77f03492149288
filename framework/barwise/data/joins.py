"""The `join` key: each bar gets the latest value of a side file that was known at its close."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from barwise.core.arrays import Flags, Floats, Indices, Times, forward_filled
from barwise.core.bars import Bars
from barwise.core.calendar import DAY, DAY_MICROS, bar_length, show_time
from barwise.core.errors import DataError, SettingError
from barwise.core.memory import require_memory
from barwise.core.updates import Updates
from barwise.core.wording import listed
from barwise.data.membership import symbol_columns
from barwise.data.options import Join
from barwise.data.parsing.times import Stamps
from barwise.data.parsing.zones import check_zone
from barwise.data.side_files import SideTable, side_table
from barwise.data.tables.files import file_sheet, find_files
from barwise.data.tables.sheet import Sheet, frame_sheet

INSTANT = np.timedelta64(1, "us")
SECOND = np.timedelta64(1, "s")


class Spans(NamedTuple):
    """For each row: when it became known, the first bar to see it, and the bar after the last."""

    time: Times
    first: Indices
    stop: Indices


def with_join(bars: Bars, join: Join, stamped: str) -> Bars:
    notes = list(bars.notes)
    table = side_table(join_sheet(join, "The joined frame"), join, notes)
    source = table.sheet.source
    spans = join_spans(bars, table, join, stamped)
    named = symbol_columns(bars, list(table.values))
    if table.symbols is None and 2 * (named >= 0).sum() > min(len(named), len(bars.symbols)):
        # A column for each symbol is one table, which takes the name of its file.
        name = table.sheet.symbol if join.path else "joined"
        if table.labels:
            raise DataError(
                f"{source} has text under symbols. Give it a column of symbols instead."
            )
        joined, parts = {name: np.full(bars.shape, np.nan)}, []
        for values, column in zip(table.values.values(), named, strict=True):
            if column >= 0:
                joined[name][:, [column]], own = _as_of(bars, table, spans, None, name, values)
                parts.append((own.time, own.seen, own.values, own.codes + column))
        time, seen, values, codes = map(np.concatenate, zip(*parts, strict=True))
        updates = {name: Updates(time, seen, values, codes, bars.symbols)}
    else:
        columns = None if table.symbols is None else _columns(bars, table)
        width = 1 if columns is None else len(bars.symbols)
        size = 8 * len(bars) * width * (len(table.values) + 3)
        require_memory(size, f"Joining {source}", "Choose fewer columns with `keep`.")
        joined, updates = {}, {}
        for name, values in table.values.items():
            joined[name], updates[name] = _as_of(bars, table, spans, columns, name, values)
    notes += _coverage_notes(bars, joined, source)
    if taken := [name for name in joined if join.prefix + name in bars.extras]:
        problem = f"the data already has a column {join.prefix + taken[0]!r}, as {source} does."
        raise SettingError((), f"{problem} Set `prefix`, or choose other columns with `keep`.")
    extras = {join.prefix + n: np.broadcast_to(v, bars.shape) for n, v in joined.items()}
    labels = {join.prefix + name: table.labels[name] for name in joined if name in table.labels}
    if table.stamps is None:  # a constant is never stale
        updates = {}
    return bars.replace(
        extras=bars.extras | extras,
        updates=bars.updates | {join.prefix + name: own for name, own in updates.items()},
        labels=bars.labels | labels,
        notes=notes,
    )


def join_sheet(join: Join, frame_name: str) -> Sheet:
    if join.path is None:
        return frame_sheet(join.frame, frame_name)
    first, *others = find_files(join.path)
    if others:
        raise SettingError(("path",), f"{join.path} is several files. Join each by itself.")
    return file_sheet(first, join)


def _columns(bars: Bars, table: SideTable) -> Indices:
    """For each row the column of its symbol, or -1."""
    codes, symbols = pd.factorize(table.symbols)
    columns: Indices = symbol_columns(bars, list(symbols))[codes]
    if not (columns[table.is_data] >= 0).any():
        raise DataError(
            f"{table.sheet.source} has none of the symbols {listed(list(bars.symbols))}, but "
            f"{listed(list(filter(None, symbols)))}. Spell them alike. If it is one series for "
            "all symbols, set `columns: {symbol: null}`."
        )
    return columns


def join_spans(bars: Bars, table: SideTable, join: Join, stamped: str) -> Spans:
    count = len(table.is_data)
    if table.stamps is None:
        if join.lag or join.max_age:
            problem = f"{table.sheet.source} has no dates to count from. Remove the key."
            raise SettingError(("lag" if join.lag else "max_age",), problem)
        return Spans(np.zeros(count, "M8[us]"), np.zeros(count, int), np.full(count, len(bars)))
    check_zone("timezone", join.timezone)
    local = table.stamps.local
    is_midnight = local.view(np.int64) % DAY_MICROS == 0
    are_dates = bool(is_midnight[table.is_data].all())
    is_daily = not bars.timezone and not (bars.time.view(np.int64) % DAY_MICROS).any()
    are_own_dates = are_dates and join.timezone in (None, bars.sessions and bars.sessions.timezone)
    if is_daily and (are_own_dates or not bars.sessions):
        # With no calendar, the hour of the close is unknown. So a time of day waits for the next.
        closes, time = bars.time, local if are_dates else local + is_midnight * INSTANT
    else:
        closes = _closing_times(bars, stamped)
        # A date alone is the end of that day. So is a midnight among the times of daily news.
        is_date = is_midnight & (are_dates or bar_length(np.unique(local[table.is_data])) >= DAY)
        time = _in_utc(bars, table.stamps._replace(local=local + is_date * DAY), join, are_dates)
        if not (is_daily or are_dates or join.lag or stamped == "end"):
            _refuse_coarser_bars(bars, table, np.unique(time[table.is_data]))
            # A row with a bar's own time may use that bar's close, so the close before is too soon.
            time = time + ~is_date * INSTANT
    time = _later(time, join.lag)
    stop = np.full(count, len(bars))
    if join.max_age:
        stop = closes.searchsorted(_later(time, join.max_age), side="right")
    return Spans(time, closes.searchsorted(time), stop)


def _refuse_coarser_bars(bars: Bars, table: SideTable, times: Times) -> None:
    """Like the prices, they may be stamped with their start, long before their values are known."""
    steps, step = np.diff(times), bar_length(times)
    if (
        len(steps) > 10
        and bar_length(bars.local_time) < step < DAY
        and np.mean(steps == step) > 0.7
    ):
        length = f"{step // SECOND} seconds"
        raise DataError(
            f"{table.sheet.source} has a row every {length}, so its times may be the starts of "
            f"bars. If so, set `lag: {length}`. If each value was known at its time, set "
            "`lag: 0 seconds`."
        )


def _closing_times(bars: Bars, stamped: str) -> Times:
    if bars.sessions:
        return bars.sessions.closing_times(bars.time)
    if stamped == "end" or (length := bar_length(bars.local_time)) >= DAY:
        return bars.time
    ends: Times = bars.time + length
    ends[:-1] = np.minimum(ends[:-1], bars.time[1:])
    return ends


def _in_utc(bars: Bars, stamps: Stamps, join: Join, are_dates: bool) -> Times:
    """Or as written, if neither the bars nor the side file have a zone."""
    market = bars.sessions.timezone if bars.sessions else bars.timezone
    offset = None if are_dates else stamps.offset
    if not market:
        if offset is not None or join.timezone:
            raise SettingError(
                (),
                "its times have a zone and those of the prices have none, so they cannot be "
                "compared. Set the `timezone` of the prices, as America/New_York or UTC.",
            )
        return stamps.local
    # Where the clocks repeat or skip an hour, the later reading shows nothing early.
    index = pd.DatetimeIndex(stamps.local).tz_localize(
        join.timezone or market, np.zeros(len(stamps.local), np.bool_), "shift_forward"
    )
    utc: Times = index.tz_convert(None).to_numpy()
    return utc if offset is None else np.where(np.isnat(offset), utc, stamps.local - offset)


def _later(time: Times, length: str | None) -> Times:
    if not length:
        return time
    count, unit = length.split()
    index = pd.DatetimeIndex(time)
    moved = index + pd.DateOffset(**{unit.removesuffix("s") + "s": int(count)})
    if unit.startswith(("month", "year")):  # a month after 30 April is the end of May
        moved = moved.where(~index.is_month_end, moved + pd.offsets.MonthEnd(0))
    later: Times = moved.to_numpy("datetime64[us]")
    return later


def _as_of(
    bars: Bars, table: SideTable, spans: Spans, columns: Indices | None, name: str, values: Floats
) -> tuple[Floats, Updates]:
    """Time x symbol, or one column if the values have no symbols."""
    width, symbols = (1, None) if columns is None else (len(bars.symbols), bars.symbols)
    columns = np.zeros(len(values), np.intp) if columns is None else columns
    periods = np.zeros(len(values)) if table.periods is None else np.nan_to_num(table.periods)
    rows = np.flatnonzero(table.is_data & ~np.isnan(values) & (columns >= 0))
    rows = rows[np.lexsort((periods[rows], spans.time[rows], columns[rows]))]
    is_repeat = np.logical_and.reduce(
        [key[rows[1:]] == key[rows[:-1]] for key in (columns, spans.time, periods)]
    )
    _refuse_conflicts(table, name, rows, is_repeat & (values[rows[1:]] != values[rows[:-1]]))
    rows = np.delete(rows, np.flatnonzero(is_repeat))
    if table.periods is not None:  # a restatement of an old period does not replace a newer one
        newest = pd.Series(periods[rows]).groupby(columns[rows]).cummax().to_numpy()
        rows = rows[periods[rows] == newest]
    rows = rows[spans.first[rows] < len(bars)]
    latest = np.full((len(bars), width), np.nan)
    np.fmax.at(latest, (spans.first[rows], columns[rows]), np.arange(len(rows)))
    latest = np.nan_to_num(forward_filled(latest), nan=-1).astype(np.intp)
    is_fresh = np.arange(len(bars))[:, np.newaxis] < np.append(spans.stop[rows], 0)[latest]
    given = Updates(
        spans.time[rows], bars.time[spans.first[rows]], values[rows], columns[rows], symbols
    )
    return np.where(is_fresh, np.append(values[rows], np.nan)[latest], np.nan), given


def _refuse_conflicts(table: SideTable, name: str, rows: Indices, differs: Flags) -> None:
    if differs.any():
        sheet, (first, second) = table.sheet, rows[differs.argmax() :][:2].tolist()
        others = [
            header
            for column, header in enumerate(sheet.headers)
            if sheet.cell(column, first) != sheet.cell(column, second)
        ]
        when = "" if table.stamps is None else f" on {show_time(table.stamps.local[first])}"
        whose = "" if table.symbols is None else f" of {table.symbols[first]}"
        raise sheet.error(
            second,
            f"this is a second {name!r}{whose}{when}, after row {sheet.first_row + first}. The two "
            f"differ in {listed(others)}. Choose rows with `where: {{column: text}}`, or say what "
            "tells them apart: `columns: {name: ..., value: ...}` for a row for each item, "
            "`columns: {period: ...}` to take the latest period, or `columns: {symbol: ...}`.",
        )


def _coverage_notes(bars: Bars, joined: dict[str, Floats], source: str) -> list[str]:
    is_known = np.logical_or.reduce([~np.isnan(values) for values in joined.values()])
    if not is_known.any():
        span = " to ".join(map(show_time, bars.local_time[[0, -1]]))
        raise DataError(
            f"{source} has no value that is known on any bar from {span}. "
            "Check its dates, `lag` and `max_age`."
        )
    notes = []
    if first := int(is_known.any(axis=1).argmax()):
        notes.append(f"{source} has no value before {show_time(bars.local_time[first])}.")
    if missing := [bars.symbols[column] for column in np.flatnonzero(~is_known.any(axis=0))]:
        notes.append(f"{source} has no value for {listed(missing)}.")
    return notes
