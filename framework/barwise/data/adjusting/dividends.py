"""Refusing dividends that the prices do not bear out.

A price falls by about its dividend on the ex-date. One fall is lost in the day's move, so each
symbol's falls are regressed on its dividends.
"""

import numpy as np

from barwise.core.arrays import Flags, Floats, previous
from barwise.core.calendar import YEAR
from barwise.core.wording import listed
from barwise.data.panel import Panel

MIN_PAYOUT = 0.002  # a smaller one is lost in the rounding of an adjusted close
MAX_LOST = 0.01  # of the return, by dividends that an adjusted close leaves out
MIN_NOISE = 0.002
MAX_DRIFT = 0.15  # a year, which can hide the falls when every bar pays
_REMEDY = (
    "To adjust from the dividends, set `columns: {adj_close: null}`. "
    "To believe the adjusted close, set `columns: {dividend: null}`."
)
_UNEARNED = (
    "If the closes include the dividends, set `already_adjusted: all`. If the column is no cash "
    "paid on that day, such as a yearly rate, set `columns: {dividend: null}`. If they are paid "
    "even so, set `already_adjusted: nothing`."
)


def refuse_unearned_dividends(
    panel: Panel, level: Floats, payout: Floats, judged: Flags, notes: list[str]
) -> None:
    """`level` is the close without its splits, and `payout` the dividend as a share of it."""
    years = np.diff(panel.time, prepend=panel.time[:1]) / YEAR
    closes, doubted, unrounded = panel.fields["close"], [], {}
    for column in np.flatnonzero(judged & (payout > 0).any(axis=0)).tolist():
        paid = payout[:, column]
        shown, error = _share_shown(level[:, column], paid, MAX_DRIFT * years)
        if _is_clearly_unshown(shown, error):
            _refuse(panel, column, paid, f"does not fall by its dividends. {_UNEARNED}")
        if _is_in_cents_since(closes[:, column], int(np.flatnonzero(paid)[-1])):
            _refuse(
                panel, column, paid, f"is in whole cents only since its last dividend. {_UNEARNED}"
            )
        if not is_in_cents(closes[:, column]):
            unrounded[column] = shown, error**-2
            if shown < 0.5 - error / 2:
                doubted.append(panel.symbols[column])
    # A vendor treats all symbols alike, and together they tell what one alone cannot.
    if weight := sum(weight for _, weight in unrounded.values()):
        shown = sum(shown * weight for shown, weight in unrounded.values()) / weight
        if _is_clearly_unshown(shown, weight**-0.5):
            column = min(unrounded, key=unrounded.__getitem__)
            problem = f"and the others, taken together, do not fall by their dividends. {_UNEARNED}"
            _refuse(panel, column, payout[:, column], problem)
    if doubted:
        notes.append(
            f"Dividends were added to the closes of {listed(doubted)}, which hardly fall by them "
            "and are not in whole cents. If they include them already, set `already_adjusted: all`."
        )


def refuse_missed_dividends(
    panel: Panel, factor: Floats, payout: Floats, judged: Flags, notes: list[str]
) -> None:
    """`factor` is the adjusted close over the close."""
    doubted = []
    for column in np.flatnonzero(judged & (payout > MIN_PAYOUT).any(axis=0)).tolist():
        own, paid = factor[:, column], payout[:, column]
        adjusted = panel.fields["close"][:, column] * own
        rows = np.arange(len(own))
        # The vendor may have adjusted a bar early or late.
        step = own[np.minimum(rows + 1, rows[-1])] / own[np.maximum(rows - 2, 0)] - 1
        is_missed = (paid > MIN_PAYOUT) & (abs(step) < paid / 4) & (paid * adjusted > 0.02)
        if not (missed := paid * is_missed).any():
            continue
        shown, error = _share_shown(adjusted, missed, 0)
        # Two closes that never differ may both include the dividends, but hardly in whole cents.
        is_plain = np.ptp(np.log(own)) > MIN_PAYOUT or is_in_cents(panel.fields["close"][:, column])
        if (error < 0.3 and shown > max(0.5, 3 * error)) or (is_plain and missed.sum() > MAX_LOST):
            problem = f"has an adjusted close that leaves out this dividend. {_REMEDY}"
            _refuse(panel, column, missed, problem)
        doubted.append(panel.symbols[column])
    if doubted:
        notes.append(f"The adjusted close of {listed(doubted)} may leave out dividends. {_REMEDY}")


def is_in_cents(prices: Floats) -> Flags:
    """For each symbol. The margin allows for prices that were once 32-bit floats."""
    cents = prices * 100
    is_off: Flags = np.logical_or.reduce(abs(cents - np.round(cents)) > 2e-7 * abs(cents))
    return ~is_off


def _is_in_cents_since(close: Floats, row: int) -> bool:
    """Adjusting back for a dividend leaves the closes from its ex-date on as they were traded."""
    before, since = (part[~np.isnan(part)] for part in (close[:row], close[row:]))
    is_rounded = is_in_cents(before[np.newaxis, -10:])
    return min(len(before), len(since)) >= 10 and bool(is_in_cents(since) and is_rounded.sum() < 3)


def _is_clearly_unshown(shown: float, error: float) -> bool:
    return error < 0.2 and shown < min(0.3, 0.75 - 3 * error)


def _share_shown(level: Floats, payout: Floats, drift: Floats | float) -> tuple[float, float]:
    """How much of its payouts a price falls by, and the standard error of that."""
    with np.errstate(divide="ignore", invalid="ignore"):
        fall = np.log(previous(level) / level)
    is_known = np.isfinite(fall)
    size = np.log1p(payout[is_known])
    if not size.any():
        return 1, np.inf
    # The median deviation, which neither the payouts nor a crash can move.
    noise = max(1.5 * np.quantile(abs(fall[is_known]), 0.5, method="lower"), MIN_NOISE)
    weight = size @ size
    return float((fall + drift)[is_known] @ size / weight), float(noise / np.sqrt(weight))


def _refuse(panel: Panel, column: int, payout: Floats, problem: str) -> None:
    row = panel.row_at[payout.argmax(), column]
    raise panel.rows.error(row, f"{panel.symbols[column]} {problem}")
