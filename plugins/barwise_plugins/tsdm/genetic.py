"""A simple genetic algorithm on strings of bits, for many problems at once.

All problems use the same random numbers, and each stops on its own. So a problem's answer is the
one it would get if it were solved alone.
"""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

import barwise as bw

Genes = NDArray[np.uint8]  # gene x problem x chromosome

# With so few slots on so many wheels, comparing every spin with every slot beats a search.
_FEW_SLOTS = 64
_MANY_WHEELS = 32


class Problems(Protocol):
    @property
    def shape(self) -> tuple[int, int]:
        """The number of genes in a chromosome, and of problems."""

    def fitness(self, genes: Genes) -> bw.Floats:
        """Problem x chromosome. Only chromosomes of positive fitness breed.

        The genes of a single problem stand for those of all.
        """

    def only(self, kept: bw.Indices) -> Self:
        """Some of the problems."""


@dataclass(frozen=True)
class GeneticAlgorithm:
    population: int
    samples: int
    generations: int
    convergence: float
    mutation: float

    def solve(self, problems: Problems, random: np.random.Generator) -> Genes:
        """The fittest chromosome found for each problem, gene x problem."""
        genes, fitness = self._monte_carlo(problems, random)
        winners = np.empty(problems.shape, np.uint8)
        running = np.arange(problems.shape[1])
        tails = _tails(len(genes))
        for generation in range(self.generations + 1):
            rows, fittest = np.arange(len(running)), fitness.argmax(axis=1)
            winners[:, running] = elite = genes[:, rows, fittest]
            weights = np.maximum(fitness, 0)
            wheel, most = weights.cumsum(axis=1), weights[rows, fittest]
            goes_on = (wheel[:, -1] < self.convergence * self.population * most).nonzero()[0]
            if generation == self.generations or not len(goes_on):
                break
            if len(goes_on) < len(running):
                problems, running = problems.only(goes_on), running[goes_on]
                genes, elite, wheel = genes.take(goes_on, 1), elite[:, goes_on], wheel[goes_on]
            genes = self._children(genes, wheel, tails, random)
            genes[:, :, 0] = elite
            fitness = problems.fitness(genes)
        return winners

    def _monte_carlo(
        self, problems: Problems, random: np.random.Generator
    ) -> tuple[Genes, bw.Floats]:
        """The first generation and its fitness: the best of many random chromosomes."""
        length, _ = problems.shape
        drawn = random.integers(256, size=(length, self.samples), dtype=np.uint8)
        fitness = problems.fitness(drawn[:, np.newaxis])
        best = _fittest(fitness, self.population)
        return drawn.take(best, axis=1), np.take_along_axis(fitness, best, axis=1)

    def _children(
        self, genes: Genes, wheel: bw.Floats, tails: Genes, random: np.random.Generator
    ) -> Genes:
        """Roulette selection, crossover at one locus, and mutation."""
        spins, mates, loci = random.random((3, self.population))
        spins.sort()
        chosen = _roulette(wheel / wheel[:, -1:], spins)
        mothers = genes.reshape(len(genes), -1).take(chosen, axis=1).reshape(genes.shape)
        fathers = mothers.take(mates.argsort(), axis=2)
        from_father = tails.take((loci * tails.shape[2]).astype(np.intp), axis=2)
        children: Genes = mothers ^ ((mothers ^ fathers) & from_father)
        if self.mutation:
            flips = random.random((8 * len(genes), 1, self.population)) < self.mutation
            children ^= np.packbits(flips, axis=0)
        return children


def _fittest(fitness: bw.Floats, count: int) -> bw.Indices:
    """Each row's best columns, as a stable sort would give them, without sorting the others."""
    least = np.partition(fitness, -count, axis=1)[:, -count, np.newaxis]
    is_above, is_tied = fitness > least, fitness == least
    room = count - np.count_nonzero(is_above, axis=1, keepdims=True)
    is_kept = is_above | is_tied & (is_tied.cumsum(axis=1) <= room)
    places = np.flatnonzero(is_kept).reshape(-1, count)
    order = np.argsort(-fitness.take(places), axis=1, kind="stable")
    columns: bw.Indices = np.take_along_axis(places, order, axis=1) % fitness.shape[1]
    return columns


def _roulette(edges: bw.Floats, spins: bw.Floats) -> bw.Indices:
    """Where the sorted spins stop on each problem's wheel, as flat positions in `edges`."""
    size = len(spins)
    if size <= _FEW_SLOTS and len(edges) >= _MANY_WHEELS:
        passed = edges.T.ravel() <= spins[:, np.newaxis]
        slots = passed.view(np.uint8).reshape(size, size, -1).sum(axis=1, dtype=np.uint8)
        chosen: bw.Indices = (slots + np.arange(0, edges.size, size)).T.ravel()
        return chosen
    # Counting the spins that stop in each slot takes one search for all the wheels.
    stops = spins.searchsorted(edges)
    stops[:, 1:] -= stops[:, :-1]
    return np.arange(stops.size).repeat(stops.ravel())


def _tails(length: int) -> Genes:
    """For each place at which a chromosome can be cut, a mask of the bits after it."""
    bits = np.arange(8 * length)
    return np.packbits(bits[:, np.newaxis, np.newaxis] >= bits[1:], axis=0)
