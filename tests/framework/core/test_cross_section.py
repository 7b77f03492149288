import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import barwise as bw

RNG = np.random.default_rng(0)
VALUES = np.where(RNG.random((40, 12)) < 0.2, np.nan, RNG.normal(size=(40, 12)))
VALUES[3] = np.nan
VALUES[10:20] = VALUES[10:20].round()
GROUPS = np.tile([0, 1, np.nan], (40, 4))
GROUPS[25:, 0] = 1


def by_pandas(compute, groups):
    codes = np.zeros_like(VALUES) if groups is None else np.nan_to_num(groups, nan=-1)
    rows = np.repeat(np.arange(40), 12)
    grouped = pd.Series(VALUES.ravel()).groupby([rows, codes.ravel()])
    return grouped.transform(compute).to_numpy().reshape(VALUES.shape)


@pytest.mark.parametrize("groups", [None, GROUPS], ids=["all", "groups"])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (bw.rank, "rank"),
        (bw.standardize, lambda x: (x - x.mean()) / (x.std() if x.std() > 0 else 1)),
        (bw.winsorize, lambda x: x.clip(x.quantile(0.01), x.quantile(0.99))),
        (bw.neutralize, lambda x: x - x.mean()),
    ],
)
def test_they_agree_with_pandas(ours, theirs, groups):
    assert_allclose(ours(VALUES, groups=groups), by_pandas(theirs, groups), atol=1e-12)


def test_infinity_has_a_rank_and_nan_has_none():
    assert_allclose(bw.rank([np.nan, np.inf, 1, -np.inf]), [np.nan, 3, 2, 1])


def test_neutralize_is_least_squares_with_dummies_whatever_the_units():
    size, beta = np.random.default_rng(1).normal(size=(2, 40, 12))
    size[:, 5] = np.nan
    left = bw.neutralize(VALUES, size * 1e12, beta, 2 * beta, groups=GROUPS)
    for row in (0, 15, 30):
        known = ~np.isnan(VALUES[row] + size[row])
        dummies = np.nan_to_num(GROUPS[row], nan=2)[:, np.newaxis] == np.arange(3)
        x, y = np.column_stack([dummies, size[row], beta[row]])[known], VALUES[row, known]
        assert_allclose(left[row, known], y - x @ np.linalg.lstsq(x, y)[0], atol=1e-10)
        assert np.isnan(left[row, ~known]).all()


def test_rounding_is_not_left_to_be_ranked():
    assert not bw.standardize([0.1 + 0.2, 0.3, 0.3]).any()
    assert not bw.neutralize(0.3 * VALUES[0] + 0.7, VALUES[0])[~np.isnan(VALUES[0])].any()


@pytest.mark.parametrize("is_series", [False, True])
def test_rolling_statistics_agree_with_pandas_over_shared_bars(is_series):
    other = np.random.default_rng(2).normal(size=(40, 12)) + 1e6
    other[7] = np.nan
    given = other[:, 0] if is_series else other
    for column in range(12):
        pair = pd.DataFrame({"x": VALUES[:, column], "y": other[:, 0 if is_series else column]})
        x, y = pair.dropna()["x"], pair.dropna()["y"] - 1e6
        for ours, theirs in [
            (bw.correlation(VALUES, given, 9), x.rolling(9).corr(y)),
            (bw.beta(VALUES, given, 9), x.rolling(9).cov(y) / y.rolling(9).var()),
            (bw.rolling_sum(VALUES, 9), pair["x"].dropna().rolling(9).sum()),
        ]:
            assert_allclose(ours[:, column], theirs.reindex(range(40)), atol=1e-7)


def test_a_flat_window_has_no_correlation_or_beta():
    assert np.isnan(bw.correlation([1, 2, 3], [0.1] * 3, 3)).all()
    assert np.isnan(bw.beta([1, 2, 3], [0.1] * 3, 3)).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bw.winsorize(VALUES, 5), "0.01 is 1%"),
        (lambda: bw.rank(VALUES, groups=[0, 1]), "does not fit"),
        (lambda: bw.rank([1, 2], groups=["a", "b"]), "does not fit"),
        (lambda: bw.rank(VALUES, groups=VALUES), "fractions"),
        (lambda: bw.beta(VALUES, VALUES[0], 5), "do not match"),
        (lambda: bw.correlation(VALUES, VALUES, 1), "from 2"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(bw.BarwiseError, match=message):
        call()
