"""Where to cut off the future, so that a few short recomputations show a leak.

A leak is only seen at a cut just after a bar on which it matters. So cuts follow what each
feature does: where it first moves, where a rare signal fires, and where the data has holes or
its sharpest spike.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from barwise.core.arrays import AnyArray, Flags, Indices
from barwise.core.bars import Bars
from barwise.core.calendar import PERIODS, period_ends
from barwise.lookahead.perturbations import Future

MAX_PROBES = 40
# Up to about this many values, recomputing takes no time to speak of.
SMALL = 100_000
SPIKE = 5  # mean moves, on two bars running


class Probe(NamedTuple):
    """A recomputation on `length` bars: `cut` real ones, then an invented future."""

    cut: int
    length: int
    future: Future | None = None


def events_of(values: AnyArray) -> Flags:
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


def plan_probes(events: Iterable[Flags], bars: Bars, schedule: str, thorough: bool) -> list[Probe]:
    """The probes to make, the most telling first."""
    count, symbols = bars.shape
    events = [each for each in events if np.count_nonzero(each)]
    cuts = [_first_cuts(each) for each in events]
    firsts = [each[0] for each in cuts]
    if not thorough:
        return list({Probe(cut, cut): None for cut in [*firsts, max(count // 16, 1)]})

    def altered(cut: int) -> list[Probe]:
        length = min(cut + max(8, min(256, SMALL // 20 // symbols)), count)
        return [Probe(cut, length, "higher"), Probe(cut, length, "lower")]

    last = max((_last_cut(each) for each in events), default=count - 1)
    probes = {Probe(cut, cut): None for cut in (1, *firsts, last)}
    probes |= {Probe(cut, cut): None for cut in (*_sharpest_spike(bars), *_first_exits(bars))}
    sparse = [each for each in cuts if _is_sparse(each)]
    # Another future can stop a signal that fired, or fire one that did not. Features that move on
    # every bar share a cut, after all have begun.
    begun = max((each[0] for each in cuts if each not in sparse), default=0)
    to_alter = [*(each[0] for each in sparse), begun, *(each[-1] - 1 for each in sparse)]
    probes |= dict.fromkeys(altered(min(filter(None, to_alter), default=min(last, 256))))
    ladder = (4**power for power in range(1, count.bit_length() // 2))
    decisions = []  # a leak on the few bars that are acted on is as good as one on all
    if schedule in PERIODS:
        ends = np.flatnonzero(period_ends(bars.trading_day, schedule)[:-1]) + 1
        decisions = ends[ends > begun][:4].tolist()
    further = chain(
        (probe for cut in to_alter for probe in altered(cut)),
        (
            Probe(cut, cut)
            for turn in zip_longest(*cuts, decisions, _holes(bars), ladder)
            for cut in turn
        ),
    )
    wanted = [probe for probe in dict.fromkeys(further) if probe.cut and probe not in probes]
    return [*probes, *affordable(wanted, bars)]


def affordable(probes: Iterable[Probe], bars: Bars) -> list[Probe]:
    """As many as cost about half a computation, or somewhat more where that is little."""
    count, symbols = bars.shape
    rows_left = count // 2 + min(6 * count, SMALL // symbols)
    chosen = []
    for probe in probes:
        if probe.length <= rows_left:
            chosen.append(probe)
            rows_left -= probe.length
    return chosen[:MAX_PROBES]


def symbol_cuts(events: Flags, probes: Iterable[Probe]) -> Indices:
    """For each column that no probe cuts at an event, the cut after its first one. Else 0."""
    columns = np.flatnonzero(~events[[probe.cut - 1 for probe in probes]].any(axis=0))
    first = events[:, columns].argmax(axis=0)
    cuts = np.zeros(events.shape[1], dtype=np.intp)
    cuts[columns] = np.where(first, first + 1, 0)
    return cuts


def _first_cuts(events: Flags) -> list[int]:
    """After the first few rows with an event. Six in a row span a week."""
    flat, width = events.tobytes(), events.shape[1]
    cuts = [0]
    while len(cuts) <= 6 and (found := flat.find(1, cuts[-1] * width)) >= 0:
        cuts.append(found // width + 1)
    return cuts[1:]


def _is_sparse(cuts: list[int]) -> bool:
    return len(cuts) < 2 or cuts[-1] - cuts[-2] > 1


def _last_cut(events: Flags) -> int:
    return events.tobytes().rindex(1) // len(events[0]) + 1


def _sharpest_spike(bars: Bars) -> Iterator[int]:
    """After the largest move that the next bar takes back: a filter of bad ticks shows there."""
    close = bars.close[: 3 * SMALL // len(bars.symbols)]
    moves = np.diff(close, axis=0) / np.abs(close[1:] + close[:-1])
    sizes = np.abs(moves)
    is_wild = sizes > SPIKE * np.nanmean(sizes)
    rows, columns = np.nonzero(is_wild[:-1] & is_wild[1:])
    there, back = moves[rows, columns], moves[rows + 1, columns]
    if len(rows):
        yield int(rows[np.minimum(np.abs(there), -np.sign(there) * back).argmax()]) + 2


def _first_exits(bars: Bars) -> Iterator[int]:
    """Just before the first symbol leaves the universe, and before the first one's prices end."""
    if bars.members is not None:
        yield from (
            np.flatnonzero((bars.members[:-1] > bars.members[1:]).any(axis=1))[:1] + 1
        ).tolist()
    if len(ended := np.flatnonzero(np.isnan(bars.close[-1]))):
        silent = (~np.isnan(bars.close[::-1, ended])).argmax(axis=0)
        yield from [len(bars) - int(silent.max())] if silent.any() else ()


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
