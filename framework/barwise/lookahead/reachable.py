"""The objects that a strategy's code can reach: globals, closures, defaults and their contents."""

import contextlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from barwise.trading.strategy import Strategy

MAX_ITEMS = 1_000  # of a container whose items are looked into


class Names:
    """Some of the names in a module, a class or a closure."""

    def __init__(self, space: Any, names: set[str] | None = None) -> None:
        self.space, self.names = space, names


def own_code(strategy: Strategy) -> Iterator[Any]:
    for each in with_parts(strategy):
        yield from (type(each), *filter(callable, vars(each).values()))


def reachable(strategy: Strategy) -> Iterator[Any]:
    """Whatever the user's code names, followed through their functions, classes and modules."""
    waiting = list(own_code(strategy))
    seen: dict[int, Any] = {}
    bases = (base for each in with_parts(strategy) for base in type(each).__mro__)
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
                waiting += [Names(each.__globals__, _names(each.__code__)), vars(each)]
                waiting += [*(each.__closure__ or ()), each.__defaults__, each.__kwdefaults__]
                # A file may be named in the code, from the working folder or from the code's own.
                texts = list(filter(may_be_file, each.__code__.co_consts))
                folder = Path(each.__code__.co_filename).parent
                waiting += [*texts, *(str(folder / text) for text in texts)]
        elif isinstance(each, type | ModuleType):
            if is_users(each.__module__ if isinstance(each, type) else each.__name__):
                waiting += [Names(each), *getattr(each, "__bases__", ())]
        elif isinstance(contents := contents_of(each), dict):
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


def contents_of(holder: Any) -> Any:
    """A shallow copy of what can change in it, or None if nothing can."""
    if isinstance(holder, Names):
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


def with_parts(strategy: Strategy) -> Iterator[Strategy]:
    """The strategy, and those that it holds by label, as a blend does."""
    yield strategy
    parts = vars(strategy).get("strategies")
    for part in parts.values() if isinstance(parts, dict) else ():
        if isinstance(part, Strategy):
            yield from with_parts(part)


def may_be_file(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r".{1,300}\.(?!py$)[a-zA-Z]\w{0,7}", value))
