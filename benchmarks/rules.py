"""Rules with no skill, and rules with a planted edge, for calibration.py."""

from dataclasses import dataclass

import numpy as np

import barwise as bw


class Seeded(bw.Strategy):
    """Holds what `weights` says. `rng` also picks its parameters, so each seed is another rule."""

    schedule = "monthly"

    def on_start(self, market, account):
        self.rng = np.random.default_rng(self.seed)
        self.knob, self.peak = self.rng.random(), account.equity
        self.on_bar(market, account)

    def on_bar(self, market, account):
        self.peak = max(self.peak, account.equity)
        universe = market.universe
        if universe.any():
            account.target(self.weights(market, account, universe / universe.sum()))


class RandomPicks(Seeded):
    """A random half of the symbols. With one symbol, it is in the market half of the time."""

    def weights(self, market, account, equal):
        picked = (equal > 0) & (self.rng.random(len(equal)) < 0.5)
        return picked / max(picked.sum(), 1)


class Rebalancer(Seeded):
    """Fixed weights, near to equal, restored every month."""

    def weights(self, market, account, equal):
        weights = equal * (1 + self.knob * np.random.default_rng(self.seed).random(len(equal)))
        return weights / weights.sum() * (1 if len(equal) > 1 else 0.5)


class AveragingDown(Seeded):
    """Next to nothing at a peak of its equity, and more the deeper it is below."""

    schedule = "weekly"

    def weights(self, market, account, equal):
        return equal * min(1, 0.02 + (5 + 20 * self.knob) * (1 - account.equity / self.peak))


class SellingTails(Seeded):
    """Doubles its bet on a random side after each loss, and starts anew at each peak."""

    schedule = "weekly"

    def weights(self, market, account, equal):
        losses = 0 if account.equity >= self.peak else self.losses + (account.equity < self.last)
        self.losses, self.last = losses, account.equity
        return equal * min(1, 0.01 * 2.0 ** min(losses, 7)) * self.rng.choice([-1, 1])


class VolatilityTiming(Seeded):
    """Less of each symbol the more it has moved lately."""

    def weights(self, market, account, equal):
        recent = market.last_close[-10 - int(50 * self.knob) :]
        risk = np.nan_to_num(np.diff(np.log(recent), axis=0).std(axis=0), nan=1.0)
        return equal * np.minimum(1, 0.006 / np.maximum(risk, 1e-9))


class InverseVariance(Seeded):
    """Fully invested, mostly in the symbols that have moved least."""

    def weights(self, market, account, equal):
        recent = market.last_close[-20 - int(100 * self.knob) :]
        variance = np.nan_to_num(np.diff(np.log(recent), axis=0).var(axis=0), nan=1.0)
        weights = equal / np.maximum(variance, 1e-6)
        return weights / weights.sum()


class LongShortCoin(Seeded):
    def weights(self, market, account, equal):
        return equal * self.rng.choice([-0.5, 0.5], len(equal))


@dataclass
class Trend(bw.Strategy):
    """Follows the move over `lookback` bars, or with a `side` of -1 bets against it."""

    lookback: int
    side: int
    long_short: bool
    schedule: str
    forecast_feature = "forecast"

    def features(self, bars):
        earlier = bars.close[np.maximum(np.arange(len(bars)) - self.lookback, 0)]
        call = self.side * np.sign(bars.close - earlier)
        # So small a step leaves the forecast as accurate as naive's: the hardest case to judge.
        return {"call": call, "forecast": bars.close * (1 + 1e-6 * call)}

    def on_bar(self, market, account):
        call = market["call"][-1]
        account.target((call if self.long_short else call > 0) / len(call))


@dataclass
class Insider(bw.Strategy):
    """Knows the sign of each symbol's next drift."""

    long_short: bool
    schedule = "changed"

    def features(self, bars):
        return {"changed": np.diff(bars["tip"], axis=0, prepend=0) != 0}

    def on_bar(self, market, account):
        tip = market["tip"][-1]
        account.target(tip / len(tip) if self.long_short else (tip > 0) / max(sum(tip > 0), 1))


class Momentum(Seeded):
    """The fifth of the symbols that rose most in half a year."""

    def weights(self, market, account, equal):
        growth = market.close[-1] / market.close[-min(120, len(market))]
        picked = bw.rank(growth) > 0.8 * len(growth)
        return picked / max(picked.sum(), 1)


NO_SKILL = {
    "random picks": RandomPicks,
    "rebalancing": Rebalancer,
    "averaging down": AveragingDown,
    "selling tails": SellingTails,
    "volatility timing": VolatilityTiming,
    "long-short coin": LongShortCoin,
    "inverse variance": InverseVariance,
}
