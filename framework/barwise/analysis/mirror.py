"""Random markets made from a real one, by flipping the sign of each bar's moves at random.

One sign serves all symbols, so every bar keeps its volatility and its correlations, and no
direction can be predicted. The market keeps its drift, since a rule that only holds more or less
of a rising market must do as well here as it did there.
"""

from collections.abc import Mapping

import numpy as np

from barwise.analysis.companions import Companion
from barwise.core.arrays import Floats, backward_filled, forward_filled
from barwise.core.bars import Bars
from barwise.core.quotes import quotes


class Mirror:
    """Flips the bars from `first` up to `stop`. Those before stay as they were.

    A bar has two legs, the gap to its open and the session, and each is flipped about its own mean.
    Its wicks change places. Prices that reach zero are flipped in points, and others in logs.
    """

    def __init__(
        self, bars: Bars, first: int, stop: int, companions: Mapping[str, Companion] = {}
    ) -> None:
        self._bars, self._rows, self._companions = bars, slice(first, stop), companions
        self._in_logs = ~(bars.low <= 0).any(axis=0)
        close, open = self._level(bars.close), self._level(bars.open)
        session = close - open
        gap = open - forward_filled(np.vstack([np.full_like(close[:1], np.nan), close[:-1]]))
        self._wicks = (
            self._level(bars.high) - np.maximum(open, close),
            np.minimum(open, close) - self._level(bars.low),
        )
        self._legs = gap, session
        self._start = backward_filled(open)[0]
        # Where a bar has no open, all of its move is the gap.
        self._moves = ~np.isnan(gap[self._rows]), bars.opened[self._rows]
        self._means = [
            _mean(leg[self._rows], own) for leg, own in zip(self._legs, self._moves, strict=True)
        ]
        self._drifts = OwnDrifts((gap + session)[self._rows][:, self._in_logs])

    def bars(self, signs: Floats) -> Bars:
        """The market in which the bars with a sign of -1 went the other way."""
        bars, rows, signs = self._bars, self._rows, signs[:, np.newaxis]
        gap, session = legs = [np.nan_to_num(leg) for leg in self._legs]
        # A symbol's own drift changes through the leg that every bar has, unless it never moves.
        by_gap = np.abs(gap[rows]).sum(axis=0) > 0
        change = np.zeros(len(bars.symbols))
        rng = np.random.default_rng(np.packbits(signs[:256] > 0))
        change[self._in_logs] = self._drifts.shuffled(rng)
        for leg, mean, moves, share in zip(
            legs, self._means, self._moves, (by_gap, ~by_gap), strict=True
        ):
            flipped = (leg[rows] - mean) * signs
            # Centred again, as the real moves are: both markets then drift by just as much.
            leg[rows] = (flipped - _mean(flipped, moves) + mean + change * share) * moves
        close = self._start + np.cumsum(gap + session, axis=0)
        open = close - session
        upper, lower = (wick.copy() for wick in self._wicks)
        flips = np.flatnonzero(signs < 0) + rows.start
        upper[flips], lower[flips] = lower[flips], upper[flips]
        high, low = np.maximum(open, close) + upper, np.minimum(open, close) - lower
        open, high, low, close = (self._price(each) for each in (open, high, low, close))
        with np.errstate(divide="ignore", invalid="ignore"):
            scale = np.where(self._in_logs, close / bars.close, 1)
        moved = {name: close + (own - bars.close) * scale for name, own in quotes(bars).items()}
        for name, each in self._companions.items():
            moved[name] = np.broadcast_to(each.flipped(rows, signs[:, 0]), bars.shape)
        return bars.replace(
            open=np.where(bars.opened, open, np.nan) if bars.has_opens else None,
            high=np.maximum(high, np.maximum(open, close)),  # against rounding
            low=np.minimum(low, np.minimum(open, close)),
            close=close,
            extras=bars.extras | moved,
        )

    def _level(self, prices: Floats) -> Floats:
        levels: Floats = np.log(prices, out=prices.copy(), where=self._in_logs)
        return levels

    def _price(self, levels: Floats) -> Floats:
        np.exp(levels, out=levels, where=self._in_logs)
        levels[np.isnan(self._bars.close)] = np.nan
        return levels


def _mean(values: Floats, counted: np.ndarray) -> Floats:
    means: Floats = values.sum(axis=0, where=counted) / np.maximum(counted.sum(axis=0), 1)
    return means


class OwnDrifts:
    """The part of each symbol's mean move that its beta and its variance do not explain.

    To find that part is skill, so it changes hands. What a tilt towards calm or bold symbols earned
    stays, and so does how far the symbols drift apart, on which the gain from rebalancing depends.
    With three symbols or fewer, nothing is left unexplained.
    """

    def __init__(self, moves: Floats) -> None:
        known = ~np.isnan(moves)
        market = _mean(moves.T, known.T)[:, np.newaxis] + np.zeros_like(moves)
        drifts = _mean(moves, known)
        moves, market = moves - drifts, market - _mean(market, known)
        beta = _mean(moves * market, known) / np.maximum(_mean(market**2, known), 1e-30)
        variance, own = (_mean(each**2, known) for each in (moves, moves - beta * market))
        variance, own = np.array([variance, own]) / variance.max(initial=1e-30)
        # In standard errors, since a short or a wild life tells little of a drift.
        self._alive = known.any(axis=0)
        self._errors = np.sqrt(np.maximum(own, 1e-6) / known.sum(axis=0).clip(1))[self._alive]
        risks = np.column_stack([np.ones(len(beta)), beta, variance])[self._alive]
        self._risks = risks / self._errors[:, np.newaxis]
        self._fit = np.linalg.pinv(self._risks, 1e-10)
        self._own = self._unexplained(drifts[self._alive] / self._errors)

    def shuffled(self, rng: np.random.Generator) -> Floats:
        """What each symbol's drift changes by, if it gets another's own part."""
        change = np.zeros(len(self._alive))
        other = self._unexplained(rng.permutation(self._own))
        # Taking the risks out again makes it smaller, much so among a few symbols.
        other *= np.linalg.norm(self._own) / (np.linalg.norm(other) or 1.0)
        change[self._alive] = (other - self._own) * self._errors
        return change

    def _unexplained(self, drifts: Floats) -> Floats:
        left: Floats = drifts - self._risks @ (self._fit @ drifts)
        return left
