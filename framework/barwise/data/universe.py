"""`symbols`, `membership`, `join` and the other keys that apply to the bars of any source."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from barwise.config.parameters import build
from barwise.config.validation import under
from barwise.core.bars import Bars
from barwise.core.errors import BarwiseError, SettingError, suggest
from barwise.data.anomalies import anomaly_notes, find_anomalies, without_anomalies
from barwise.data.options import Join, Universe


def apply_universe(bars: Bars, universe: Universe, is_selected: bool = False) -> Bars:
    """The bars with their symbols in order. `is_selected` says that `symbols` has been applied."""
    wanted = None if is_selected else universe.wanted
    check_symbols(wanted, bars.symbols)
    if (symbols := tuple(sorted(set(wanted or bars.symbols)))) != bars.symbols:
        bars = _with_symbols(bars, symbols)
    if universe.calendar:
        from barwise.data.calendars import with_sessions

        bars = with_sessions(bars, universe.calendar, universe.stamped)
    if universe.suspects == "drop":
        bars = _without_suspects(bars)
    if universe.membership:
        from barwise.data.membership import with_members

        bars = with_members(bars, universe.membership)
    if universe.resample:
        try:
            bars = bars.resample(universe.resample, universe.stamped)
        except BarwiseError as error:
            raise SettingError(("resample",), str(error)) from None
    for number, keys in enumerate(universe.join or ()):
        from barwise.data.joins import with_join

        with under("join", number):
            bars = with_join(bars, build(Join, keys, Path()), universe.stamped)
    return bars


def check_symbols(wanted: list[str] | None, known: Sequence[str]) -> None:
    if wanted == []:
        raise SettingError(("symbols",), "the list is empty. Name a symbol, or remove the key.")
    if unknown := sorted(set(wanted or ()) - set(known)):
        problem = f"the data has no symbol {unknown[0]!r}. {suggest(unknown[0], known)}"
        raise SettingError(("symbols",), problem)


def _without_suspects(bars: Bars) -> Bars:
    anomalies = find_anomalies(bars)
    named = anomaly_notes(anomalies)
    notes = [note for note in bars.notes if note not in named]
    notes.append(f"Suspect prices were taken out: {len(anomalies):,}. `barwise data` lists them.")
    cleaned = without_anomalies(bars)
    return bars if cleaned is None else cleaned.replace(notes=notes)


def _with_symbols(bars: Bars, symbols: tuple[str, ...]) -> Bars:
    """Those columns, without the times at which only other symbols traded."""
    position = {symbol: column for column, symbol in enumerate(bars.symbols)}
    columns = np.array([position[symbol] for symbol in symbols])
    rows = np.flatnonzero(~np.isnan(bars.close[:, columns]).all(axis=1))
    if not len(rows):
        raise SettingError(("symbols",), "the data has no prices for these. Choose others.")
    return bars.taken(rows, columns)
