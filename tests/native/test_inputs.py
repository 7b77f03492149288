import re
import subprocess
import sys

import numpy as np
import pytest

import barwise as bw
from barwise_native import dtw, dtw_matrix, dtw_path, gak, lcss, use_instruction_set

X = np.random.default_rng(0).integers(-9, 9, size=(20, 7, 2)).astype(float)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


LAYOUTS = {
    "strided": lambda array: np.repeat(array, 2, axis=1)[:, ::2],
    "backwards": lambda array: array[::-1, ::-1].copy()[::-1, ::-1],
    "fortran": np.asfortranarray,
    "float32": lambda array: array.astype(np.float32),
    "integer": lambda array: array.astype(np.int16),
    "big-endian": lambda array: array.astype(">f8"),
    "objects": lambda array: array.astype(object),
    "read-only": read_only,
    "lists": np.ndarray.tolist,
    "array of arrays": lambda array: np.fromiter(array, dtype=object),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_the_layout_does_not_matter(layout):
    other = layout(X)
    assert np.array_equal(dtw_matrix(other), dtw_matrix(X))
    assert dtw_path(other[0], other[1]) == dtw_path(X[0], X[1])


def test_one_channel_may_have_an_axis_or_not():
    assert dtw([[0], [0]], [3, 4]) == dtw_matrix([[[0], [0]]], [[3, 4]]).item() == 5


MISTAKES = {
    "y[1] is nan": lambda: dtw([1], [1, np.nan]),
    "x[0, 1] is -inf": lambda: dtw_path([[1, -np.inf]], [[1, 2]]),
    "Y[1, 0] is inf": lambda: dtw_matrix([[1]], [[1], [np.inf]]),
    "X[1][1] is nan": lambda: dtw_matrix([[1], [1, None]]),
    "x is empty": lambda: dtw([], [1]),
    "X is empty": lambda: dtw_matrix(np.empty((0, 5))),
    "X[1] is empty": lambda: dtw_matrix([[1], []]),
    "x has shape ()": lambda: dtw(1, [1]),
    "y has shape (20, 7, 2)": lambda: dtw([1], X),
    "X has shape (2,)": lambda: dtw_matrix([1, 2]),
    "x must be an array of real numbers": lambda: dtw(["1"], [1]),
    "y must be an array of real numbers": lambda: dtw([1], [1j]),
    "x has 2 channel(s) and y has 1": lambda: dtw(X[0], [1, 2]),
    "X has 2 channel(s) and Y has 1": lambda: dtw_matrix(X, [[1, 2]]),
    "X[0] has 2 channel(s) and X[1] has 1": lambda: dtw_matrix([X[0], [1, 2]]),
    "band is -1": lambda: dtw([1], [1], band=-1),
    "band is 0.1": lambda: dtw([1], [1], band=0.1),
    "threads is 0": lambda: dtw_matrix(X, threads=0),
    "cost is 'cosine'": lambda: dtw([1], [1], cost="cosine"),
    "epsilon is -1": lambda: lcss([1], [1], epsilon=-1),
    "sigma is 0": lambda: gak([1], [1], sigma=0),
    "sigma is nan": lambda: gak([1], [1], sigma=np.nan),
    "cannot run 'mmx'": lambda: use_instruction_set("mmx").__enter__(),
    "overflows": lambda: dtw_path([1e200, 0], [0, 0, 0]),
    "needs 32,000.0 GB": lambda: dtw_matrix(np.zeros((2_000_000, 1))),
    "3,000,000 x 3,000,000 points needs": lambda: dtw_path(*np.zeros((2, 3_000_000))),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    with pytest.raises(bw.BarwiseError, match=re.escape(message)):
        MISTAKES[message]()


def test_a_missing_library_says_how_to_rebuild_it():
    code = "import sys; sys.modules['barwise_native._dtw'] = None; import barwise_native"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "uv sync --reinstall-package barwise" in run.stderr.splitlines()[-1]
