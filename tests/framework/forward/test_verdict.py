import math

import numpy as np
import pytest
from pytest import approx

from barwise.forward.record.database import BarRow
from barwise.forward.trade import trade
from barwise.forward.verdict import radius, sharpe_lead, verdict, years_needed
from barwise.report.forward import verdict_lines
from evenings import mine


def rows(gains, counted=True):
    return [BarRow(str(n), 1, g, 0, False, counted, 0, 0, 0) for n, g in enumerate([0, *gains])]


def test_the_radius_is_that_of_the_ville_package():
    """ville 0.1.0: the boundary of AsymptoticCS(alpha=0.05, t_opt=1000), over the count."""
    assert radius(np.array([100, 1000, 2520])) == approx(
        [0.3823219, 0.0959790, 0.0614208], rel=1e-5
    )


def test_the_deviation_is_that_of_jobson_korkie_and_memmel():
    rng, rho, one, two = np.random.default_rng(0), 0.6, 0.5, 0.2
    mine, naive = rng.multivariate_normal([one, two], [[1, rho], [rho, 1]], 200_000).T
    variance = 2 - 2 * rho + (one**2 + two**2 - 2 * one * two * rho**2) / 2
    assert sharpe_lead(mine, naive) == approx((one - two, math.sqrt(variance)), abs=0.006)


def test_looking_often_makes_few_false_claims():
    rng, claims = np.random.default_rng(0), 0
    for _ in range(200):
        mine, naive = rng.standard_t(5, (2, 2520)) / 100
        leads = ((n, *sharpe_lead(mine[:n], naive[:n])) for n in range(100, 2520, 100))
        claims += any(lead > deviation * radius(n) for n, lead, deviation in leads)
    assert claims <= 8


@pytest.mark.parametrize(
    ("scale", "edge", "counted", "outcome"),
    [
        (1, 0.001, True, "beats"),
        (1, -0.001, True, "worse"),
        (3, 0, True, "no evidence"),  # leverage is no skill
        (0, 0, True, "no evidence"),
        (1, 0.001, False, "too early"),
    ],
)
def test_outcomes(scale, edge, counted, outcome):
    naive = np.random.default_rng(0).normal(0.003, 0.01, 300)
    found = verdict(rows(scale * naive + edge, counted), rows(naive), None, 252)
    assert found["outcome"] == outcome


def test_the_range_and_the_wait_come_from_the_backtest():
    expected = {"bars": 100, "mean": 0.001, "deviation": 0.01, "lead": 0.096, "lead_deviation": 1}
    found = verdict(rows([0] * 100), rows([0] * 100), expected, 250)
    spread = 1.6449 * 0.01 * math.sqrt(100 + 100)
    assert np.log1p(found["expected_range"]) == approx([0.1 - spread, 0.1 + spread])
    assert found["years_needed"] == approx(1000 / 250, rel=0.01)
    assert "a win takes about 4 years" in verdict_lines(found | {"drawdown": 0}, False)[-1]
    assert years_needed(0, 1, 250) is None


def test_the_opening_takes_its_expectation_from_the_history(project):
    closes = (100 * np.exp(np.random.default_rng(0).normal(0, 0.01, 150).cumsum())).round(2)
    for count in (149, 150):
        run_file = project("if bar == 20: account.target({'A': 1})", {"A": closes[:count].tolist()})
        found = trade(run_file).report["strategies"]["mine"]["verdict"]
    logs = np.append(0, np.diff(np.log(closes[21:149])))  # bought at the close of bar 21
    spread = 1.6449 * logs.std(ddof=1) * math.sqrt(1 + 1 / 128)
    assert np.log1p(found["expected_range"]) == approx(logs.mean() + np.array([-spread, spread]))


def test_a_bar_on_which_naive_may_lack_a_split_does_not_count(project):
    counts = []
    for count, day in enumerate(["02", "03", "04"], 1):
        prices = {f"S{n}": [100] * count for n in range(60)} | {"A": [100, 100, 50][:count]}
        counts.append(mine(project("pass", prices), f"2024-01-{day}T01")["verdict"]["counted_bars"])
    assert counts == [0, 1, 1]


@pytest.mark.parametrize(("code", "counted"), [("pass", 3), ("pass  # edited", 1)])
def test_bars_that_were_skipped_before_an_edit_do_not_count(project, code, counted):
    mine(project("pass", {"A": [100]}, schedule="yearly"), "2024-01-02T01")
    account = mine(project(code, {"A": [100] * 4}, schedule="yearly"), "2024-01-05T01")
    assert account["verdict"]["counted_bars"] == counted
