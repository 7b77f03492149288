"""The command line, from start-up to the written report."""

import contextlib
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
