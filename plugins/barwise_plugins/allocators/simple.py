"""Allocators that need no solver."""

from dataclasses import dataclass

import numpy as np

import barwise as bw
from barwise_plugins.allocators.sample import FromPastReturns, Sample


@dataclass
class Equal(bw.Allocator):
    """The same amount in every pick."""

    def weights(self, market: bw.Market, columns: bw.Indices, sides: bw.Floats) -> bw.Floats:
        return np.ones(len(columns))


@dataclass
class InverseVolatility(FromPastReturns):
    """Less in a pick the more its price has moved, so that each carries the same risk alone."""

    def divide(self, sample: Sample) -> bw.Floats:
        shares: bw.Floats = 1 / sample.returns.std(axis=0)
        return shares
