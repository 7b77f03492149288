import itertools
from dataclasses import dataclass

import numpy as np
import pytest

import barwise as bw
from barwise.testing import check, random_bars

BARS = random_bars(150, 2)
STASH = {}


def ahead(market, bars=1):
    """A later close, by way of the memory behind the view."""
    whole = market.close.base.reshape(-1, len(market.symbols))
    return whole[min(len(market) - 1 + bars, len(whole) - 1)]


@dataclass
class Doing(bw.Strategy):
    act: object
    schedule: str = "bar"

    def on_bar(self, market, account):
        self.act(market, account)


def buy_before_a_rise(market, account):
    account.target((ahead(market) > market.close[-1]) / 2)


def buy_before_a_rare_jump(market, account):
    if len(market) > 100 and ahead(market)[1] > market.close[-1, 1] * 1.02:
        account.order("S1", 1)


def bid_tomorrow_s_price(market, account):
    account.order("S0", 1, limit=ahead(market)[0], expires_after=1)


def cancel_before_a_fall(market, account):
    if not account.open_orders:
        account.order("S0", 1, limit=1)
    elif ahead(market)[0] < market.close[-1, 0]:
        account.cancel()


@pytest.mark.parametrize(
    "strategy",
    [
        Doing(buy_before_a_rise),
        Doing(buy_before_a_rise, "monthly"),
        Doing(buy_before_a_rare_jump),
        Doing(bid_tomorrow_s_price),
        Doing(cancel_before_a_fall),
    ],
    ids=lambda each: each.act.__name__,
)
@pytest.mark.parametrize("settings", [{}, {"start": "2000-03-01", "fill": "close"}])
def test_peeking_orders_are_caught(strategy, settings):
    with pytest.raises(bw.LookAheadError, match=r"other prices after (\S+), its orders on \1 "):
        check(strategy, BARS, **settings)


def test_a_peeking_forecast_is_caught_even_if_it_never_trades():
    class Oracle(bw.Forecaster):
        def forecast(self, market):
            return ahead(market)

    with pytest.raises(bw.LookAheadError, match="its forecast for S0 on 2000-01-03"):
        check(Oracle(), BARS, commission={"per_trade": 1e9})


def test_the_future_left_in_a_module_is_caught():
    class Smuggler(bw.Strategy):
        def features(self, bars):
            STASH["last"] = bars.close[-1]
            return {}

        def on_start(self, market, account):
            account.target((STASH["last"] > market.close[-1]) / 2)

    with pytest.raises(bw.LookAheadError, match="its orders"):
        check(Smuggler(), BARS)


def test_a_leak_that_only_gaps_would_show_is_caught():
    class Filler(Doing):
        def features(self, bars):
            return {"x": bw.carried(bars.close[::-1])[::-1]}

    with pytest.raises(bw.LookAheadError, match=r"With late listings .* feature 'x'"):
        check(Filler(lambda market, account: account.target([1, 0])), BARS)


@pytest.mark.parametrize(
    "size", [lambda: np.random.default_rng().random(), itertools.count().__next__]
)
def test_a_strategy_must_repeat_itself(size):
    with pytest.raises(bw.PluginError, match="not repeatable"):
        check(Doing(lambda market, account: account.order("S0", size() / 1e3)), BARS)


@pytest.mark.parametrize(
    ("hardship", "size"),
    [
        ("late listings", lambda market: 1 / market.last_close[-1, 0]),
        ("gaps", lambda market: 1 / market.close[-1, 1]),
        ("flat prices", lambda market: 1 / np.ptp(market.last_close[-5:, 1])),
    ],
)
def test_awkward_prices_are_tried(hardship, size):
    def act(market, account):
        if len(market) > 20:
            account.order("S1", size(market))

    with pytest.raises(bw.OrderError, match=f"With {hardship} put into the data"):
        check(Doing(act), BARS)


def test_orders_that_the_broker_changes_later_are_no_leak():
    class Trailing(bw.Strategy):
        def on_start(self, market, account):
            self.rng = np.random.default_rng(self.seed)

        def on_bar(self, market, account):
            if market.tradable[-1, 0] and not account.position("S0"):
                account.order("S0", self.rng.integers(1, 9), trailing_stop_loss=2)

        def on_fill(self, fill, market, account):
            if fill.symbol == "S0" and market.tradable[-1, 1]:
                account.order("S1", fill.units, trail=1)

    close = BARS.close.copy()
    close[[3, 4, 40], 0] = close[90:, 1] = np.nan
    assert check(Trailing(), BARS.replace(close=close), end="2000-06-30") is None


def test_passing_without_a_single_order_is_pointed_out():
    with pytest.warns(UserWarning, match="no order or forecast"):
        check(bw.Strategy())


def test_a_class_is_not_a_strategy():
    with pytest.raises(bw.BarwiseError, match=r"check\(Trend\(\)"):
        check(bw.Strategy)
