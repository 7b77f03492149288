"""The command line, from start-up to the written report."""

import contextlib
import json
import tempfile
from pathlib import Path

from barwise.cli import app

HERE = Path(__file__).parent
QUICK_START = str(HERE.parents[1] / "strategies" / "quickstart.yaml")


def command(words, **overrides):
    def work():
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            sets = [f"--set={key}={value}" for key, value in overrides.items()]
            return app([*words, *sets], standalone_mode=False) or 0

    return work


def quick_start(**overrides):
    return command(["run", QUICK_START], **overrides)


def large_run(strategy, source, **size):
    data = {"source": f"{HERE}/sources.py:{source}", **size}
    strategies = {"mine": {"use": f"{HERE}/barwise_engine.py:{strategy}"}}
    return quick_start(data=data, strategies=strategies, start="null", end="null", cash=1e8)


def sweep(pairs, walk_forward=None):
    """The built-in crossover on twenty years of one symbol, with the verdict and the report."""
    from workloads import FEE, GRIDS  # not above, or --help would wait for NumPy

    fasts, slows = GRIDS[pairs]
    grid = {"strategies.sma_crossover.fast": fasts, "strategies.sma_crossover.slow": slows}
    keys = {
        "data": {"source": f"{HERE}/sources.py:Panel", "days": 5040, "symbols": 1},
        "commission": {"rate": FEE},
        "strategies": {"sma_crossover": {}},
        "sweep": grid | {"walk_forward": walk_forward},
    }

    def work():
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "run.yaml")).write_text(json.dumps(keys))
            return command(["sweep", str(file)])()

    return work
