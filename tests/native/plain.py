"""The measures in plain Python, straight from their definitions, and series to try them on."""

import math
from collections import defaultdict

import numpy as np
from hypothesis import strategies as st

bands = st.none() | st.integers(0, 12)
costs = st.sampled_from(["squared", "absolute"])


@st.composite
def pairs(draw, longest=12):
    """Two series with the same channels. Small whole numbers make ties likely."""
    channels = draw(st.integers(1, 3))
    value = st.integers(-2, 2).map(float) | st.floats(-100, 100, width=32)
    series = st.lists(st.tuples(*[value] * channels), min_size=1, max_size=longest)
    return np.array(draw(series)), np.array(draw(series))


def squared_distances(x, y):
    x, y = np.reshape(x, (len(x), 1, -1)), np.reshape(y, (1, len(y), -1))
    return ((x - y) ** 2).sum(axis=2).tolist()


def cells(n, m, band):
    """The cells of the band, row by row."""
    band = n + m if band is None else band
    least, most = -band - max(n - m, 0), band + max(m - n, 0)
    return [(i, j) for i in range(n) for j in range(max(i + least, 0), min(i + most + 1, m))]


def paths(n, m, band=None):
    """Every warping path."""
    ending = defaultdict(list, {(-1, -1): [[]]})
    for i, j in cells(n, m, band):
        before = ending[i - 1, j - 1] + ending[i - 1, j] + ending[i, j - 1]
        ending[i, j] = [[*path, (i, j)] for path in before]
    return ending[n - 1, m - 1]


def path_cost(path, squared, cost):
    if cost == "squared":
        return math.sqrt(sum(squared[i][j] for i, j in path))
    return sum(math.sqrt(squared[i][j]) for i, j in path)


def dtw(x, y, band=None, cost="squared"):
    squared = squared_distances(x, y)
    table = defaultdict(lambda: math.inf, {(-1, -1): 0.0})
    for i, j in cells(len(x), len(y), band):
        step = squared[i][j] if cost == "squared" else math.sqrt(squared[i][j])
        table[i, j] = step + min(table[i - 1, j - 1], table[i - 1, j], table[i, j - 1])
    return math.sqrt(table[i, j]) if cost == "squared" else table[i, j]


def lcss(x, y, epsilon, band=None, local=False):
    """Fills the whole table: here the band only limits which points may match."""
    squared, allowed = squared_distances(x, y), set(cells(len(x), len(y), band))
    table = defaultdict(int)
    for i, j in cells(len(x), len(y), None):
        if (i, j) in allowed and squared[i][j] <= epsilon * epsilon:
            table[i, j] = table[i - 1, j - 1] + 1
        if not local:
            table[i, j] = max(table[i, j], table[i - 1, j], table[i, j - 1])
        elif (i, j) in allowed:
            before = max(table[i - 1, j - 1], table[i - 1, j], table[i, j - 1])
            table[i, j] = max(table[i, j], before - 1)
    return max(table.values()) / min(len(x), len(y))


def log_gak(x, y, sigma, band):
    squared = squared_distances(x, y)
    table = defaultdict(lambda: -math.inf, {(-1, -1): 0.0})
    for i, j in cells(len(x), len(y), band):
        weight = 1 if band is None else 1 - abs(i - j) / (band + 1)
        before = table[i - 1, j - 1], table[i - 1, j], table[i, j - 1]
        if weight > 0:
            log_e, top = math.log(weight) - squared[i][j] / (2 * sigma**2), max(before)
            total = sum(math.exp(each - top) for each in before)
            table[i, j] = top + math.log(total / (2 - math.exp(log_e))) + log_e
    return table[i, j]


def gak(x, y, sigma, band=None):
    own = log_gak(x, x, sigma, band) + log_gak(y, y, sigma, band)
    return math.exp(log_gak(x, y, sigma, band) - own / 2)
