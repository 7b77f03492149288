"""Scoring forecasts of prices against the naive forecast of no change."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from barwise.analysis.returns import ratio
from barwise.core.arrays import Floats, Indices
from barwise.core.errors import BarwiseError
from barwise.simulator.history import History


@dataclass(frozen=True)
class Steps:
    """Forecasts beside what happened, step x symbol. All are NaN where a step is not scored.

    Attributes:
        made: The bar at whose close each row was forecast.
        due: The bar that it is about.
        previous: The price when the forecast was made, which is the naive forecast.
    """

    made: Indices
    due: Indices
    previous: Floats
    forecast: Floats
    actual: Floats


def mase(actual: ArrayLike, forecast: ArrayLike, train: ArrayLike | None = None) -> float:
    """Mean absolute error of forecast prices, over that of the naive forecast. NaN if undefined.

    Arrays are time, or time x symbol; symbols are scored apart and averaged. The naive error is
    taken over the scored steps, so the first row only serves as the second's naive forecast.
    With `train` it is taken over the training sample, and every row is scored.

    >>> bw.mase(actual=[10, 12, 16], forecast=[np.nan, 11, 14])
    0.5
    """
    actual, forecast = _columns("actual", actual), _columns("forecast", forecast)
    if actual.shape != forecast.shape:
        raise BarwiseError(
            f"actual has shape {actual.shape} and forecast {forecast.shape}. Give one forecast "
            "for each actual price, NaN where there is none."
        )
    if train is None:
        return scaled_error(actual[:-1], forecast[1:], actual[1:])
    train = _columns("train", train)
    if train.shape[1] != actual.shape[1]:
        raise BarwiseError("train and actual must have the same symbols, one in each column.")
    return _mean_ratio(_mean_size(actual - forecast), _mean_size(np.diff(train, axis=0)))


def scaled_error(previous: Floats, forecast: Floats, actual: Floats) -> float:
    """MASE of step x symbol arrays, over the steps where all three are known."""
    errors, moves = actual - forecast, actual - previous
    unknown = np.isnan(errors) | np.isnan(moves)
    errors[unknown] = moves[unknown] = np.nan
    return _mean_ratio(_mean_size(errors), _mean_size(moves))


def scored_steps(history: History) -> Steps | None:
    """A step is scored if it has a forecast and the symbol has traded since it was made."""
    forecasts, bars = history.forecasts, history.bars
    if forecasts is None:
        return None
    due = forecasts.due
    made, forecast = forecasts.made[: len(due)], forecasts.prices[: len(due)]
    previous, actual = bars.last_close[made], bars.last_close[due]
    unscored = np.isnan(forecast) | np.isnan(previous)
    if (is_priced := ~np.isnan(bars.close)).size > np.count_nonzero(is_priced):
        priced_so_far = np.cumsum(is_priced, axis=0, dtype=np.int32)
        unscored |= priced_so_far[due] == priced_so_far[made]
    if bars.members is not None:
        unscored |= ~bars.members[made]
    previous[unscored] = actual[unscored] = np.nan
    return Steps(made, due, previous, np.where(unscored, np.nan, forecast), actual)


def forecast_metrics(steps: Steps | None) -> dict[str, float | None]:
    if steps is None:
        return dict.fromkeys(("mase", "hit_rate", "hits"))
    error = scaled_error(steps.previous, steps.forecast, steps.actual)
    moves = steps.actual - steps.previous
    sides = steps.forecast - steps.previous
    revised = moves[1:] * np.diff(steps.forecast, axis=0)
    return {
        "mase": None if math.isnan(error) else error,
        "hit_rate": ratio(np.count_nonzero(moves * sides > 0), np.count_nonzero(abs(sides) > 0)),
        "hits": ratio(np.count_nonzero(revised > 0), np.count_nonzero(~np.isnan(revised))),
    }


def _columns(name: str, values: ArrayLike) -> Floats:
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise BarwiseError(f"{name} must hold numbers: {error}.") from error
    if array.ndim not in (1, 2) or np.isinf(array).any():
        raise BarwiseError(f"{name} must be finite prices or NaN, by time or by time x symbol.")
    return array[:, np.newaxis] if array.ndim == 1 else array


def _mean_size(values: Floats) -> Floats:
    """Each column's mean absolute value, leaving out NaN."""
    is_known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        means: Floats = np.abs(values).sum(axis=0, where=is_known) / is_known.sum(axis=0)
    return means


def _mean_ratio(errors: Floats, scales: Floats) -> float:
    defined = (scales > 0) & ~np.isnan(errors)
    return float((errors[defined] / scales[defined]).mean()) if defined.any() else math.nan
