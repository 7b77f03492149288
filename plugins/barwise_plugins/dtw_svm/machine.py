"""Training an SVM on distances, through a kernel that is valid whatever the distances are.

exp(-gamma d^2) of a warping distance has negative eigenvalues. LibSVM does not notice, and its
forecasts can then be off by many times the naive error. So windows are first placed in an ordinary
vector space by their likeness to the landmarks, and the SVM gets their inner products.
"""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np
from sklearn.svm import SVC
from threadpoolctl import ThreadpoolController

import barwise as bw
from barwise_plugins.dtw_svm.settings import KernelSettings
from barwise_plugins.dtw_svm.solver import solve

C_FACTORS = (0.2, 1.0, 5.0)
GAMMA_FACTORS = (0.25, 1.0, 4.0)
FOLDS = 3
STANDARD_ERRORS = 2.0  # by which the best candidate must beat no forecast, being the best of nine


class Machine(NamedTuple):
    """A trained SVM, reduced to one weight per landmark.

    Attributes:
        size: For a classifier, the move that it expects in the direction it picks. Else NaN.
    """

    gamma: float | bw.Floats
    weights: bw.Floats
    intercept: float | bw.Floats
    size: float | bw.Floats = np.nan

    @classmethod
    def stacked(cls, machines: Sequence[Machine]) -> Machine:
        """Machines with equally many landmarks as one, in which each takes a row of distances."""
        gammas, weights, intercepts, sizes = map(np.array, zip(*machines, strict=True))
        return cls(gammas[:, np.newaxis], weights, intercepts, sizes)

    def decide(self, distances: bw.Floats) -> bw.Floats:
        """The SVM's decision value for each row of squared distances to the landmarks."""
        values: bw.Floats = np.vecdot(np.exp(distances * -self.gamma), self.weights)
        return values + self.intercept

    def predict(self, distances: bw.Floats) -> bw.Floats:
        values = self.decide(distances)
        is_plain = np.isnan(self.size)
        return values if is_plain.all() else np.where(is_plain, values, np.sign(values) * self.size)


def train(
    svm: Any, distances: bw.Floats, landmarks: bw.Indices, moves: bw.Floats, how: KernelSettings
) -> Machine:
    """`svm` is scikit-learn's SVR, NuSVR or SVC. `landmarks` are the rows that are columns too."""
    with _blas().limit(limits=1):  # its own threads slow small matrices down
        chosen = _tuned(svm, distances, landmarks, moves, how) if how.tune else (how.C, how.gamma)
        if chosen is None:
            return _silent(len(landmarks))
        penalty, gamma = chosen
        return Embedding(distances, landmarks, gamma).fit(svm, penalty, moves)


class Embedding:
    """The training windows as vectors, whose inner products are close to their likeness."""

    def __init__(self, distances: bw.Floats, landmarks: bw.Indices, gamma: float) -> None:
        apart = distances[landmarks]
        apart = apart[apart > 1e-12 * apart.max()]
        self.gamma = gamma / float(np.median(apart)) if len(apart) else gamma
        likeness = np.exp(distances * -self.gamma)
        values, directions = np.linalg.eigh(likeness[landmarks])
        # The most negative eigenvalue shows how much of the spectrum is distortion. Positive ones
        # below that go too, since dividing by them would magnify it.
        keep = values > min(max(-values[0], 1e-8 * values[-1]), values[-1] / 2)
        self.projection = directions[:, keep] / np.sqrt(values[keep])
        self.vectors = likeness @ self.projection

    def fit(self, svm: Any, penalty: float, moves: bw.Floats) -> Machine:
        vectors, targets = self.vectors, moves
        if is_classifier := isinstance(svm, SVC):
            if not moves.min() < 0 < moves.max():
                return _silent(len(self.projection))
            vectors, targets = vectors[moves != 0], np.sign(moves[moves != 0])
        support, coefficients, intercept = solve(svm, penalty, vectors @ vectors.T, targets)
        normal, size = coefficients @ vectors[support], np.nan
        if is_classifier:  # what following its calls earned on average
            size = max(float(np.mean(np.sign(self.vectors @ normal + intercept) * moves)), 0.0)
        return Machine(self.gamma, self.projection @ normal, intercept, size)


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def _silent(landmarks: int) -> Machine:
    return Machine(0.0, np.zeros(landmarks), 0.0)


def _tuned(
    svm: Any, distances: bw.Floats, landmarks: bw.Indices, moves: bw.Floats, how: KernelSettings
) -> tuple[float, float] | None:
    """The C and gamma that best forecast later windows from earlier ones, or None for neither."""
    penalties = [how.C * factor for factor in C_FACTORS]
    gammas = [how.gamma * factor for factor in GAMMA_FACTORS]
    gains: dict[tuple[float, float], list[float]] = {
        each: [] for each in product(penalties, gammas)
    }
    edges = np.linspace(0, len(moves), FOLDS + 2).astype(int)
    for cut, stop in pairwise(edges[1:]):
        earlier = landmarks[landmarks < cut]
        if not len(earlier):
            continue
        table, actual = distances[:, : len(earlier)], moves[cut:stop]
        for gamma in gammas:
            embedding = Embedding(table[:cut], earlier, gamma)
            for penalty in penalties:
                expected = embedding.fit(svm, penalty, moves[:cut]).predict(table[cut:stop])
                gains[penalty, gamma].extend(np.abs(actual) - np.abs(actual - expected))
    best = max(gains, key=lambda each: sum(gains[each]))
    gain = np.array(gains[best])
    if len(gain) > 1 and gain.mean() > STANDARD_ERRORS * gain.std(ddof=1) / np.sqrt(len(gain)):
        return best
    return None
