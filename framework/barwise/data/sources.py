"""The base class of data sources, and loading the one that a run file names."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from barwise.config.parameters import build, parameters
from barwise.config.registry import Registry
from barwise.config.validation import under
from barwise.core.bars import Bars
from barwise.core.errors import (
    BarwiseError,
    PluginError,
    SettingError,
    in_plugin,
    suggest,
)
from barwise.data.options import Universe
from barwise.data.universe import apply_universe


class DataSource:
    """Where prices come from. Typed fields of a subclass are its keys under `data`.

    `symbols`, `calendar`, `join` and the other keys for every source are applied to what `load`
    returns. A source that has a field of such a name receives the key, and sees to it itself.

    >>> class Mine(bw.DataSource):
    ...     def load(self):
    ...         return bars
    >>> bw.run({"data": Mine()})["naive"].positions.shape
    (5, 2)
    """

    def load(self) -> Bars:
        """Total-return prices. `Bars.from_frame` makes them from most tables."""
        raise NotImplementedError("A DataSource must define load(self).")


def load_data(section: Any, registry: Registry) -> Bars:
    """The bars that a run file's `data` section describes."""
    if isinstance(section, Bars):
        return section
    is_name = isinstance(section, str) and section not in registry.offers["data source"]
    if is_name and re.fullmatch(r"(.:)?[^:]*[./*\\][^:]*", section):  # and not file.py:Class
        raise SettingError((), f"this looks like a file. Write it as {{path: {section}}}.")
    if isinstance(section, Mapping) and isinstance(section.get("join"), list):
        section = {**section, "join": [_located(keys, registry.folder) for keys in section["join"]]}
    shared = _shared_keys(section, registry) if isinstance(section, Mapping) else {}
    if shared:
        section = {key: value for key, value in section.items() if key not in shared}
    universe = build(Universe, shared, registry.folder)
    source = registry.make("data source", section, default="file", key="source")
    name = type(source).__name__
    with in_plugin(f"The data source {name} raised in load()", passing=(BarwiseError,)):
        bars = source.load()
    if not isinstance(bars, Bars):
        raise PluginError(
            f"{name}.load() returned {type(bars).__name__}, not Bars. "
            "Make them with barwise.Bars.from_frame(frame)."
        )
    return apply_universe(bars, universe)


def _located(keys: Any, folder: Path) -> Any:
    """The keys of a join, with its path taken from the run file's folder."""
    if isinstance(keys, Mapping) and isinstance(keys.get("path"), str | Path):
        return {**keys, "path": folder / Path(keys["path"]).expanduser()}
    return keys


def _shared_keys(section: Mapping[str, Any], registry: Registry) -> dict[str, Any]:
    """The keys of `Universe` that the section gives and its source does not take."""
    with under("source"):
        source = registry.find("data source", str(section.get("source", "file")))
    own = {"source"} | {each.name for each in parameters(source)}
    known = own | {each.name for each in parameters(Universe)}
    for key in section:
        if key not in known:
            raise SettingError((key,), f"unknown key. {suggest(key, known)}")
    return {key: value for key, value in section.items() if key not in own}
