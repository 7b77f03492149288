"""A matrix of all pairs, cut into blocks for threads to share.

The C code releases the GIL. Between blocks Python has control, so Ctrl-C stops a long job.
"""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from barwise.core.arrays import Floats
from barwise_native import inputs
from barwise_native.inputs import Batch, ManySeries
from barwise_native.library import ffi, lib

_PANEL = 16  # series: a multiple of every instruction set's lanes
_BLOCK_WORK = 4_000_000  # in cells of DTW; a thread takes about as long to start
_GAK_CELL_WORK = 10


def all_pairs(measure: Any, X: ManySeries, Y: ManySeries | None, threads: int | None) -> Floats:
    if threads is not None:
        threads = inputs.whole_number("threads", threads, least=1)
    x = inputs.as_batch("X", X)
    y = x if Y is None else inputs.as_batch("Y", Y)
    if x.channels != y.channels:
        raise inputs.unlike_channels("X", x.channels, "Y", y.channels)
    copies = 1 if x.places is None and y.places is None else 2
    inputs.require_memory(
        8 * x.size * y.size * copies,
        f"A matrix of {x.size:,} x {y.size:,}",
        "Compute it in parts.",
    )
    out = np.empty((x.size, y.size))
    if x.size <= y.size:  # the lanes are filled from the second batch
        _fill(measure, x, y, out, threads)
    else:
        _fill(measure, y, x, out.T, threads)
    if x.places is not None:
        out = out.take(x.places, axis=0)
    if y.places is not None:
        out = out.take(y.places, axis=1)
    return out


def _fill(measure: Any, x: Batch, y: Batch, out: Floats, threads: int | None) -> None:
    c_x = _CBatch(measure, x, threads)
    c_y = c_x if y is x else _CBatch(measure, y, threads)
    values = ffi.from_buffer("double[]", out.ravel("K"))
    c_out = ffi.new("Matrix *", (values, out.strides[0] // 8, out.strides[1] // 8, y is x))
    panels = _panels_in_a_block(measure, x, y)
    height, width = min(panels, x.size), _PANEL * max(panels // x.size, 1)
    down, across = -(-x.size // height), -(-y.size // width)

    def block(index: int) -> Any:
        j, i = index // down * width, index % down * height
        x_to, y_to = min(i + height, x.size), min(j + width, y.size)
        return lib.bw_block(measure, c_x.struct, c_y.struct, c_out, i, x_to, j, y_to)

    _share(block, down * across, threads)


class _CBatch:
    """A batch as C sees it. It holds on to the arrays that its struct points to."""

    def __init__(self, measure: Any, batch: Batch, threads: int | None) -> None:
        self.fields = (
            ffi.from_buffer("double[]", batch.values),
            ffi.from_buffer("int64_t[]", batch.starts),
            batch.channels,
            ffi.new("double[]", batch.size) if measure.kind == lib.GAK else ffi.NULL,
        )
        self.struct = ffi.new("Batch *", self.fields)
        if measure.kind == lib.GAK:
            step = _PANEL * _panels_in_a_block(measure, batch, batch)

            def block(index: int) -> Any:
                start = index * step
                return lib.bw_log_self(measure, self.struct, start, min(start + step, batch.size))

            _share(block, -(-batch.size // step), threads)


def _panels_in_a_block(measure: Any, x: Batch, y: Batch) -> int:
    """How many times one series can be aligned with a panel for a block's worth of work."""
    n, m = (batch.values.size // (batch.size * batch.channels) for batch in (x, y))
    row = m if measure.band < 0 else min(m, 2 * measure.band + 1 + abs(n - m))
    cell = x.channels + (_GAK_CELL_WORK if measure.kind == lib.GAK else 0)
    return max(_BLOCK_WORK // (_PANEL * n * row * cell), 1)


def _share(block: Callable[[int], bool], count: int, threads: int | None) -> None:
    """Run the blocks 0 to count - 1, each on whichever thread is free."""
    waiting = iter(range(count))

    def work() -> None:
        try:
            if not all(map(block, waiting)):
                raise inputs.out_of_memory()
        finally:
            deque(waiting, maxlen=0)  # after an error or Ctrl-C, leave the others nothing to do

    if threads is None:
        threads = 1 if count < 4 else default_threads()
    helpers = min(threads, count) - 1
    if not helpers:
        return work()
    with ThreadPoolExecutor(helpers) as pool:
        futures = [pool.submit(work) for _ in range(helpers)]
        work()
    for future in futures:
        future.result()
    return None


def default_threads() -> int:
    """The cores this process may use, but no more than OMP_NUM_THREADS."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(cores, int(limit) or cores) if limit.isdecimal() else cores
