"""One model for all symbols, refitted as the run goes on.

It reads only `market`, which ends at the current bar, so no label can come from the future.
"""

import inspect
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import barwise as bw
from barwise_plugins.ranking.fit_cache import cached_fit
from barwise_plugins.ranking.samples import centred_ranks, later_returns, ranked_features

GRADES = 5  # of relevance, for estimators that learn to rank
IMPORTANCE_ROWS = 500


class Fit(NamedTuple):
    estimator: Any
    importances: bw.Floats


@dataclass
class PooledModel:
    """Trains on every `horizon`th bar, so that labels do not overlap.

    Those bars and the fits are counted from the data's first bar, so `start` and the schedule
    change no model.
    """

    unfitted: Any
    names: list[str]
    horizon: int
    train: int
    min_train: int
    refit: int
    _due: int = -1
    _fit: Fit | None = None
    _examples: dict[int, tuple[bw.Floats, bw.Floats]] = field(default_factory=dict)
    _importances: list[list[float]] = field(default_factory=list)

    def scores(self, market: bw.Market, account: bw.Account, ranks: bw.Floats) -> bw.Floats | None:
        """For this bar's symbol x feature `ranks`. None until there is enough to learn from."""
        now = len(market) - 1
        if (due := now - now % self.refit) > self._due:
            self._due = due
            self._refit(market, account)
        if self._fit is None or not len(ranks):
            return None
        return _predict(self._fit.estimator, ranks)

    def mean_importances(self) -> dict[str, float]:
        if not self._importances:
            return {}
        return dict(zip(self.names, np.mean(self._importances, axis=0).tolist(), strict=True))

    def _refit(self, market: bw.Market, account: bw.Account) -> None:
        newest = self._due - 1 - self.horizon  # the last bar whose label had ended
        rows = range(0, newest + 1, self.horizon)[-(self.train // self.horizon) :]
        self._examples = {
            row: self._examples.get(row) or self._example(market, row) for row in rows
        }
        dates = [(x, y) for x, y in self._examples.values() if y.any()]
        self._fit = None
        if len(dates) < max(self.min_train // self.horizon, 1):
            return
        x, y = map(np.concatenate, zip(*dates, strict=True))
        sizes = np.array([len(labels) for _, labels in dates])
        self._fit = fit = cached_fit(self.unfitted, (x, y, sizes), partial(_fitted, self.unfitted))
        self._importances.append(fit.importances.tolist())
        for name, share in zip(self.names, self._importances[-1], strict=True):
            account.record("importance", feature=name, importance=share, examples=len(y))

    def _example(self, market: bw.Market, row: int) -> tuple[bw.Floats, bw.Floats]:
        columns, ranks = ranked_features(market, self.names, row, market.tradable[row])
        returns = later_returns(market, row, self.horizon)[columns]
        known = ~np.isnan(returns)
        return ranks[known], centred_ranks(returns[known])


def _fitted(unfitted: Any, x: bw.Floats, y: bw.Floats, sizes: bw.Indices) -> Fit:
    from sklearn.base import clone

    estimator = clone(unfitted)
    sample = x[:: -(-len(x) // IMPORTANCE_ROWS)].copy()
    try:
        if "group" in inspect.signature(estimator.fit).parameters:
            estimator.fit(x, ((y + 1) / 2 * GRADES).astype(int), group=sizes)
        else:
            estimator.fit(x, (y > 0).astype(int) if _classifies(estimator) else y)
    except (TypeError, ValueError) as error:
        raise bw.PluginError(
            f"the model could not be fitted on {len(y):,} examples: {str(error).rstrip('.')}. "
            "Change its parameters, or raise min_train if it needs more."
        ) from error
    return Fit(estimator, _importances(estimator, sample))


def _importances(estimator: Any, sample: bw.Floats) -> bw.Floats:
    """Permutation importance: each feature's share in how far shuffling moves the predictions."""
    count, width = sample.shape
    tables = np.repeat(sample[np.newaxis], width + 1, axis=0)
    order = np.random.default_rng(0).permutation(count)
    for feature in range(width):
        tables[feature + 1, :, feature] = sample[order, feature]
    predicted = _predict(estimator, tables.reshape(-1, width)).reshape(width + 1, count)
    moves: bw.Floats = ((predicted[1:] - predicted[0]) ** 2).mean(axis=1)
    return moves / (moves.sum() or 1)


def _classifies(estimator: Any) -> bool:
    from sklearn.base import is_classifier

    return hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator)


def _predict(estimator: Any, x: bw.Floats) -> bw.Floats:
    if not _classifies(estimator):
        predicted = estimator.predict(x)
    elif hasattr(estimator, "predict_proba"):
        predicted = estimator.predict_proba(x)[:, -1]
    else:
        predicted = estimator.decision_function(x)
    scores = np.asarray(predicted, dtype=np.float64).ravel()
    if len(scores) != len(x) or not np.isfinite(scores).all():
        raise bw.PluginError(
            f"the model must predict a finite number for each of {len(x):,} rows, and did not. "
            "Change its parameters."
        )
    return scores
