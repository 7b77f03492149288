"""A mistake in a run file gives the line, the cause and the remedy."""

import pytest

import barwise as bw
from barwise.config.runfile import RunFile, parse_override


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("comission: {rate: 0.1}", "line 2: comission: unknown key. Did you mean 'commission'"),
        ("commission:\n  rte: 0.1", "line 3: commission.rte: unknown key. Did you mean 'rate'"),
        ("commission: {rate: -1}", "line 2: commission.rate: -1 will not do"),
        ("commission: 0.001", "line 2: commission: 0.001 will not do: give a mapping"),
        ("commission: {rate: 0.1%}", "line 2: commission.rate: '0.1%' will not do"),
        (
            "slippage:\n- {rate: 0}\n- {use: spread}",
            "line 4: slippage.1.rate: this key is required",
        ),
        ("strategies:\n  niave: {}", "line 3: .*no strategy 'niave'. Did you mean 'naive'"),
        ("strategies:\n  naive:\n    persistance: true", "line 4: .*Did you mean 'persistence'"),
        ("strategies:\n  naive: {use: tsdm}", "line 3: .*belongs to the baseline"),
        ("strategies:\n  naive: {allocator: min_variance}", "line 3: .*another label"),
        ("strategies:\n  tsdm: {allocator: none}", "line 3: .*no allocator 'none'"),
        ("cash: lots", "line 2: cash: 'lots' will not do"),
        ("cash: .inf", "line 2: cash"),
        ("risk_free: 5", "line 2: risk_free: 5 will not do"),
        ("start: 03/04/2024", "line 2: start: .*year first"),
        ("start: 2024-02-30", "line 2: start: there is no such date"),
        ("start: 2030-01-01", "line 2: start: there are no bars .* runs from 2024-01-01"),
        ("instruments: {AA: {multiplier: 5}}", "line 2: instruments.AA: .*Did you mean 'A'"),
        ("instruments: {A: {margin: 500}}", "line 2: instruments.A.margin"),
        ("benchmark: SPY", "line 2: benchmark: there is no symbol 'SPY'"),
        ("format: 2", "line 2: format"),
    ],
)
def test_mistakes(write_run, text, words):
    with pytest.raises(bw.BarwiseError, match=f"run.yaml, {words}"):
        bw.run(write_run(text))


def test_a_file_that_is_missing_or_empty(tmp_path):
    with pytest.raises(bw.BarwiseError, match="cannot be read"):
        bw.run(tmp_path / "run.yaml")
    (tmp_path / "run.yaml").touch()
    with pytest.raises(bw.BarwiseError, match="not a run file"):
        bw.run(tmp_path / "run.yaml")


def test_a_mistake_in_an_override_is_not_blamed_on_a_line(write_run):
    with pytest.raises(bw.BarwiseError, match="in an override: cash"):
        bw.run(write_run("cash: 5"), set={"cash": -1})


def test_overrides_reach_into_lists_and_dotted_keys_and_leave_the_original(write_run):
    original = RunFile.read(write_run("slippage: [{rate: 0}]\ninstruments: {BRK.B: {lot: 1}}"))
    texts = "slippage.0.rate=1e-3", "instruments.BRK.B.lot=5", "commission.rate=0.5"
    keys = original.with_values(dict(map(parse_override, texts))).keys
    assert keys["slippage"] == [{"rate": 0.001}]
    assert keys["instruments"] == {"BRK.B": {"lot": 5}}
    assert keys["commission"] == {"rate": 0.5}
    assert original.keys["slippage"] == [{"rate": 0}]


@pytest.mark.parametrize("uses", ["a.py:sharpe", "a.py:edge, b.py:edge"])
def test_a_metric_does_not_take_the_place_of_another(write_run, tmp_path, uses):
    for name in ("a.py", "b.py"):
        (tmp_path / name).write_text("sharpe = edge = lambda result: 99")
    with pytest.raises(bw.BarwiseError, match=r"line 2: metrics.*Rename"):
        bw.run(write_run(f"metrics: [{uses}]"))


def test_a_comparison_lists_its_labels(write_run):
    comparison = bw.run(write_run("strategies: {twin: {use: naive}}"))
    assert list(comparison) == ["twin", "naive"]
    assert "other" not in comparison
