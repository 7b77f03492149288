"""The steps from sheets to bars, in order."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from barwise.core.arrays import Floats
from barwise.core.bars import FIELDS, Bars
from barwise.core.errors import DataError
from barwise.core.wording import MAX_NAMED, listed
from barwise.data.adjusting.total_return import adjust
from barwise.data.adjusting.vendor_factors import add_adjusted_close
from barwise.data.anomalies import anomaly_notes, find_anomalies
from barwise.data.cleaning import cleaned
from barwise.data.frequencies import refuse_mixed_frequencies, refuse_stray_bars
from barwise.data.options import ReadOptions
from barwise.data.panel import Panel, carry_extras_to_bars, make_panel
from barwise.data.parsing.extraction import sheet_rows
from barwise.data.parsing.rows import Rows, merged
from barwise.data.parsing.zones import settle_times
from barwise.data.stale import drop_copied_opens, drop_untraded_bars
from barwise.data.tables.files import file_sheet, find_files, symbol_of
from barwise.data.tables.names import ROLES, role_of
from barwise.data.tables.sheet import EmptyTable, Sheet, frame_sheet
from barwise.data.unclaimed import (
    refuse_unclaimed_adjustment,
    refuse_unclaimed_range,
    refuse_volume_in_money,
)
from barwise.data.universe import apply_universe, check_symbols

ADJUSTMENTS = {
    "adj_close": "adjusted close",
    "dividend": "dividends",
    "split": "splits",
    "roll_gap": "roll gaps",
}


@dataclass(frozen=True)
class Reading:
    """The bars, and how they came about.

    Attributes:
        as_read: The bars before `membership` and `resample`.
        facts: For each table, how it was read.
    """

    bars: Bars
    as_read: Bars
    adjustment: str
    facts: dict[str, dict[str, str]]


def read_path(path: str | Path, options: ReadOptions) -> Reading:
    files = find_files(path)
    others = [options.membership, *(keys.get("path") for keys in options.join or ())]
    if len(files) > 1 and (own := {Path(str(other)).resolve() for other in others if other}):
        files = [file for file in files if file.resolve() not in own]
    # A folder may hold thousands of files, named after their symbols.
    wanted = {symbol.lower() for symbol in options.wanted or ()}
    if wanted and wanted <= {symbol_of(file).lower() for file in files}:
        files = [file for file in files if symbol_of(file).lower() in wanted]
    return _read([partial(file_sheet, file, options) for file in files], str(path), options)


def read_frame(frame: Any, options: ReadOptions) -> Reading:
    return _read([partial(frame_sheet, frame, "The frame")], "The frame", options)


def _read(sheets: list[Callable[[], Sheet]], source: str, options: ReadOptions) -> Reading:
    notes: list[str] = []
    rows, facts = _all_rows(sheets, options, notes)
    check_symbols(options.wanted, rows.symbols)
    if len(rows):
        rows = settle_times(rows, options.timezone, options.written_in, notes)
        rows = cleaned(rows, options.tolerance, notes)
    if np.isnan(rows.fields["close"]).all():
        raise DataError(f"{source} has no row with both a date and a close. Check `columns`.")
    panel = make_panel(rows, notes)
    notes += _symbol_notes(panel, options.wanted or rows.symbols)
    _settle_columns(panel, options, notes)
    share_factor = adjust(panel, options, notes) if options.adjust else None
    used = [name for role, name in ADJUSTMENTS.items() if role in panel.fields and options.adjust]
    adjustment = f"adjusted, from the {' and '.join(used)}" if used else "as written"
    bars = _bars(panel, share_factor)
    del panel, rows  # a large table should not be held in every form at once
    bars.notes = (*notes, *anomaly_notes(find_anomalies(bars)))
    final = apply_universe(bars, options, is_selected=True)
    if options.resample:
        refuse_mixed_frequencies(bars, options.stamped, options.resample)
    refuse_mixed_frequencies(final, options.stamped)
    refuse_stray_bars(final)
    return Reading(final, bars, adjustment, facts)


def _all_rows(
    sheets: list[Callable[[], Sheet]], options: ReadOptions, notes: list[str]
) -> tuple[Rows, dict[str, dict[str, str]]]:
    """Sheets are opened one by one, so that only the rows of each are kept."""
    parts, facts, empty = [], {}, []
    for open_sheet in sheets:
        try:
            sheet = open_sheet()
            parts.append(sheet_rows(sheet, options, notes))
            facts[sheet.source] = sheet.facts
        except EmptyTable as error:
            empty.append(error)
    if not parts:
        raise empty[0]
    notes += map(str, empty)
    if len(notes) > MAX_NAMED:
        notes[MAX_NAMED:] = [f"Further notes of these kinds: {len(notes) - MAX_NAMED:,}."]
    return merged(parts), facts


def _symbol_notes(panel: Panel, expected: list[str]) -> list[str]:
    notes = []
    if unpriced := sorted(set(expected) - set(panel.symbols)):
        notes.append(f"There are no prices for {listed(unpriced)}.")
    spellings = Counter(symbol.upper().rstrip(".") for symbol in panel.symbols)
    if alike := [s for s in panel.symbols if spellings[s.upper().rstrip(".")] > 1]:
        notes.append(f"Symbols that are spelled almost alike were kept apart: {listed(alike)}.")
    is_in_parts = len(panel.rows.places) > 1 and len(panel.rows) == len(panel.time)
    if is_in_parts and len(panel.symbols) > 1:
        notes.append("No two symbols share a bar. If the files are one series, set `symbol`.")
    return notes


def _settle_columns(panel: Panel, options: ReadOptions, notes: list[str]) -> None:
    """Account for every column, and take out the prices that nobody could have traded at."""
    fields = panel.fields
    named = options.columns if isinstance(options.columns, dict) else {}
    settled = {key if key in ROLES else role_of(key) or key for key in named}
    refuse_unclaimed_range(panel, settled)
    if options.adjust:
        add_adjusted_close(panel, notes)
        refuse_unclaimed_adjustment(panel, settled)
    if "money_volume" in fields and "volume" not in (*fields, *settled):
        fields["volume"] = fields["money_volume"] / np.where(
            fields["close"] > 0, fields["close"], np.nan
        )
        header = panel.rows.headers["money_volume"]
        notes.append(
            f"{header!r} was taken for the money traded, and divided by the close. "
            f"If it counts units, set `columns: {{volume: {header}}}`."
        )
    elif "volume" not in settled:
        refuse_volume_in_money(panel)
    drop_untraded_bars(panel, notes)
    if "open" not in settled:
        drop_copied_opens(panel, notes)
    carry_extras_to_bars(panel)


def _bars(panel: Panel, share_factor: Floats | None) -> Bars:
    is_priced = ~np.isnan(panel.fields["close"]).all(axis=1)  # an action may have a day to itself
    rows: Any = slice(None) if is_priced.all() else is_priced
    tables: dict[str, Any] = {n: panel.fields[n][rows] for n in FIELDS if n in panel.fields}
    return Bars(
        panel.time[rows],
        panel.symbols,
        **tables,
        timezone=panel.rows.zone,
        share_factor=None if share_factor is None else share_factor[rows],
        extras={name: table[rows] for name, table in panel.extras.items()},
        updates=panel.updates,
        labels=panel.rows.labels,
    )
