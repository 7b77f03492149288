"""How close tsdm's genetic algorithm comes to the best cluster, found by exhaustive search.

Run it as `python strategies/tsdm_optimum.py`. It prints the table in docs/tsdm.md.
"""

from dataclasses import replace
from itertools import combinations, product

import numpy as np

from barwise_plugins.tsdm import Tsdm
from barwise_plugins.tsdm.clusters import embed

STOCKS = 1_000
VARIANTS = {
    "no generations bred": {"generations": 0},
    "defaults": {},
    "`mutation: 0.02`": {"mutation": 0.02},
    "`population: 300, samples: 3000, mutation: 0.02`": {
        "population": 300,
        "samples": 3000,
        "mutation": 0.02,
    },
}


def best_mean(points, events, min_size):
    """The highest mean event in any Euclidean ball that holds at least `min_size` points.

    In d dimensions a ball can be moved, with no point crossing its surface, until the surface
    touches d + 1 points. So it is enough to try the sphere through every d + 1 points, with each
    of those points inside or outside. The points must be in general position.
    """
    count, dimension = points.shape
    touched = np.array(list(combinations(range(count), dimension + 1)))
    # The sphere with centre c and radius r is 2 x.c + (r^2 - c.c) = x.x, which is linear.
    left = np.column_stack([2 * points, np.ones(count)])
    right = np.square(points).sum(axis=1)
    spheres = np.linalg.solve(left[touched], right[touched][:, :, np.newaxis])[:, :, 0]
    inside = spheres @ left.T > right
    np.put_along_axis(inside, touched, False, axis=1)
    sides = np.array(list(product([0, 1], repeat=dimension + 1))).T
    sizes = inside.sum(axis=1, keepdims=True) + sides.sum(axis=0)
    totals = (inside @ events)[:, np.newaxis] + events[touched] @ sides
    allowed = sizes >= min_size
    return (totals[allowed] / sizes[allowed]).max()


def main():
    returns = np.random.default_rng(0).normal(0, 0.04, (STOCKS, Tsdm.training_weeks))
    closes = np.cumprod(1 + returns, axis=1)
    cells = {name: [] for name in VARIANTS}
    for dimension in (1, 2, 3):
        strategy = Tsdm(dimension=dimension)
        space = embed(returns, closes, dimension, strategy.delay, strategy.horizon)
        stocks = zip(space.points, space.events, strict=True)
        optimum = np.array([best_mean(*stock, strategy.min_cluster_size) for stock in stocks])
        average = space.events.mean(axis=1)
        for name, changes in VARIANTS.items():
            search = replace(strategy, **changes).search
            # Stocks searched together share their random numbers, so give each its own.
            found = [search.best(space.only(slice(n, n + 1)), [n]).mean[0] for n in range(STOCKS)]
            share = (found - average) / (optimum - average)
            cells[name].append(f"{share.mean():.0%} ({np.isclose(share, 1).mean():.0%})")
    print("| search | dimension 1 | dimension 2 | dimension 3 |\n|---|---|---|---|")
    for name, row in cells.items():
        print("|", " | ".join([name, *row]), "|")


if __name__ == "__main__":
    main()
