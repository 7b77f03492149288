"""Splits and dividends: how to scale prices so that neither looks like a move."""

from typing import NamedTuple

import bottleneck as bn
import numpy as np

from barwise.core.arrays import Flags, Floats, backward_filled, forward_filled, previous
from barwise.core.wording import listed
from barwise.data.adjusting.dividends import (
    is_in_cents,
    refuse_missed_dividends,
    refuse_unearned_dividends,
)
from barwise.data.adjusting.vendor_factors import CLEAR_SPLIT
from barwise.data.panel import Panel

COARSE_PRICE = 1.0  # below this, half a cent is over 0.5%
VOLUME_BARS = 40


class Scaling(NamedTuple):
    """Factors, time x symbol. Prices are multiplied by `price`, and volumes divided by `volume`."""

    price: Floats
    shares: Floats
    volume: Floats


class Included(NamedTuple):
    """For each symbol, what its plain closes have been adjusted for."""

    splits: Flags
    dividends: Flags


def action_scaling(panel: Panel, already_adjusted: str | None, notes: list[str]) -> Scaling | None:
    """None if the table tells of no actions. Each symbol is adjusted in one way only."""
    roles = panel.fields.keys()
    if not roles & {"adj_close", "raw_close", "dividend", "split"}:
        return None
    factor, has_adjusted = _vendor_factor(panel, notes)
    shares, has_unlisted_splits = factor, has_adjusted
    if roles & {"dividend", "split"}:
        split, payout = _actions(panel)
        # An adjusted close tells exactly whether the plain one falls at a split.
        level = np.where(has_adjusted, 1 / factor, panel.fields["close"])
        shown = _splits_shown(level, split, has_adjusted)
        includes = _included(panel, shown, payout, already_adjusted, has_adjusted)
        if not already_adjusted:
            _note_included(panel, includes, split, payout, ~has_adjusted, notes)
        split = np.where(shown < -0.5, 1 / split, split)  # written as old shares per new one
        splits_so_far = np.cumprod(split, axis=0)
        own = np.where(includes.splits, 1, splits_so_far)
        refuse_missed_dividends(panel, factor, payout, has_adjusted, notes)
        if not already_adjusted:
            judged = ~has_adjusted & ~includes.dividends
            refuse_unearned_dividends(panel, panel.fields["close"] * own, payout, judged, notes)
        own *= np.where(includes.dividends, 1, np.cumprod(1 + payout, axis=0))
        factor = np.where(has_adjusted, factor, own)
        # A split-adjusted share is a fraction of one as traded, by the splits still to come.
        shares = factor * np.where(includes.splits, splits_so_far / splits_so_far[-1], 1)
        has_unlisted_splits = has_adjusted & (split == 1).all(axis=0)
    if "raw_close" in roles:
        with np.errstate(divide="ignore", invalid="ignore"):
            exact = factor * panel.fields["close"] / panel.fields["raw_close"]
        exact = backward_filled(forward_filled(np.where(np.isinf(exact), np.nan, exact)))
        shares = np.where(exact > 0, exact, shares)
    volume = factor
    if "volume" in roles:
        volume = _for_split_adjusted_volume(panel, factor, has_unlisted_splits)
    # A vendor adjusts back from its newest bar, so that its levels reveal later splits.
    first = shares[np.isnan(panel.fields["close"]).argmin(axis=0), np.arange(shares.shape[1])]
    for table in {id(table): table for table in (factor, shares, volume)}.values():
        table /= first
    return Scaling(factor, shares, volume)


def _included(
    panel: Panel, shown: Floats, payout: Floats, already_adjusted: str | None, has_adjusted: Flags
) -> Included:
    """By default yfinance lists the actions beside closes that it has adjusted for them all."""
    from_yfinance = np.isin(panel.symbols, list(panel.rows.from_yfinance))
    splits = np.where(np.isnan(shown), from_yfinance, abs(shown) < 0.5)
    if already_adjusted:
        splits = np.where(has_adjusted, splits, already_adjusted != "nothing")
        return Included(splits, np.full(len(splits), already_adjusted == "all"))
    dividends = from_yfinance & splits & ~_dividends_shown(panel.fields["close"], payout)
    return Included(splits, dividends)


def _vendor_factor(panel: Panel, notes: list[str]) -> tuple[Floats, Flags]:
    """The adjusted close over the close, and which symbols have one."""
    close, adjusted = panel.fields["close"], panel.fields.get("adj_close")
    if adjusted is None:
        return np.ones(close.shape), np.zeros(close.shape[1], np.bool_)
    with np.errstate(divide="ignore", invalid="ignore"):
        factor = adjusted / close
    problem = "the adjusted close and the close differ in sign. Correct it, or set `adjust: false`."
    panel.refuse(factor < 0, problem)
    is_known = (factor > 0) & (factor < np.inf)
    has_adjusted: Flags = np.logical_or.reduce(is_known)
    is_missing = ~is_known & ~np.isnan(close)
    if is_missing.any():
        factor[~is_known] = np.nan
        factor = backward_filled(forward_filled(factor))
        factor[:, ~has_adjusted] = 1
        if count := int(is_missing[:, has_adjusted].sum()):
            notes.append(
                f"Bars with no adjusted close were scaled like their neighbour: {count:,}."
            )
    _note_rounding(panel, adjusted, factor, notes)
    return factor, has_adjusted


def _note_rounding(panel: Panel, adjusted: Floats, factor: Floats, notes: list[str]) -> None:
    is_small = (adjusted < COARSE_PRICE) & (factor < 1) & (adjusted > 0)
    columns = np.flatnonzero(is_small.any(axis=0))
    columns = columns[is_in_cents(adjusted[:, columns])]
    if len(columns):
        least = np.nanmin(adjusted[:, columns][is_small[:, columns]])
        symbols = listed([panel.symbols[column] for column in columns])
        notes.append(
            f"The adjusted close is rounded to cents and falls to {least:.2f}, so rounding alone "
            f"moves it by up to {0.01 / least:.0%} a bar, which can pass for mean reversion. "
            f"It is below {COARSE_PRICE:.0f} at times for {symbols}."
        )


def _actions(panel: Panel) -> tuple[Floats, Floats]:
    """New shares per old one, and the dividend as a share of the close that it is reinvested at."""
    close = panel.fields["close"]
    split, dividend = (
        np.nan_to_num(panel.fields.get(role, np.zeros(close.shape)))
        for role in ("split", "dividend")
    )
    panel.refuse(split < 0, "the split is negative. Write new shares per old one, as 2 or 0.1.")
    panel.refuse(dividend < 0, "the dividend is negative. Write the cash paid per share.")
    next_close = backward_filled(close)
    # Nobody held the symbol going into its first bar, and nothing follows its last.
    counts = ~np.isnan(previous(close)) & (next_close > 0)
    payout = np.divide(dividend, next_close, out=np.zeros(close.shape), where=counts)
    return np.where(counts & (split > 0), split, 1), payout


def _splits_shown(level: Floats, split: Floats, is_exact: Flags) -> Floats:
    """How much of each symbol's splits `level` falls by: near 1 or 0, or NaN if it cannot tell."""
    size = np.log(split)
    with np.errstate(divide="ignore", invalid="ignore"):
        fall = np.log(previous(level) / backward_filled(level))
        weight = (size**2).sum(axis=0)
        shown = np.nansum(fall * size, axis=0) / weight
    return np.where(is_exact | (weight > np.log(CLEAR_SPLIT) ** 2), shown, np.nan)


def _dividends_shown(close: Floats, payout: Floats) -> Flags:
    """Whether closes are in whole cents and fall on ex-dates, as adjusted ones do not."""
    with np.errstate(divide="ignore", invalid="ignore"):
        fall = np.nansum((previous(close) / close - 1) * payout, axis=0)
    shown: Flags = is_in_cents(close) & (fall > (payout**2).sum(axis=0) / 2)
    return shown


def _note_included(
    panel: Panel, includes: Included, split: Floats, payout: Floats, judged: Flags, notes: list[str]
) -> None:
    has_splits, pays = judged & (split != 1).any(axis=0), judged & (payout > 0).any(axis=0)
    from_yfinance = np.isin(panel.symbols, list(panel.rows.from_yfinance))
    only_splits = includes.splits & ~includes.dividends & (has_splits | pays & from_yfinance)
    for which, actions in (
        (includes.dividends & (has_splits | pays), "splits and dividends"),
        (only_splits, "splits, but not for dividends"),
    ):
        if which.any():
            symbols = listed([panel.symbols[column] for column in np.flatnonzero(which)])
            notes.append(
                f"The closes of {symbols} were taken to be already adjusted for {actions}. "
                "If that is wrong, set `already_adjusted`."
            )


def _for_split_adjusted_volume(panel: Panel, divisor: Floats, is_unlisted: Flags) -> Floats:
    """`divisor` without its splits, if volume was adjusted for them while prices were not.

    Yahoo's files were so until 2017. Volume as traded jumps at a split, and adjusted volume does
    not. One split is noisy evidence, so all those of the table are judged together.
    """
    close, volume = panel.fields["close"], panel.fields["volume"]
    if not is_unlisted.any():
        return divisor
    steps = divisor[1:] / forward_filled(divisor)[:-1]
    is_clear = ((steps > CLEAR_SPLIT) | (steps < 1 / CLEAR_SPLIT)) & is_unlisted
    bars, columns = np.divmod(np.flatnonzero(is_clear), len(is_unlisted))
    steps, bars = steps[bars, columns], bars + 1

    def around(values: Floats, side: int) -> Floats:
        """A row for each step, of the bars from it on (side 1) or back from it (side -1)."""
        rows = bars[:, np.newaxis] + side * np.arange(VOLUME_BARS) - (side < 0)
        inside = rows.clip(0, len(values) - 1)
        found = values[inside, columns[:, np.newaxis]]
        return np.log(np.where((rows == inside) & (found > 0), found, np.nan))

    if not len(bars):
        return divisor
    size = np.log(steps)
    fall = backward_filled(around(close, -1).T)[0] - around(close, 1)[:, 0]
    is_split = fall / size > 0.5  # the other steps are the rounding of a small adjusted close
    before, after = (
        bn.move_mean(around(volume, side), VOLUME_BARS, VOLUME_BARS // 4)[:, -1] for side in (-1, 1)
    )
    if np.nansum(((after - before - size / 2) * size)[is_split]) >= 0:
        return divisor
    divisor = divisor.copy()
    for bar, column, step in zip(bars[is_split], columns[is_split], steps[is_split], strict=True):
        divisor[:bar, column] *= step
    return divisor
