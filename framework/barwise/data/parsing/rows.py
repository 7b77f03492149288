"""Rows of time, symbol and numbers, which remember where they were written."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from barwise.core.arrays import AnyArray, Flags, Floats, Times
from barwise.core.errors import DataError
from barwise.core.memory import require_memory
from barwise.data.parsing.times import NO_TIME

_ROWS_PER_SHEET = 1 << 40


@dataclass
class Rows:
    """One entry per row in each array.

    Attributes:
        time: As written, until `zones` has settled it.
        offset: How far each time is ahead of UTC, where that was written.
        code: Each row's position in `symbols`.
        origin: Each row's sheet in `places`, and its number there.
        headers: What the column of each role is called.
        labels: For each extra column of groups, the text that 0, 1, 2 and so on stand for.
        from_yfinance: The symbols whose actions have the column names of yfinance.
    """

    time: Times
    offset: AnyArray | None
    code: AnyArray
    origin: AnyArray
    fields: dict[str, Floats]
    extras: dict[str, Floats]
    symbols: list[str]
    places: list[str]
    zone: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    labels: dict[str, list[str]] = field(default_factory=dict)
    from_yfinance: set[str] = field(default_factory=set)

    @property
    def source(self) -> str:
        """How messages name the first table."""
        return self.places[0].rpartition(",")[0]

    def __len__(self) -> int:
        return len(self.time)

    def where(self, row: Any) -> str:
        sheet, number = divmod(int(self.origin[row]), _ROWS_PER_SHEET)
        return f"{self.places[sheet]} {number}"

    def error(self, row: Any, problem: str) -> DataError:
        return DataError(f"{self.where(row)}: {problem}")

    def kept(self, keep: Flags) -> Rows:
        if keep.all():
            return self
        return replace(
            self,
            time=self.time[keep],
            offset=None if self.offset is None else self.offset[keep],
            code=self.code[keep],
            origin=self.origin[keep],
            fields={name: values[keep] for name, values in self.fields.items()},
            extras={name: values[keep] for name, values in self.extras.items()},
        )


def merged(parts: list[Rows]) -> Rows:
    """The rows of several sheets, with each symbol listed once and in order."""
    symbols = sorted({symbol for part in parts for symbol in part.symbols})
    position = {symbol: number for number, symbol in enumerate(symbols)}
    codes = [np.array([position[s] for s in p.symbols], np.int32).take(p.code) for p in parts]
    lengths = [len(part) for part in parts]
    offset = None
    if any(part.offset is not None for part in parts):
        offset = joined([np.full(len(p), NO_TIME) if p.offset is None else p.offset for p in parts])
    zones = {part.zone for part in parts}
    labels = {
        name: sorted({text for part in parts for text in part.labels.get(name, ())})
        for name in {name for part in parts for name in part.labels}
    }
    return Rows(
        time=joined([part.time for part in parts]),
        offset=offset,
        code=joined(codes),
        origin=joined(
            [p.origin + n * _ROWS_PER_SHEET if n else p.origin for n, p in enumerate(parts)]
        ),
        fields=stacked([part.fields for part in parts], lengths),
        extras=stacked([_recoded(part, labels) for part in parts], lengths),
        symbols=symbols,
        places=[part.places[0] for part in parts],
        zone=zones.pop() if len(zones) == 1 else None,
        headers={role: header for part in parts for role, header in part.headers.items()},
        labels=labels,
        from_yfinance={symbol for part in parts for symbol in part.from_yfinance},
    )


def _recoded(rows: Rows, labels: dict[str, list[str]]) -> dict[str, Floats]:
    """The extra columns, with their groups numbered as in `labels`."""
    extras = dict(rows.extras)
    for name in extras.keys() & labels.keys():
        if (own := rows.labels.get(name, [])) != labels[name]:
            codes = np.append(np.searchsorted(labels[name], own), np.nan)
            extras[name] = codes[np.nan_to_num(extras[name], nan=-1).clip(-1, len(own)).astype(int)]
    return extras


def counted(what: str, rows: Rows, which: Flags) -> str:
    """A note that says how many rows something was done to, and where to find one."""
    return f"{what}: {int(which.sum()):,}, the first at {rows.where(which.argmax())}."


def joined(arrays: list[AnyArray]) -> AnyArray:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def stacked(parts: list[dict[str, Floats]], lengths: list[int]) -> dict[str, Floats]:
    """Each named column of all the parts, NaN for a part that lacks it."""
    names = dict.fromkeys(name for part in parts for name in part)
    what = f"{sum(lengths):,} rows of {len(names):,} columns"
    require_memory(8 * sum(lengths) * len(names), what, "Choose fewer files or columns.")
    return {
        name: joined(
            [
                part[name] if name in part else np.full(length, np.nan)
                for part, length in zip(parts, lengths, strict=True)
            ]
        )
        for name in names
    }
