"""The `dtw_svm` strategy."""

from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from annotated_types import Interval

import barwise as bw
from barwise_plugins.dtw_svm.settings import EPSILON, MAX_WINDOWS, NU, Epsilon, KernelSettings, Nu
from barwise_plugins.learning import Examples, Learner, WalkForward

MIN_TOGETHER = 8  # fewer symbols are forecast sooner one by one
MIN_SHARED = 50  # fewer symbols do not repay the start of a worker


@dataclass(kw_only=True)
class DtwSvm(KernelSettings, WalkForward):
    """Forecasts each symbol's next move with an SVM on a time-warping kernel, walking forward.

    Attributes:
        model: Regression on the next move (svr, nu_svr), or classification of its direction (svc).
        epsilon: For svr, the error that costs nothing, in usual moves.
        nu: For nu_svr, the least share of training windows that become support vectors.
    """

    train: Annotated[int, Interval(ge=2, le=MAX_WINDOWS)] = 300
    model: Literal["svr", "nu_svr", "svc"] = "svr"
    epsilon: Epsilon = EPSILON
    nu: Nu = NU

    def learner(self) -> Learner:
        from sklearn.svm import SVC, SVR, NuSVR

        from barwise_plugins.dtw_svm.learner import SvmLearner

        svms = {"svr": SVR(epsilon=self.epsilon), "nu_svr": NuSVR(nu=self.nu), "svc": SVC()}
        # Without the strategy's state, since a fit may be sent to another process.
        how = KernelSettings(
            **{own.name: getattr(self, own.name) for own in fields(KernelSettings)}
        )
        return SvmLearner(svms[self.model], how)

    def _fit(self, learners: list[Any], examples: list[Examples]) -> None:
        from barwise_plugins.dtw_svm.learner import fit_together

        # Each fit holds a square matrix, and together they take no more than two of the largest.
        most = 2 * MAX_WINDOWS**2 // self.train**2 if len(self._learners) >= MIN_SHARED else 1
        fit_together(learners, examples, most)

    def _predict(self, learners: list[Any], steps: bw.Indices, windows: bw.Floats) -> bw.Floats:
        if len(learners) < MIN_TOGETHER:
            return super()._predict(learners, steps, windows)
        from barwise_plugins.dtw_svm.learner import predict_together

        return predict_together(learners, windows, self)

    def figure(self, bars: bw.Bars) -> Any:
        from barwise_plugins.dtw_svm.figure import closest_match

        return closest_match(self._steps, self) if hasattr(self, "_steps") else None
