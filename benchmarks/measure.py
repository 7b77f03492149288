"""Time one job of one contestant, in that contestant's environment, and print JSON.

A job is a function in contestants/. It prepares its input and returns the work to be timed, which
returns a number by which the answers are compared.

    python measure.py MODULE JOB ARGUMENTS_AS_JSON [once]
"""

import importlib
import json
import sys
import time

SECONDS = 3  # of repeats, after a first call that warms caches and compiles
MAX_REPEATS = 1000


def peak_megabytes():
    # Not getrusage: on Linux that starts from the size of the process that launched this one.
    with open("/proc/self/status") as status:  # noqa: PTH123 (pathlib would add to start-up)
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024


def main(module, job, arguments, once=None):
    work = getattr(importlib.import_module(f"contestants.{module}"), job)(**json.loads(arguments))
    start = time.perf_counter()
    answer = float(work())
    times = [time.perf_counter() - start]
    megabytes = peak_megabytes() if sys.platform == "linux" else None
    while not once and len(times) < MAX_REPEATS and (len(times) < 2 or sum(times[1:]) < SECONDS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    print(json.dumps({"seconds": min(times), "answer": answer, "megabytes": megabytes}))


if __name__ == "__main__":
    main(*sys.argv[1:])
