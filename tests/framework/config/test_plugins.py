from dataclasses import dataclass, field
from pathlib import Path

import pytest

import barwise as bw
from barwise.config.parameters import build

BUYER = """
from __future__ import annotations
from dataclasses import dataclass
import barwise as bw
from sizes import SIZE

@dataclass
class Buyer(bw.Strategy):
    times: int = 1

    def on_start(self, market, account):
        account.order("A", SIZE * self.times)
"""
USE_BUYER = "strategies: {mine: {use: 'buyer.py:Buyer', times: 2}}"


def test_a_file_plugin_imports_its_sibling_and_every_run_sees_the_code_of_today(
    tmp_path, write_run
):
    (tmp_path / "buyer.py").write_text(BUYER)
    for size in (3, 4):
        (tmp_path / "sizes.py").write_text(f"SIZE = {size}")
        assert bw.run(write_run(USE_BUYER))["mine"].fills.units.tolist() == [2 * size]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (BUYER, r'buyer.py", line 5(.|\n)*No module named .sizes'),
        ("\ndef broken(:", r'buyer.py", line 2(.|\n)*SyntaxError'),
        ("class Buyers: ...", "Did you mean 'Buyers'"),
        ("class Buyer: ...", "Subclass barwise.Strategy"),
        (None, "there is no file"),
    ],
    ids=range(5),
)
def test_a_file_that_does_not_load(tmp_path, write_run, source, words):
    if source:
        (tmp_path / "buyer.py").write_text(source)
    with pytest.raises(bw.BarwiseError, match=words):
        bw.run(write_run(USE_BUYER))


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(name, source):
        site = tmp_path / name
        (site / f"{name}-1.dist-info").mkdir(parents=True)
        (site / f"{name}-1.dist-info/METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (site / f"{name}-1.dist-info/entry_points.txt").write_text(f"[barwise]\n{name} = {name}\n")
        (site / f"{name}.py").write_text(f"import barwise as bw\n{source}")
        monkeypatch.syspath_prepend(site)

    return install


@pytest.mark.parametrize(
    ("name", "source", "words"),
    [
        ("bad_import", "import not_there", 'bad_import.py", line 2'),
        ("bad_hook", "@bw.hookimpl\ndef barwise_strategys(): ...", "barwise_strategys"),
        ("bad_reply", "@bw.hookimpl\ndef barwise_strategies(): return [1]", "bad_reply"),
    ],
)
def test_a_broken_plugin_stops_only_the_runs_that_need_it(install, write_run, name, source, words):
    install(name, source)
    assert list(bw.run(write_run("")).results) == ["naive"]
    with pytest.raises(bw.BarwiseError, match=words):
        bw.run(write_run("strategies: {theirs: {}}"))


def test_a_name_registered_twice_is_an_error_that_names_both(install, write_run):
    for name in ("one_twin", "other_twin"):
        install(name, "@bw.hookimpl\ndef barwise_strategies(): return {'twin': bw.Strategy}")
    assert list(bw.run(write_run("")).results) == ["naive"]
    with pytest.raises(bw.BarwiseError, match="'one_twin' and 'other_twin'"):
        bw.run(write_run("strategies: {twin: {}}"))


@dataclass
class Fields(bw.Strategy):
    copy: int
    table: Path = Path("table.csv")
    names: list[str] = field(default_factory=list)
    state: int = field(default=0, init=False)

    def __post_init__(self):
        if self.copy < 0:
            raise ValueError("copy must not be negative")


class Plain(bw.Strategy):
    depth: int = 1

    def __init__(self, width: float = 1.0):
        self.width = width


def test_fields_arguments_and_typed_attributes_are_all_parameters():
    made = build(Fields, {"copy": "2", "table": "t.csv", "schedule": "weekly"}, Path("/runs"))
    assert (made.copy, made.table, made.schedule) == (2, Path("/runs/t.csv"), "weekly")
    made = build(Plain, {"depth": "3", "width": "1e3"}, Path())
    assert (made.depth, made.width) == (3, 1000)


@pytest.mark.parametrize(
    ("given", "words"),
    [({}, "copy: this key is required"), ({"copy": -1}, "negative"), ({"state": 1}, "unknown key")],
)
def test_bad_parameters(given, words):
    with pytest.raises(bw.SettingError, match=words):
        build(Fields, given, Path())


def test_a_default_that_python_would_ignore_is_refused():
    @dataclass
    class Slow(bw.Strategy):
        window: int = 50

    class Fast(Slow):
        window = 5

    bars = bw.Bars(["2024-01-01"], ["A"], [1])
    with pytest.raises(bw.PluginError, match="Fast sets window = 5"):
        bw.simulate(Fast(), bars)
    assert bw.simulate(Fast(window=7), bars).strategy.window == 7


def test_a_constructor_sees_the_typed_attributes_that_were_given():
    class Derived(bw.Strategy):
        fast: int = 5

        def __init__(self):
            self.slow, self.schedule = 4 * self.fast, "weekly"

    made = build(Derived, {"fast": 10, "schedule": "monthly"}, Path())
    assert (made.fast, made.slow, made.schedule) == (10, 40, "monthly")


@pytest.mark.parametrize(("key", "words"), [("fast", "`fast: int = 5`"), ("slow", "@dataclass")])
def test_an_attribute_that_is_no_parameter_says_how_to_become_one(key, words):
    class Ported(bw.Strategy):
        fast = 5
        slow: int

    with pytest.raises(bw.SettingError, match=words):
        build(Ported, {key: 3}, Path())
