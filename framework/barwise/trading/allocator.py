"""Dividing a target's money among its picks."""

import numpy as np

from barwise.core.arrays import Floats, Indices
from barwise.core.errors import BarwiseError, PluginError, SettingError
from barwise.trading.market import Market
from barwise.trading.orders import DUST
from barwise.trading.targets import Weights


class Allocator:
    """Divides money among the symbols that a strategy has picked.

    >>> class ByPrice(bw.Allocator):
    ...     def weights(self, market, columns, sides):
    ...         return market.close[-1, columns]
    >>> class Both(bw.Strategy):
    ...     allocator = ByPrice()
    ...     def on_start(self, market, account):
    ...         account.target({"A": 0.3, "B": 0.3})
    >>> bw.simulate(Both(), bars, cash=1500).orders["units"].round(9).tolist()
    [6.0, 6.0]
    """

    def weights(self, market: Market, columns: Indices, sides: Floats) -> Floats:
        """A share, not negative, for each of `columns`; `sides` is 1 for long and -1 for short.

        Raise `BarwiseError` if there is no solution: it is recorded, and equal shares are used.
        A `SettingError` stops the run.
        """
        raise NotImplementedError("An Allocator must define weights(self, market, columns, sides).")


def allocated(allocator: Allocator, market: Market, wanted: Weights) -> tuple[Weights, str]:
    """The same picks, with the size of each side divided as the allocator says, and any failure."""
    columns = sorted(wanted, key=market.symbols.__getitem__)
    given = np.array([wanted[column] for column in columns])
    failure = ""
    try:
        shares = np.asarray(allocator.weights(market, np.array(columns), np.sign(given)))
    except SettingError:
        raise
    except BarwiseError as error:
        shares, failure = np.ones(len(columns)), str(error) or "no solution"
    if shares.shape != given.shape or not ((shares >= 0).all() and 0 < shares.sum() < np.inf):
        raise PluginError(
            f"the allocator {type(allocator).__name__} returned {shares}. "
            f"It must give {len(columns)} finite shares, none negative and not all zero."
        )
    weights = np.zeros(len(columns))
    for side in (given > 0, given < 0):
        parts = shares[side] if shares[side].any() else np.ones(side.sum())
        weights[side] = parts / parts.sum() * given[side].sum()
    return {c: w for c, w in zip(columns, weights.tolist(), strict=True) if abs(w) > DUST}, failure
