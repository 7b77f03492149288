"""Phase spaces, and the search in them for the ball of points with the best events."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

import barwise as bw
from barwise_plugins.tsdm.genetic import Genes, GeneticAlgorithm
from barwise_plugins.workers import workers

Norm = Literal["euclidean", "manhattan", "maximum"]
Objective = Literal["mean", "t_statistic"]

ORDERS = {"euclidean": 2.0, "manhattan": 1.0, "maximum": np.inf}
_TOP_GENE = 255
_MAX_NUMBERS = 1_000_000  # of samples and coordinates, for the stocks that are searched together
_MAX_DISTANCES = 80_000  # at a time, unless one stock needs more: they fit a core's cache
_MIN_SHARE = 600_000  # distances to samples: less is not worth sending to a worker
_MAX_REMEMBERED = 10_000  # searches, of about 70 bytes a stock: ten years take 520 a seed


class PhaseSpace(NamedTuple):
    """Patterns, with their oldest value first, and the return that followed each."""

    points: bw.Floats  # stock x point x coordinate
    events: bw.Floats  # stock x point
    newest: bw.Floats  # stock x coordinate; its event is still to come

    def only(self, stocks: slice) -> PhaseSpace:
        return PhaseSpace(*(table[stocks] for table in self))


class Clusters(NamedTuple):
    """The best cluster found for each stock."""

    centre: bw.Floats  # stock x coordinate
    radius: bw.Floats
    members: bw.Flags  # stock x point
    fitness: bw.Floats  # comparable among one stock's clusters; -inf if too small
    mean: bw.Floats
    holds_newest: bw.Flags


_remembered: dict[object, Clusters] = {}


def embed(
    series: bw.Floats, closes: bw.Floats, dimension: int, delay: int, horizon: int
) -> PhaseSpace:
    """Delay-embed `series`. It and `closes` are stock x week, and end in the same week."""
    count = series.shape[1] - (dimension - 1) * delay
    points = series[:, np.arange(count)[:, np.newaxis] + delay * np.arange(dimension)]
    closes = closes[:, -count:]
    events = closes[:, horizon:] / closes[:, :-horizon] - 1
    return PhaseSpace(points[:, :-horizon], events, points[:, -1])


@dataclass(frozen=True)
class ClusterSearch:
    """A chromosome has a gene for each coordinate of the centre, and one for the radius.

    Centres lie on a grid over the range of a stock's points, and the largest radius covers that
    whole cube from its middle.
    """

    norm: Norm
    objective: Objective
    min_cluster_size: int
    algorithm: GeneticAlgorithm

    def best(self, space: PhaseSpace, key: Sequence[int]) -> Clusters:
        """Search every stock's phase space, with the random numbers that `key` stands for."""
        stocks, points, dimension = space.points.shape
        samples, pool = self.algorithm.samples, workers()
        width = pool.width(stocks * points * samples // _MIN_SHARE)
        step = max(min(_MAX_NUMBERS // (samples + points * dimension), -(-stocks // width)), 1)
        parts = [space.only(slice(at, at + step)) for at in range(0, stocks, step)]
        found = pool.run([partial(self._best, part, key) for part in parts], width)
        return Clusters(*map(np.concatenate, zip(*found, strict=True)))

    def remembered(self, space: PhaseSpace, key: Sequence[int]) -> Clusters:
        """`best`, unless this process has lately made the same search on the same numbers."""
        digest = hashlib.sha256(b"".join(table.tobytes() for table in space)).digest()
        question = (self, *key, space.points.shape, digest)
        if (answer := _remembered.get(question)) is None:
            if len(_remembered) >= _MAX_REMEMBERED:
                _remembered.clear()
            _remembered[question] = answer = self.best(space, key)
        return answer

    def _best(self, space: PhaseSpace, key: Sequence[int]) -> Clusters:
        low, high = space.points.min(axis=(1, 2)), space.points.max(axis=(1, 2))
        # The least width keeps rounding noise from being blown up into a pattern.
        width = np.maximum(high - low, 1e-9 * np.maximum(np.abs(high), 1))
        unit = (width / _TOP_GENE)[:, np.newaxis]
        corner = ((low + high - width) / 2)[:, np.newaxis]
        grid_points = (space.points - corner[:, np.newaxis]) / unit[:, np.newaxis]
        balls = _Balls.among(grid_points, space.events, self)

        genes = self.algorithm.solve(balls, np.random.default_rng(key))
        members = balls.members(genes[:, :, np.newaxis])[:, :, 0]
        centre = corner + unit * genes[:-1].T
        radius = unit[:, 0] * balls.radius(genes[-1])
        # The cumulative sum adds in the same order however many stocks there are.
        total = (space.events * members).cumsum(axis=1)[:, -1]
        return Clusters(
            centre,
            radius,
            members,
            fitness=balls.fitness(genes[:, :, np.newaxis])[:, 0],
            mean=total / np.maximum(members.sum(axis=1), 1),
            holds_newest=np.linalg.norm(space.newest - centre, balls.order, axis=1) <= radius,
        )


@dataclass(frozen=True)
class _Balls:
    """The genetic algorithm's problems: a set of points for each stock, in units of the grid."""

    order: float
    radius_step: float
    points: bw.Floats  # stock x point x (coordinates, 1, squared length)
    tallies: bw.Floats  # stock x (1, event above the stock's mean) x point
    factors: bw.Floats  # by a cluster's size, what turns its sum of events into its fitness
    min_size: int

    @classmethod
    def among(cls, points: bw.Floats, events: bw.Floats, search: ClusterSearch) -> _Balls:
        _, count, dimension = points.shape
        order = ORDERS[search.norm]
        ones = np.ones_like(events)
        # Whole numbers add up exactly in any order, so equal clusters tie on every machine.
        whole = np.round(events * 2.0**30)
        excess = whole * count - whole.sum(axis=1, keepdims=True)
        sizes = np.maximum(np.arange(count + 1), 1)
        if search.objective == "mean":
            factors = 1 / sizes
        else:  # ranks clusters as the pooled t-statistic of inside against outside does
            factors = 1 / np.sqrt(sizes * np.maximum(count - sizes, 1))
        return cls(
            order,
            radius_step=dimension ** (1 / order) / 2,
            points=np.dstack([points, ones, np.square(points).sum(axis=2)]),
            tallies=np.stack([ones, excess], axis=1),
            factors=factors,
            min_size=search.min_cluster_size,
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.points.shape[2] - 1, len(self.points)

    def only(self, kept: bw.Indices | slice) -> _Balls:
        points, tallies = self.points[kept], self.tallies[kept]
        return _Balls(self.order, self.radius_step, points, tallies, self.factors, self.min_size)

    def radius(self, gene: Genes) -> bw.Floats:
        return (gene + 0.5) * self.radius_step

    def members(self, genes: Genes) -> bw.Flags:
        """Stock x point x chromosome: whether the point lies in the chromosome's ball."""
        centre, radius = genes[:-1], self.radius(genes[-1])
        if self.order == 2:
            # (r^2 - |x - c|^2) / 2 as one product of matrices: several times faster than below.
            terms = np.empty((len(genes) + 1, *radius.shape))
            terms[:-2] = centre
            terms[-2] = (np.square(radius) - np.square(terms[:-2]).sum(axis=0)) / 2
            terms[-1] = -0.5
            inside: bw.Flags = self.points @ terms.swapaxes(0, 1) >= 0
            return inside
        combine = np.add if self.order == 1 else np.maximum
        distance = np.zeros((*self.points.shape[:2], genes.shape[2]))
        for axis, coordinate in enumerate(centre.astype(np.float64)):
            gap = self.points[:, :, axis, np.newaxis] - coordinate[:, np.newaxis]
            combine(distance, np.abs(gap, out=gap), out=distance)
        return distance <= radius[:, np.newaxis]

    def fitness(self, genes: Genes) -> bw.Floats:
        """Zero for a cluster that is no better than all the stock's points together."""
        stocks, points, _ = self.points.shape
        if stocks > (step := max(_MAX_DISTANCES // (points * genes.shape[2]), 1)):
            parts = [slice(at, at + step) for at in range(0, stocks, step)]
            shared = genes.shape[1] == 1
            return np.concatenate(
                [self.only(part).fitness(genes if shared else genes[:, part]) for part in parts]
            )
        sums = self.tallies @ self.members(genes).astype(np.float64)
        size, excess = sums[:, 0], sums[:, 1]
        fitness: bw.Floats = excess * self.factors.take(size.astype(np.intp))
        np.putmask(fitness, size < self.min_size, -np.inf)
        return fitness
