import pytest

import barwise as bw
from helpers import make_bars

BARS = make_bars(A=[10, 11, 12], B=[50, 51, 53])


def simulate(**members):
    return bw.simulate(type("Mine", (bw.Strategy,), members)(), BARS)


@pytest.mark.parametrize(
    ("method", "remedy"),
    [
        ("next", "on_bar"),
        ("onBar", "on_bar"),
        ("on_bars", "on_bar"),
        ("forecast", "Forecaster"),
        ("__post_init__", "@dataclass"),
    ],
)
def test_a_method_that_would_never_be_called_is_refused(method, remedy):
    with pytest.raises(bw.PluginError, match=f"Mine.{method} would never be called.*{remedy}"):
        simulate(**{method: lambda self: None})


@pytest.mark.parametrize(("caller", "prices"), [("on_bar", [11, 12]), ("on_start", [11])])
def test_a_method_that_is_called_may_have_a_helper_of_such_a_name(caller, prices):
    def buy(self, market, account):
        account.order("A", self.forecast())

    assert simulate(forecast=lambda self: 1, **{caller: buy}).fills["price"].tolist() == prices


@pytest.mark.parametrize(
    ("features", "words"),
    [
        (lambda self, bars: {"guesses": bars.close}, "Did you mean 'guesses'"),
        (lambda self, bars: {"guess": bars.close[:, 0]}, r"in the shape \(3, 2\), with NaN"),
        (lambda self, bars: {"guess": bars.close > 0}, "holds bool"),
    ],
)
def test_a_forecast_feature_needs_a_price_for_each_bar_and_symbol(features, words):
    with pytest.raises(bw.PluginError, match=words):
        simulate(forecast_feature="guess", features=features)
