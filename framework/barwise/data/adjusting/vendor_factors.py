"""Splits and dividends from a column of factors, total returns or adjusted previous closes."""

import numpy as np

from barwise.core.arrays import Floats, backward_filled, forward_filled, previous
from barwise.data.panel import Panel

CLEAR_SPLIT = 1.2  # a smaller one is lost among ordinary moves
ROUNDING = 1e-4  # a smaller step is that of rounded returns


def add_adjusted_close(panel: Panel, notes: list[str]) -> None:
    """Work out an adjusted close from a total return, a factor or the exchange's previous close."""
    fields = panel.fields
    roles = [role for role in ("total_return", "adj_factor", "prev_close") if role in fields]
    if not roles or "roll_gap" in fields or fields.keys() >= {"dividend", "split"}:
        return
    close = fields["close"]
    adjusted = fields.get("adj_close", np.full(close.shape, np.nan))
    for role in roles:
        with np.errstate(divide="ignore", invalid="ignore"):
            move = np.log(close / previous(close))
            if role == "adj_factor":
                steps = _factor_steps(panel, move)
            elif role == "prev_close":
                steps = _payout_steps(panel, np.log(previous(close) / fields[role]))
            else:
                steps = _payout_steps(panel, np.log1p(fields[role]) - move)
        if (is_used := steps.any(axis=0) & np.isnan(adjusted).all(axis=0)).any():
            adjusted[:, is_used] = (close * np.exp(steps.cumsum(axis=0)))[:, is_used]
            fields["adj_close"] = adjusted
            notes.append(
                f"Splits and dividends were taken from {panel.rows.headers[role]!r}. "
                f"If that is wrong, set `columns: {{{role}: null}}`."
            )


def _factor_steps(panel: Panel, move: Floats) -> Floats:
    """The log of what each bar's return is multiplied by, whichever way the factor is written."""
    factor = np.where(panel.fields["adj_factor"] > 0, panel.fields["adj_factor"], np.nan)
    factor[np.isnan(panel.fields["close"])] = np.nan
    level = np.log(backward_filled(forward_filled(factor)))
    steps = np.nan_to_num(np.diff(level, axis=0, prepend=level[:1]))
    # Some factors are 1 except on the day of an action, and others are cumulative.
    is_set = abs(np.log(factor)) > 0
    if is_set[1:-1].any() and not (is_set[1:] & is_set[:-1]).any():
        steps = np.where(is_set & ~np.isnan(move), level, 0)
    # One vendor multiplies by its factor and another divides. Splits show which, or else payouts.
    is_clear = abs(steps) > np.log(CLEAR_SPLIT)
    if not is_clear.any():
        return np.multiply(steps, np.sign(steps.sum()))
    shown = -np.nanmedian(move[is_clear] / steps[is_clear])
    panel.refuse(
        is_clear & (abs(shown) < 0.5),
        f"{panel.rows.headers['adj_factor']!r} steps here as at a split, but the close does not. "
        "If the closes are already adjusted, set `columns: {adj_factor: null}`.",
    )
    return np.multiply(steps, np.sign(shown))


def _payout_steps(panel: Panel, steps: Floats) -> Floats:
    """`steps` where they are those of actions, and zeros if the column means something else.

    Such a column also departs from the closes after a missing row, or if it holds log returns.
    But actions are rare, come between neighbouring days too, and pay out unless they are splits.
    """
    is_known = np.isfinite(steps)
    is_step = is_known & (abs(steps) > ROUNDING)
    is_clear = is_step & (abs(steps) > np.log(CLEAR_SPLIT))
    days = panel.time.astype("datetime64[D]")
    follows = np.append(False, np.busday_count(days[:-1], days[1:]) <= 1)[:, np.newaxis]
    follows = follows & np.roll(~np.isnan(panel.fields["close"]), 1, axis=0)
    is_coarse = len(days) > 2 and np.median(np.diff(days.view(np.int64))) > 4
    small = steps[is_step & ~is_clear]
    if 2 * is_step.sum() > is_known.sum():
        return np.zeros(steps.shape)
    pays_out = (is_step & (follows | is_coarse)).any() and 4 * (small < 0).sum() <= len(small)
    return np.where(is_step if pays_out else is_clear, steps, 0)
