"""Perturbed bars: the same up to a cut, and different after it."""

import random
from functools import cache
from typing import Any, Literal, get_args

import numpy as np

from barwise.core.arrays import AnyArray, Flags, Floats
from barwise.core.bars import Bars

Future = Literal["higher", "lower", "blank", "full"]
FUTURES: tuple[Future, ...] = get_args(Future)


def perturbed(bars: Bars, cut: int, future: Future) -> Bars:
    """A copy that has the first `cut` bars, and nothing of the real ones after them.

    A "higher" or "lower" future jumps about on that side of the last known values. It keeps the
    calendar and the missing bars, by which the engine tells a delisting from a gap. In the first
    every symbol is a member, and in the second none. A "blank" future has no bars at all, and a
    "full" one has every bar of every symbol: whoever is really to leave or to join, one differs.
    """
    tables = {name: getattr(bars, name) for name in ("open", "close", "volume", "share_factor")}
    changes: dict[str, Any] = {
        name: _altered(table, cut, future, offset)
        for offset, (name, table) in enumerate(tables.items())
        if table is not None
    }
    opens, closes = changes["open"][cut:], changes["close"][cut:]
    reach = np.abs(opens - closes) / 2
    changes["high"] = np.concatenate([bars.high[:cut], np.maximum(opens, closes) + reach])
    lows = np.minimum(opens, closes)
    changes["low"] = np.concatenate([bars.low[:cut], lows - np.minimum(reach, np.abs(lows) / 4)])
    changes["extras"] = {
        name: _altered(table, cut, future, offset)
        for offset, (name, table) in enumerate(bars.extras.items(), len(tables))
    }
    changes["open"][:cut][~bars.opened[:cut]] = np.nan
    if not bars.has_opens:
        del changes["open"]
    if bars.members is not None:
        changes["members"] = members = bars.members.copy()
        members[cut:] = future in ("higher", "full")
    return bars.replace(**changes)


def without(bars: Bars, missing: Flags) -> Bars:
    """A copy in which the `missing` bars never happened."""
    return bars.replace(
        close=np.where(missing, np.nan, bars.close),
        volume=np.where(missing, np.nan, bars.volume),
        extras={name: np.where(missing, np.nan, table) for name, table in bars.extras.items()},
    )


def _altered(table: Floats, cut: int, future: Future, offset: int) -> Floats:
    altered = np.full(table.shape, np.nan)
    altered[:cut] = table[:cut]
    if future != "blank":
        level = _last_known(table, cut)
        factors = np.roll(_factors(), 97 * offset) ** (-1 if future == "lower" else 1)
        later = np.resize(factors, table[cut:].shape)
        later -= 1
        later *= np.where(level == 0, 1, np.abs(level))
        np.add(later, level, out=altered[cut:], where=~np.isnan(table[cut:]) | (future == "full"))
    return altered


def _last_known(table: Floats, cut: int) -> Floats:
    """Per symbol the last value before `cut`, or failing that the first one after."""
    level: Floats = table[cut - 1].copy()
    columns = np.flatnonzero(np.isnan(level))
    present = ~np.isnan(table[:, columns])
    past = present[:cut][::-1]
    rows = np.where(past.any(axis=0), cut - 1 - past.argmax(axis=0), present.argmax(axis=0))
    level[columns] = table[rows, columns]
    return level


@cache
def _factors() -> AnyArray:
    """Fixed noise to repeat. Its length is prime, so that symbols do not move in step."""
    draw = random.Random(0)  # numpy.random takes longer to import than a small run takes
    return np.array([draw.uniform(1.3, 2.5) for _ in range(1009)])
