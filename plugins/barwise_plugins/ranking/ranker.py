"""The strategy: score the symbols, pick from both ends, and size the picks."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, Gt

import barwise as bw
from barwise_plugins.learning.estimators import seeded_estimator
from barwise_plugins.ranking.exposures import Exposures, exposures_now
from barwise_plugins.ranking.model import PooledModel
from barwise_plugins.ranking.picks import count_of, picked
from barwise_plugins.ranking.samples import centred_ranks, later_returns, ranked_features
from barwise_plugins.ranking.sizing import constrained

Number = Annotated[int | float, Ge(0)]
MAX_OFF_NEUTRAL = 0.01  # of the gross exposure, before the result says so


@dataclass(kw_only=True)
class Ranker(bw.Strategy):
    """Holds the symbols that rank best, and shorts the worst. A subclass defines `features`.

    Higher is better, and all features count alike, unless a `model` decides.

    >>> class Rising(Ranker):
    ...     def features(self, bars):
    ...         return {"move": bw.change(bars.close)}
    >>> result = bw.simulate(Rising(long=1, short=1, schedule="bar"), bars)
    >>> result.weights.iloc[-1].round(1).tolist()
    [0.5, -0.5]

    Attributes:
        long: How many of the best to hold: a count, or a share of those ranked, as 0.2.
        short: How many of the worst to sell short.
        buffer: How many places further a holding may slip before it is replaced.
        neutral: Columns of groups, other columns or features, and `beta`, to take no bet on.
        max_weight: The largest position, as a share of the equity.
        gross: Long plus short positions, as a share of the equity.
        model: An estimator that learns the ranking: a name such as Ridge, a mapping such as
            {use: Ridge, alpha: 10}, a list of those for a pipeline, or an object.
        horizon: The bars over which returns are learned, and the ranking is scored.
        train: The most bars to train on, the newest ones.
        min_train: The fewest, or `train` if that is less.
        refit: Bars from one fit to the next.
    """

    long: Number = 0.2
    short: Number = 0
    buffer: Number = 0
    neutral: Sequence[str] | str = ()
    max_weight: Annotated[float, Gt(0)] | None = None
    gross: Annotated[float, Gt(0)] = 1.0
    model: Any = None
    horizon: Annotated[int, Ge(1)] = 21
    train: Annotated[int, Ge(1)] = 1260
    min_train: Annotated[int, Ge(1)] = 252
    refit: Annotated[int, Ge(1)] = 63
    schedule: str = "monthly"
    allocator: Any = None
    seed: int | None = None

    def __post_init__(self) -> None:
        vars(self).update(bw.checked_fields(self))
        self.neutral = (self.neutral,) if isinstance(self.neutral, str) else tuple(self.neutral)
        for key in ("long", "short", "buffer"):
            if (value := getattr(self, key)) > 1 and value % 1:
                problem = f"{value} is neither a count nor a share. Give one, as 50 or 0.2."
                raise bw.SettingError((key,), problem)
        if not self.long and not self.short:
            raise bw.SettingError(("long",), "it and `short` are both 0. Raise one of them.")
        if self.max_weight and self.max_weight > self.gross:
            problem = f"{self.max_weight:g} is above `gross`. Give a share: 0.05 is 5%."
            raise bw.SettingError(("max_weight",), problem)
        if self.train < self.horizon and self.model is not None:
            raise bw.SettingError(("train",), "it is shorter than `horizon`. Give more bars.")
        if self.model is not None:  # a wrong one is an error before any data is loaded
            seeded_estimator(self.model, "model", self.seed, classifiers=True)

    def on_start(self, market: bw.Market, account: bw.Account) -> None:
        self._names = self._signal_names(market)
        exposures_now(market, self.neutral, np.arange(0))  # an unknown name is an error now
        self._model = None
        if self.model is not None:
            estimator = seeded_estimator(self.model, "model", self.seed, classifiers=True)
            windows = self.horizon, self.train, min(self.min_train, self.train), self.refit
            self._model = PooledModel(estimator, self._names, *windows)
        self._unscored: deque[tuple[int, bw.Indices, bw.Floats]] = deque()
        self._ics: dict[int, float] = {}

    def on_bar(self, market: bw.Market, account: bw.Account) -> None:
        self._score_earlier_rankings(market, account)
        now = len(market) - 1
        columns, ranks = ranked_features(market, self._names, now, market.universe)
        scores = self._model.scores(market, account, ranks) if self._model else ranks.mean(axis=1)
        weights = np.zeros(len(market.symbols))
        if scores is not None and len(columns):
            if len(columns) > 1 and not np.ptp(scores):
                account.warn("rebalances on which all scores were equal")
            self._unscored.append((now, columns, scores))
            weights[columns] = self._weights(market, account, columns, scores)
        account.target(weights, allocate=False)

    def figure(self, bars: bw.Bars) -> Any:
        from barwise_plugins.ranking.figure import ranking_figure

        if not (ics := getattr(self, "_ics", None)):
            return None
        importances = self._model.mean_importances() if self._model else {}
        return ranking_figure(bars.local_time[list(ics)], list(ics.values()), importances)

    def _signal_names(self, market: bw.Market) -> list[str]:
        names = [name for name in market.features if name not in (self.schedule, *self.neutral)]
        if not names:
            raise bw.PluginError(
                "there is no feature to rank by. Define features(self, bars), and return time x "
                "symbol arrays by name."
            )
        for name in names:
            if market[name].shape != market.close.shape or market[name].dtype.kind not in "biuf":
                raise bw.PluginError(
                    f"the feature '{name}' cannot rank symbols. Give it a number for each bar and "
                    "symbol, or leave it out."
                )
        return names

    def _weights(
        self, market: bw.Market, account: bw.Account, columns: bw.Indices, scores: bw.Floats
    ) -> bw.Floats:
        exposures = exposures_now(market, self.neutral, columns)
        counts = (count_of(each, len(columns)) for each in (self.long, self.short, self.buffer))
        long, short, buffer = counts
        held = np.sign(account.positions[columns])
        sides = picked(exposures.neutral_scores(scores), held, long, short, buffer)
        if not sides.any() or (self.long and self.short and not sides.min() < 0 < sides.max()):
            return np.zeros(len(columns))  # half of a hedged book would be a bet on the market
        sizes = [np.count_nonzero(sides == side) for side in (1, -1)]
        cap = self.max_weight or np.inf
        # Both sides shrink alike if the cap leaves one of them short.
        total = min(self.gross / np.count_nonzero(sizes), *(cap * size for size in sizes if size))
        everything = np.zeros(len(market.symbols))
        everything[columns] = sides * total / np.where(sides > 0, *np.maximum(sizes, 1))
        # The allocator goes first, since it would undo the limits.
        return self._within_limits(
            account, account.allocated(everything)[columns], sides, exposures
        )

    def _within_limits(
        self, account: bw.Account, weights: bw.Floats, sides: bw.Floats, exposures: Exposures
    ) -> bw.Floats:
        weights = constrained(weights, sides, self.max_weight, exposures.loadings)
        left = np.abs(weights @ exposures.loadings).max(initial=0)
        if left > MAX_OFF_NEUTRAL * np.abs(weights).sum():
            account.warn("rebalances on which the picks could not be made neutral")
        return weights

    def _score_earlier_rankings(self, market: bw.Market, account: bw.Account) -> None:
        while self._unscored and self._unscored[0][0] + 1 + self.horizon < len(market):
            row, columns, scores = self._unscored.popleft()
            returns = later_returns(market, row, self.horizon)[columns]
            known = ~np.isnan(returns)
            x, y = centred_ranks(scores[known]), centred_ranks(returns[known])
            if x.any() and y.any():
                self._ics[row] = ic = float(x @ y / np.sqrt((x @ x) * (y @ y)))
                account.record("ic", ranked=market.local_time[row], ic=ic, symbols=len(x))
