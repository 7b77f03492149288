"""The EDGE estimator of the bid-ask spread, after Ardia, Guidotti and Kroencke (2024).

The tests hold it to their `bidask` package, whose rolling version takes five times as long.
"""

from itertools import combinations_with_replacement

import numpy as np

import barwise as bw


@np.errstate(divide="ignore", invalid="ignore")
def rolling_edge(prices: bw.Floats, window: int) -> bw.Floats:
    """The spread in each full window of one symbol's bars, as a share of the price.

    `prices` has four rows: opens, highs, lows and closes. The result is NaN where prices hardly
    moved, or were not positive.
    """
    logs = np.log(np.where(prices > 0, prices, np.nan))
    open, high, low, _ = logs[:, 1:]
    _, last_high, last_low, last_close = logs[:, :-1]
    middle, last_middle = (high + low) / 2, (last_high + last_low) / 2
    count = window - 1  # of pairs of bars

    def mean(values: bw.Floats) -> bw.Floats:
        return _window_sums(values, count) / count

    # The paper's tau. A bar that only repeats the last close may have had no trade.
    traded = ((high != low) | (low != last_close)).astype(np.float64)
    trades = _window_sums(traded, count)
    open_inside = mean(traded * (open != high) + traded * (open != low))
    close_inside = mean(traded * (last_close != last_high) + traded * (last_close != last_low))

    def moments(*pairs: tuple[bw.Floats, bw.Floats]) -> tuple[bw.Floats, bw.Floats]:
        """An estimate of the squared spread, and its variance, from two pairs of returns.

        The first of a pair is taken less its mean. That differs by window, so products are
        multiplied out into terms that do not, and weights that do.
        """
        terms, weights = [], []
        for (first, second), inside in zip(pairs, (open_inside, close_inside), strict=True):
            terms += [first * second, traded * second]
            weights += [-4 / inside, 4 / inside * _window_sums(first, count) / trades]
        estimate = sum(weight * mean(term) for weight, term in zip(weights, terms, strict=True))
        square = sum(
            (1 if i == j else 2) * weights[i] * weights[j] * mean(terms[i] * terms[j])
            for i, j in combinations_with_replacement(range(len(terms)), 2)
        )
        return np.asarray(estimate), np.asarray(square - estimate**2)

    from_open, to_close, overnight = middle - open, last_close - last_middle, open - last_close
    one, variance_one = moments((from_open, open - last_middle), (middle - last_close, to_close))
    two, variance_two = moments((from_open, overnight), (overnight, to_close))
    total = variance_one + variance_two
    squared = np.where(
        total > 0, (variance_two * one + variance_one * two) / total, (one + two) / 2
    )
    # Noise makes many estimates of a small spread negative. Their size is no spread.
    spreads = np.sqrt(np.maximum(squared, 0))
    return np.where((trades >= 2) & (open_inside > 0) & (close_inside > 0), spreads, np.nan)


def _window_sums(values: bw.Floats, count: int) -> bw.Floats:
    """By doubling. A running sum would keep the rounding error of an outlier after it has left."""
    if count == 1:
        return values
    half = count // 2
    halves = _window_sums(values, half)
    sums = halves[:-half] + halves[half:]
    return sums[:-1] + values[count - 1 :] if count % 2 else sums
