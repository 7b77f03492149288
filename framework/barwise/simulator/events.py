"""The ledger's events, read by column."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, overload

import numpy as np

from barwise.core.arrays import AnyArray

# An event takes `value` and `fee` out of the cash; a charge is all fee. `slippage` is part of
# the value. Position and cash are those after the event. A column or order that does not apply
# is -1. Each record ends with `slippage_parts`, a share for each kind of slippage.
FIELDS = [("kind", "i4"), ("column", "i4"), ("bar", "i8"), ("order", "i8")] + [
    (name, "f8") for name in ("units", "price", "value", "fee", "slippage", "position", "cash")
]
# Events that were booked one by one, as records; or at once, with an array or a number per field.
Part = AnyArray | Mapping[str, Any]


class Events:
    """Is indexed like a structured array, but joins or picks a column only once that is read."""

    def __init__(self, parts: Sequence[Part], ends: Sequence[int], record: np.dtype[Any]) -> None:
        """`ends` has the count of events up to each part's end. There is at least one part."""
        self._parts, self._ends, self._record = parts, ends, record
        self._rows: AnyArray | None = None
        self._whole: dict[str, AnyArray] = {}
        self._columns = self._whole

    @overload
    def __getitem__(self, key: str) -> AnyArray: ...

    @overload
    def __getitem__(self, key: AnyArray | slice) -> Events: ...

    def __getitem__(self, key: str | AnyArray | slice) -> AnyArray | Events:
        if isinstance(key, str):
            if key not in self._columns:
                whole = self._joined(key)
                self._columns[key] = whole if self._rows is None else whole[self._rows]
            return self._columns[key]
        if self._rows is not None:
            rows = self._rows[key]
        elif isinstance(key, slice):
            rows = np.arange(*key.indices(len(self)))
        else:
            rows = np.flatnonzero(key) if key.dtype == bool else key
        picked = Events(self._parts, self._ends, self._record)
        picked._rows, picked._whole, picked._columns = rows, self._whole, {}
        return picked

    def __len__(self) -> int:
        return self._ends[-1] if self._rows is None else len(self._rows)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.records())

    def records(self) -> AnyArray:
        if self._rows is None and len(self._parts) == 1 and type(self._parts[0]) is np.ndarray:
            return self._parts[0]
        records = np.empty(len(self), self._record)
        for name in self._record.names or ():
            records[name] = self[name]
        return records

    def tolist(self) -> list[tuple[Any, ...]]:
        rows: list[tuple[Any, ...]] = self.records().tolist()
        return rows

    def _joined(self, name: str) -> AnyArray:
        if len(self._parts) == 1 and isinstance(self._parts[0], np.ndarray):
            return self._parts[0][name]
        if name not in self._whole:
            field = self._record[name]
            self._whole[name] = column = np.empty((self._ends[-1], *field.shape), field.base)
            for part, start, stop in zip(self._parts, [0, *self._ends], self._ends, strict=False):
                column[start:stop] = part[name]
        return self._whole[name]
