"""Are forecasts better than "no change", in size and in direction?

Symbols move together, so a date is one observation however many symbols it has.
"""

import math
from dataclasses import dataclass

import numpy as np

from barwise.analysis.bootstrap import RESAMPLES, block_length, in_rows, resampled_sums
from barwise.analysis.forecast_metrics import Steps
from barwise.core.arrays import Floats

MIN_DATES = 30


@dataclass(frozen=True)
class Accuracy:
    """How a strategy's forecasts compare with "no change". An undefined figure is None.

    Attributes:
        interval: The 95% interval of the MASE.
        p_value: Diebold-Mariano, one-sided, that the errors are smaller.
        direction_p_value: Pesaran-Timmermann, one-sided, that the direction is better than chance.
        direction_right: The share of right calls, where both the forecast and the price moved.
        direction_chance: That share, had the same calls been made at random times.
    """

    mase: float
    dates: int
    interval: tuple[float, float] | None = None
    p_value: float | None = None
    direction_p_value: float | None = None
    direction_right: float | None = None
    direction_chance: float | None = None


def accuracy(steps: Steps, seed: int) -> Accuracy | None:
    """None if no forecast can be scored."""
    errors, naive_errors = errors_by_date(steps)
    is_scored = ~np.isnan(steps.forecast).all(axis=1)
    if not naive_errors.any():
        return None
    mase, dates = float(errors.sum() / naive_errors.sum()), int(is_scored.sum())
    if dates < MIN_DATES:
        return Accuracy(mase, dates)
    errors, naive_errors = in_rows(errors[is_scored]), in_rows(naive_errors[is_scored])
    sums = resampled_sums(np.column_stack([errors, naive_errors]), RESAMPLES, seed)
    sums = sums[sums[:, 1] > 0]
    low, high = np.quantile(sums[:, 0] / sums[:, 1], [0.025, 0.975]).tolist()
    test = diebold_mariano(errors, naive_errors, block_length(len(errors)))
    p_value = test[1] if test else None
    return Accuracy(mase, dates, (low, high), p_value, *(direction(steps) or ()))


def errors_by_date(steps: Steps) -> tuple[Floats, Floats]:
    """The forecasts' and the naive errors of each step, scaled by symbol as MASE scales them."""
    errors = np.nan_to_num(np.abs(steps.actual - steps.forecast), copy=False)
    moves = np.nan_to_num(np.abs(steps.actual - steps.previous), copy=False)
    totals = moves.sum(axis=0)
    scales = np.divide(1, totals, out=np.zeros(len(totals)), where=totals > 0)
    return errors @ scales, moves @ scales


def diebold_mariano(losses: Floats, rival: Floats, lags: int) -> tuple[float, float] | None:
    """The Harvey-corrected statistic, and the one-sided p that `losses` are the smaller."""
    from scipy.special import stdtr

    if np.allclose(losses, rival, rtol=1e-9, atol=0):
        return None
    excess, count = losses - rival, len(losses)
    error = math.sqrt(max(_variance_of_sum(excess - excess.mean(), lags), 1e-300))
    statistic = float(excess.sum()) / error * math.sqrt((count - 1) / count)
    return statistic, float(stdtr(count - 1, statistic))


def direction(steps: Steps) -> tuple[float, float, float] | None:
    """Pesaran-Timmermann's p, the share of right calls, and the share that chance would give.

    Only steps on which both the forecast and the price moved count. The test takes them to be
    independent, so its statistic is shrunk by how much more the agreement varies from date to date
    than independent steps would let it.
    """
    from scipy.special import ndtr

    moves, calls = steps.actual - steps.previous, steps.forecast - steps.previous
    counts = np.abs(moves * calls) > 0
    rose, called_rise = moves[counts] > 0, calls[counts] > 0
    dates = np.nonzero(counts)[0]
    is_one_sided = any(each.all() or not each.any() for each in (rose, called_rise))
    if is_one_sided or np.count_nonzero(counts.any(axis=1)) < MIN_DATES:
        return None
    agreement = (rose - rose.mean()) * (called_rise - called_rise.mean())
    by_date = in_rows(np.bincount(dates, agreement - agreement.mean()).astype(float))
    if_independent = len(rose) * rose.var() * called_rise.var()
    variance = max(_variance_of_sum(by_date, block_length(len(by_date))), if_independent)
    p_value = ndtr(-agreement.sum() / math.sqrt(variance))
    chance = rose.mean() * called_rise.mean() + (1 - rose.mean()) * (1 - called_rise.mean())
    return float(p_value), float(np.mean(rose == called_rise)), float(chance)


def _variance_of_sum(centred: Floats, lags: int) -> float:
    """Newey and West's. It equals the energy of the moving sums of `lags` + 1 terms, per term."""
    sums = np.convolve(centred, np.ones(lags + 1))
    return float(sums @ sums) / (lags + 1)
