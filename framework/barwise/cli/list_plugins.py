"""barwise list"""

import inspect
import re
from typing import Annotated, Any, get_args, get_origin


def list_plugins() -> None:
    """Show every installed plugin with its parameters."""
    from barwise.config.registry import Registry
    from barwise.core.errors import PluginError

    registry = Registry()
    for kind, named in registry.offers.items():
        if named:
            print(f"{kind.upper()}\n")
        for name, offers in sorted(named.items()):
            for provider, plugin in offers:
                conflict = "; this name is registered twice" if len(offers) > 1 else ""
                print(f"  {name}  (from {provider}{conflict})")
                try:
                    print(*(f"    {line}" for line in _describe(plugin)), "", sep="\n")
                except PluginError as error:
                    registry.broken.append(error)
    for failure in registry.broken:
        print(f"{failure}\n")


def _describe(plugin: Any) -> list[str]:
    from barwise.config.parameters import parameters

    lines = (inspect.getdoc(plugin) or "").splitlines()[:1]
    for each in parameters(plugin) if isinstance(plugin, type) else []:
        default = "(required)" if each.default is ... else f"= {each.default!r}"
        lines.append(f"  {each.name}: {_type_name(each.type)} {default}")
    return lines


def _type_name(hint: Any) -> str:
    """A type as its author wrote it, without modules and constraints."""
    if get_origin(hint) is Annotated:
        return _type_name(get_args(hint)[0])
    if type(None) in get_args(hint):
        return " | ".join("None" if a is type(None) else _type_name(a) for a in get_args(hint))
    return re.sub(r"\b[a-z_.]+\.(?=\w)", "", inspect.formatannotation(hint))
