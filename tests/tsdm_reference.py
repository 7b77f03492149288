"""tsdm's search written plainly, for one stock, in the units of the data."""

import numpy as np


def search_one_stock(points, events, settings, key):
    """The centre, radius and members of the best cluster. `settings` is a Tsdm."""
    random = np.random.default_rng(key)
    size, (count, dimension) = settings.population, points.shape
    order = {"manhattan": 1, "euclidean": 2, "maximum": np.inf}[settings.norm]
    low, width = points.min(), np.ptp(points)
    half_diagonal = np.linalg.norm(np.full(dimension, width / 2), order)
    rounded = np.round(events * 2**30)

    def decode(bits):
        genes = np.packbits(bits, axis=1)
        centres = low + genes[:, :-1] / 255 * width
        radii = (genes[:, -1] + 0.5) / 255 * half_diagonal
        distances = np.linalg.norm(points - centres[:, np.newaxis], order, axis=2)
        return centres, radii, distances <= radii[:, np.newaxis]

    def rate(bits):
        inside = decode(bits)[2]
        sizes = inside.sum(axis=1)
        lift = (inside @ rounded * count - rounded.sum() * sizes) / np.maximum(sizes, 1)
        if settings.objective == "t_statistic":
            lift *= np.sqrt(sizes / np.maximum(count - sizes, 1))
        return np.where(sizes >= settings.min_cluster_size, lift, -np.inf)

    drawn = random.integers(256, size=(dimension + 1, settings.samples), dtype=np.uint8)
    bits = np.unpackbits(drawn.T, axis=1)
    fitness = rate(bits)
    best = np.argsort(-fitness, kind="stable")[:size]
    bits, fitness = bits[best], fitness[best]
    for _ in range(settings.generations):
        weights = np.maximum(fitness, 0)
        if weights.mean() >= settings.convergence * weights.max() * (1 - 1e-12):
            break
        elite = bits[fitness.argmax()]
        spins, mates, loci = random.random((3, size))
        mothers = bits[weights.cumsum().searchsorted(np.sort(spins) * weights.sum(), "right")]
        cuts = 1 + (loci * (bits.shape[1] - 1)).astype(int)
        is_head = np.arange(bits.shape[1]) < cuts[:, np.newaxis]
        bits = np.where(is_head, mothers, mothers[mates.argsort()])
        if settings.mutation:
            bits ^= settings.mutation > random.random(bits.shape[::-1]).T
        bits[0] = elite
        fitness = rate(bits)
    return [each[fitness.argmax()] for each in decode(bits)]
