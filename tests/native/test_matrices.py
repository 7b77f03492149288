import os
import sys
import threading

import numpy as np
import pytest

from barwise_native import dtw_matrix, matrices
from barwise_native.library import ffi, lib


@pytest.mark.parametrize(
    ("limit", "expected"), [("", 6), ("1", 1), ("4,2", 4), ("64", 6), ("0", 6), ("many", 6)]
)
def test_default_threads_respect_affinity_and_omp_num_threads(monkeypatch, limit, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(6)), raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    assert matrices.default_threads() == expected


@pytest.mark.parametrize(("rows", "expected"), [(20, 0), (300, 1)])
def test_only_a_large_job_starts_threads(monkeypatch, rows, expected):
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda self: started.append(start(self)))
    monkeypatch.setattr(matrices, "default_threads", lambda: 2)
    dtw_matrix(np.zeros((rows, 20)), np.zeros((300, 20)))
    assert len(started) == expected


def test_ctrl_c_stops_the_other_threads():
    done = []

    def block(index):
        if threading.current_thread() is caller:
            raise KeyboardInterrupt
        done.append(threading.Event().wait(0.01))
        return True

    caller = threading.current_thread()
    with pytest.raises(KeyboardInterrupt):
        matrices._share(block, 1000, threads=2)
    assert len(done) < 1000


@pytest.mark.skipif(sys.platform == "win32", reason="the file would take its full size")
def test_indices_pass_two_to_the_31(tmp_path):
    """The last corner of a matrix of 20 GB, in a file that is otherwise a hole."""
    size, corner = 50_000, 49_980
    out = np.memmap(tmp_path / "matrix", dtype=float, mode="w+", shape=(size, size))
    (tmp_path / "matrix").unlink()
    values, starts = np.arange(float(size)), np.arange(size + 1)
    pointers = ffi.from_buffer("double[]", values), ffi.from_buffer("int64_t[]", starts)
    batch = ffi.new("Batch *", (*pointers, 1, ffi.NULL))
    matrix = ffi.new("Matrix *", (ffi.from_buffer("double[]", out), size, 1, True))
    measure = ffi.new("Measure *", (lib.BASELINE, lib.DTW_SQUARED, 0, -1))
    assert lib.bw_block(measure, batch, batch, matrix, corner, size, corner, size)
    assert np.array_equal(out[corner:, corner:], abs(values[corner:, None] - values[corner:]))
