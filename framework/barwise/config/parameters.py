"""A plugin's typed fields as validated parameters."""

import dataclasses
import inspect
import sys
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, cast, get_origin, get_type_hints

from pydantic import Field, create_model

from barwise.config.validation import Section, validate
from barwise.core.errors import BarwiseError, SettingError, in_plugin, plugin_failure


@dataclasses.dataclass(frozen=True)
class Parameter:
    name: str
    type: Any
    default: Any  # `...` where the parameter is required
    in_constructor: bool


@lru_cache(maxsize=64)
def parameters(plugin: type) -> list[Parameter]:
    """The constructor's arguments, then the other public attributes that have a type."""
    with in_plugin(f"The fields of {plugin.__name__} cannot be read"):
        hints = get_type_hints(plugin, include_extras=True)
        arguments = inspect.signature(plugin).parameters
    fields = getattr(plugin, "__dataclass_fields__", {})
    found = {}
    for name, argument in arguments.items():
        if argument.kind in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD) or name[0] == "_":
            continue
        default = ... if argument.default is argument.empty else argument.default
        if name in fields and fields[name].default_factory is not dataclasses.MISSING:
            default = fields[name].default_factory()
        hint = hints.get(name) or _argument_type(plugin, argument)
        found[name] = Parameter(name, hint, default, in_constructor=True)
    for name, hint in hints.items():
        is_state = name in fields or name[0] == "_" or not hasattr(plugin, name)
        if name not in found and not is_state and get_origin(hint) is not ClassVar:
            found[name] = Parameter(name, hint, getattr(plugin, name), in_constructor=False)
    return list(found.values())


@lru_cache(maxsize=64)
def parameter_model(plugin: type) -> type[Section]:
    # Aliases let a parameter take any name, even one of pydantic's own such as `copy`.
    fields: dict[str, Any] = {
        f"field_{number}": (each.type, Field(each.default, alias=each.name))
        for number, each in enumerate(parameters(plugin))
    }
    return create_model(plugin.__name__, __base__=Section, **fields)


def build(plugin: type, given: Mapping[str, Any], folder: Path) -> Any:
    """An instance with the given parameters. Those of type `Path` are relative to `folder`."""
    _refuse_undeclared(plugin, given)
    attributes = {name: _located(v, folder) for name, v in _converted(plugin, given).items()}
    passed = [each.name for each in parameters(plugin) if each.in_constructor]
    arguments = {name: attributes.pop(name) for name in passed if name in attributes}
    try:
        instance = cast(Any, plugin).__new__(plugin, **arguments)
        vars(instance).update(attributes)  # the constructor may derive other values from them
        instance.__init__(**arguments)
    except SettingError:
        raise
    except (BarwiseError, ValueError) as error:  # how `__post_init__` refuses a combination
        raise SettingError((), str(error)) from error
    except Exception as error:
        raise plugin_failure(f"{plugin.__name__} could not be created", error) from error
    vars(instance).update(attributes)  # what the user gave outranks what the constructor set
    return instance


def checked_fields(plugin: Any) -> dict[str, Any]:
    """The fields given to a dataclass in Python, checked and converted as a run file's would be.

    >>> from dataclasses import make_dataclass
    >>> Trend = make_dataclass("Trend", [("window", int, 20)])
    >>> bw.checked_fields(Trend(window="30"))
    {'window': 30}
    """
    kind: Any = type(plugin)
    given = {
        each.name: getattr(plugin, each.name)
        for each in parameters(kind)
        if each.in_constructor and getattr(plugin, each.name, each.default) is not each.default
    }
    return _converted(kind, given) if given else {}


def _converted(plugin: type, given: Mapping[str, Any]) -> dict[str, Any]:
    checked = zip(parameters(plugin), validate(parameter_model(plugin), given), strict=True)
    return {each.name: value for each, (_, value) in checked if each.name in given}


def _refuse_undeclared(plugin: type, given: Mapping[str, Any]) -> None:
    """A key that the class has, but not as a parameter, is no misspelling."""
    known = {each.name for each in parameters(plugin)}
    for name in given:
        if name in known or name in getattr(plugin, "__dataclass_fields__", {}):
            continue
        is_typed = any(name in inspect.get_annotations(base) for base in plugin.__mro__)
        value = getattr(plugin, str(name), ...)
        if is_typed and value is ...:
            remedy = "Give the class @dataclass, or the field a default."
        elif not is_typed and isinstance(value, int | float | str | list | tuple | dict):
            remedy = f"Give it a type there, as in `{name}: {type(value).__name__} = {value!r}`."
        else:
            continue
        raise SettingError((name,), f"{plugin.__name__} has it, but not as a parameter. {remedy}")


def _argument_type(plugin: type, argument: inspect.Parameter) -> Any:
    if argument.annotation is argument.empty:
        return Any
    constructor = inspect.getattr_static(plugin, "__init__")
    namespace = vars(sys.modules[constructor.__module__])
    return get_type_hints(constructor, namespace, include_extras=True)[argument.name]


def _located(value: Any, folder: Path) -> Any:
    if isinstance(value, list):
        return [_located(item, folder) for item in value]
    return folder / value.expanduser() if isinstance(value, Path) else value
