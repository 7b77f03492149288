import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.tree import ExtraTreeRegressor

import barwise as bw
from barwise_plugins.learning import Sklearn
from barwise_plugins.learning.regressor import LINEAR_MODELS
from helpers import make_bars, random_walk


def forecasts(estimator, bars=None, seed=0):
    strategy = Sklearn(estimator=estimator, window=3, train=30)
    return bw.simulate(strategy, bars or random_walk(50), seed=seed).history.forecasts.prices[33:]


class Echo(BaseEstimator):
    def fit(self, X, y):
        self.fitted_ = True
        return self

    def predict(self, X):
        return X[:, 0]


def test_a_scaler_is_fitted_on_the_past_only():
    bars = make_bars(A=[10, 12, 10, 12, 10]).replace(extras={"signal": [0, 1, 2, 3, 100]})
    pipeline = make_pipeline(StandardScaler(with_std=False), Echo())
    strategy = Sklearn(estimator=pipeline, window=1, channels=["signal"], train=3)
    forecast = bw.simulate(strategy, bars).history.forecasts.prices[-1, 0]
    assert forecast == pytest.approx(10 + (100 - 2) * 8 / 5)  # less the mean of 1, 2, 3


def test_a_pipeline_that_mixes_rows_cannot_reach_later_ones():
    next_row = make_pipeline(FunctionTransformer(lambda X: np.roll(X, -1, axis=0)), Echo())
    np.testing.assert_array_equal(forecasts(next_row), forecasts(Echo()))


@pytest.mark.parametrize("name", LINEAR_MODELS)
def test_a_linear_model_forecasts_as_its_own_predict_does(name):
    weak = {"alpha": 0.01} if name in ("Lasso", "ElasticNet") else {}
    model = {"use": name, **weak}
    np.testing.assert_allclose(forecasts(model), forecasts([model]), rtol=1e-14)


def test_a_linear_models_subclass_keeps_its_own_predict():
    class Silent(Ridge):
        def predict(self, X):
            return np.zeros(len(X))

    np.testing.assert_array_equal(forecasts(Silent()), random_walk(50).close[33:])


def test_it_learns_an_autoregression():
    rng, moves = np.random.default_rng(0), [0.0]
    for noise in rng.normal(size=700):
        moves.append(-0.8 * moves[-1] + noise)
    bars = make_bars(A=(500 + np.cumsum(moves)).tolist())
    result = bw.simulate(Sklearn(estimator=LinearRegression(), window=2), bars)
    assert result.metrics["mase"] == pytest.approx(np.sqrt(1 - 0.8**2), abs=0.06)


def test_a_run_file_builds_the_same_pipeline_as_python(tmp_path):
    bars = random_walk(50)
    bars.to_frame().to_csv(tmp_path / "prices.csv", index=False)
    (tmp_path / "run.yaml").write_text(
        """
        data: {source: file, path: prices.csv}
        strategies:
          sklearn:
            window: 3
            train: 30
            estimator:
              - {use: MinMaxScaler, feature_range: [-1, 1]}
              - use: VotingRegressor
                estimators: [[only, {use: sklearn.linear_model.Ridge, alpha: 1e-1}]]
        """
    )
    metrics = bw.run(tmp_path / "run.yaml").to_dict()["strategies"]["sklearn"]["metrics"]
    pipeline = make_pipeline(MinMaxScaler((-1, 1)), Ridge(alpha=0.1))
    expected = bw.simulate(Sklearn(estimator=pipeline, window=3, train=30), bars).metrics
    assert metrics["mase"] == pytest.approx(expected["mase"])


def test_the_seed_reaches_estimators_without_one_and_the_given_object_is_untouched():
    tree = ExtraTreeRegressor()
    pipeline = make_pipeline(StandardScaler(), tree)
    assert (forecasts(pipeline, seed=1) == forecasts(pipeline, seed=1)).all()
    assert (forecasts(pipeline, seed=1) != forecasts(pipeline, seed=2)).any()
    assert tree.random_state is None and not hasattr(tree, "tree_")
    seeded = ExtraTreeRegressor(random_state=5)
    assert (forecasts(seeded, seed=1) == forecasts(seeded, seed=2)).all()


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        ("Rigde", "estimator: .* Did you mean 'Ridge'"),
        ({"use": "Ridge", "alhpa": 1}, "estimator.alhpa: .* Did you mean 'alpha'"),
        (["StandardScaler", "absent.Model"], "estimator.1: .* cannot be imported"),
        ("pathlib.Path", "not an estimator class"),
        ("StandardScaler", "not a regressor"),
        ("LogisticRegression", "not a regressor"),
        ("KMeans", "not a regressor"),
        (["Ridge", "Ridge"], "could not be fitted"),
        ("VotingRegressor", "missing .* 'estimators'"),
        ({"alpha": 1}, "not an estimator"),
        (Ridge, "not an estimator"),
        ([], "not an estimator"),
        ({"use": "Ridge", "alpha": -1}, "could not be fitted on 30 windows: The 'alpha'"),
        ({"use": "KNeighborsRegressor", "n_neighbors": 99}, "could not forecast.*min_train"),
    ],
)
def test_a_wrong_estimator_is_explained(estimator, message):
    with pytest.raises(bw.BarwiseError, match=message):
        forecasts(estimator)
