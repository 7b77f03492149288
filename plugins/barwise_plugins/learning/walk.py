"""Walking forward: fit on past windows, forecast the next step, and refit now and then."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Annotated, Any, Literal, NamedTuple, Protocol

import numpy as np
from annotated_types import Interval, MinLen

import barwise as bw
from barwise_plugins.learning.steps import Steps, step_features

MAX_NUMBERS = 10_000_000  # in the training sets that are held at once


class Examples(NamedTuple):
    """A training set, oldest first.

    Attributes:
        steps: The number of each window's last step. A number always means the same window.
        windows: Example x step x channel.
        moves: The move that followed each window, in usual moves.
    """

    steps: bw.Indices
    windows: bw.Floats
    moves: bw.Floats


class Learner(Protocol):
    """One symbol's model."""

    def fit(self, examples: Examples) -> None: ...

    def predict(self, step: int, window: bw.Floats) -> float:
        """The move expected after one window (step x channel), in usual moves."""


@dataclass(kw_only=True)
class WalkForward(bw.Forecaster):
    """A forecaster with a model per symbol. A subclass supplies the model, in `learner`.

    >>> class Zero:
    ...     def fit(self, examples): ...
    ...     def predict(self, step, window):
    ...         return 0.0
    >>> class NoChange(WalkForward):
    ...     def learner(self):
    ...         return Zero()
    >>> bw.simulate(NoChange(window=1, min_train=2), bars).metrics["mase"]
    1.0

    Attributes:
        window: How many steps a model sees at once. A step is one period of the schedule.
        channels: What it sees of each step: returns, range, volume, or an extra column.
        train: The most windows to train on, the newest ones.
        min_train: The fewest. Until a symbol has that many, or `train`, it has no forecast.
        refit: Steps from one fit to the next.
    """

    window: Annotated[int, Interval(ge=1, le=1_000)] = 6
    channels: Annotated[Sequence[str], MinLen(1)] = ("returns",)
    train: Annotated[int, Interval(ge=2, le=1_000_000)] = 300
    min_train: Annotated[int, Interval(ge=2, le=1_000_000)] = 60
    refit: Annotated[int, Interval(ge=1, le=1_000_000)] = 60
    schedule: Literal["bar", "daily", "weekly", "monthly", "quarterly", "yearly"] = "bar"
    long_short: bool = False

    def __post_init__(self) -> None:
        vars(self).update(bw.checked_fields(self))

    def learner(self) -> Learner:
        """A new model, not yet fitted."""
        raise NotImplementedError("A WalkForward must define learner(self).")

    def features(self, bars: bw.Bars) -> dict[str, Any]:
        return step_features(bars, self.schedule, self.channels)

    def on_start(self, market: bw.Market, account: bw.Account) -> None:
        for name in self.channels:
            market[name]  # an unknown channel is an error now, not at the first fit
        count = len(market.symbols)
        self._steps = Steps(market, self.window, self.channels)
        self._fewest = min(self.min_train, self.train)
        self._learners = [self.learner() for _ in range(count)]
        self._fitted_at = np.full(count, -1)
        self._has_model = np.zeros(count, dtype=bool)
        self._is_flat = np.zeros(count, dtype=bool)  # with nothing to learn, it expects no move
        self._forecast_at = np.full(count, -1)
        self._forecasts = np.full(count, np.nan)
        self._channels_checked = False

    def forecast(self, market: bw.Market) -> bw.Floats:
        """A symbol's forecast stands until it has another bar."""
        steps = self._steps
        steps.catch_up()
        first_fit = self.window + self._fewest  # step 0 has no move, so is in no window
        columns = np.flatnonzero((steps.latest > self._forecast_at) & (steps.latest >= first_fit))
        self._forecast_at[columns] = steps.latest[columns]
        self._forecasts[columns] = np.nan
        columns = columns[market.tradable[steps.last_bars(steps.latest[columns], columns), columns]]
        latest = steps.latest[columns]

        # Fits fall on fixed steps of the symbol, so the run's start changes no forecast.
        due = latest - (latest - first_fit) % self.refit
        is_due = due > self._fitted_at[columns]
        windows = steps.windows(latest, columns)
        is_whole = np.isfinite(windows).all(axis=(1, 2))
        moves = np.full(len(columns), np.nan)
        fits = zip(columns[is_due].tolist(), due[is_due].tolist(), strict=True)
        count = MAX_NUMBERS // (self.train * self.window * len(self.channels))
        for batch in batched(fits, max(count, 1), strict=False):
            if sets := {c: own for c, step in batch if (own := self._examples(c, step))}:
                self._fit([self._learners[column] for column in sets], list(sets.values()))
        if len(at := (is_whole & self._has_model[columns]).nonzero()[0]):
            learners = [self._learners[column] for column in columns[at].tolist()]
            moves[at] = self._predict(learners, latest[at], windows[at])
        np.copyto(moves, 0.0, where=is_whole & self._is_flat[columns])
        now = steps.last_bars(latest, columns), columns
        self._forecasts[columns] = market.close[now] + moves * market["usual_move"][now]
        return self._forecasts

    def _fit(self, learners: list[Any], examples: list[Examples]) -> None:
        for learner, own in zip(learners, examples, strict=True):
            learner.fit(own)

    def _predict(self, learners: list[Any], steps: bw.Indices, windows: bw.Floats) -> bw.Floats:
        """The move that each learner expects after its own window."""
        moves = np.empty(len(learners))
        for index, step in enumerate(steps.tolist()):
            moves[index] = learners[index].predict(step, windows[index])
        return moves

    def _examples(self, column: int, step: int) -> Examples | None:
        """The windows whose next move was known at the end of `step`, if they can be learned."""
        self._fitted_at[column] = step
        numbers = np.arange(max(step - self.train, self.window), step)
        windows = self._steps.windows(numbers, column)
        is_whole = np.isfinite(windows).all(axis=(1, 2))
        numbers, windows = numbers[is_whole], windows[is_whole]
        moves = self._steps.next_moves(numbers, column)
        is_enough = len(numbers) >= self._fewest
        is_flat = is_enough and (not moves.any() or np.abs(windows - windows[0]).max() < 1e-9)
        self._is_flat[column] = is_flat
        self._has_model[column] = is_enough and not is_flat
        if not self._has_model[column]:
            return None
        self._check_channels()
        return Examples(numbers, windows, moves)

    def _check_channels(self) -> None:
        """Refuse to train on a channel that the data lacks for every symbol."""
        if self._channels_checked:
            return
        self._channels_checked = True
        market = self._steps.market
        if "volume" in self.channels and np.isnan(market.volume).all():
            raise bw.DataError("the data has no volume. Add it, or take 'volume' out of channels.")
        if "range" in self.channels and not (market.high > market.low).any():
            raise bw.DataError(
                "the data has no highs and lows. Add them, or take 'range' out of channels."
            )
