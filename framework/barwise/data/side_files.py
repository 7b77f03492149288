"""A side file as values, each with its symbol and the time at which it became known."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from barwise.core.arrays import AnyArray, Flags, Floats, Times
from barwise.core.errors import DataError, SettingError, suggest
from barwise.core.memory import require_memory
from barwise.data.options import Join
from barwise.data.parsing.cells import are_amounts, first_cells, groups, is_numeric, spellings
from barwise.data.parsing.extraction import refuse_stray_cells
from barwise.data.parsing.layout import is_named
from barwise.data.parsing.numbers import read_numbers
from barwise.data.parsing.times import Stamps, is_clock, read_times
from barwise.data.tables.header import is_date
from barwise.data.tables.names import ROLES, find_column, plain, role_of
from barwise.data.tables.sheet import Sheet

SIDE_ROLES = ("time", "clock", "symbol", "name", "value", "period")
_PUBLISHED = re.compile(r"publi|filed|filing|announce|release")
_PERIOD = re.compile(r"period|fiscal|quarter|datadate")
_PERIODS = ["year", "fiscalyear", "fyear", "quarter", "period"]
_TRUTH = {"true": 1.0, "false": 0.0}


@dataclass
class SideTable:
    """One entry per row in each array. A table may lack times, symbols or periods.

    Attributes:
        is_data: Which rows count. The others are empty, footers, or not chosen by `where`.
        periods: A rising number for the period that each row is about.
        labels: For each column of groups, the text that 0, 1, 2 and so on stand for.
    """

    sheet: Sheet
    is_data: Flags
    stamps: Stamps | None
    symbols: AnyArray | None
    periods: AnyArray | None
    values: dict[str, Floats]
    labels: dict[str, list[str]]


def side_table(sheet: Sheet, join: Join, notes: list[str]) -> SideTable:
    if not sheet.columns or not len(sheet.columns[0]):
        raise DataError(f"{sheet.source} has no rows. Check where it came from.")
    roles = _roles(sheet, join)
    chosen = {_column(sheet, "where", name): text for name, text in join.where.items()}
    is_data = _chosen_rows(sheet, chosen)
    stamps = symbols = periods = None
    if (column := roles.get("symbol")) is not None:
        symbols = spellings(sheet.columns[column]).by_row()
    if (column := roles.get("time")) is not None:
        stamps = read_times(sheet, column, roles.get("clock"), join.date_format)
        is_data &= _dated_rows(sheet, column, stamps, is_data, notes)
        if not join.lag:
            _refuse_period_dates(sheet, column, stamps.local[is_data])
    refuse_stray_cells(sheet, is_data)
    if (column := roles.get("period")) is not None:
        periods = groups(sheet.columns[column])[0]
        if _are_dates(sheet.columns[column], join):
            periods = read_times(sheet, column, None, join.date_format).local.view(np.int64)
    columns = _value_columns(sheet, join, roles, {*roles.values(), *chosen})
    values, labels = _read_values(sheet, columns, is_data, join, notes)
    if (column := roles.get("name")) is not None:
        values, labels = _by_name(sheet, column, values, labels, is_data)
    for name in join.keep or ():
        if name not in values:
            raise SettingError(
                ("keep",), f"{sheet.source} has no {name!r}. {suggest(name, values)}"
            )
    if not (values := {name: values[name] for name in join.keep or values}):
        raise DataError(f"{sheet.source} has no column of values. Check its header.")
    return SideTable(sheet, is_data, stamps, symbols, periods, values, labels)


def _roles(sheet: Sheet, join: Join) -> dict[str, int]:
    if not any(sheet.headers[1:]):
        raise DataError(f"{sheet.source} has no header. Add a row that names its columns.")
    if sheet.tickers and len(set(sheet.tickers[1:])) > 1:
        raise DataError(f"{sheet.source} has two rows of names. Keep one, as Date,VIX,TNX.")
    roles: dict[str, int | None] = {}
    for key, name in join.columns.items():
        if (role := key if key in SIDE_ROLES else role_of(key)) not in SIDE_ROLES:
            problem = f"a joined file has no such role. {suggest(key, SIDE_ROLES)}"
            raise SettingError(("columns", key), problem)
        roles[role] = None if name is None else _column(sheet, "columns", name)
    if ("name" in roles) != ("value" in roles):
        raise SettingError(("columns",), "`name` and `value` go together. Give both.")
    free = [name if c not in roles.values() else "" for c, name in enumerate(sheet.headers)]
    roles.setdefault("symbol", find_column(free, ROLES["symbol"]))
    if "time" not in roles:
        roles["time"] = _time_column(sheet, join, roles)
    if roles["time"] is not None:
        clocks = (
            c for c, name in enumerate(free) if role_of(name) == "time" and c != roles["time"]
        )
        roles.setdefault("clock", next((c for c in clocks if is_clock(sheet.columns[c])), None))
    elif roles["symbol"] is None:
        raise DataError(
            f"{sheet.source} has neither dates nor symbols. "
            "Name their columns, as `columns: {time: Day, symbol: Code}`, or set `date_format`."
        )
    return {role: column for role, column in roles.items() if column is not None}


def _time_column(sheet: Sheet, join: Join, roles: dict[str, int | None]) -> int | None:
    """The only column of dates. A wrong guess among several would show values early."""
    names = [plain(header) for header in sheet.headers]
    dated = [
        column
        for column, cells in enumerate(sheet.columns)
        if column not in roles.values() and names[column] not in ("added", "dateadded")
        if _may_be_time(sheet, column, roles) and _are_dates(cells, join)
    ]
    if not dated:  # if it has the name, reading it will tell what is wrong with it
        time = find_column(sheet.headers, ROLES["time"])
        if time is None and (period := find_column(sheet.headers, _PERIODS)) is not None:
            raise DataError(
                f"{sheet.source} has {sheet.label(period)} but no dates, so its values would be "
                "seen on every bar. Add the date on which each row became known. If they have "
                "always been known, set `columns: {time: null}`."
            )
        return time
    if len(dated) > 1 or (_PERIOD.search(names[dated[0]]) and not join.lag):
        best = next((c for c in dated if _PUBLISHED.search(names[c])), dated[0])
        raise DataError(
            f"{sheet.source} has dates in {' and '.join(map(sheet.label, dated))}. Name the one "
            f"on which each row became known, as `columns: {{time: {sheet.headers[best]}}}`. "
            "If it is the end of a period, set `lag` to the time until publication as well."
        )
    return dated[0]


def _are_dates(column: pd.Series, join: Join) -> bool:
    cells = first_cells(column)[:9]
    return 2 * sum(is_date(cell, join.date_format) for cell in cells) > len(cells)


def _may_be_time(sheet: Sheet, column: int, roles: dict[str, int | None]) -> bool:
    """A large number is more likely an amount than an epoch, unless its name or place tells."""
    header = sheet.headers[column]
    has_name = role_of(header) == "time" or re.search(r"(?i)date|time|filed|publi", header)
    is_first = column == 0 and roles["symbol"] is None
    return bool(has_name or is_first or not are_amounts(sheet.columns[column]))


def _column(sheet: Sheet, key: str, name: str) -> int:
    for column, header in enumerate(sheet.headers):
        if header.lower() == name.lower():
            return column
    remedy = suggest(name, filter(None, sheet.headers))
    raise SettingError((key,), f"{sheet.source} has no {name!r}. {remedy}")


def _chosen_rows(sheet: Sheet, chosen: dict[int, str]) -> Flags:
    is_chosen = np.ones(len(sheet.columns[0]), np.bool_)
    for column, text in chosen.items():
        cells = spellings(sheet.columns[column]).by_row()
        if not (is_chosen := is_chosen & (cells == text)).any():
            problem = f"no row has {text!r} in {sheet.label(column)}."
            raise SettingError(("where",), f"{problem} {suggest(text, set(cells) - {''})}")
    return is_chosen


def _dated_rows(
    sheet: Sheet, column: int, stamps: Stamps, is_chosen: Flags, notes: list[str]
) -> Flags:
    """Rows without a date must be empty there, or be a footer."""
    is_dated: Flags = ~np.isnat(stamps.local)
    written = spellings(sheet.columns[column])
    is_blank, last = written.are_missing()[written.codes], np.flatnonzero(is_dated).max(initial=-1)
    for row in np.flatnonzero(is_chosen & ~is_dated & ~is_blank).tolist():
        cell = sheet.cell(column, row)
        is_footer = row > last >= 0 and re.match(r"\W*[^\W\d]{3}", cell) and not is_date(cell)
        if not is_footer and cell != sheet.headers[column]:
            problem = f"{cell!r:.60} is not a date. Correct it, or set `date_format`, as '%Y%m'."
            raise sheet.error(row, problem)
    rows = np.flatnonzero(is_chosen & is_blank)
    cells = (spellings(each.iloc[rows]) for each in sheet.columns)
    if count := int((sum(~each.are_missing()[each.codes] for each in cells) > np.ones(1)).sum()):
        notes.append(f"Rows of {sheet.source} with no date were left out: {count:,}.")
    return is_dated


def _refuse_period_dates(sheet: Sheet, column: int, times: Times) -> None:
    """Statistics are dated by the start of their month, and accounts by their quarter's end."""
    dates = pd.DatetimeIndex(pd.unique(times))
    if len(dates) < 2:
        return
    for fits, what in (
        (dates.is_month_start, "first of a month"),
        (dates.is_quarter_end, "end of a quarter"),
    ):
        if fits.all():
            raise DataError(
                f"{sheet.source}: every date in {sheet.label(column)} is the {what}, so it seems "
                "to name a period whose value came out later. Set `lag` to the time from that "
                "date until publication, as `2 months`, or to `0 days` if it was known then."
            )


def _value_columns(sheet: Sheet, join: Join, roles: dict[str, int], taken: set[int]) -> list[int]:
    if "value" in roles:
        return [roles["value"]]
    columns = [c for c, name in enumerate(sheet.headers) if c not in taken and is_named(name)]
    names = [sheet.headers[column] for column in columns]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(f"{sheet.source} has two columns named {twice[0]!r}. Rename one.")
    if join.keep and set(join.keep) <= set(names):  # an unknown name is refused later
        return [column for column in columns if sheet.headers[column] in join.keep]
    return columns


def _read_values(
    sheet: Sheet, columns: list[int], is_data: Flags, join: Join, notes: list[str]
) -> tuple[dict[str, Floats], dict[str, list[str]]]:
    """A column holds numbers if most of its cells do, and else groups. Dates are left out."""
    cells = [
        each if is_data.all() or is_numeric(each) else each.astype(object).where(is_data)
        for each in sheet.columns
    ]
    numbers = read_numbers(replace(sheet, columns=cells), columns, [], join.decimal)
    values, labels = {}, {}
    for column in columns:
        name, (own, unreadable) = sheet.headers[column], numbers[column]
        count = np.count_nonzero(np.isfinite(own))
        if unreadable is None or (texts := np.count_nonzero(unreadable)) < count or not texts:
            values[name] = np.where(np.isfinite(own), own, np.nan)
            if unreadable is not None and texts:
                first = sheet.first_row + unreadable.argmax()
                notes.append(
                    f"Cells in {name!r} that are not numbers count as missing: {texts:,}, "
                    f"the first at {sheet.place} {first}."
                )
        elif not _are_dates(cells[column], join):
            values[name], labels[name] = groups(cells[column])
            if all(label.lower() in _TRUTH for label in labels[name]):
                truth = {code: _TRUTH[text.lower()] for code, text in enumerate(labels.pop(name))}
                values[name] = pd.Series(values[name]).map(truth).to_numpy(np.float64)
    return values, labels


def _by_name(
    sheet: Sheet,
    column: int,
    values: dict[str, Floats],
    labels: dict[str, list[str]],
    is_data: Flags,
) -> tuple[dict[str, Floats], dict[str, list[str]]]:
    """A table with a row for each item, as one with a column for each."""
    codes, names = groups(sheet.columns[column].astype(object).where(is_data))
    what = f"{sheet.source}, with {len(names):,} names in {sheet.label(column)},"
    require_memory(8 * len(names) * len(codes), what, "Choose fewer with `where`.")
    spread = {
        name: np.where(codes == code, own, np.nan)
        for own in values.values()
        for code, name in enumerate(names)
    }
    return spread, {name: texts for texts in labels.values() for name in names}
