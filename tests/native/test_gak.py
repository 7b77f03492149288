import math

import numpy as np
import pytest
from hypothesis import given

from barwise_native import gak, gak_matrix
from native import plain


def test_the_value_that_tslearn_gives():
    assert gak([1, 2, 2, 3], [1, 2, 3, 4], sigma=2) == pytest.approx(0.656297, abs=5e-7)


def test_single_points_give_the_local_kernel():
    gaps = np.linspace(0, 4, 500)
    e = np.exp(-(gaps**2) / 2)
    assert gak_matrix([[0]], gaps[:, None], sigma=1)[0] == pytest.approx(
        e / (2 - e), rel=1e-14, abs=0
    )


@given(plain.pairs(longest=4))
def test_it_is_the_sum_over_all_paths(pair):
    def total(x, y):
        e = np.exp(-np.array(plain.squared_distances(x, y)) / (2 * 30**2))
        local = e / (2 - e)
        return sum(math.prod(local[cell] for cell in path) for path in plain.paths(len(x), len(y)))

    x, y = pair
    expected = total(x, y) / math.sqrt(total(x, x) * total(y, y))
    assert gak(x, y, sigma=30) == pytest.approx(expected, rel=1e-10, abs=0)


@given(plain.pairs(), plain.bands)
def test_symmetry_and_range(pair, band):
    x, y = pair
    assert 0 <= gak(x, y, 20, band) == gak(y, x, 20, band) <= gak(x, x, 20, band) == 1


@pytest.mark.parametrize(("n", "m"), [(380, 390), (400, 420), (1500, 1700)])
def test_long_series_do_not_overflow(n, m):
    """Between flat series every path weighs 1, and the Delannoy numbers count the paths."""

    def log_paths(a, b):
        return math.log(sum(math.comb(a - 1, k) * math.comb(b - 1, k) << k for k in range(a)))

    expected = math.exp(log_paths(n, m) - (log_paths(n, n) + log_paths(m, m)) / 2)
    similarity = gak(np.zeros(n), np.zeros(m), sigma=1)
    assert similarity == pytest.approx(expected, rel=1e-10, abs=0)
    assert (gak_matrix(np.zeros((1, n)), np.zeros((3, m)), sigma=1) == similarity).all()


@pytest.mark.parametrize("length", [3, 40, 300])
def test_a_matrix_equals_its_pairs_all_the_way_down_to_underflow(length):
    x = np.arange(length) * 100.0  # so far apart that only the straight path counts
    for exponent in range(0, 800, 20):
        gap = math.sqrt(2 * exponent / length)
        e = math.exp(-(gap**2) / 2)
        similarity = gak(x, x + gap, sigma=1)
        assert similarity == pytest.approx((e / (2 - e)) ** length, rel=1e-8, abs=1e-320)
        assert (gak_matrix([x], [x + gap] * 3, sigma=1) == similarity).all()


@pytest.mark.parametrize("sigma", [1e-150, 1, 1e150])
def test_extreme_scales_stay_in_range(sigma):
    X = np.random.default_rng(0).normal(size=(5, 6)) * [[1e-300], [1], [1], [1e150], [1e300]]
    kernel = gak_matrix(X, sigma=sigma)
    assert ((kernel >= 0) & (kernel <= 1)).all()
    assert (kernel.diagonal() == 1).all()


@pytest.mark.parametrize("band", [None, 0, 1, 3])
@pytest.mark.parametrize("sigma", [0.5, 5, 50])
def test_the_kernel_is_positive_semi_definite(band, sigma):
    random = np.random.default_rng(0)
    X = [random.normal(size=length) for length in random.integers(4, 9, size=60)]
    assert np.linalg.eigvalsh(gak_matrix(X, sigma=sigma, band=band)).min() > -1e-12


def test_a_band_is_triangular_and_does_not_widen():
    # The corner cell beside the diagonal has e = 1/2, so its local kernel is 1/3.
    assert gak([0], [0, 0], sigma=1, band=1) == pytest.approx((1 / 3) / math.sqrt(1 + 2 / 3))
    assert gak([0], [0, 0, 0], sigma=1, band=1) == 0
