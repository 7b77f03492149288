"""Both sweeps, on every instruction set and any number of threads, give the plain answer."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings as hypothesis_settings

import barwise_native as native
from barwise_native import matrices
from native import plain

MEASURES = {
    "dtw": ("dtw", {}),
    "dtw absolute": ("dtw", {"cost": "absolute"}),
    "lcss": ("lcss", {"epsilon": 0.8}),
    "lcss local": ("lcss", {"epsilon": 0.8, "local": True}),
    "gak": ("gak", {"sigma": 1.5}),
}
every_measure = pytest.mark.parametrize(("name", "options"), MEASURES.values(), ids=MEASURES)


def on_every_path(function, *series, **options):
    """The result, which must be the same to the last bit on each instruction set."""
    results = []
    for instruction_set in native.instruction_sets():
        with native.use_instruction_set(instruction_set):
            results.append(getattr(native, function)(*series, **options))
    assert all(np.array_equal(result, results[0]) for result in results)
    return results[0]


def one_by_one(name, X, Y, **options):
    return np.array([[getattr(native, name)(x, y, **options) for y in Y] for x in X])


def assert_plain(name, x, y, **options):
    expected = getattr(plain, name)(x, y, **options)
    if name == "gak":
        expected = pytest.approx(expected, rel=1e-9, abs=1e-300)
    by_diagonals = on_every_path(name, x, y, **options)
    assert by_diagonals == expected
    assert (on_every_path(f"{name}_matrix", [x], [y] * 5, **options) == by_diagonals).all()


@every_measure
@pytest.mark.parametrize("channels", [1, 2])
def test_short_lengths_with_every_band(name, options, channels):
    random = np.random.default_rng(0)
    for n, m in product([1, 2, 3, 4, 5, 7, 8, 9, 18], repeat=2):
        x, y = random.normal(size=(n, channels)), random.normal(size=(m, channels))
        for band in [None, *range(min(n, m) + 1)]:
            assert_plain(name, x, y, band=band, **options)


@every_measure
@hypothesis_settings(max_examples=30)
@given(pair=plain.pairs(longest=30), band=plain.bands)
def test_any_pair(name, options, pair, band):
    assert_plain(name, *pair, band=band, **options)


@every_measure
def test_every_remainder_of_the_lane_count(name, options):
    X = np.random.default_rng(1).normal(size=(35, 6))
    expected = one_by_one(name, X, X, band=2, **options)
    for count in range(1, len(X) + 1):
        for rows, columns in [(count, None), (2, count), (count, 2), (count, 1)]:
            Y = X[:columns] if columns else None
            matrix = on_every_path(f"{name}_matrix", X[:rows], Y, band=2, **options)
            assert np.array_equal(matrix, expected[:rows, : columns or rows])


@every_measure
@pytest.mark.parametrize("threads", [None, 1, 2, 7])
def test_unequal_lengths_in_many_blocks(name, options, threads, monkeypatch):
    monkeypatch.setattr(matrices, "_BLOCK_WORK", 5000)
    random = np.random.default_rng(2)
    lengths = random.permutation([5] * 21 + [8] * 14 + [1, 2, 3, 9, 9, 20])
    X = [random.normal(size=(length, 2)) for length in lengths]
    even = random.normal(size=(3, 7, 2))
    for A, B in [(X, None), (X, X[:9]), (even, X), (X, even)]:
        matrix = on_every_path(f"{name}_matrix", A, B, band=3, threads=threads, **options)
        assert np.array_equal(matrix, one_by_one(name, A, A if B is None else B, band=3, **options))


def test_the_instruction_sets_are_those_that_numpy_finds():
    found = np._core._multiarray_umath.__cpu_features__
    expected = ["avx512"] * found["AVX512F"] + ["avx2"] * (found["AVX2"] and found["FMA3"])
    assert native.instruction_sets() == [*expected, "baseline"]


def test_the_path_is_the_same_among_many_ties():
    x, y = np.random.default_rng(3).integers(0, 3, size=(2, 40))
    answers = []
    for instruction_set in native.instruction_sets():
        with native.use_instruction_set(instruction_set):
            answers.append(native.dtw_path(x, y[:33], band=9))
    assert all(answer == answers[0] for answer in answers)
    assert answers[0][1] == plain.dtw(x, y[:33], band=9)
