"""One symbol's SVM as it walks forward."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

import barwise as bw
from barwise_plugins.dtw_svm.distances import SlidingDistances, squared_distances, to_own_landmarks
from barwise_plugins.dtw_svm.machine import Machine, train
from barwise_plugins.dtw_svm.settings import KernelSettings
from barwise_plugins.learning import Examples
from barwise_plugins.workers import workers

MIN_SHARE = 2  # fewer fits are not worth sending to a worker


class SvmLearner:
    def __init__(self, svm: Any, how: KernelSettings) -> None:
        self._svm = svm
        self._how = how
        self._distances = SlidingDistances(how)

    def fit(self, examples: Examples) -> None:
        self.machine = self.training(examples)()

    def training(self, examples: Examples) -> Callable[[], Machine]:
        """What is left of a fit once the distances are measured. It can run in any process."""
        table = self._distances.of_training_set(examples.steps, examples.windows)
        landmarks = self._distances.landmarks
        self.landmarks = examples.windows[landmarks]
        return partial(train, self._svm, table, landmarks, examples.moves, self._how)

    def predict(self, step: int, window: bw.Floats) -> float:
        distances = squared_distances(window[np.newaxis], self.landmarks, self._how)
        return self.machine.predict(distances).item()


def fit_together(learners: Sequence[SvmLearner], examples: Sequence[Examples], most: int) -> None:
    """In at most this many processes."""
    jobs = list(map(SvmLearner.training, learners, examples, strict=True))
    width = workers().width(min(len(jobs) // MIN_SHARE, most))
    shares = workers().run([partial(_called, jobs[n::width]) for n in range(width)], width)
    for number, machines in enumerate(shares):
        for learner, machine in zip(learners[number::width], machines, strict=True):
            learner.machine = machine


def _called(jobs: Sequence[Callable[[], Machine]]) -> list[Machine]:
    return [job() for job in jobs]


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
