"""Repeating some work on all cores, if its first run shows that workers would save time."""

import contextlib
import pickle
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

WORTH_WORKERS_SECONDS = 4.0  # of work in sight; starting processes takes about one


def on_all_cores[Value](
    work: Callable[[int], Value], count: int, workers: int | None
) -> Iterator[Value]:
    """`work(0)`, `work(1)` and so on, in order. Little is done ahead of what is asked for."""
    import joblib

    from barwise.backtest.pickling import dumps

    begun = time.monotonic()
    yield work(0)
    done, workers = 1, min(workers or joblib.cpu_count(), count)
    if workers > 1 and (time.monotonic() - begun) * count / 2 > WORTH_WORKERS_SECONDS:
        # What cannot be sent to a worker, or fails there, is done here with the same result.
        with contextlib.suppress(Exception), joblib.Parallel(workers) as parallel:
            sent = np.frombuffer(dumps(work), np.uint8)  # joblib shares a large array as a file
            while done < count:
                numbers = range(done, min(done + workers, count))
                for value in parallel(joblib.delayed(_call)(sent, each) for each in numbers):
                    done += 1
                    yield value
    yield from map(work, range(done, count))


def _call(sent: Any, number: int) -> Any:
    return pickle.loads(sent)(number)
