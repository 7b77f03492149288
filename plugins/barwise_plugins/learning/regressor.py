"""Any scikit-learn regressor or pipeline as a forecaster."""

import inspect
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import barwise as bw
from barwise_plugins.learning.walk import Examples, WalkForward

Key = tuple[str | int, ...]


@dataclass(kw_only=True)
class Sklearn(WalkForward):
    """A scikit-learn regressor or pipeline, refitted on each symbol's past as the run goes on.

    >>> ridge = Sklearn(estimator={"use": "Ridge", "alpha": 10}, window=1, min_train=2)
    >>> bw.simulate(ridge, bars).forecasts["symbol"].tolist()
    ['A', 'B']

    Attributes:
        estimator: A class name such as Ridge, a mapping such as {use: Ridge, alpha: 10}, a list
            of those for a pipeline, or an estimator object.
    """

    estimator: Any = "Ridge"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.learner()  # a wrong estimator is an error before any data is loaded

    def learner(self) -> Regressor:
        from sklearn.base import clone
        from sklearn.utils import get_tags

        estimator = _estimator(self.estimator, ("estimator",))
        kind = (
            get_tags(estimator).estimator_type if hasattr(estimator, "__sklearn_tags__") else None
        )
        if kind not in ("regressor", None) or not hasattr(estimator, "predict"):
            problem = f"{estimator!r:.60} is not a regressor. Give one, or end the list with one."
            raise bw.SettingError(("estimator",), problem)
        estimator = clone(estimator)
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        return Regressor(estimator.set_params(**dict.fromkeys(unseeded, (self.seed or 0) % 2**32)))


class Regressor:
    """Shows an estimator each window as one row: step by step, oldest first."""

    def __init__(self, unfitted: Any) -> None:
        self._unfitted = unfitted

    def fit(self, examples: Examples) -> None:
        from sklearn.base import clone

        rows = examples.windows.reshape(len(examples.windows), -1)
        try:
            self._fitted = clone(self._unfitted).fit(rows, examples.moves)
        except (TypeError, ValueError) as error:
            raise _refusal(f"be fitted on {len(rows)} windows", error) from error

    def predict(self, step: int, window: bw.Floats) -> float:
        # Row by row: in a batch, a pipeline could let later rows shape an earlier forecast.
        try:
            return float(self._fitted.predict(window.reshape(1, -1)).item())
        except ValueError as error:
            raise _refusal("forecast", error) from error


def _refusal(what: str, error: Exception) -> bw.PluginError:
    return bw.PluginError(
        f"the estimator could not {what}: {str(error).rstrip('.')}. "
        "Change its parameters, or raise min_train if it needs more windows."
    )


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
