"""A short, seeded run of benchmarks/calibration.py."""

import importlib
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def calibration(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    return importlib.import_module("calibration")


def test_rules_without_skill_rarely_win_though_many_pass_the_test(calibration, monkeypatch):
    monkeypatch.setattr(calibration, "SIZES", [(1, 1), (8, 1), (30, 2)])
    cells = [(r, m) for r in calibration.NO_SKILL.values() for m in calibration.MARKETS.values()]
    claims = [calibration.no_skill(*cells[seed // 6], seed) for seed in range(6 * len(cells))]
    passed, won = np.mean(claims, axis=0)
    assert won <= 0.05 < passed


def test_false_claims_about_forecasts_are_rare(calibration):
    markets, rules = (
        [calibration.random_walk, calibration.fat_tails],
        calibration.ten_rules("weekly"),
    )
    p_values = []
    for seed in range(100):
        returns = markets[seed % 2](np.random.default_rng(seed), 372)
        found = calibration.compare(returns, [rules[seed // 10]], 0)[0].forecasts
        p_values.append([found.p_value or 1, found.direction_p_value or 1])
    assert np.mean(np.array(p_values) < 0.05, axis=0).max() <= 0.1


def test_planted_edges_are_found(calibration):
    found = [
        calibration.true_claims(edge, 0, seed)[1]
        for edge in calibration.EDGES.values()
        for seed in range(3)
    ]
    assert np.mean(found) >= 0.9
