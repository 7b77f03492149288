"""One symbol's SVM as it walks forward."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

import barwise as bw
from barwise_plugins.dtw_svm.distances import SlidingDistances, squared_distances, to_own_landmarks
from barwise_plugins.dtw_svm.machine import Machine, train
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
        self.landmarks = examples.windows[landmarks]
        self.machine = train(self._svm, table, landmarks, examples.moves, self._how)

    def predict(self, step: int, window: bw.Floats) -> float:
        distances = squared_distances(window[np.newaxis], self.landmarks, self._how)
        return self.machine.predict(distances).item()


def predict_together(
    learners: Sequence[SvmLearner], windows: bw.Floats, how: KernelSettings
) -> bw.Floats:
    """The move that each learner expects after its window, to the last digit as if alone."""
    by_count = defaultdict(list)
    for index, learner in enumerate(learners):
        by_count[len(learner.landmarks)].append(index)
    moves = np.empty(len(learners))
    for group in by_count.values():
        distances = to_own_landmarks(windows[group], [learners[i].landmarks for i in group], how)
        moves[group] = Machine.stacked([learners[i].machine for i in group]).predict(distances)
    return moves
