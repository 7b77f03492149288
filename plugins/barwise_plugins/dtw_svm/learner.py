"""One symbol's SVM as it walks forward."""

from typing import Any

import barwise as bw
from barwise_plugins.dtw_svm.distances import SlidingDistances
from barwise_plugins.dtw_svm.machine import train
from barwise_plugins.dtw_svm.settings import KernelSettings
from barwise_plugins.learning import Examples


class SvmLearner:
    def __init__(self, svm: Any, how: KernelSettings) -> None:
        self._svm = svm
        self._how = how
        self._distances = SlidingDistances(how)

    def fit(self, examples: Examples) -> None:
        table = self._distances.of_training_set(examples.steps, examples.windows)
        landmarks = self._distances.landmarks
        self._machine = train(self._svm, table, landmarks, examples.moves, self._how)

    def predict(self, step: int, window: bw.Floats) -> float:
        return self._machine.predict(self._distances.of_new_window(step, window)).item()
