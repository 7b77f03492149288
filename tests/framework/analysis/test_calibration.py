"""A short, seeded run of benchmarks/calibration.py."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture(scope="module")
def calibration():
    path = Path(__file__).parents[3] / "benchmarks" / "calibration.py"
    return SimpleNamespace(**runpy.run_path(str(path)))


def test_false_claims_are_rare(calibration):
    markets = [calibration.random_walk, calibration.fat_tails, calibration.correlated_stocks]
    claims = [calibration.false_claims(markets[seed % 3], 1, seed) for seed in range(201)]
    alone, any_of_ten, forecasts, direction, _ = np.mean(claims, axis=0)
    assert max(alone, any_of_ten) <= 0.07
    assert max(forecasts, direction) <= 0.1


def test_a_planted_edge_is_found(calibration):
    trials = [calibration.true_claims(seed % 2 == 1, 0, seed) for seed in range(30)]
    lead, alone, _ = np.mean(trials, axis=0)
    assert lead == pytest.approx(1.5, abs=0.2)
    assert alone >= 0.9
