"""What is on offer: installed plugins by name, and classes in the user's files by path."""

import sys
from collections import defaultdict
from collections.abc import Mapping
from functools import cache, cached_property
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, NamedTuple

import pluggy

from barwise.config import hooks
from barwise.config.parameters import build, parameters as parameters_of
from barwise.config.plugin_files import PluginFiles
from barwise.config.validation import under
from barwise.core.errors import PluginError, SettingError, plugin_failure, suggest
from barwise.trading.strategy import Strategy


class Kind(NamedTuple):
    hook: str
    method: str  # what a plugin of this kind must have


KINDS = {
    "strategy": Kind("barwise_strategies", "on_bar"),
    "data source": Kind("barwise_data_sources", "load"),
    "commission": Kind("barwise_commissions", "fee"),
    "slippage": Kind("barwise_slippages", "capacity"),
    "holding cost": Kind("barwise_holding_costs", "cost"),
    "allocator": Kind("barwise_allocators", "weights"),
    "broker adapter": Kind("barwise_brokers", "statement"),
    "metric": Kind("barwise_metrics", "__call__"),
}
_BUILT_IN = "barwise_plugins."


class Offer(NamedTuple):
    provider: str  # the module that registered it
    plugin: Any


Registered = list[tuple[tuple[str, str], Any]]  # plugins, each after its kind and name


class Registry:
    """Looks up plugins. A broken one stops only the runs that need it.

    Attributes:
        folder: What relative paths start from: the run file's folder.
        broken: Why each installed plugin that failed to load did so.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or Path.cwd()
        self.files = PluginFiles()
        self.broken: list[PluginError] = []
        self._loaded: dict[str, Registered] = {}

    @cached_property
    def offers(self) -> dict[str, dict[str, list[Offer]]]:
        """Installed plugins by kind and name. Several offers of one name are a conflict."""
        offers: dict[str, dict[str, list[Offer]]] = {kind: defaultdict(list) for kind in KINDS}
        for point in _installed(tuple(sys.path)):
            for (kind, name), plugin in self._load(point):
                offers[kind][name].append(Offer(point.value, plugin))
        return {kind: dict(named) for kind, named in offers.items()}

    def find(self, kind: str, use: str) -> Any:
        """The class or function that `use` names: a registered name, or `file.py:Name`."""
        file, _, name = use.rpartition(":")
        if file.endswith(".py"):
            plugin = self._from_file(kind, self.folder / Path(file).expanduser(), name)
        elif use.endswith(".py"):
            raise SettingError((), f"say which {kind} in the file is meant, as in '{use}:Name'.")
        else:
            plugin = self._installed_as(kind, use)
        if not callable(plugin) or not hasattr(plugin, KINDS[kind].method):
            base = kind.title().replace(" ", "")
            remedy = "It must be a function" if kind == "metric" else f"Subclass barwise.{base}"
            raise SettingError((), f"'{use}' is not a {kind}. {remedy}.")
        return plugin

    def make(self, kind: str, spec: Any, default: str | None = None, key: str = "use") -> Any:
        """Build a plugin from its name, or a mapping of `key` and parameters.

        An object built in Python is passed through.
        """
        if isinstance(spec, str):
            return build(self.find(kind, spec), {}, self.folder)
        if not isinstance(spec, Mapping):
            if hasattr(spec, KINDS[kind].method) and not isinstance(spec, type):
                return spec
            raise SettingError((), f"{spec!r:.60} will not do: give a mapping, as {{key: value}}.")
        parameters = dict(spec)
        use = parameters.pop(key, default)
        if use is None:
            remedy = suggest("", self.offers[kind])
            raise SettingError((key,), f"this key is required: it names the {kind}. {remedy}")
        with under(*([key] if key in spec else [])):
            plugin = self.find(kind, str(use))
        return build(plugin, parameters | self._inner_strategies(plugin, parameters), self.folder)

    def _inner_strategies(self, plugin: type, given: Mapping[str, Any]) -> dict[str, Any]:
        """A parameter that holds strategies by label is written as a run file's `strategies`."""
        made: dict[str, Any] = defaultdict(dict)
        for each in parameters_of(plugin):
            if each.type == dict[str, Strategy] and isinstance(given.get(each.name), Mapping):
                for label, spec in given[each.name].items():
                    with under(each.name, label):
                        inner = self.make("strategy", {} if spec is None else spec, default=label)
                        if inner is not spec and inner.allocator is not None:
                            with under("allocator"):  # now, while the run file's folder is known
                                vars(inner)["allocator"] = self.make("allocator", inner.allocator)
                    made[each.name][label] = inner
        return made

    def _load(self, point: EntryPoint) -> Registered:
        if point.value not in self._loaded:
            self._loaded[point.value] = []
            try:
                self._loaded[point.value] = _register(point.load())
            except Exception as error:
                self.broken.append(plugin_failure(f"The plugin '{point.value}' is broken", error))
        return self._loaded[point.value]

    def _installed_as(self, kind: str, name: str) -> Any:
        offers: list[Offer] = []
        for point in _installed(tuple(sys.path)):
            # The built-ins do not clash with each other, so the rest of them need not be imported.
            if point.value.startswith(_BUILT_IN) and any(
                each.provider.startswith(_BUILT_IN) for each in offers
            ):
                continue
            offers += [Offer(point.value, p) for key, p in self._load(point) if key == (kind, name)]
        if len(offers) > 1:
            providers = " and ".join(f"'{offer.provider}'" for offer in offers)
            raise SettingError(
                (), f"the {kind} '{name}' is registered by {providers}. Uninstall or rename one."
            )
        if not offers:
            problem = f"there is no {kind} '{name}'. {suggest(name, self.offers[kind])}"
            hints = [f"It may be in a plugin that did not load. {error}" for error in self.broken]
            raise SettingError((), "\n".join([problem, *hints]))
        return offers[0].plugin

    def _from_file(self, kind: str, path: Path, name: str) -> Any:
        module = self.files.load(path)
        if hasattr(module, name):
            return getattr(module, name)
        own = [n for n, v in vars(module).items() if getattr(v, "__module__", 0) == module.__name__]
        raise SettingError((), f"{path} has no {kind} '{name}'. {suggest(name, own)}")


@cache
def _installed(search_path: tuple[str, ...]) -> list[EntryPoint]:
    """Cached by `sys.path`, since scanning it takes longer than a small simulation."""
    return sorted(entry_points(group="barwise"), key=lambda point: point.value)


def _register(module: object) -> Registered:
    """Each module has a manager to itself, so that its faults and names are known to be its own."""
    manager = pluggy.PluginManager("barwise")
    manager.add_hookspecs(hooks)
    manager.register(module)
    manager.check_pending()
    return [
        ((kind, name), plugin)
        for kind, (hook, _) in KINDS.items()
        for named in getattr(manager.hook, hook)()
        for name, plugin in named.items()
    ]
