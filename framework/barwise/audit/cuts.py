"""Where to cut off the future, so that a few short recomputations show a leak.

A leak is only seen at a cut just after a bar on which it matters. So cuts follow what each
feature does: where it first moves, where a rare signal fires, and where the data has holes.
"""

from collections.abc import Iterator, Mapping
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import numpy as np

from barwise.arrays import AnyArray, Flags
from barwise.audit.futures import Future
from barwise.bars import Bars

MOST_PROBES = 40
# Up to about this many values, recomputing takes no time to speak of.
SMALL = 100_000


class Probe(NamedTuple):
    """A recomputation on `length` bars: `cut` real ones, then an invented future."""

    cut: int
    length: int
    future: Future | None = None


def plan_probes(features: Mapping[str, AnyArray], bars: Bars, thorough: bool) -> list[Probe]:
    """The probes to make, the most telling first."""
    count, symbols = bars.shape
    events = [each for values in features.values() if (each := _events(values)).any()]
    cuts = [_cuts_at(each) for each in events]
    firsts = [next(each) for each in cuts]

    def altered(cut: int) -> list[Probe]:
        length = min(cut + max(8, min(256, SMALL // 20 // symbols)), count)
        return [Probe(cut, length, "higher"), Probe(cut, length, "lower")]

    if not thorough:
        return list({Probe(cut, cut): None for cut in [*firsts, max(count // 16, 1)]})

    last = max((_last_row(each) + 1 for each in events), default=count - 1)
    probes = {Probe(cut, cut): None for cut in (1, *firsts, last)}
    probes |= dict.fromkeys(altered(min(firsts, default=1)))
    ladder = (4**power for power in range(1, count.bit_length() // 2))
    further = chain(
        (probe for cut in firsts for probe in altered(cut)),
        (Probe(cut, cut) for turn in zip_longest(*cuts, _holes(bars), ladder) for cut in turn),
    )
    rows_left = count // 2 + min(6 * count, SMALL // symbols)
    for probe in islice(further, 10 * MOST_PROBES):
        if len(probes) >= MOST_PROBES + len(firsts):
            break
        if probe.cut and probe not in probes and probe.length <= rows_left:
            probes[probe] = None
            rows_left -= probe.length
    return list(probes)


def _events(values: AnyArray) -> Flags:
    """Row x column: where a feature takes a new value, other than the one at which it rests."""
    table: AnyArray = values.reshape(len(values), -1)[:-1]  # nothing comes after the last row
    if table.dtype.kind == "b":
        events: Flags = table != (np.count_nonzero(table) > table.size / 2)
    else:
        events = table == table
        if table.dtype.kind in "iuf":
            events &= table != 0
    events[1:] &= table[1:] != table[:-1]
    events[:1] = False  # the first row is always probed
    return events


def _cuts_at(events: Flags) -> Iterator[int]:
    """After the first few events, which span a week, and after one event of every column."""
    active: Flags = np.logical_or.reduce(events, axis=1)
    row = -1
    unseen = np.ones(events.shape[1], dtype=bool)
    for _ in range(6):
        if not active[row + 1 :].any():
            return
        row += 1 + int(active[row + 1 :].argmax())
        unseen &= ~events[row]
        yield row + 1
    unseen &= ~events[_last_row(events)]
    columns = np.flatnonzero(unseen)
    starts = events[:, columns].argmax(axis=0)
    for start, column in sorted(zip(starts.tolist(), columns.tolist(), strict=True)):
        if start and unseen[column]:
            unseen &= ~events[start]
            yield start + 1


def _last_row(events: Flags) -> int:
    return events.tobytes().rindex(1) // len(events[0])


def _holes(bars: Bars) -> Iterator[int]:
    """Around the first bars that go missing, and those that return: backward fills show there."""
    for table in (bars.close, *bars.extras.values(), bars.members):
        if table is None:
            continue
        present = table if table.dtype == np.bool_ else ~np.isnan(table)
        if present.all():
            continue
        gone = present[:-1] > present[1:]
        back = (present[:-1] < present[1:]) & np.logical_or.accumulate(gone)
        for edges in (back, gone):
            yield from (np.flatnonzero(edges.any(axis=1))[:2] + 1).tolist()
