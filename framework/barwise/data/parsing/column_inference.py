"""What the first numbers of columns look like, where their names say nothing."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from barwise.core.arrays import Floats
from barwise.data.parsing.numbers import read_numbers
from barwise.data.tables.sheet import Sheet

MAX_FIELDS = 20  # a wider table has a column for each symbol
SAMPLE_ROWS = 100
MIN_ROWS = 15  # in fewer, symbols may look like bars by chance


def are_in_another_order(sheet: Sheet, columns: list[int]) -> bool:
    """Whether four or more columns are not open, high, low, close and volume, in that order."""
    table = _sample(sheet, columns[:5])
    prices = table[:4, ~np.isnan(table[:4]).any(axis=0)]
    is_high, is_low = ((prices == end).all(axis=1) for end in (prices.max(0), prices.min(0)))
    if is_high.any() and is_low.any() and not (is_high[1] and is_low[2]):
        return True
    return len(columns) in (6, 7) and _is_price(*table[1:])


def _is_price(high: Floats, low: Floats, close: Floats, fifth: Floats) -> bool:
    """Whether an adjusted close or an average price stands where the volume should."""
    ratio = fifth[close > 0] / close[close > 0]
    if len(ratio) < 2:
        return False
    is_adjusted = ratio.max() <= 1 and ratio.std() < 0.02 * ratio.mean()
    return bool(is_adjusted or ((fifth >= low) & (fifth <= high)).all())


def form_bars(sheet: Sheet, columns: list[int]) -> bool:
    """Whether two columns keep crossing, just inside two others, as an open and a close do."""
    if not 4 <= len(columns) <= MAX_FIELDS:
        return False
    table = _sample(sheet, columns)
    for both in map(list, combinations(range(len(table)), 2)):
        known = table[:, np.isfinite(table[both]).all(axis=0)]
        pair, rest = known[both], np.delete(known, both, axis=0)
        signs = np.sign(pair[0] - pair[1])
        if len(signs) < MIN_ROWS or np.mean(signs[1:] != signs[:-1]) < 0.25:
            continue
        # Symbols that stay in order must lie further apart than they move in a bar.
        move = abs(np.diff(pair)).mean()
        if all(
            (((wicks >= 0).mean(axis=1) > 0.97) & (np.median(wicks, axis=1) < move)).any()
            for wicks in (rest - pair.max(axis=0), pair.min(axis=0) - rest)
        ):
            return True
    return False


def volume_among(sheet: Sheet, columns: list[int]) -> int | None:
    """A column of large numbers that leap from row to row and come back, as no price does."""
    if not 2 <= len(columns) <= MAX_FIELDS:
        return None
    for column, values in zip(columns, _sample(sheet, columns), strict=True):
        if len(values := values[values > 0]) >= MIN_ROWS and np.median(values) > 1e4:
            moves = np.diff(np.log(values))
            if np.median(abs(moves)) > 0.15 and moves[1:] @ moves[:-1] < -0.25 * (moves @ moves):
                return column
    return None


def _sample(sheet: Sheet, columns: list[int]) -> Floats:
    """A row for each column. The decimal mark is not settled yet, so the likelier one is taken."""
    head = replace(sheet, columns=[cells.iloc[:SAMPLE_ROWS] for cells in sheet.columns], facts={})
    readings = [
        np.array([numbers[column].values for column in columns])
        for numbers in (read_numbers(head, columns, [], mark) for mark in ".,")
    ]
    return min(readings, key=lambda table: np.isnan(table).sum())
