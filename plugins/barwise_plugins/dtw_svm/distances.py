"""Distances from windows to landmarks, the few training windows that the kernel is built on."""

import math

import numpy as np

import barwise as bw
import barwise_native
from barwise_plugins.dtw_svm.settings import KernelSettings

GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


def squared_distances(windows: bw.Floats, others: bw.Floats, how: KernelSettings) -> bw.Floats:
    """Windows x others: zero for equal windows, and larger the less alike they are."""
    # One thread: starting another takes longer than these small tables do.
    if how.kernel == "dtw":
        return barwise_native.dtw_matrix(windows, others, band=how.band, threads=1) ** 2
    if how.kernel == "gak":
        sigma = how.sigma or math.sqrt(windows[0].size)
        alike = barwise_native.gak_matrix(windows, others, sigma=sigma, band=how.band, threads=1)
        return np.negative(np.log(np.clip(alike, 1e-300, 1)))
    local = how.kernel == "lcss_local"
    return 1 - barwise_native.lcss_matrix(
        windows, others, epsilon=how.tolerance, band=how.band, local=local, threads=1
    )


def choose_landmarks(steps: bw.Indices, count: int) -> bw.Indices:
    """The positions of about `count` of these steps, spread evenly over them.

    The choice goes by a step's number, so a landmark stays one as the training set slides on.
    Multiples of the golden ratio fall in with no cycle, as every fifth day would with the week.
    """
    ranks = steps * GOLDEN_RATIO % 1
    return np.flatnonzero(ranks <= max(count / len(steps), ranks.min()))


class SlidingDistances:
    """Keeps the distances of one training set, and of the windows since, for the next one.

    Attributes:
        landmarks: The positions of the landmarks in the training set.
    """

    def __init__(self, how: KernelSettings) -> None:
        self._how = how
        self.landmarks = self._steps = self._landmark_steps = np.empty(0, dtype=np.intp)
        self._table = np.empty((0, 0))
        self._since: dict[int, bw.Floats] = {}

    def of_training_set(self, steps: bw.Indices, windows: bw.Floats) -> bw.Floats:
        """Windows x landmarks, measuring only the pairs that are new."""
        self.landmarks = choose_landmarks(steps, self._how.landmarks)
        self._landmark_windows = marks = windows[self.landmarks]
        known_steps = np.append(self._steps, np.fromiter(self._since, np.intp))
        known = np.vstack([self._table, *self._since.values()])
        old_rows = np.isin(steps, known_steps)
        old_columns = np.isin(steps[self.landmarks], self._landmark_steps)

        table = np.empty((len(steps), len(marks)))
        rows = known_steps.searchsorted(steps[old_rows])
        columns = self._landmark_steps.searchsorted(steps[self.landmarks][old_columns])
        table[np.ix_(old_rows, old_columns)] = known[rows][:, columns]
        if not old_rows.all():
            table[~old_rows] = squared_distances(windows[~old_rows], marks, self._how)
        if old_rows.any() and not old_columns.all():
            new = squared_distances(windows[old_rows], marks[~old_columns], self._how)
            table[np.ix_(old_rows, ~old_columns)] = new

        self._steps, self._landmark_steps, self._table = steps, steps[self.landmarks], table
        self._since = {}
        return table

    def of_new_window(self, step: int, window: bw.Floats) -> bw.Floats:
        """One row of distances to the landmarks."""
        row = squared_distances(window[np.newaxis], self._landmark_windows, self._how)
        self._since[step] = row
        if len(self._since) > len(self._steps):  # too old for the next training set
            del self._since[next(iter(self._since))]
        return row
