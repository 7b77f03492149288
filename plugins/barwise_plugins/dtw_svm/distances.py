"""Distances from windows to landmarks, the few training windows that the kernel is built on."""

import math
from collections.abc import Sequence

import numpy as np

import barwise as bw
import barwise_native
from barwise_plugins.dtw_svm.settings import KernelSettings

GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
CALL_CELLS = 100_000  # cells of DTW that take as long as a call to the kernels does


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


def to_own_landmarks(
    windows: bw.Floats, landmarks: Sequence[bw.Floats], how: KernelSettings
) -> bw.Floats:
    """Windows x landmarks, where each window has its own landmarks, and equally many.

    The kernels measure all pairs, and a call costs more than a row of short windows does. So a few
    windows share a call, and their distances to each other's landmarks are thrown away.
    """
    count, (_, length, channels) = len(landmarks[0]), windows.shape
    cells = count * length**2 * channels * (1 if how.kernel == "dtw" else 4)
    few = max(math.isqrt(CALL_CELLS // cells), 1)
    table = np.empty((len(windows), count))
    for start in range(0, len(windows), few):
        part = slice(start, start + few)
        pairs = squared_distances(windows[part], np.concatenate(landmarks[part]), how)
        table[part] = pairs.reshape(-1, count)[:: len(pairs) + 1]
    return table


def choose_landmarks(steps: bw.Indices, count: int) -> bw.Indices:
    """The positions of about `count` of these steps, spread evenly over them.

    The choice goes by a step's number, so a landmark stays one as the training set slides on.
    Multiples of the golden ratio fall in with no cycle, as every fifth day would with the week.
    """
    ranks = steps * GOLDEN_RATIO % 1
    return np.flatnonzero(ranks <= max(count / len(steps), ranks.min()))


class SlidingDistances:
    """Keeps the distances of one training set for the next one.

    Attributes:
        landmarks: The positions of the landmarks in the training set.
    """

    def __init__(self, how: KernelSettings) -> None:
        self._how = how
        self.landmarks = self._steps = np.empty(0, dtype=np.intp)
        self._table = np.empty((0, 0))

    def of_training_set(self, steps: bw.Indices, windows: bw.Floats) -> bw.Floats:
        """Windows x landmarks, measuring only the pairs that are new."""
        landmarks = choose_landmarks(steps, self._how.landmarks)
        marks = windows[landmarks]
        rows, is_old_row = _places(steps, self._steps)
        columns, is_old_column = _places(steps[landmarks], self._steps[self.landmarks])

        if is_old_column.any():
            table = self._table.take(rows, 0, mode="clip").take(columns, 1, mode="clip")
            if not is_old_row.all():
                table[~is_old_row] = squared_distances(windows[~is_old_row], marks, self._how)
            if not is_old_column.all():
                new = squared_distances(windows[is_old_row], marks[~is_old_column], self._how)
                table[np.ix_(is_old_row, ~is_old_column)] = new
        else:
            table = squared_distances(windows, marks, self._how)
        self.landmarks, self._steps, self._table = landmarks, steps, table
        return table


def _places(steps: bw.Indices, known: bw.Indices) -> tuple[bw.Indices, bw.Flags]:
    """Where each step belongs among the known ones, and whether it is one of them."""
    places = known.searchsorted(steps)
    return places, np.append(known, -1)[places] == steps
