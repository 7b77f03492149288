"""Where a strategy ranks among random ones with its exposure and turnover.

A random strategy holds the real one's weights, in other symbols and at other times, and pays the
same costs. It keeps the exposure, turnover and holding periods, and loses whatever skill there was.
"""

import math
from dataclasses import dataclass

import numpy as np

from barwise.analysis.metrics import Scoring
from barwise.analysis.returns import sharpe
from barwise.core.arrays import AnyArray, Floats
from barwise.simulator.history import History

DRAWS = 300
_ALIKE = 0.08  # of a Sharpe ratio's standard error; with less spread, all draws are one strategy


@dataclass(frozen=True)
class RandomPortfolioTest:
    """`rank` is the share of the random strategies' `sharpes` that lie below the strategy's."""

    rank: float
    sharpes: Floats


def symbol_returns(history: History) -> AnyArray | None:
    """Each scored bar's returns, symbol x time. None if prices reach zero, as a future's can.

    Where a symbol cannot be held it earns the average of those that can, so that a random
    strategy which draws it is still as exposed as the real one.
    """
    bars = history.bars
    prices = bars.last_close[history.opened :]
    if (prices <= 0).any():
        return None
    returns = (prices[1:] / prices[:-1] - 1).astype(np.float32)
    trades_again = np.logical_or.accumulate(~np.isnan(bars.close[: history.opened : -1]))[::-1]
    can_hold = ~np.isnan(returns) & trades_again
    if bars.members is not None:
        can_hold &= bars.members[history.opened : -1]
    average = returns.sum(axis=1, where=can_hold) / np.maximum(can_hold.sum(axis=1), 1)
    np.copyto(returns, average[:, np.newaxis], where=~can_hold, casting="same_kind")
    return np.ascontiguousarray(returns.T)


def random_portfolio_test(
    history: History, returns: AnyArray | None, scoring: Scoring, seed: int
) -> RandomPortfolioTest | None:
    """None where nothing can be drawn at random: one symbol held throughout, or only day trades."""
    if returns is None:
        return None
    symbols, count = returns.shape
    weights = np.zeros((symbols, count + 1), np.float32)
    weights[:, history.first - history.opened :] = history.weights().T
    # By name, so that the order of the data's columns makes no difference.
    by_name = np.argsort(history.bars.symbols)
    held = by_name[np.count_nonzero(weights, axis=1)[by_name] > 0]
    weights = weights[held, :-1]
    if np.einsum("st,st->t", weights, returns[held]).std() < 0.5 * history.returns.std():
        return None  # most of its risk is taken between two closes
    rate = scoring.risk_free / scoring.per_year
    charges = history.gross_returns - history.returns + rate
    rng = np.random.default_rng(seed)
    sharpes = np.empty(DRAWS)
    earned = np.empty(count)
    for draw in range(DRAWS):
        if draw % 3 == 0:  # gathering the symbols costs more than trying them
            drawn = returns[rng.permutation(by_name)[: len(held)]]
        # The last weights wrap round to the start. With a longer delay they would land on the
        # bars just before them, which they were chosen from: that would be look-ahead.
        delay = int(rng.integers(1, math.ceil(count / 2)))
        earned[:-delay] = np.einsum("st,st->t", weights[:, :-delay], drawn[:, delay:])
        earned[-delay:] = np.einsum("st,st->t", weights[:, -delay:], drawn[:, :delay])
        earned -= charges
        sharpes[draw] = sharpe(earned, scoring.per_year) or 0.0
    if sharpes.std() < _ALIKE * math.sqrt(scoring.per_year / count):
        return None
    own = sharpe(history.returns - rate, scoring.per_year) or 0.0
    return RandomPortfolioTest(float(np.mean(sharpes < own)), sharpes)
