"""Importing plugins from the user's own files."""

import ast
import hashlib
import os
import sys
from importlib import invalidate_caches
from pathlib import Path
from types import ModuleType

from barwise.core.errors import SettingError, plugin_failure, suggest

_PREFIX = "barwise_file_"

# The modules that plugin files import from their own folders, and the folders put on sys.path
# for that. They are process-wide, so the next run must take them away to see today's code.
_siblings: dict[str, Path] = {}
_folders: dict[str, str] = {}  # the very objects, to tell them from the user's own entries


class PluginFiles:
    """The plugin files of one run. Each is executed afresh, and can import its siblings.

    Attributes:
        sources: For each file, by the path that it was asked for: itself and its siblings.
        mirror: A folder that stands in for the root of the disk, on a worker that was sent copies.
    """

    def __init__(self) -> None:
        self.modules: dict[Path, ModuleType] = {}
        self.sources: dict[Path, set[Path]] = {}
        self.mirror: Path | None = None

    def load(self, asked: Path) -> ModuleType:
        if asked in self.modules:
            return self.modules[asked]
        path = asked
        if self.mirror and not path.is_relative_to(self.mirror):
            path = mirrored(path, self.mirror)
        path = path.resolve()
        if path not in self.modules:
            self.modules[path] = self._execute(path)
        self.modules[asked], self.sources[asked] = self.modules[path], self.sources[path]
        return self.modules[path]

    def _execute(self, path: Path) -> ModuleType:
        if not path.is_file():
            remedy = suggest(path.name, [each.name for each in path.parent.glob("*.py")])
            raise SettingError((), f"there is no file {path}. {remedy}")
        if not self.modules:
            _forget_earlier_runs()
        if str(path.parent) not in sys.path:
            # Last, so that a user's signal.py or random.py cannot shadow the standard library.
            # But copies go ahead of a worker's own, older version of the same folder.
            rivals = (i for i, entry in enumerate(sys.path) if Path(entry, path.name).exists())
            place = next(rivals, len(sys.path)) if self.mirror else len(sys.path)
            sys.path.insert(place, _folders.setdefault(str(path.parent), str(path.parent)))

        digest = hashlib.sha256(bytes(path)).hexdigest()[:8]
        module = ModuleType(_PREFIX + digest)
        module.__file__ = str(path)
        sys.modules[module.__name__] = module  # dataclasses and pickle look their module up
        self.sources[path] = with_siblings(path)
        before = set(sys.modules)
        tops = {file.relative_to(path.parent).parts[0] for file in self.sources[path]}
        _siblings.update(dict.fromkeys({Path(top).stem for top in tops} - before, path.parent))
        # Cached bytecode is matched by size and whole seconds, and would hide a quick edit.
        writes_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
        except Exception as error:
            raise plugin_failure(f"{path} could not be loaded", error) from error
        finally:
            sys.dont_write_bytecode = writes_bytecode
            for name in set(sys.modules) - before:
                if file := _file_in(path.parent, name):
                    _siblings[name.partition(".")[0]] = path.parent
                    self.sources[path].add(file)
        return module


def plugin_modules() -> list[ModuleType]:
    """Those made from plugin files and their siblings, which another process cannot import."""
    modules = list(sys.modules.items())
    return [m for name, m in modules if name.startswith(_PREFIX) or name.split(".")[0] in _siblings]


def with_siblings(path: Path) -> set[Path]:
    """A file, and all that it imports from its folder, also by imports inside functions."""
    folder, found, waiting = path.parent, set(), [path]
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            for name in imported_names(file):
                waiting += [*folder.glob(f"{name}.py"), *(folder / name).rglob("*.py")]
    return found


def mirrored(path: Path, mirror: Path) -> Path:
    """Where the copy of a file lies."""
    return mirror.joinpath(*Path(os.path.normpath(path)).parts[1:])


def imported_names(file: Path) -> set[str]:
    """The top-level modules that a file imports."""
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except SyntaxError, ValueError, OSError:
        return set()  # importing it will say what is wrong
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [n.module for n in nodes if isinstance(n, ast.ImportFrom) and n.module and not n.level]
    return {name.partition(".")[0] for name in names}


def _file_in(folder: Path, name: str) -> Path | None:
    """The file of an imported module, if it is a sibling."""
    # By top-level name, since an environment inside the folder holds no siblings.
    top = folder / name.partition(".")[0]
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    if file and (Path(file) == top.with_suffix(".py") or Path(file).is_relative_to(top)):
        return Path(file)
    return None


def _forget_earlier_runs() -> None:
    for name in list(sys.modules) if _siblings else ():
        top = name.partition(".")[0]
        if top in _siblings and _file_in(_siblings[top], name):
            sys.modules.pop(name, None)
            sys.modules.pop(top, None)  # a folder without __init__.py has no file of its own
    _siblings.clear()
    sys.path[:] = [entry for entry in sys.path if entry is not _folders.get(entry)]
    invalidate_caches()
