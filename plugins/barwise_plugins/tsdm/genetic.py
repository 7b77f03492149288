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


class Problems(Protocol):
    @property
    def shape(self) -> tuple[int, int]:
        """The number of genes in a chromosome, and of problems."""

    def fitness(self, genes: Genes) -> bw.Floats:
        """Problem x chromosome. Only chromosomes of positive fitness breed."""

    def only(self, kept: bw.Flags) -> Self:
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
            elite = genes[:, np.arange(len(running)), fitness.argmax(axis=1)]
            winners[:, running] = elite
            weights = np.maximum(fitness, 0)
            wheel = weights.cumsum(axis=1)
            goes_on = wheel[:, -1] < self.convergence * self.population * weights.max(axis=1)
            if generation == self.generations or not goes_on.any():
                break
            if not goes_on.all():
                problems, running = problems.only(goes_on), running[goes_on]
                genes, elite, wheel = genes[:, goes_on], elite[:, goes_on], wheel[goes_on]
            genes = self._children(genes, wheel, tails, random)
            genes[:, :, 0] = elite
            fitness = problems.fitness(genes)
        return winners

    def _monte_carlo(
        self, problems: Problems, random: np.random.Generator
    ) -> tuple[Genes, bw.Floats]:
        """The first generation and its fitness: the best of many random chromosomes."""
        length, count = problems.shape
        drawn = random.integers(256, size=(length, self.samples), dtype=np.uint8)
        fitness = problems.fitness(np.repeat(drawn[:, np.newaxis], count, axis=1))
        best = np.argsort(-fitness, axis=1, kind="stable")[:, : self.population]
        return drawn.take(best, axis=1), np.take_along_axis(fitness, best, axis=1)

    def _children(
        self, genes: Genes, wheel: bw.Floats, tails: Genes, random: np.random.Generator
    ) -> Genes:
        """Roulette selection, crossover at one locus, and mutation."""
        spins, mates, loci = random.random((3, self.population))
        # Counting the spins that stop in each slot takes one search for all the wheels.
        spins.sort()
        stops = spins.searchsorted(wheel / wheel[:, -1:])
        stops[:, 1:] -= stops[:, :-1]
        chosen = np.arange(stops.size).repeat(stops.ravel())
        mothers = genes.reshape(len(genes), -1).take(chosen, axis=1).reshape(genes.shape)
        fathers = mothers.take(mates.argsort(), axis=2)
        from_father = tails.take((loci * tails.shape[2]).astype(np.intp), axis=2)
        children: Genes = mothers ^ ((mothers ^ fathers) & from_father)
        if self.mutation:
            flips = random.random((8 * len(genes), 1, self.population)) < self.mutation
            children ^= np.packbits(flips, axis=0)
        return children


def _tails(length: int) -> Genes:
    """For each place at which a chromosome can be cut, a mask of the bits after it."""
    bits = np.arange(8 * length)
    return np.packbits(bits[:, np.newaxis, np.newaxis] >= bits[1:], axis=0)
