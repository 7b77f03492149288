"""Importing plugins from the user's own files."""

import hashlib
import sys
from importlib import invalidate_caches
from pathlib import Path
from types import ModuleType

from barwise.errors import SettingError, plugin_failure, suggest

# The modules that plugin files imported from their own folders, and the folders put on sys.path
# for that. They are process-wide, so the next run must take them away to see today's code.
_siblings: set[str] = set()
_folders: list[str] = []


class PluginFiles:
    """The plugin files of one run. Each is executed afresh, and can import its siblings."""

    def __init__(self) -> None:
        self.modules: dict[Path, ModuleType] = {}
        self.sources: set[Path] = set()  # the files and the siblings that they imported

    def load(self, path: Path) -> ModuleType:
        path = path.resolve()
        if path in self.modules:
            return self.modules[path]
        if not path.is_file():
            remedy = suggest(path.name, [each.name for each in path.parent.glob("*.py")])
            raise SettingError((), f"there is no file {path}. {remedy}")
        if not self.modules:
            _forget_earlier_runs()
        if str(path.parent) not in sys.path:
            # Last, so that a user's signal.py or random.py cannot shadow the standard library.
            sys.path.append(str(path.parent))
            _folders.append(str(path.parent))

        digest = hashlib.sha256(bytes(path)).hexdigest()[:8]
        module = ModuleType(f"barwise_file_{digest}")
        module.__file__ = str(path)
        sys.modules[module.__name__] = module  # dataclasses and pickle look their module up
        before = set(sys.modules)
        # Cached bytecode is matched by size and whole seconds, and would hide a quick edit.
        writes_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
        except Exception as error:
            raise plugin_failure(f"{path} could not be loaded", error) from error
        finally:
            sys.dont_write_bytecode = writes_bytecode
            self._note_siblings(path.parent, set(sys.modules) - before)
        self.modules[path] = module
        self.sources.add(path)
        return module

    def _note_siblings(self, folder: Path, imported: set[str]) -> None:
        for name in imported:
            # By top-level name, since an environment inside the folder holds no siblings.
            top = folder / name.partition(".")[0]
            file = getattr(sys.modules[name], "__file__", None)
            if file and (Path(file) == top.with_suffix(".py") or Path(file).is_relative_to(top)):
                _siblings.update({name, top.name})
                self.sources.add(Path(file))


def _forget_earlier_runs() -> None:
    while _siblings:
        sys.modules.pop(_siblings.pop(), None)
    sys.path[:] = [entry for entry in sys.path if entry not in _folders]
    _folders.clear()
    invalidate_caches()
