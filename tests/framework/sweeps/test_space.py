import pytest

import barwise as bw

FAST, SLOW = "strategies.trend.fast", "strategies.trend.slow"


def rivals(sweep):
    return sweep.trials[sweep.trials["strategy"] != "naive"]


def test_each_row_is_what_a_single_run_gives(swept, project):
    sweep = swept({FAST: [2, 5], "commission.rate": [0, 0.01]}, metrics=["rules.py:fill_count"])
    assert list(sweep.trials["trial"]) == [1, 1, 2, 2, 3, 3, 4, 4]
    for row in sweep.trials.to_dict("records"):
        keys = {key: row[key] for key in (FAST, "commission.rate")}
        alone = bw.run(project / "run.yaml", set=keys | {"metrics": ["rules.py:fill_count"]})
        expected = {k: v for k, v in alone[row["strategy"]].metrics.items() if v is not None}
        assert {name: row[name] for name in expected} == expected
        assert row["fill_count"] > 0


def test_cases_are_crossed_with_the_grid_and_with_each_other(swept):
    periods = [{"name": "early", "end": "2024-06-30"}, {"name": "late", "start": "2024-07-01"}]
    markets = [{"data.seed": 1, "cash": 500}, {"data.seed": 2}]
    sweep = swept({"cases": {"period": periods, "market": markets}, FAST: [2, 3]}, cash=900)
    table = rivals(sweep)
    assert list(table["period"]) == ["early"] * 4 + ["late"] * 4
    assert list(table["cash"]) == [500, 500, 900, 900] * 2
    assert list(table[FAST]) == [2, 3] * 4
    assert table["final_equity"].nunique() == 8
    assert sweep.winners[0].condition == {
        "period": "early",
        "end": "2024-06-30",
        "data.seed": 1,
        "cash": 500,
    }


def test_data_is_loaded_once_and_shared_runs_are_made_once(swept, project):
    strategies = {"trend": {"use": "rules.py:Trend"}, "hold": {"use": "rules.py:Hold"}}
    sweep = swept({FAST: [2, 3, 5], "data.seed": [1, 2]}, strategies=strategies)
    assert (project / "loads.txt").read_text() == ".."
    assert len(sweep.trials) == 18
    assert sweep.to_dict()["runs"] == 2 * (3 + 1 + 1)
    assert [winner.tried for winner in sweep.winners] == [4, 4]


@pytest.mark.parametrize(
    ("given", "values"),
    [
        ({"from": 0.1, "to": 0.3, "step": 0.1}, [0.1, 0.2, 0.3]),
        ({"from": 2, "to": 9, "step": 3}, [2, 5, 8]),
        ({"from": 1, "to": 3}, [1, 2, 3]),
        (range(1, 6, 2), [1, 3, 5]),
    ],
)
def test_ranges_include_both_ends(swept, given, values):
    assert list(rivals(swept({"cash": given}))["cash"]) == values


def test_an_override_pins_a_swept_key_or_adds_one(swept):
    table = rivals(swept(strategies__trend__fast=4, sweep__commission__rate=[0.0, 0.5]))
    assert list(table[FAST]) == [4] * 4
    assert list(table["commission.rate"]) == [0, 0.5] * 2


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({}, "nothing to vary"),
        ({"comission.rate": [0]}, "Did you mean 'commission'"),
        ({"walkforward": {"train": 5}}, "Did you mean 'walk_forward'"),
        ({"strategies.trend.fats": [2, 3]}, "Did you mean 'fast'"),
        ({"strategies.trnd.fast": [2]}, "no strategy 'trnd'"),
        ({FAST: 5}, "give a list of values"),
        ({FAST: []}, "give a list of values"),
        ({FAST: {"from": 5, "to": 2}}, "Swap them"),
        ({"cash": {"from": 0.5, "to": 2}}, "Give it a step"),
        ({"cash": [-1, -2]}, "greater than 0"),
        ({FAST: [2], "cases": [{FAST: 3}]}, "two places"),
        ({"cases": []}, "the list is empty"),
        ({FAST: [2], "maximize": "sharp"}, "Did you mean 'sharpe'"),
        ({"cash": [1, 2], "search": {"budget": 1}}, "none is swept"),
        ({"strategies.trend": [3]}, "replaces a mapping"),
        ({FAST: {"from": 1, "to": 1000}, SLOW: {"from": 1, "to": 1000}}, "1,000,000 trials"),
        ({FAST: {"from": 1, "to": 10**12}}, "1,000,000,000,000 trials"),
    ],
)
def test_mistakes_stop_the_sweep(swept, section, message):
    with pytest.raises(bw.BarwiseError, match=message):
        swept(section)


def test_an_override_that_every_case_would_undo_is_refused(swept):
    with pytest.raises(bw.BarwiseError, match="undo the override"):
        swept({"cases": [{"cash": 1}, {"cash": 2}]}, cash=3)


def test_a_mistake_in_the_file_gives_its_line(project):
    file = project / "run.yaml"
    file.write_text(file.read_text().replace("[10, 20]", "10"))
    with pytest.raises(bw.BarwiseError, match=r"line 7: sweep\.strategies\.trend\.slow"):
        bw.sweep(file)


def test_a_random_search_tries_its_budget_under_every_condition(swept):
    section = {
        FAST: {"from": 1, "to": 9},
        SLOW: {"from": 10, "to": 200, "log": True},
        "cash": [100, 200],
        "search": {"budget": 7},
    }
    first, second = (t[[FAST, SLOW]].to_numpy() for _, t in rivals(swept(section)).groupby("cash"))
    assert len(set(map(tuple, first))) == 7
    assert (first == second).all()
    assert first[:, 1].min() >= 10 and first[:, 1].max() <= 200
    assert (rivals(swept(section, seed=1))[SLOW][:7] != first[:, 1]).any()


def test_optuna_homes_in_and_keeps_to_its_budget(swept):
    section = {
        "strategies.hold.weight": {"from": 0.01, "to": 1.0},
        "minimize": "exposure",
        "search": {"method": "optuna", "budget": 32},
    }
    table = rivals(swept(section, strategies={"hold": {"use": "rules.py:Hold"}}))
    assert len(table) == 32
    assert table["strategies.hold.weight"][-16:].median() < 0.25


def test_optuna_goes_on_after_a_round_of_refused_combinations(swept):
    section = {FAST: {"from": 15, "to": 100}, "search": {"method": "optuna", "budget": 40}}
    errors = rivals(swept(section))["error"]
    assert errors[:8].notna().all() and errors.isna().any()
