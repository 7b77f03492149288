"""A copy of a strategy's code, and its hash."""

import hashlib
import inspect
import json
import sys
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import FunctionType
from typing import NamedTuple

from barwise.config.plugin_files import with_siblings


class Source(NamedTuple):
    """The text of each file by its path from the plugin's folder, the plugin's own file first."""

    sha256: str
    files: dict[str, str]


@lru_cache(maxsize=64)
def source_of(plugin: type) -> Source:
    """Cached, since the file may be edited while a class made from it is still in use."""
    files = {}
    with suppress(OSError, TypeError):
        path = Path(getattr(sys.modules.get(plugin.__module__), "__file__", None))  # type: ignore[arg-type]
        for file in (path, *sorted(with_siblings(path) - {path})):
            files[file.relative_to(path.parent).as_posix()] = file.read_text("utf-8", "replace")
    files = files or {f"{plugin.__name__}.txt": _methods(plugin)}
    return Source(hashlib.sha256(json.dumps(list(files.values())).encode()).hexdigest(), files)


def _methods(plugin: type) -> str:
    """A class from a notebook has no file, but its methods still have their text."""
    texts = []
    for method in vars(plugin).values():
        if isinstance(method, FunctionType):
            with suppress(OSError):
                texts.append(inspect.getsource(method))
    return "\n".join([f"class {plugin.__name__}:", *texts])
