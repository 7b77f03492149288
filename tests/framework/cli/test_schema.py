import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from typer.testing import CliRunner

from barwise.cli import app
from barwise.cli.run_file_schema import run_file_schema
from barwise.config.document import Document
from barwise.config.runfile import RunFile

STRATEGIES = Path(__file__).parents[3] / "strategies"


@pytest.fixture(scope="module")
def schema():
    return run_file_schema()


def accepts(schema, text):
    keys = {"data": {"source": "sample"}} | Document(text, "test").data
    return Draft202012Validator(schema).is_valid(keys)


def test_it_is_a_schema_that_describes_parameters(schema):
    Draft202012Validator.check_schema(schema)
    assert "Bars in the fast average." in json.dumps(schema, allow_nan=False)


@pytest.mark.parametrize("path", sorted(STRATEGIES.rglob("*.yaml")), ids=lambda path: path.name)
def test_every_shipped_run_file_conforms(schema, path):
    Draft202012Validator(schema).validate(RunFile.read(path).keys)


@pytest.mark.parametrize(
    "text",
    [
        "data: sample",
        "data: {path: prices.csv, symbols: [7203, NO], resample: weekly}",
        "data: {source: 'mine.py:Source', anything: 1}",
        "start: 2013",
        "end: 2013-01-01 09:30",
        "commission: {rate: 1e-3}",
        "slippage: [{rate: 0.001}, impact, {use: spread, rate: 0.002}]",
        "benchmark: {source: sample, dataset: index}",
        "benchmark: SPY",
        "strategies: {'trend.py:Trend': {}}",
        "strategies: {tsdm: , sma_crossover: {fast: 5, allocator: equal}}",
        "strategies: {tsdm: {use: sma_crossover, fast: 5}}",
        "strategies: {mine: {use: 'trend.py:Trend', anything: 1}}",
        "strategies: {tsdm: {allocator: {use: capm, lookback: 100}}}",
    ],
)
def test_what_runs_is_accepted(schema, text):
    assert accepts(schema, text)


@pytest.mark.parametrize(
    "text",
    [
        "comission: {}",
        "commission: {rat: 0.001}",
        "cash: -1",
        "start: yesterday",
        "data: {source: file}",
        "data: {source: smaple}",
        "data: {source: sample, dataset: bonds}",
        "slippage: [{use: spread}]",
        "strategies: {sma_crossover: {fats: 5}}",
        "strategies: {mine: {use: sma_crossover, fast: 0}}",
        "strategies: {mine: {fast: 5}}",
        "strategies: {pairs_trade: {}}",
        "strategies: {tsdm: {allocator: {use: capm, lookbak: 100}}}",
    ],
)
def test_mistakes_are_flagged(schema, text):
    assert not accepts(schema, text)


def test_given_a_run_file_it_knows_that_file_s_plugins(write_run):
    path = write_run("strategies: {mine: {use: 'p.py:Mine'}}")
    path.with_name("p.py").write_text(
        "import dataclasses, typing, numpy, barwise as bw\n"
        "@dataclasses.dataclass\nclass Band:\n    width: int = 1\n"
        "class Mine(bw.Strategy):\n    band: Band | None = None\n"
        "    table: numpy.ndarray = numpy.ones(2)\n    rule: typing.Callable = max\n"
        "    cap: float = float('inf')\n"
    )
    printed = CliRunner().invoke(app, ["schema", str(path)]).stdout
    assert "Infinity" not in printed
    schema = json.loads(printed)
    assert accepts(schema, "strategies: {x: {use: 'p.py:Mine', band: {width: 2}}}")
    assert not accepts(schema, "strategies: {x: {use: 'p.py:Mine', band: {width: wide}}}")
