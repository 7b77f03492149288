"""State that a strategy keeps outside of itself, such as a cache in a module."""

import operator
from collections.abc import Callable, Collection
from itertools import chain
from types import CellType, FunctionType
from typing import Any

from barwise.core.bars import Bars
from barwise.core.errors import BarwiseError
from barwise.lookahead.differences import first_difference
from barwise.lookahead.outputs import computed_features
from barwise.lookahead.perturbations import perturbed
from barwise.lookahead.reachable import Names, contents_of, own_code, reachable
from barwise.trading.strategy import Strategy

MAX_REUSED = 8

_latest: dict[tuple[Any, ...], OutsideState] = {}


class OutsideState:
    """A snapshot of the globals, closures, defaults and caches that a strategy's code can reach.

    A cache among them that ignores the prices would answer every recomputation with the real
    features, and so hide any leak.
    """

    def __init__(self, strategy: Strategy) -> None:
        self._holders = [each for each in reachable(strategy) if contents_of(each) is not None]
        self._before = self._snapshot()
        views = [_live_views(holder) for holder in self._holders]
        # Each only once, though all functions of a module have the same globals.
        spaces = (each.space if isinstance(each, Names) else each for each in self._holders)
        self._views = list(chain(*dict(zip(map(id, spaces), views, strict=True)).values()))
        self._cells = [each for each in self._holders if isinstance(each, CellType)]
        self._caches = [each for each in self._holders if hasattr(type(each), "cache_clear")]
        self._first_stamp = self._stamp()

    @staticmethod
    def reused(strategy: Strategy) -> OutsideState:
        """A sweep's trials share their code, so it is searched again only after a change."""
        code = tuple(own_code(strategy))
        if not all(isinstance(each, type | FunctionType) for each in code):
            return OutsideState(strategy)  # each trial has its own copy of a callable object
        if (state := _latest.get(code)) is None or state._stamp() != state._first_stamp:
            if len(_latest) >= MAX_REUSED:
                _latest.clear()
            state = _latest[code] = OutsideState(strategy)
        return state

    @property
    def has_changed(self) -> bool:
        return self._stamp() != self._first_stamp and any(
            map(_differ, self._before, self._snapshot(), strict=True)
        )

    def restore(self, snapshot: list[Any] | None = None) -> None:
        for holder, contents in zip(self._holders, snapshot or self._before, strict=True):
            if _differ(contents, contents_of(holder)):
                _put(holder, contents)

    def has_stale_cache(self, fresh: Callable[[], Strategy], bars: Bars, name: str) -> bool:
        """Whether what `features` left behind changes its answer to other prices."""
        if not self.has_changed or len(bars) < 2:
            return False
        other, left = perturbed(bars, max(len(bars) // 2, 1), "higher"), self._snapshot()
        try:
            warm = computed_features(fresh(), other, name)
            self.restore()
            cold = computed_features(fresh(), other, name)
            return warm.keys() != cold.keys() or any(
                warm[key].shape != cold[key].shape
                or first_difference(warm[key], cold[key], len(bars))
                for key in warm
            )
        except BarwiseError:
            return True
        finally:
            self.restore(left)

    def _snapshot(self) -> list[Any]:
        return [contents_of(holder) for holder in self._holders]

    def _stamp(self) -> list[int]:
        """Changes whenever a snapshot would, and is much quicker to take.

        The first snapshot keeps its objects alive, so no new one can have the id of one of them.
        """
        items = chain(*self._views, map(_in_cell, self._cells))
        sizes = (cache.cache_info().currsize for cache in self._caches)
        return [*map(len, self._views), *map(id, items), *sizes]


def _live_views(holder: Any) -> list[Collection[Any]]:
    """Collections that show every change to it. A cell and a `functools` cache have none."""
    if isinstance(holder, Names):
        space = holder.space if isinstance(holder.space, dict) else vars(holder.space)
        return [space.keys(), space.values()]
    if isinstance(holder, dict):
        return [dict.keys(holder), dict.values(holder)]
    return [holder] if isinstance(holder, list | set) else []


def _in_cell(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # it was emptied
        return cell


def _differ(before: Any, now: Any) -> bool:
    if isinstance(before, dict):
        return before.keys() != now.keys() or any(before[key] is not now[key] for key in before)
    if isinstance(before, list):
        # A list that only gains whole numbers or text is a log, and no cache of features.
        gained = (each for each in now[len(before) :] if not isinstance(each, int | str))
        return (
            len(now) < len(before)
            or any(map(operator.is_not, before, now, strict=False))
            or any(True for _ in gained)
        )
    return bool(before != now)


def _put(holder: Any, contents: Any) -> None:
    if isinstance(holder, Names):
        space = holder.space
        for name in contents_of(holder).keys() - contents.keys():
            space.pop(name) if isinstance(space, dict) else delattr(space, name)
        for name, value in contents.items():
            space.update({name: value}) if isinstance(space, dict) else setattr(space, name, value)
    elif isinstance(holder, CellType):
        holder.cell_contents = contents[""]
    elif isinstance(holder, dict | list | set):
        holder.clear()
        holder.extend(contents) if isinstance(holder, list) else holder.update(contents)
    else:
        holder.cache_clear()
