"""From a run file's words for an estimator to the object."""

import inspect
import pkgutil
from collections.abc import Mapping
from functools import cache
from typing import Any

import barwise as bw

Key = tuple[str | int, ...]


def seeded_estimator(spec: Any, key: str, seed: int | None, classifiers: bool = False) -> Any:
    """A new one, not fitted, with `seed` for every random state that is unset."""
    from sklearn.base import clone
    from sklearn.utils import get_tags

    estimator = _estimator(spec, (key,))
    kind = get_tags(estimator).estimator_type if hasattr(estimator, "__sklearn_tags__") else None
    kinds = ["regressor", "classifier"] if classifiers else ["regressor"]
    if kind not in (*kinds, None) or not hasattr(estimator, "predict"):
        problem = f"{estimator!r:.60} is not a {' or '.join(kinds)}."
        raise bw.SettingError((key,), f"{problem} Give one, or end the list with one.")
    estimator = clone(estimator)
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return estimator.set_params(**dict.fromkeys(unseeded, (seed or 0) % 2**32))


def _estimator(spec: Any, key: Key) -> Any:
    from sklearn.pipeline import make_pipeline

    if hasattr(spec, "fit") and hasattr(spec, "get_params") and not isinstance(spec, type):
        return spec
    if isinstance(spec, list) and spec:
        return make_pipeline(*(_estimator(each, (*key, i)) for i, each in enumerate(spec)))
    if isinstance(spec, str):
        spec = {"use": spec}
    if not isinstance(spec, Mapping) or not isinstance(spec.get("use"), str):
        raise bw.SettingError(
            key,
            f"{spec!r:.60} is not an estimator. Give a name such as Ridge, a mapping such as "
            "{use: Ridge, alpha: 10}, a list of those, or an object such as Ridge().",
        )
    kind = _estimator_class(spec["use"], key)
    known = inspect.signature(kind).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in known.values())
    arguments = {name: _argument(spec[name], (*key, name)) for name in spec if name != "use"}
    for name, value in arguments.items():
        if name not in known and not takes_any:
            problem = f"{kind.__name__} has no such parameter. {bw.suggest(name, known)}"
            raise bw.SettingError((*key, name), problem)
        if name in known and isinstance(known[name].default, tuple) and isinstance(value, list):
            arguments[name] = tuple(value)  # YAML has no tuples
    try:
        return kind(**arguments)
    except TypeError as error:
        raise bw.SettingError(key, f"{error}. Add it beside `use`.") from error


def _argument(value: Any, key: Key) -> Any:
    """A parameter may hold estimators itself, as those of an ensemble do."""
    if isinstance(value, list):
        return [_argument(each, (*key, i)) for i, each in enumerate(value)]
    return _estimator(value, key) if isinstance(value, Mapping) and "use" in value else value


def _estimator_class(name: str, key: Key) -> type:
    if "." not in name:
        if name not in (known := _scikit_learn_classes()):
            raise bw.SettingError(key, f"scikit-learn has no '{name}'. {bw.suggest(name, known)}")
        return known[name]
    try:
        kind = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        problem = f"'{name}' cannot be imported: {error}. Correct it, or install its package."
        raise bw.SettingError(key, problem) from error
    if not (isinstance(kind, type) and hasattr(kind, "fit") and hasattr(kind, "get_params")):
        raise bw.SettingError(key, f"'{name}' is not an estimator class. Name one, such as Ridge.")
    return kind


@cache
def _scikit_learn_classes() -> dict[str, type]:
    from sklearn.utils import all_estimators

    return dict(all_estimators())
