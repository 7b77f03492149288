"""A strategy's attributes: copying them, and telling which of them differ between two copies."""

import contextlib
import copy
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from barwise.trading.strategy import Strategy

_ABSENT = object()
_CONSTANT = (str, int, float, type(None), type, FunctionType)


def private_copy(strategy: Strategy) -> Strategy:
    """A deep copy that does not even share a list or a model defined on the class."""
    twin = copy.deepcopy(strategy)
    for name, value in _class_data(strategy).items():
        with contextlib.suppress(Exception):  # a lock or a connection stays shared
            vars(twin).setdefault(name, copy.deepcopy(value))
    return twin


def differing_attributes(one: Strategy, other: Strategy, among: set[str] | None = None) -> set[str]:
    """The attributes of `one` that `other` lacks, or holds with other contents."""
    mine, theirs = _attributes(one), _attributes(other)
    return {
        name
        for name in (mine if among is None else among)
        if not _same(mine[name], theirs.get(name, _ABSENT), {(id(one), id(other)): None})
    }


def _attributes(strategy: Strategy) -> dict[str, Any]:
    state: Any = object.__getstate__(strategy)
    own, slots = state if isinstance(state, tuple) else (state, {})
    return {**_class_data(strategy), **(own or {}), **slots}


def _class_data(strategy: Strategy) -> dict[str, Any]:
    """The class attributes that can be changed in place."""
    return {
        name: value
        for base in reversed(type(strategy).__mro__[:-1])
        for name, value in vars(base).items()
        if not isinstance(value, _CONSTANT)
        and not name.startswith(("__", "_abc"))
        and not hasattr(value, "__get__")
    }


def _same(one: Any, other: Any, seen: dict[tuple[int, int], Any]) -> bool:
    """Whether two objects have equal contents, taken apart in the way that `copy` does it."""
    if one is other or (id(one), id(other)) in seen:
        return True
    if type(one) is not type(other) or isinstance(one, type | ModuleType):
        return False
    if isinstance(one, np.ndarray | np.generic | float):
        one, other = np.asarray(one), np.asarray(other)
        if one.dtype == object:
            return _same(one.tolist(), other.tolist(), seen)
        return bool(one.shape == other.shape and one.tobytes() == other.tobytes())
    if isinstance(one, str | bytes | int | set | frozenset):
        return bool(one == other)
    seen[id(one), id(other)] = one, other  # kept alive, so that their ids are not used again
    try:
        mine, theirs = _parts(one), _parts(other)
        return all(map(partial(_same, seen=seen), mine, theirs, strict=True))
    except Exception:  # a generator, say: what cannot be seen into may hold anything
        return False


def _parts(whole: Any) -> list[Any]:
    if isinstance(whole, list | tuple):
        return list(whole)
    if isinstance(whole, dict):
        return [*whole, *whole.values()]
    if isinstance(whole, FunctionType):
        cells = [cell.cell_contents for cell in whole.__closure__ or ()]
        return [whole.__code__, whole.__defaults__, whole.__kwdefaults__, *cells]
    recipe = whole.__reduce_ex__(4)
    return [*recipe[:3], *(list(items or ()) for items in recipe[3:5])]
