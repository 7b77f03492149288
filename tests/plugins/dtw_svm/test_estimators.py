import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

import barwise as bw
from barwise_plugins.dtw_svm.estimators import DynamicNuSVR, DynamicSVC, DynamicSVR


@parametrize_with_checks([DynamicSVR(), DynamicSVR(band=0), DynamicNuSVR(), DynamicSVC()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def spikes(count, seed):
    """Two channels. The second rises and then falls, or the reverse, at no fixed steps."""
    rng = np.random.default_rng(seed)
    windows, signs = rng.normal(0, 0.05, (count, 30, 2)), rng.choice([-1, 1], count)
    windows[np.arange(count), rng.integers(1, 14, count), 1] = signs
    windows[np.arange(count), rng.integers(16, 29, count), 1] = -signs
    return windows, np.where(signs > 0, "rise", "fall")


def test_warping_recognises_shifted_shapes_that_a_rigid_kernel_misses():
    training, test = spikes(12, seed=0), spikes(100, seed=1)
    assert DynamicSVC(C=5).fit(*training).score(*test) == 1
    assert DynamicSVC(C=5, band=0).fit(*training).score(*test) < 1


def test_it_works_in_a_grid_search():
    search = GridSearchCV(DynamicSVC(C=5), {"band": [0, 15]}, cv=2).fit(*spikes(24, seed=0))
    assert search.best_params_ == {"band": 15}


def test_tuned_on_noise_they_forecast_nothing_or_the_majority():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(120, 6)), rng.normal(size=120)
    assert not DynamicSVR(tune=True).fit(X, y).predict(X).any()
    assert DynamicSVC(tune=True).fit(X, y > np.quantile(y, 0.48)).predict(X).all()


@pytest.mark.parametrize("wrong", [{"kernel": "dwt"}, {"C": 0}, {"gamma": np.inf}, {"band": -1}])
def test_wrong_parameters_are_refused_at_the_fit(wrong):
    with pytest.raises(bw.SettingError, match=f"^{next(iter(wrong))}: "):
        DynamicSVR(**wrong).fit(np.eye(3), [1, 2, 3])
