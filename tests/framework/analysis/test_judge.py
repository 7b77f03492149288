import json
from dataclasses import dataclass

import numpy as np
import pytest

import barwise as bw
from barwise_plugins.naive import Naive
from helpers import Script, make_bars, order, random_walk, target, weekdays

WALK = random_walk(750, drift=0.0004)


@dataclass
class Hold(bw.Strategy):
    weight: float

    def on_bar(self, market, account):
        account.target(np.full(len(market.symbols), self.weight / len(market.symbols)))


@dataclass
class Tipped(bw.Strategy):
    """Holds the weights in the data's column `tip`."""

    def on_bar(self, market, account):
        account.target(market["tip"][-1])


class Coin(bw.Strategy):
    schedule = "monthly"

    def on_bar(self, market, account):
        picked = np.random.default_rng([self.seed, len(market)]).random(20) < 0.5
        picked &= market.universe
        account.target(picked / max(picked.sum(), 1))


def with_tips(bars, right=0.7, seed=0):
    """Long before a rise and flat before a fall, a share `right` of the time."""
    rises = np.roll(bars.close > bars.open, -1, axis=0)
    is_right = np.random.default_rng(seed).random(bars.shape) < right
    return bars.replace(extras={"tip": (rises == is_right) / len(bars.symbols)})


def verdicts(bars, strategies, **settings):
    found = bw.compare(strategies, bars, **settings).verdicts
    json.dumps([each.to_dict() for each in found.values()], allow_nan=False)
    return found


def verdict(bars, strategy, **settings):
    return verdicts(bars, {"mine": strategy}, **settings)["mine"]


def test_an_edge_beats_naive_and_its_opposite_is_worse():
    good, bad = (verdict(with_tips(WALK, right), Tipped()) for right in (0.7, 0.3))
    assert (good.beats_naive, bad.beats_naive) == (True, False)
    assert good.sentence == (
        f"mine: beats naive before costs (Sharpe difference +{good.lead.value:.2f}, "
        f"95% interval +{good.lead.low:.2f} to +{good.lead.high:.2f}, p < 0.001)"
    )
    assert bad.sentence.startswith("mine: worse than naive (Sharpe difference -")
    assert good.luck.rank > 0.99
    assert bad.luck.rank < 0.01


def test_the_lead_is_the_difference_of_the_metrics():
    bars, settings = with_tips(WALK, 0.5), {"commission": {"rate": 0.001}, "start": "2001"}
    own, naive = (bw.simulate(s, bars, **settings).metrics["sharpe"] for s in (Tipped(), Naive()))
    assert verdict(bars, Tipped(), **settings).lead.value == pytest.approx(own - naive)


def test_more_strategies_make_each_harder_to_believe():
    bars = with_tips(WALK, 0.6)
    alone = verdict(bars, Tipped())
    among_five = verdicts(bars, {"mine": Tipped()} | {n: bw.Strategy() for n in "abcd"})["mine"]
    assert among_five.p_value == pytest.approx(5 * alone.p_value)


@pytest.mark.parametrize("weight", [0.1, 0.5, 3])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"cash_rate": 0.05, "risk_free": 0},
        {"risk_free": 0.05},
        {"risk_free": 0.05, "cash_rate": 0.05, "debt_rate": 0.01},
        {"risk_free": 0.05, "instruments": {"S000": {"margin": 0.1}}},
    ],
)
def test_leverage_alone_does_not_win(weight, settings):
    assert verdict(WALK, Hold(weight), leverage=4, **settings).beats_naive is False


def test_a_copy_of_naive_is_called_one():
    found = verdict(WALK, Naive(), commission={"per_trade": 5})
    assert found.p_value == 1
    assert found.sentence == (
        "mine: no evidence that it beats naive (its returns are close to naive's, times 1.00)"
    )


def test_dodging_a_few_bad_days_is_too_little_to_judge():
    bars = bw.Bars(WALK.time[1:], ["A"], WALK.close[1:], open=WALK.close[:-1])
    tips = np.ones(bars.shape)
    tips[np.argsort(bars.close[1:, 0] / bars.close[:-1, 0])[:5]] = 0
    found = verdict(bars.replace(extras={"tip": tips}), Tipped())
    assert found.sentence.startswith("mine: no verdict (nearly all of its difference")


@pytest.mark.parametrize("start", [None, "2001"])
@pytest.mark.parametrize("weight", [0.5, 2, -1])
def test_neutral_returns_take_out_exactly_the_interest_that_was_booked(start, weight):
    rates = {"cash_rate": 0.05, "debt_rate": 0.08, "risk_free": 0}
    result = bw.simulate(Hold(weight), WALK, leverage=3, start=start, **rates)
    assert result.track.neutral == pytest.approx(result.history.gross_returns, abs=1e-12)


def test_interest_is_not_counted_and_the_reader_is_told():
    found = verdict(with_tips(WALK), Tipped(), cash_rate=0.1, risk_free=0)
    assert found.lead.value == pytest.approx(
        verdict(with_tips(WALK), Tipped()).lead.value, abs=0.01
    )
    assert "cash_rate" in found.cautions[0]


def test_a_ruined_account_is_worse_whatever_its_sharpe_ratio():
    bars = make_bars(A=[*np.geomspace(100, 1, 200), 3, 3])
    assert bw.simulate(Hold(-1), bars).metrics["sharpe"] > 0
    found = verdict(bars, Hold(-1))
    assert (found.outcome, found.beats_naive, found.luck) == ("worse", False, None)
    assert "ruined on 2024-10-07" in found.sentence


@pytest.mark.parametrize(
    ("bars", "strategy", "settings", "reason"),
    [
        (WALK, bw.Strategy(), {}, "it made no trades"),
        (WALK.head(1), Hold(1), {}, "it made no trades"),
        (WALK.head(30), Hold(1), {}, "too few bars: 29 returns"),
        (WALK, Script([target(S000=1), None, target()]), {}, "too few bars in the market: 3"),
        (make_bars(A=[100] * 80), Hold(0.5), {}, "naive's returns never vary"),
        (make_bars(A=[100] * 80), Hold(0.5), {"risk_free": 0.03}, "naive's returns never vary"),
        (make_bars(A=np.linspace(9, -9, 80)), Script([order("A", -1)]), {}, "naive was ruined"),
        (
            make_bars(A=[100] * 80, B=WALK.close[:80, 0]),
            Script([target(A=1)]),
            {},
            "its returns never vary",
        ),
    ],
)
def test_no_verdict_says_why(bars, strategy, settings, reason):
    found = verdict(bars, strategy, **settings)
    assert (found.beats_naive, found.p_value) == (None, None)
    assert found.sentence.startswith(f"mine: no verdict ({reason}")


def test_a_win_that_lost_money_or_earned_less_says_so():
    falling = with_tips(random_walk(750, drift=-0.006), 0.7)
    assert verdict(falling, Tipped()).cautions[0].startswith("it still lost money")
    timid = WALK.replace(extras={"tip": with_tips(WALK)["tip"] / 100})
    assert verdict(timid, Tipped()).cautions[0].startswith("it earned less than naive")


def test_running_again_at_the_break_even_cost_leaves_no_lead():
    bars = with_tips(random_walk(750, symbols=3))
    found = verdict(bars, Tipped(), commission={"rate": 0.0002}, slippage={"rate": 0.0001})
    assert found.break_even.paid == pytest.approx(0.0003, rel=1e-3)
    again = verdict(bars, Tipped(), commission={"rate": found.break_even.cost})
    assert found.lead.value > 3
    assert again.lead.value == pytest.approx(0, abs=0.03)


def test_without_a_lead_there_is_no_break_even():
    assert verdict(with_tips(WALK, 0.3), Tipped()).break_even.cost == 0


def test_luck_ranks_a_picker_and_ignores_the_order_of_symbols():
    bars = random_walk(300, symbols=30)
    returns = np.diff(np.log(bars.close), axis=0)
    best = bars.symbols[(returns.mean(axis=0) / returns.std(axis=0)).argmax()]
    reversed_bars = bw.Bars(bars.time, bars.symbols[::-1], bars.close[:, ::-1])
    first, second = (
        verdict(each, Script([target(**{best: 1})])).luck
        for each in (bw.Bars(bars.time, bars.symbols, bars.close), reversed_bars)
    )
    assert first.rank > 0.9
    assert first.sharpes == pytest.approx(second.sharpes, abs=1e-4)


def test_a_rule_and_its_opposite_have_ranks_that_add_up_whatever_the_costs():
    bars = random_walk(750, symbols=20)
    sides = np.sign(
        bw.change(bars.close, 5), where=np.arange(750)[:, None] > 4, out=np.zeros(bars.shape)
    )
    settings = {"commission": {"rate": 0.002}, "borrow_rate": 0.05}
    ranks = [
        verdict(bars.replace(extras={"tip": sign * sides / 21}), Tipped(), **settings).luck.rank
        for sign in (1, -1)
    ]
    assert sum(ranks) == pytest.approx(1, abs=0.03)


def test_a_coin_has_no_rank_to_speak_of_where_prices_bounce_and_symbols_list_late():
    walk = random_walk(600, symbols=20, volatility=0.02)
    close = walk.close * (1 + 0.01 * np.random.default_rng(1).choice([-1, 1], walk.shape))
    close[:300, ::3] = np.nan
    bars = bw.Bars(walk.time, walk.symbols, close)
    ranks = [verdict(bars, Coin(), seed=seed).luck.rank for seed in range(20)]
    assert np.mean(ranks) == pytest.approx(0.5, abs=0.15)


def test_random_strategies_are_not_left_in_cash_by_unlisted_symbols():
    close = random_walk(500, drift=0.004).close * np.ones(10)
    close[:450, 1:] = np.nan
    tips = np.zeros(close.shape)
    tips[:, 0] = np.random.default_rng(0).random(500) < 0.5
    bars = bw.Bars(weekdays(500), list("ABCDEFGHIJ"), close, extras={"tip": tips})
    returns = close[1:, 0] / close[:-1, 0] - 1
    mean, square = tips[:, 0].mean() * np.array([returns.mean(), (returns**2).mean()])
    expected = mean / (square - mean**2) ** 0.5 * 252**0.5
    assert np.median(verdict(bars, Tipped()).luck.sharpes) == pytest.approx(expected, rel=0.05)


def test_there_is_no_luck_without_timing_or_choice():
    assert verdict(WALK, Hold(-0.5)).luck is None


@pytest.mark.parametrize(("scale", "cautions"), [(0, 1), (1, 0)], ids=["returns", "prices"])
def test_returns_given_in_place_of_prices_are_pointed_out(scale, cautions):
    class Guess(bw.Forecaster):
        def forecast(self, market):
            return scale * market.close[-1] - 0.001

    assert sum("must be prices" in line for line in verdict(WALK, Guess()).details) == cautions


def test_a_warm_up_in_cash_is_not_scored():
    class Patient(bw.Strategy):
        def on_bar(self, market, account):
            if len(market) == 250:
                account.target([1])

    crash = np.exp(-0.004 * np.arange(750).clip(max=249))[:, np.newaxis]
    close = WALK.close * crash
    bars = bw.Bars(WALK.time, ["A"], close, open=np.vstack([close[:1], close[:-1]]))
    assert verdict(bars, Patient()).reason.startswith("its returns are close to naive's")
    tips = with_tips(bars)["tip"] * (np.arange(750) >= 249)[:, np.newaxis]
    comparison = bw.compare({"mine": Tipped()}, bars.replace(extras={"tip": tips}))
    first = np.flatnonzero(tips)[0]
    own, naive = (comparison[label].returns[first + 1 :] for label in comparison)
    expected = (own.mean() / own.std() - naive.mean() / naive.std()) * 252**0.5
    found = comparison.verdicts["mine"]
    assert (found.warm_up, found.lead.value) == (first, pytest.approx(expected))


def test_alpha_is_that_of_least_squares():
    import statsmodels.api as sm

    comparison = bw.compare({"mine": Tipped()}, with_tips(WALK, 0.6), start="2000-02")
    found = comparison.verdicts["mine"]
    own, naive = (comparison[label].returns[found.warm_up :] for label in comparison)
    alpha, fit = found.alpha, sm.OLS(own, sm.add_constant(naive)).fit()
    assert (alpha.value, alpha.beta) == pytest.approx(
        (fit.params.iloc[0] * 252, fit.params.iloc[1])
    )
    assert [alpha.low, alpha.high] == pytest.approx(
        fit.conf_int().iloc[0].to_numpy() * 252, abs=0.02
    )
