from unittest.mock import patch

import numpy as np
import pytest
from sklearn.svm import SVC, SVR, NuSVR

from barwise_plugins.dtw_svm import distances
from barwise_plugins.dtw_svm.distances import SlidingDistances, choose_landmarks, squared_distances
from barwise_plugins.dtw_svm.machine import train
from barwise_plugins.dtw_svm.settings import KernelSettings
from barwise_plugins.dtw_svm.solver import solve

KERNELS = ["dtw", "lcss_global", "lcss_local", "gak"]
rng = np.random.default_rng(0)
WINDOWS, MOVES = rng.normal(size=(200, 8, 1)), rng.normal(size=200)


def kernels_shown(windows, moves, **options):
    how = KernelSettings(**options)
    landmarks = choose_landmarks(np.arange(len(windows)), how.landmarks)
    with patch("barwise_plugins.dtw_svm.machine.solve", wraps=solve) as watched:
        train(SVR(), squared_distances(windows, windows[landmarks], how), landmarks, moves, how)
    return [call.args[2:] for call in watched.call_args_list]


@pytest.mark.parametrize("svm", [SVR(epsilon=0.3), NuSVR(nu=0.4), SVC()], ids=str)
@pytest.mark.parametrize("side", [1, -1])
def test_the_solver_finds_what_scikit_learns_fit_does(svm, side):
    kernel = WINDOWS[:80, :, 0] @ WINDOWS[:80, :, 0].T
    targets = side * (np.sign(MOVES[:80]) if isinstance(svm, SVC) else MOVES[:80])
    found = solve(svm, 0.5, kernel, targets)
    svm.set_params(kernel="precomputed", C=0.5).fit(kernel, targets)
    np.testing.assert_equal(found, (svm.support_, svm.dual_coef_[0], svm.intercept_[0]))


def test_the_smallest_invalid_kernel_is_repaired():
    windows = np.array([[0.0, 1, 1], [0, 0, 1], [0, 0, 0]])
    raw = np.exp(-squared_distances(windows, windows, KernelSettings()))
    assert np.linalg.eigvalsh(raw)[0] == pytest.approx(-0.0280, abs=5e-5)
    [(kernel, _)] = kernels_shown(windows, MOVES[:3], gamma=1.5)  # the median distance is 1.5
    assert np.linalg.eigvalsh(kernel)[0] > -1e-12
    assert np.linalg.norm(kernel - raw) == pytest.approx(0.0280, abs=5e-5)  # the least change


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("options", [{}, {"landmarks": 200, "band": 1}, {"tune": True}], ids=str)
def test_the_svm_is_only_ever_shown_a_valid_kernel(kernel, options):
    shown = kernels_shown(WINDOWS[:80], MOVES[:80], kernel=kernel, **options)
    assert min(np.linalg.eigvalsh(matrix)[0] for matrix, _ in shown) > -1e-9


def test_tuning_trains_on_the_earliest_windows_only():
    shown = kernels_shown(WINDOWS, MOVES, tune=True)
    assert [len(moves) for _, moves in shown[:27]] == [50] * 9 + [100] * 9 + [150] * 9
    assert all((moves == MOVES[: len(moves)]).all() for _, moves in shown)


@pytest.mark.parametrize("kind", [SVR, NuSVR, SVC])
def test_without_warping_it_is_scikit_learns_gaussian_svm(kind):
    how, rows = KernelSettings(band=0, C=2), WINDOWS[..., 0]
    table = squared_distances(WINDOWS, WINDOWS[:60], how)
    machine = train(kind(tol=1e-8), table[:60], np.arange(60), MOVES[:60], how)
    apart = ((rows[:60, None] - rows[:60]) ** 2).sum(axis=2)[np.triu_indices(60, 1)]
    gaussian = kind(C=2, gamma=1 / np.median(apart), tol=1e-8)
    gaussian.fit(rows[:60], np.sign(MOVES[:60]) if kind is SVC else MOVES[:60])
    decide = gaussian.decision_function if kind is SVC else gaussian.predict
    np.testing.assert_allclose(machine.decide(table[60:]), decide(rows[60:]), atol=1e-5)


@pytest.mark.parametrize("cycle", [2, 3, 5, 7])
def test_landmarks_cover_every_phase_of_a_cycle(cycle):
    steps = np.arange(1000, 1300)
    chosen = steps[choose_landmarks(steps, 50)]
    assert abs(len(chosen) - 50) <= 2
    assert np.bincount(chosen % cycle, minlength=cycle).min() >= 25 / cycle


@pytest.mark.parametrize("refit", [1, 7, 50])
def test_each_distance_is_measured_once_and_then_forgotten(monkeypatch, refit):
    how, pairs = KernelSettings(landmarks=8), []
    windows = WINDOWS.copy()
    windows[:, 0, 0] = np.arange(200)

    def counted(first, second, how):
        pairs.extend((a, b) for a in first[:, 0, 0] for b in second[:, 0, 0])
        return squared_distances(first, second, how)

    monkeypatch.setattr(distances, "squared_distances", counted)
    sliding = SlidingDistances(how)
    for now in range(20, 200):
        if (now - 20) % refit == 0:
            steps = np.arange(max(now - 40, 0), now)
            table = sliding.of_training_set(steps, windows[steps])
            marks = windows[steps[sliding.landmarks]]
            np.testing.assert_allclose(table, squared_distances(windows[steps], marks, how))
        assert sliding._table.size <= 40 * 10
    assert len(pairs) == len(set(pairs))
