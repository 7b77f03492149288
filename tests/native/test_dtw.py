import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given

from barwise_native import dtw, dtw_matrix, dtw_path
from native import plain


def test_the_value_in_tslearns_documentation():
    assert dtw([1, 2, 2, 3], [2, 3, 4, 5]) == pytest.approx(2.449490, abs=5e-7)


def test_the_two_costs():
    assert dtw([0, 0], [3, 4]) == 5
    assert dtw([0, 0], [3, 4], cost="absolute") == 7


def test_points_with_channels_are_a_euclidean_distance_apart():
    x, y = [[0, 0], [0, 0]], [[3, 4], [5, 12]]
    assert dtw(x, y) == math.sqrt(25 + 169)
    assert dtw(x, y, cost="absolute") == 5 + 13


@pytest.mark.parametrize(
    ("band", "expected"), [(0, math.sqrt(2)), (1, 0), (99, 0), (10**30, 0), (None, 0)]
)
def test_the_band_is_the_largest_shift(band, expected):
    assert dtw([0, 1, 0, 0], [0, 0, 1, 0], band) == expected


def test_a_difference_in_length_widens_the_band():
    assert dtw([0, 1], [0, 0, 0, 0, 1], band=1) == dtw([0, 0, 0, 0, 1], [0, 1], band=1) == 0


def test_the_band_widens_only_towards_the_longer_series():
    x, y = [0, 0, 1], [0, 1, 1, 1]  # a perfect match must pair x[1] with y[0]
    assert (dtw(x, y, band=0), dtw(x, y, band=1)) == (1, 0)


def test_a_path_by_hand():
    assert dtw_path([1, 2, 3], [1, 2, 2, 4]) == ([(0, 0), (1, 1), (1, 2), (2, 3)], 1)


def test_a_matrix_has_a_row_for_each_of_x():
    assert dtw_matrix([[0], [1], [5]], [[1], [3]]).tolist() == [[1, 3], [0, 2], [4, 2]]


@given(plain.pairs(longest=25), plain.bands, plain.costs)
def test_the_path_is_a_warping_path_that_costs_the_distance(pair, band, cost):
    x, y = pair
    path, distance = dtw_path(x, y, band, cost)
    assert (path[0], path[-1]) == ((0, 0), (len(x) - 1, len(y) - 1))
    assert all(i <= k and j <= m and (i, j) != (k, m) for (i, j), (k, m) in pairwise(path))
    assert [set(used) for used in zip(*path, strict=True)] == [set(range(len(s))) for s in pair]
    assert set(path) <= set(plain.cells(len(x), len(y), band))
    assert distance == dtw(x, y, band, cost)
    assert distance == pytest.approx(plain.path_cost(path, plain.squared_distances(x, y), cost))


@given(plain.pairs(longest=6), plain.bands, plain.costs)
def test_no_path_is_cheaper(pair, band, cost):
    x, y = pair
    squared = plain.squared_distances(x, y)
    costs = [plain.path_cost(path, squared, cost) for path in plain.paths(len(x), len(y), band)]
    assert dtw(x, y, band, cost) == pytest.approx(min(costs))


@given(plain.pairs(), plain.bands, plain.costs)
def test_symmetry(pair, band, cost):
    x, y = pair
    assert dtw(x, y, band, cost) == dtw(y, x, band, cost)
    assert dtw(x, x, band, cost) == 0


@given(plain.pairs(), plain.costs)
def test_a_wider_band_never_costs_more(pair, cost):
    distances = [dtw(*pair, band, cost) for band in [*range(12), None]]
    assert distances == sorted(distances, reverse=True)


def test_a_banded_path_through_long_series_needs_little_memory():
    x = np.random.default_rng(0).normal(size=200_000)
    path, distance = dtw_path(x, np.insert(x, 1000, x[1000]), band=2)
    assert distance == 0
    assert path[999:1003] == [(999, 999), (1000, 1000), (1000, 1001), (1001, 1002)]
