"""Pickling objects whose classes come from a user's plugin files."""

import io
from typing import Any

import cloudpickle

from barwise.config.plugin_files import plugin_modules
from barwise.config.registry import Registry


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, memoryview):  # the simulator's quick views of whole arrays
            return memoryview, (value.obj,)
        if isinstance(value, Registry):  # it loads its files anew
            return Registry, (value.folder,)
        return super().reducer_override(value)


def dumps(value: object) -> bytes:
    """For `pickle.loads`, in any process. The plugins' code goes along."""
    modules, file = plugin_modules(), io.BytesIO()
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        _Pickler(file).dump(value)
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return file.getvalue()
