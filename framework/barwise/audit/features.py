"""Computing a strategy's features, and checking them for look-ahead."""

import numpy as np

from barwise.arrays import AnyArray, read_only, show_time
from barwise.bars import Bars
from barwise.errors import BarwiseError, LookAheadError, plugin_failure
from barwise.strategy import Strategy


def checked_features(
    strategy: Strategy, bars: Bars, name: str, thorough: bool = True
) -> dict[str, AnyArray]:
    """The strategy's features as read-only arrays. Raises `LookAheadError` if one sees ahead."""
    cut = max(len(bars) // 2, 1)
    early = _compute(strategy, bars.head(cut), name)
    features = _compute(strategy, bars, name)
    for feature, values in features.items():
        same = np.isclose(values[:cut], early[feature], equal_nan=True).reshape(cut, -1).all(axis=1)
        if not same.all():
            raise LookAheadError(
                f"Strategy '{name}': the feature '{feature}' looks ahead. Its value on "
                f"{show_time(bars.time[same.argmin()])} changes when later bars are removed."
            )
    return features


def _compute(strategy: Strategy, bars: Bars, name: str) -> dict[str, AnyArray]:
    try:
        return {key: read_only(np.asarray(value)) for key, value in strategy.features(bars).items()}
    except BarwiseError:
        raise
    except Exception as error:
        raise plugin_failure(f"Strategy '{name}' raised in features()", error) from error
