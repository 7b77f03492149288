"""What a strategy keeps or reads outside of itself and the bars, where the future could hide."""

import contextlib
import operator
import re
import sys
from collections.abc import Callable, Collection, Iterator
from itertools import chain, islice
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from barwise.core.bars import Bars
from barwise.core.errors import BarwiseError
from barwise.lookahead.differences import first_difference
from barwise.lookahead.outputs import computed_features
from barwise.lookahead.perturbations import perturbed
from barwise.trading.strategy import Strategy

MAX_ITEMS = 1_000  # of a container whose items are looked into
MIN_TABLE_ROWS = 50  # a shorter table is taken for a parameter, and not for a time series
MAX_REUSED = 8

_latest: dict[tuple[Any, ...], OutsideState] = {}


class OutsideState:
    """A snapshot of the globals, closures, defaults and caches that a strategy's code can reach.

    A cache among them that ignores the prices would answer every recomputation with the real
    features, and so hide any leak.
    """

    def __init__(self, strategy: Strategy) -> None:
        self._holders = [each for each in _reachable(strategy) if _contents(each) is not None]
        self._before = self._snapshot()
        views = [_live_views(holder) for holder in self._holders]
        # Each only once, though all functions of a module have the same globals.
        spaces = (each.space if isinstance(each, _Names) else each for each in self._holders)
        self._views = list(chain(*dict(zip(map(id, spaces), views, strict=True)).values()))
        self._cells = [each for each in self._holders if isinstance(each, CellType)]
        self._caches = [each for each in self._holders if hasattr(type(each), "cache_clear")]
        self._first_stamp = self._stamp()

    @staticmethod
    def reused(strategy: Strategy) -> OutsideState:
        """A sweep's trials share their code, so it is searched again only after a change."""
        code = tuple(_own_code(strategy))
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
            if _differ(contents, _contents(holder)):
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
        return [_contents(holder) for holder in self._holders]

    def _stamp(self) -> list[int]:
        """Changes whenever a snapshot would, and is much quicker to take.

        The first snapshot keeps its objects alive, so no new one can have the id of one of them.
        """
        items = chain(*self._views, map(_in_cell, self._cells))
        sizes = (cache.cache_info().currsize for cache in self._caches)
        return [*map(len, self._views), *map(id, items), *sizes]


def outside_data(strategy: Strategy) -> str | None:
    """A file or a table that the strategy was given or refers to, in words."""
    named = [(f"self.{n}", v) for each in _with_parts(strategy) for n, v in vars(each).items()]
    for name, value in [*named, *(("its code", each) for each in _reachable(strategy))]:
        items = value.values() if isinstance(value, dict) else value
        for each in islice(items, MAX_ITEMS) if isinstance(value, dict | list | tuple) else [value]:
            if _is_file(each):
                return f"the file {each}"
            if _is_table(each):
                return f"a table of {len(each):,} rows in {name}"
    return None


def _with_parts(strategy: Strategy) -> Iterator[Strategy]:
    """The strategy, and those that it holds by label, as a blend does."""
    yield strategy
    parts = vars(strategy).get("strategies")
    for part in parts.values() if isinstance(parts, dict) else ():
        if isinstance(part, Strategy):
            yield from _with_parts(part)


def _may_be_file(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r".{1,300}\.(?!py$)[a-zA-Z]\w{0,7}", value))


def _is_file(value: Any) -> bool:
    with contextlib.suppress(OSError, ValueError):
        return (isinstance(value, Path) or _may_be_file(value)) and Path(value).exists()
    return False


def _is_table(value: Any) -> bool:
    is_array = isinstance(value, np.ndarray) and value.ndim > 0
    return (is_array or hasattr(type(value), "iloc") or isinstance(value, Bars)) and len(
        value
    ) >= MIN_TABLE_ROWS


class _Names:
    """Some of the names in a module, a class or a closure."""

    def __init__(self, space: Any, names: set[str] | None = None) -> None:
        self.space, self.names = space, names


def _own_code(strategy: Strategy) -> Iterator[Any]:
    for each in _with_parts(strategy):
        yield from (type(each), *filter(callable, vars(each).values()))


def _reachable(strategy: Strategy) -> Iterator[Any]:
    """Whatever the user's code names, followed through their functions, classes and modules."""
    waiting = list(_own_code(strategy))
    seen: dict[int, Any] = {}
    bases = (base for each in _with_parts(strategy) for base in type(each).__mro__)
    packages = {base.__module__.partition(".")[0] for base in bases}

    def is_users(module: str) -> bool:
        top, file = module.partition(".")[0], getattr(sys.modules.get(module), "__file__", None)
        is_library = top not in packages and "-packages" in (file or "")
        return not (top == "barwise" or top in sys.stdlib_module_names or is_library)

    while waiting:
        if id(each := waiting.pop()) in seen:
            continue
        seen[id(each)] = each
        yield each
        if isinstance(each, FunctionType):
            if is_users(each.__globals__.get("__name__", "")):
                waiting += [_Names(each.__globals__, _names(each.__code__)), vars(each)]
                waiting += [*(each.__closure__ or ()), each.__defaults__, each.__kwdefaults__]
                # A file may be named in the code, from the working folder or from the code's own.
                texts = list(filter(_may_be_file, each.__code__.co_consts))
                waiting += [
                    *texts,
                    *(str(Path(each.__code__.co_filename).parent / t) for t in texts),
                ]
        elif isinstance(each, type | ModuleType):
            if is_users(each.__module__ if isinstance(each, type) else each.__name__):
                waiting += [_Names(each), *getattr(each, "__bases__", ())]
        elif isinstance(contents := _contents(each), dict):
            waiting += contents.values() if len(contents) <= MAX_ITEMS else ()
        elif isinstance(each, list | tuple):
            waiting += each if len(each) <= MAX_ITEMS else ()
        elif isinstance(each, staticmethod | classmethod) or hasattr(type(each), "cache_clear"):
            waiting.append(each.__wrapped__)
        elif isinstance(each, SimpleNamespace) or is_users(type(each).__module__):
            waiting += [getattr(each, "__dict__", None), type(each)]


def _names(code: CodeType) -> set[str]:
    inner = (_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _contents(holder: Any) -> Any:
    """A shallow copy of what can change in it, or None if nothing can."""
    if isinstance(holder, _Names):
        space = holder.space if isinstance(holder.space, dict) else vars(holder.space)
        found = {
            name: space[name]
            for name in (space if holder.names is None else holder.names)
            if name in space
        }
        return {n: v for n, v in found.items() if n[:2] != "__" or isinstance(v, FunctionType)}
    if isinstance(holder, CellType):
        with contextlib.suppress(ValueError):  # it is empty
            return {"": holder.cell_contents}
    if isinstance(holder, dict | list | set):
        return dict(holder) if isinstance(holder, dict) else list(holder)
    return holder.cache_info().currsize if hasattr(type(holder), "cache_clear") else None


def _live_views(holder: Any) -> list[Collection[Any]]:
    """Collections that show every change to it. A cell and a `functools` cache have none."""
    if isinstance(holder, _Names):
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
    if isinstance(holder, _Names):
        space = holder.space
        for name in _contents(holder).keys() - contents.keys():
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
