from itertools import product

from hypothesis import given

from barwise_native import lcss
from native import plain


def test_the_value_in_tslearns_documentation():
    assert lcss([1, 2, 3], [-2, 5, 7], epsilon=3) == 2 / 3


def test_points_match_up_to_a_euclidean_distance_of_epsilon():
    assert lcss([[0, 0]], [[3, 4]], epsilon=5) == 1
    assert lcss([[0, 0]], [[3, 4]], epsilon=4.99) == 0


def test_the_band_limits_which_points_may_match():
    x, y = [1, 2, 3, 4], [0, 0, 1, 2]
    assert [lcss(x, y, 0, band) for band in (0, 1, 2)] == [0, 0, 0.5]


def test_local_counts_only_the_best_stretch():
    x, y = [1, 0, 0, 0, 2, 3], [1, 9, 9, 9, 2, 3]
    assert (lcss(x, y, 0), lcss(x, y, 0, local=True)) == (3 / 6, 2 / 6)


def test_local_pays_one_match_for_a_mismatch_or_a_skipped_point():
    assert lcss([1, 2, 0, 3, 4], [1, 2, 9, 3, 4], 0, local=True) == 3 / 5
    assert lcss([1, 2, 3, 4], [1, 2, 9, 3, 4], 0, local=True) == 3 / 4


@given(plain.pairs(longest=4))
def test_local_is_the_best_of_all_alignments_of_all_stretches(pair):
    x, y = pair
    squared = plain.squared_distances(x, y)

    def best_from(i, j):
        if i == len(x) or j == len(y):
            return 0
        paired = best_from(i + 1, j + 1) + (1 if squared[i][j] <= 4 else -1)
        return max(0, paired, best_from(i + 1, j) - 1, best_from(i, j + 1) - 1)

    best = max(best_from(i, j) for i, j in product(range(len(x)), range(len(y))))
    assert lcss(x, y, 2, local=True) == best / min(len(x), len(y))


@given(plain.pairs(), plain.bands)
def test_symmetry_and_range(pair, band):
    x, y = pair
    whole, local = lcss(x, y, 2, band), lcss(x, y, 2, band, local=True)
    assert (whole, local) == (lcss(y, x, 2, band), lcss(y, x, 2, band, local=True))
    assert 0 <= local <= whole <= lcss(x, x, 0, band, local=True) == 1
