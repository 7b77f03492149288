"""All that a sweep's results depend on: the keys, the data and the code."""

import sys
from collections.abc import Iterator, Mapping
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from barwise.backtest.output_folder import file_hash
from barwise.backtest.plan import data_sections
from barwise.backtest.provenance import data_hash
from barwise.config.plugin_files import imported_names, with_siblings
from barwise.config.registry import Registry
from barwise.config.runfile import RunFile
from barwise.core.bars import Bars
from barwise.core.errors import BarwiseError
from barwise.data import load_data
from barwise.sweeps.space import Axis
from barwise.sweeps.trials import fingerprint


class Inputs:
    """Loads each set of data once, however many trials use it.

    Attributes:
        data: By the fingerprint of its section: the bars, or why they could not be loaded.
        files: The plugin files and their siblings, and other files that parameters name. Each is
            listed under the path at which a worker will look for it.
    """

    def __init__(self, run_file: RunFile) -> None:
        self.run_file = run_file
        self.registry = Registry(run_file.folder.resolve())
        self.data: dict[str, Bars | BarwiseError] = {}
        self.files: dict[Path, Path] = {}

    def load(self, values: Mapping[str, Any]) -> None:
        """Load the data and the benchmark of a trial."""
        for section in data_sections(self.run_file.with_values(values).keys).values():
            if (key := fingerprint(section)) not in self.data:
                try:
                    self.data[key] = load_data(section, self.registry)
                except BarwiseError as error:
                    self.data[key] = error

    def find_files(self, axes: list[Axis]) -> None:
        keys = {k: v for k, v in self.run_file.keys.items() if k not in ("data", "sweep")}
        swept = [
            value
            for axis in axes
            if not axis.is_ordered
            for index in range(int(axis.size))
            for key, value in axis.point(index).values.items()
            if key.partition(".")[0] not in ("data", "benchmark")
        ]
        for text in set(_texts([keys | {"benchmark": None}, swept])):
            file = text.rpartition(":")[0]
            try:
                self._add(
                    self.registry.folder / Path(file if file.endswith(".py") else text).expanduser()
                )
            except OSError, RuntimeError, BarwiseError:
                continue  # it is no path, or the trials that use it will say what is wrong

    def fingerprint(self) -> str:
        """Changes if the run file, the data, a plugin, barwise or an installed version does."""
        data = {key: data_hash(bars) for key, bars in self.data.items() if isinstance(bars, Bars)}
        files = {str(path): _hash_files([source]) for path, source in self.files.items()}
        versions = {each.name for entry in sys.path for each in Path(entry).glob("*.dist-info")}
        # A plugin may import the user's own library from elsewhere, which has no version.
        sources = [source for source in self.files.values() if source.suffix == ".py"]
        imported = set().union(*map(imported_names, sources)) - sys.stdlib_module_names
        code = installed_code() | _code_of(imported, released_too=False)
        keys = dict(self.run_file.keys)
        keys["sweep"] = {k: v for k, v in (keys.get("sweep") or {}).items() if k != "time_limit"}
        return fingerprint([keys, data, files, code, sorted(versions)])

    def _add(self, path: Path) -> None:
        if not path.is_file():
            return
        self.files[path] = real = path.resolve()
        if path.suffix == ".py":
            self.files |= {path.parent / f.relative_to(real.parent): f for f in with_siblings(real)}
            self.registry.files.load(path)  # finds imports by a computed name too
            for source in self.registry.files.sources[path] - {real}:
                self.files[path.parent / source.relative_to(real.parent)] = source


def installed_code() -> dict[str, str]:
    """A hash of the Python files of barwise and of each installed plugin's package."""
    tops = {point.module.partition(".")[0] for point in entry_points(group="barwise")}
    return _code_of({"barwise", *tops}, released_too=True)


def _code_of(packages: set[str], released_too: bool) -> dict[str, str]:
    hashes = {}
    for name in packages:
        try:
            spec = find_spec(name)
        except ValueError:  # such as __main__
            continue
        if spec is None:
            continue
        folders = [Path(folder) for folder in spec.submodule_search_locations or ()]
        home = folders[0] if folders else Path(spec.origin or "")
        is_released = bool({"site-packages", "dist-packages"} & set(home.parts))
        if is_released and not released_too:
            continue
        files = {file for folder in folders for file in folder.rglob("*.py")}
        if home.is_file():
            files = {home} if is_released else with_siblings(home)
        hashes[name] = _hash_files(sorted(files))
    return hashes


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str | Path):
        yield str(value)
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)


def _hash_files(paths: list[Path]) -> str:
    return fingerprint([file_hash(path) for path in paths])
