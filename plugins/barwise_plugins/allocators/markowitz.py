"""Mean-variance portfolios."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Gt, Lt

import barwise as bw
from barwise_plugins.allocators.sample import FLAT, FromPastReturns, Sample, returns_between

_DUST = 1e-3  # of the largest share: a smaller one is not worth its fee
_SINGULAR = 1e12  # a condition number


@dataclass
class MeanVariance(FromPastReturns):
    """What the mean-variance allocators have in common.

    Attributes:
        shrink: Use Ledoit and Wolf's covariance, which also copes with more picks than bars.
    """

    shrink: bool = True

    def solve(self, returns: bw.Floats, expected: bw.Floats | None = None) -> bw.Floats:
        """The shares of least variance or, given expected excess returns, of best Sharpe ratio.

        Up to scale, both minimise w'Cw / 2 - expected'w over w >= 0, where least variance expects
        the same of every pick. With C = LL', that is non-negative least squares.
        """
        from scipy.optimize import nnls
        from sklearn.covariance import empirical_covariance, ledoit_wolf

        expected = np.ones(returns.shape[1]) if expected is None else expected
        if expected.max() <= 0:
            raise bw.BarwiseError("no pick is expected to earn more than the risk-free rate")
        # Neither scale changes the answer, and the solver's tolerances suit numbers near one.
        returns, expected = returns / returns.std(), expected / expected.max()
        covariance = ledoit_wolf(returns)[0] if self.shrink else empirical_covariance(returns)
        if np.linalg.cond(covariance) > _SINGULAR:
            raise bw.BarwiseError("the covariance is singular")
        root = np.linalg.cholesky(covariance)
        try:
            shares = nnls(root.T, np.linalg.solve(root, expected))[0]
        except RuntimeError as error:
            raise bw.BarwiseError(f"the solver failed: {error}") from error
        kept: bw.Floats = np.where(shares < _DUST * shares.max(), 0.0, shares)
        return kept


@dataclass
class MinVariance(MeanVariance):
    """Markowitz's portfolio of least variance."""

    def divide(self, sample: Sample) -> bw.Floats:
        return self.solve(sample.returns)


@dataclass
class MaxSharpe(MeanVariance):
    """Markowitz's portfolio of best Sharpe ratio, expecting each pick's past mean return.

    Attributes:
        risk_free: The yearly rate that a long pick has to beat.
    """

    risk_free: Annotated[float, Gt(-1), Lt(1)] = 0.0

    def divide(self, sample: Sample) -> bw.Floats:
        time = sample.market.time[sample.rows]
        years_per_bar = bw.years_spanned(time) / (len(time) - 1)
        excess = sample.returns.mean(axis=0) - sample.sides * self.risk_free * years_per_bar
        return self.solve(sample.returns, excess)


@dataclass
class Capm(MeanVariance):
    """The portfolio of best Sharpe ratio, expecting excess returns in proportion to beta.

    Attributes:
        index: The symbol that stands for the market. By default, the universe in equal parts.
    """

    index: str | None = None

    def divide(self, sample: Sample) -> bw.Floats:
        moves = self._market_returns(sample)
        if not moves.std() > FLAT:
            raise bw.BarwiseError("the market's returns are missing or do not vary")
        # Betas, but for a factor: any positive market premium leads to the same portfolio.
        return self.solve(sample.returns, (moves - moves.mean()) @ sample.returns)

    def _market_returns(self, sample: Sample) -> bw.Floats:
        market = sample.market
        if self.index is None:
            by_name = np.argsort(market.symbols)  # so that the order of columns changes nothing
            columns = by_name[market.universe[by_name]]
        elif self.index in market.symbols:
            columns = np.array([market.symbols.index(self.index)])
        else:
            raise bw.SettingError(
                ("allocator", "index"),
                f"there is no symbol '{self.index}'. Add it to the data, or leave `index` out.",
            )
        returns = returns_between(market, sample.rows, columns)
        with np.errstate(invalid="ignore"):
            mean: bw.Floats = np.nansum(returns, axis=1) / np.isfinite(returns).sum(axis=1)
        return mean
