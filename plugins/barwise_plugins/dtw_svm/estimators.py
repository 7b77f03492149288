"""The strategy's SVMs as scikit-learn estimators, for use on any windows of equal length.

`X` is window x step, or window x step x channel. With `tune`, its rows must be in time order.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.svm import SVC, SVR, NuSVR
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

import barwise as bw
from barwise_plugins.dtw_svm.distances import choose_landmarks, squared_distances
from barwise_plugins.dtw_svm.machine import train
from barwise_plugins.dtw_svm.settings import EPSILON, MAX_WINDOWS, NU, Epsilon, KernelSettings, Nu


class _DynamicSVM(KernelSettings, BaseEstimator):  # type: ignore[misc]
    def _train(self, svm: Any, windows: bw.Floats, targets: bw.Floats) -> Self:
        bw.checked_fields(self)
        if len(windows) > MAX_WINDOWS:
            raise bw.DataError(f"{len(windows):,} windows are too many. Give {MAX_WINDOWS:,}.")
        landmarks = choose_landmarks(np.arange(len(windows)), self.landmarks)
        self.landmarks_ = windows[landmarks]
        distances = squared_distances(windows, self.landmarks_, self)
        self.machine_ = train(svm, distances, landmarks, targets, self)
        return self

    def _decide(self, X: Any) -> bw.Floats:
        check_is_fitted(self)
        windows = validate_data(self, X, reset=False, allow_nd=True, dtype=np.float64)
        return self.machine_.decide(squared_distances(windows, self.landmarks_, self))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


class _DynamicRegressor(RegressorMixin, _DynamicSVM):  # type: ignore[misc]
    def _svm(self) -> Any:
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, allow_nd=True, dtype=np.float64, y_numeric=True)
        return self._train(self._svm(), X, y)

    def predict(self, X: Any) -> bw.Floats:
        """Zero throughout if tuning found nothing that beats that."""
        return self._decide(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn's test table has its signal in one fixed column, which warping blurs.
        tags.regressor_tags.poor_score = self.band != 0
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class DynamicSVR(_DynamicRegressor):
    """Epsilon-support vector regression on a dynamic kernel.

    >>> wave = np.sin(np.arange(200) / 3)
    >>> X, y = np.lib.stride_tricks.sliding_window_view(wave[:-1], 10), wave[10:]
    >>> DynamicSVR(band=2).fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.9
    True
    """

    epsilon: Epsilon = EPSILON

    def _svm(self) -> Any:
        return SVR(epsilon=self.epsilon)


@dataclass(kw_only=True, eq=False, repr=False)
class DynamicNuSVR(_DynamicRegressor):
    """Nu-support vector regression on a dynamic kernel.

    >>> wave = np.sin(np.arange(200) / 3)
    >>> X, y = np.lib.stride_tricks.sliding_window_view(wave[:-1], 10), wave[10:]
    >>> DynamicNuSVR(band=2).fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.9
    True
    """

    nu: Nu = NU

    def _svm(self) -> Any:
        return NuSVR(nu=self.nu)


class DynamicSVC(ClassifierMixin, _DynamicSVM):  # type: ignore[misc]
    """Support vector classification on a dynamic kernel, for two classes such as up and down.

    >>> wave = np.sin(np.arange(200) / 3)
    >>> X, y = np.lib.stride_tricks.sliding_window_view(wave[:-1], 10), wave[10:] > 0
    >>> DynamicSVC(band=2).fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.9
    True
    """

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, allow_nd=True, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        if len(self.classes_) > 2:
            raise ValueError(
                "Only binary classification is supported. Wrap this in a OneVsRestClassifier."
            )
        sides = 2.0 * numbers - 1
        self.majority_ = float(sides.mean())
        return self._train(SVC(), X, sides)

    def decision_function(self, X: Any) -> bw.Floats:
        """Positive for `classes_[1]`. A machine that learned nothing sides with the majority."""
        values = self._decide(X)
        return values + self.majority_ if np.isnan(self.machine_.size) else values

    def predict(self, X: Any) -> Any:
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
