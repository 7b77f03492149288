"""Any scikit-learn regressor or pipeline as a forecaster."""

from dataclasses import dataclass
from typing import Any

import barwise as bw
from barwise_plugins.learning.estimators import seeded_estimator
from barwise_plugins.learning.walk import Examples, WalkForward

# These predict `X @ coef_ + intercept_`, after checks that take fifty times as long on one row.
LINEAR_MODELS = (
    *("LinearRegression", "Ridge", "RidgeCV", "Lasso", "LassoCV", "ElasticNet", "ElasticNetCV"),
    *("BayesianRidge", "HuberRegressor", "SGDRegressor"),
)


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
        return Regressor(seeded_estimator(self.estimator, "estimator", self.seed))


class Regressor:
    """Shows an estimator each window as one row: step by step, oldest first."""

    def __init__(self, unfitted: Any) -> None:
        from sklearn import linear_model

        self._unfitted = unfitted
        self._is_linear = type(unfitted) in [getattr(linear_model, name) for name in LINEAR_MODELS]

    def fit(self, examples: Examples) -> None:
        from sklearn.base import clone

        rows = examples.windows.reshape(len(examples.windows), -1)
        try:
            self._fitted = clone(self._unfitted).fit(rows, examples.moves)
        except (TypeError, ValueError) as error:
            raise _refusal(f"be fitted on {len(rows)} windows", error) from error

    def predict(self, step: int, window: bw.Floats) -> float:
        # Row by row: in a batch, a pipeline could let later rows shape an earlier forecast.
        row, fitted = window.reshape(1, -1), self._fitted
        if self._is_linear:
            return float((row @ fitted.coef_ + fitted.intercept_).item())
        try:
            return float(fitted.predict(row).item())
        except ValueError as error:
            raise _refusal("forecast", error) from error


def _refusal(what: str, error: Exception) -> bw.PluginError:
    return bw.PluginError(
        f"the estimator could not {what}: {str(error).rstrip('.')}. "
        "Change its parameters, or raise min_train if it needs more windows."
    )
