from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import signal
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler

import barwise as bw
from barwise.lookahead.features import checked_features
from helpers import make_bars, random_walk


class Using(bw.Strategy):
    """Has one feature, computed from the closes as a DataFrame."""

    seed = 3

    def __init__(self, compute):
        self.compute = compute

    def features(self, bars):
        return {"x": self.compute(pd.DataFrame(bars.close, bars.index, bars.symbols))}


def check(compute, bars, thorough=True):
    return checked_features(Using(compute), bars, "mine", thorough)["x"]


def ragged(count=700, symbols=4, seed=0):
    bars = random_walk(count, symbols, seed)
    close = bars.close.copy()
    close[:300, 1] = close[[411, 530], 2] = close[600:, 3] = np.nan
    return bars.replace(close=close)


def on_one_symbol(causal, leaky, column):
    def compute(c):
        values = causal(c)
        values.iloc[:, column] = leaky(c).iloc[:, column]
        return values

    return compute


def fitted_on_everything(c):
    moves = c.pct_change().fillna(0)
    return LinearRegression().fit(moves[:-1], moves[1:]).predict(moves)


def fitted_on_the_first_hundred(c):
    moves = c.pct_change().fillna(0).to_numpy()
    predicted = LinearRegression().fit(moves[:99], moves[1:100]).predict(moves)
    predicted[:99] = np.nan
    return predicted


def sliding_mean(c):
    means = np.lib.stride_tricks.sliding_window_view(c, 50, axis=0).mean(axis=-1)
    return pd.DataFrame(means, c.index[49:], c.columns)


def rare(c):
    return c.pct_change() > 0.0233  # 1% of bars


def month_end(c):
    return np.append(np.diff(c.index.month) != 0, True)


def two_draws(c):
    rng = np.random.default_rng(3)
    return rng.normal(size=c.shape) + rng.normal(size=c.shape)


LEAKS = {
    "next bar": lambda c: c.shift(-1),
    "two bars on": lambda c: c.shift(-2) / c,
    "far ahead": lambda c: c.shift(-400),
    "rolled": lambda c: np.roll(c, -1, axis=0),
    "centred mean": lambda c: c.rolling(11, center=True).mean(),
    "centred, with short windows": lambda c: c.rolling(5, center=True, min_periods=1).mean(),
    "whole mean": lambda c: c > c.mean(),
    "whole z-score": lambda c: (c - c.mean()) / c.std(),
    "whole rank": lambda c: c.rank(pct=True),
    "whole maximum": lambda c: c / c.max(),
    "winsorised": lambda c: c.diff().clip(upper=c.diff().quantile(0.99), axis=1),
    "scaler": lambda c: StandardScaler().fit_transform(c),
    "backward fill of the warm-up": lambda c: c.rolling(20).mean().bfill(),
    "backward fill, where short data raises": lambda c: sliding_mean(c).reindex(c.index).bfill(),
    "two-sided filter": lambda c: signal.filtfilt(*signal.butter(2, 0.1), c.fillna(0), axis=0),
    "gradient": lambda c: np.gradient(c, axis=0),
    "model": fitted_on_everything,
    "rare signal": lambda c: rare(c).shift(-1, fill_value=False),
    "rare veto": lambda c: ~rare(c).shift(-1, fill_value=False),
    "rare signal, confirmed": lambda c: rare(c) & (c.shift(-1) > c),
    "rare signal, unless it loses": lambda c: rare(c) & ~(c.shift(-3) < c),
    "rare among common": lambda c: (c.diff() > 0) | rare(c).shift(-1, fill_value=False),
    "rare numbers": lambda c: (rare(c) * c.diff().shift(-1)).fillna(0),
    "pivots": lambda c: c == c.rolling(61, center=True).max(),
    "tomorrow's best": lambda c: c.pct_change().shift(-1).rank(axis=1) == 1,
    "one symbol": on_one_symbol(lambda c: c.copy(), lambda c: c.shift(-1), 1),
    "rare on one symbol": on_one_symbol(rare, lambda c: rare(c) & (c.shift(-1) > c), 3),
    "the week's close": lambda c: c.groupby(c.index.to_period("W")).transform("last"),
    "the month's close": lambda c: c.resample("MS").last().reindex(c.index, method="ffill"),
    "tiny": lambda c: c + 1e-5 * c.shift(-1).fillna(c),
    "only late": lambda c: c.shift(-1).mask(c.notna().cumsum() < 550, c),
    "beside the calendar": lambda c: c.shift(-1).gt(c).mul(month_end(c), axis=0),
    "beside random numbers": lambda c: two_draws(c) + c.shift(-1),
}

CAUSAL = {
    "rolling": lambda c: c.rolling(20).mean() - c.rolling(50).std(),
    "skew": lambda c: c.rolling(20).skew(),
    "exponential": lambda c: c.ewm(span=20).mean(),
    "expanding": lambda c: (c - c.expanding().mean()) / c.expanding().std(),
    "cross-sectional": lambda c: c.pct_change(20).rank(axis=1, pct=True),
    "forward fill": lambda c: c.ffill(),
    "rare": rare,
    "constant": lambda c: np.zeros(len(c)),
    "infinite": lambda c: c / (c.diff() > 0),
    "single precision": lambda c: c.fillna(0).to_numpy("f4") @ np.full((4, 4), 0.1, "f4"),
    "Fourier noise": lambda c: signal.fftconvolve(c.fillna(0), np.ones((9, 1)), axes=0)[: len(c)],
    "finished weeks": lambda c: c.resample("W-FRI").last().reindex(c.index, method="ffill"),
    "the calendar ahead": month_end,
    "closes at month ends": lambda c: c[month_end(c)].reindex(c.index).ffill(),
    "raises on short data": sliding_mean,
    "model of the past": fitted_on_the_first_hundred,
    "random": two_draws,
    "crossing": lambda c: bw.crosses(bw.ema(c, 5), bw.sma(c, 20)),
    "indicators": lambda c: bw.rank(bw.zscore(bw.rsi(c), 10) * bw.volatility(c, 5)),
}


@pytest.mark.parametrize("bars", [random_walk(700, 4, seed=1), ragged()], ids=["whole", "ragged"])
class TestKinds:
    @pytest.mark.parametrize("leak", LEAKS)
    def test_a_leak_is_refused_by_name(self, leak, bars):
        with pytest.raises(bw.LookAheadError, match="Strategy 'mine': the feature 'x'"):
            check(LEAKS[leak], bars)

    @pytest.mark.parametrize("feature", CAUSAL)
    def test_a_causal_feature_passes(self, feature, bars):
        assert len(check(CAUSAL[feature], bars)) == len(bars)


@pytest.mark.parametrize(
    "leak",
    [
        lambda c: c.bfill(),
        lambda c: c.bfill(limit_area="inside"),
        lambda c: c.interpolate(),
        lambda c: c.shift(-1).isna(),
        lambda c: c * c.iloc[-1].notna(),
    ],
    ids=["listings", "gaps", "interpolated", "tomorrow's halt", "survivors"],
)
def test_a_leak_through_missing_bars_is_refused(leak):
    with pytest.raises(bw.LookAheadError):
        check(leak, ragged())


@pytest.mark.parametrize("factor", [0.5, 2])
@pytest.mark.parametrize("mend", [lambda c: c, pd.DataFrame.ffill], ids=["dropped", "carried"])
def test_a_filter_of_bad_ticks_that_waits_for_the_next_bar_is_refused(factor, mend):
    def cleaned(c):
        is_jump = c.pct_change().abs() > 0.2
        return mend(c.mask(is_jump & is_jump.shift(-1, fill_value=False)))

    bars = ragged()
    close = bars.close.copy()
    close[457, 1] *= factor
    with pytest.raises(bw.LookAheadError, match="S001 on 2001-10-03"):
        check(cleaned, bw.Bars(bars.time, bars.symbols, close))


@pytest.mark.parametrize("leak", ["next bar", "whole z-score", "rare signal", "the week's close"])
def test_the_quick_check_catches_the_common_leaks(leak):
    with pytest.raises(bw.LookAheadError):
        check(LEAKS[leak], random_walk(700), thorough=False)


@pytest.mark.parametrize("column", [0, 77, 199])
def test_a_rare_leak_on_one_of_many_symbols_is_refused(column):
    leak = on_one_symbol(rare, lambda c: rare(c) & (c.shift(-1) > c), column)
    with pytest.raises(bw.LookAheadError, match=f"for S{column:03}"):
        check(leak, random_walk(1500, 200))


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_leak_hidden_in_a_common_signal_is_refused(seed):
    with pytest.raises(bw.LookAheadError):
        check(LEAKS["rare among common"], random_walk(700, 1, seed))


def test_the_error_gives_the_first_bar_that_changed():
    bars = make_bars(A=[10, 10, 10, 10, 20, 20])
    with pytest.raises(bw.LookAheadError, match="for A on 2024-01-01 changes when the bars after"):
        bw.simulate(Using(lambda c: c.shift(-2)), bars)


def test_extra_columns_are_checked_and_reach_the_strategy():
    earnings = np.full(200, np.nan)
    earnings[::60] = [1, 2, 3, 4]
    bars = random_walk(200).replace(extras={"earnings": earnings})

    @dataclass
    class Value(bw.Strategy):
        fill: str

        def features(self, bars):
            return {"known": getattr(pd.DataFrame(bars["earnings"]), self.fill)()}

        def on_bar(self, market, account):
            self.seen = market["known"][-1, 0], market["earnings"][60:61].tolist()

    assert bw.simulate(Value("ffill"), bars).strategy.seen == (4, [[2]])
    with pytest.raises(bw.LookAheadError, match="'known'"):
        bw.simulate(Value("bfill"), bars)


def test_the_memory_behind_a_view_is_no_way_round():
    class Peek(bw.Strategy):
        def features(self, bars):
            whole = bars.close.base.reshape(-1, 1)
            return {"next": np.roll(whole, -1)[: len(bars)]}

    with pytest.raises(bw.LookAheadError):
        bw.simulate(Peek(), random_walk(600))


def test_an_unseeded_feature_is_not_called_a_leak():
    with pytest.raises(bw.PluginError, match="differently each time"):
        check(lambda c: np.random.default_rng().normal(size=c.shape), random_walk(50))


def test_a_suspicion_stands_if_other_prices_cannot_be_tried():
    def picky(c):
        assert (c.pct_change()[1:].abs() < 0.1).all(axis=None)
        return c.shift(-1)

    with pytest.raises(bw.LookAheadError):
        check(picky, random_walk(50))


def test_features_that_work_on_one_data_set_only_are_not_waved_through():
    bars = random_walk(50)

    def picky(c):
        assert np.array_equal(c, bars.close)
        return c.shift(-1)

    with pytest.raises(bw.PluginError, match="cannot be checked"):
        check(picky, bars)


@pytest.mark.parametrize("shape", [(60_000, 1), (2520, 100)])
@pytest.mark.parametrize(("thorough", "most"), [(True, 3), (False, 1.2)])
def test_large_inputs_are_recomputed_only_a_little(shape, thorough, most):
    rows = []

    def compute(c):
        rows.append(len(c))
        return bw.crosses(bw.sma(c, 10), bw.sma(c, 30))

    check(compute, random_walk(*shape), thorough)
    assert sum(rows) <= most * shape[0]


def with_members(joins, count=900, symbols=12):
    """Members join at `joins`. Later some leave the universe, and the prices of others end."""
    bars, members = random_walk(count, symbols), np.ones((count, symbols), bool)
    members[:joins] = members[500:, 1] = members[700:, 2] = False
    close = bars.close.copy()
    close[600:, 3] = close[800:, 4] = np.nan
    return bars.replace(close=close, members=members)


def ahead(flags, bars, fill):
    return np.vstack([flags[bars:], np.full((bars, flags.shape[1]), fill)])[: len(flags)]


MEMBERSHIP_LEAKS = {
    "will be tradable": lambda b: ahead(b.tradable, 42, True),
    "will not be": lambda b: ahead(b.tradable, 42, False),
    "stays": lambda b: b.tradable & ahead(b.tradable, 42, True),
    "leaves": lambda b: b.tradable & ~ahead(b.tradable, 5, True),
    "joins": lambda b: ~b.members & ahead(b.members, 20, False),
    "stays a member": lambda b: ahead(b.members, 42, True) | ~b.members,
    "masks a signal": lambda b: np.where(
        ahead(b.tradable, 42, True), bw.change(b.close, 5), np.nan
    ),
    "never leaves": lambda b: b.tradable & np.logical_and.accumulate(b.tradable[::-1])[::-1],
}


class OfBars(Using):
    def features(self, bars):
        return {"x": self.compute(bars)}


@pytest.mark.parametrize("joins", [1, 252])
class TestMembership:
    @pytest.mark.parametrize("leak", MEMBERSHIP_LEAKS)
    def test_a_leak_is_refused(self, leak, joins):
        with pytest.raises(bw.LookAheadError):
            checked_features(OfBars(MEMBERSHIP_LEAKS[leak]), with_members(joins), "mine")

    def test_its_past_may_be_used(self, joins):
        tenure = OfBars(lambda b: b.tradable.cumsum(axis=0) * month_end(b)[:, np.newaxis])
        assert checked_features(tenure, with_members(joins), "mine")["x"].max() > 500


@pytest.mark.parametrize("seed", range(3))
def test_a_leak_on_the_bars_of_the_schedule_only(seed):
    def compute(close):
        moves = close.pct_change(2)
        return moves.where(
            pd.Series(~close.index.is_month_end, close.index), moves.shift(-2), axis=0
        )

    strategy = Using(compute)
    strategy.schedule = "monthly"
    with pytest.raises(bw.LookAheadError):
        checked_features(strategy, random_walk(750 + 301 * seed, 4, seed), "mine")
