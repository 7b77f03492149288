"""Leaks by way of caches and side files."""

import textwrap
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import barwise as bw
from barwise.cli import app
from barwise.config.registry import Registry
from barwise.lookahead.features import checked_features
from barwise.testing import check
from helpers import random_walk

BARS = random_walk(300, 2)
HEAD = """
import functools, types
from pathlib import Path
import numpy as np
import barwise as bw

def compute(bars):
    return np.roll(bars.close, SHIFT, axis=0) * (np.arange(len(bars)) > 0)[:, None] > bars.close

class Mine(bw.Strategy):
    def features(self, bars):
        return {"up": cached(bars)}

    def on_bar(self, market, account):
        account.target(market["up"][-1] / 2)
"""
CACHES = {
    "dict": """
        CACHE = {}
        def cached(bars):
            if bars.symbols not in CACHE:
                CACHE[bars.symbols] = compute(bars)
            return CACHE[bars.symbols]
    """,
    "cut to length": """
        CACHE = {"inner": {}}
        def cached(bars):
            return CACHE["inner"].setdefault(0, compute(bars))[: len(bars)]
    """,
    "by length": """
        CACHE = {}
        def cached(bars):
            return CACHE.setdefault(len(bars), compute(bars))
    """,
    "global": """
        KEPT = None
        def cached(bars):
            global KEPT
            KEPT = compute(bars) if KEPT is None else KEPT
            return KEPT[: len(bars)]
    """,
    "default argument": """
        def cached(bars, kept=[]):
            kept.append(compute(bars))
            return kept[0][: len(bars)]
    """,
    "closure": """
        def memoized(function):
            kept = {}
            return lambda bars: kept.setdefault(bars.shape, function(bars))
        cached = memoized(compute)
    """,
    "class attribute": """
        def cached(bars):
            if not hasattr(Mine, "kept"):
                Mine.kept = compute(bars)
            return Mine.kept[: len(bars)]
    """,
    "object": """
        STORE = types.SimpleNamespace(kept=None)
        def cached(bars):
            STORE.kept = compute(bars) if STORE.kept is None else STORE.kept
            return STORE.kept[: len(bars)]
    """,
    "functools": """
        LATEST = {}
        @functools.cache
        def of_shape(shape):
            return compute(LATEST["bars"])
        def cached(bars):
            LATEST["bars"] = bars
            return of_shape(bars.shape)
    """,
    "sibling module": """
        import kept_elsewhere
        def cached(bars):
            return kept_elsewhere.CACHE.setdefault(bars.shape, compute(bars))
    """,
}


def run(folder, source, bars=BARS, **parameters):
    (folder / "mine.py").write_text(source)
    (folder / "kept_elsewhere.py").write_text("CACHE = {}")
    mine = {"use": f"{folder}/mine.py:Mine"} | parameters
    return bw.run({"data": bars, "strategies": {"one": mine, "two": mine}})


@pytest.mark.parametrize("cache", CACHES)
def test_a_leak_in_a_cache_is_refused(tmp_path, cache):
    with pytest.raises(bw.LookAheadError, match="feature 'up'"):
        run(tmp_path, f"SHIFT = -1{HEAD}{textwrap.dedent(CACHES[cache])}")


@pytest.mark.parametrize("cache", CACHES)
def test_a_cache_of_causal_features_does_no_harm(tmp_path, cache):
    plain = run(tmp_path, f"SHIFT = 1{HEAD}cached = compute")
    cached = run(tmp_path, f"SHIFT = 1{HEAD}{textwrap.dedent(CACHES[cache])}")
    assert cached["two"].metrics == plain["two"].metrics


@pytest.mark.parametrize("cache", CACHES)
def test_a_cache_that_only_a_later_trial_fills_is_found_by_the_quick_check(tmp_path, cache):
    head = HEAD.replace("cached(bars)}", "cached(bars) if self.leaks else bars.close > 100}")
    head = head.replace("(bw.Strategy):", "(bw.Strategy):\n    leaks: bool = False")
    (tmp_path / "mine.py").write_text(f"SHIFT = -1{head}{textwrap.dedent(CACHES[cache])}")
    (tmp_path / "kept_elsewhere.py").write_text("CACHE = {}")
    registry = Registry(tmp_path)
    for leaks in (False, False, False, True):
        strategy = registry.make("strategy", {"use": "mine.py:Mine", "leaks": leaks})
        with pytest.raises(bw.LookAheadError) if leaks else nullcontext():
            checked_features(strategy, BARS, "mine", thorough=False)


def test_a_cache_that_is_made_between_two_trials_is_found():
    shelf = {"cache": None}

    class Leaky(bw.Strategy):
        def features(self, bars):
            if shelf["cache"] is None:
                return {"next": bars.close}
            return {"next": shelf["cache"].setdefault(0, np.roll(bars.close, -1, 0))[: len(bars)]}

    for _ in range(3):
        checked_features(Leaky(), BARS, "leaky", thorough=False)
    shelf["cache"] = {}
    with pytest.raises(bw.LookAheadError):
        checked_features(Leaky(), BARS, "leaky", thorough=False)


def test_a_refusal_is_not_forgotten_on_the_second_try():
    cache = {}

    class Leaky(bw.Strategy):
        def features(self, bars):
            return cache.setdefault(0, {"next": np.roll(bars.close, -1)})

    for _ in range(2):
        with pytest.raises(bw.LookAheadError):
            bw.simulate(Leaky(), BARS)


FUTURE = (np.roll(BARS.close, -2, axis=0) > np.roll(BARS.open, -1, axis=0)) / 2
SIDE_FILES = {
    "path": ("file: Path = Path()", "np.load(self.file)", {"file": "weights.npy"}),
    "text": ("file: str = ''", "np.load(self.file)", {"file": "weights.npy"}),
    "in the code": ("", "np.load('weights.npy')", {}),
    "beside the code": ("", "np.load(Path(__file__).with_name('weights.npy'))", {}),
    "at import": ("table = np.load('weights.npy')", "self.table", {}),
}


@pytest.mark.parametrize("kind", SIDE_FILES)
def test_weights_from_a_file_are_not_called_ok(tmp_path, monkeypatch, kind):
    field, load, parameters = SIDE_FILES[kind]
    monkeypatch.chdir(tmp_path)
    np.save("weights.npy", FUTURE)
    BARS.to_frame().to_parquet("prices.parquet")
    (tmp_path / "mine.py").write_text(
        f"from pathlib import Path\nimport numpy as np, barwise as bw\n"
        f"class Mine(bw.Strategy):\n    {field}\n"
        f"    def on_start(self, market, account):\n        self.weights = {load}\n"
        f"    def on_bar(self, market, account):\n"
        f"        account.target(self.weights[len(market) - 1])\n"
    )
    mine = {"use": "mine.py:Mine"} | parameters
    (tmp_path / "run.yaml").write_text(f"data: {{path: prices.parquet}}\nstrategies: {{m: {mine}}}")
    output = CliRunner().invoke(app, ["check", "run.yaml"]).stdout
    assert "unsure  orders and forecasts use no later bar" in output
    assert "which may know the future" in output
    verdict = bw.run("run.yaml").verdicts["m"]
    assert "cannot be checked for look-ahead" in verdict.cautions[-1]


def test_a_table_given_in_python_is_doubted_too():
    class Given(bw.Strategy):
        def __init__(self, table):
            self.table = table

        def on_bar(self, market, account):
            account.target(self.table.iloc[len(market) - 1].to_numpy())

    with pytest.warns(UserWarning, match="a table of 300 rows in self.table"):
        check(Given(pd.DataFrame(FUTURE)), BARS)


@pytest.mark.parametrize(
    ("shape", "start"), [((5000, 20), None), ((5000, 20), "2012"), ((750, 4), None)]
)
def test_the_audit_computes_features_as_often_as_about_five_runs(shape, start):
    rows = []

    class Trend(bw.Strategy):
        schedule = "weekly"

        def features(self, bars):
            rows.append(len(bars))
            return {"up": bars.close > bw.sma(bars.close, 20)}

        def on_bar(self, market, account):
            account.target(market["up"][-1] / shape[1])

    bw.simulate(Trend(), random_walk(*shape), start=start)
    calls, total = len(rows), sum(rows)
    rows.clear()
    check(Trend(), random_walk(*shape), start=start)
    assert len(rows) <= 5 * calls and sum(rows) <= 5 * total
