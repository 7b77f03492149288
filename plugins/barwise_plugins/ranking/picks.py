"""Which symbols to hold, given their scores."""

import numpy as np

import barwise as bw


def count_of(number: float, ranked: int) -> int:
    """An int is a count, and a float up to 1 a share of those `ranked`, of at least one."""
    if isinstance(number, float) and 0 < number <= 1:
        return max(int(number * ranked + 0.5), 1)
    return int(number)


def picked(scores: bw.Floats, held: bw.Floats, long: int, short: int, buffer: int) -> bw.Floats:
    """1 for each long, -1 for each short and else 0. `held` is the same for the positions."""
    count = len(scores)
    sides = np.zeros(count)
    if not np.ptp(scores):  # there is nothing to choose by
        return sides
    if long + short > count:
        long = count * long // (long + short)
        short = min(short, count - long)
    # A tie goes to what is held, and then to the first in order.
    best_first = np.lexsort((-held, -scores))
    worst_first = np.lexsort((held, scores))
    for side, wanted, order, others in (
        (1, long, best_first, worst_first[:short]),
        (-1, short, worst_first, best_first[:0]),
    ):
        near = order[: wanted + buffer]
        # However wide the buffer, a long does not stay once it ranks among the shorts.
        kept = near[(held[near] == side) & (sides[near] == 0) & ~np.isin(near, others)][:wanted]
        sides[kept] = side
        sides[order[sides[order] == 0][: wanted - len(kept)]] = side
    return sides
