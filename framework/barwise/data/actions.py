"""Splits and dividends: how to scale prices so that neither looks like a move."""

from typing import NamedTuple

import numpy as np

from barwise.arrays import Flags, Floats, forward_filled
from barwise.data.panel import Panel
from barwise.data.wording import listed

CLEAR_SPLIT = np.log(1.2)  # a smaller one is lost among ordinary moves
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
    if not roles & {"adj_close", "dividend", "split"}:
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
        own *= np.where(includes.dividends, 1, np.cumprod(1 + payout, axis=0))
        factor = np.where(has_adjusted, factor, own)
        # A split-adjusted share is a fraction of one as traded, by the splits still to come.
        shares = factor * np.where(includes.splits, splits_so_far / splits_so_far[-1], 1)
        has_unlisted_splits = has_adjusted & (split == 1).all(axis=0)
    if "volume" not in roles:
        return Scaling(factor, shares, factor)
    return Scaling(factor, shares, _for_split_adjusted_volume(panel, factor, has_unlisted_splits))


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
        factor = _backward_filled(forward_filled(factor))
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
    columns = columns[_is_in_cents(adjusted[:, columns])]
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
    next_close = _backward_filled(close)
    # Nobody held the symbol going into its first bar, and nothing follows its last.
    counts = ~np.isnan(_previous(close)) & (next_close > 0)
    payout = np.divide(dividend, next_close, out=np.zeros(close.shape), where=counts)
    return np.where(counts & (split > 0), split, 1), payout


def _splits_shown(level: Floats, split: Floats, is_exact: Flags) -> Floats:
    """How much of each symbol's splits `level` falls by: near 1 or 0, or NaN if it cannot tell."""
    size = np.log(split)
    with np.errstate(divide="ignore", invalid="ignore"):
        fall = np.log(_previous(level) / _backward_filled(level))
        weight = (size**2).sum(axis=0)
        shown = np.nansum(fall * size, axis=0) / weight
    return np.where(is_exact | (weight > CLEAR_SPLIT**2), shown, np.nan)


def _dividends_shown(close: Floats, payout: Floats) -> Flags:
    """Whether closes are in whole cents and fall on ex-dates, as adjusted ones do not."""
    with np.errstate(divide="ignore", invalid="ignore"):
        fall = np.nansum((_previous(close) / close - 1) * payout, axis=0)
    shown: Flags = _is_in_cents(close) & (fall > (payout**2).sum(axis=0) / 2)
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
    least, most = np.fmin.reduce(divisor), np.fmax.reduce(divisor)
    splits, evidence = [], 0.0
    for column in np.flatnonzero(is_unlisted & (most > least * 1.2)):
        own = divisor[:, column].copy()
        bars = np.flatnonzero(own > 0)
        steps = own[bars[1:]] / own[bars[:-1]]
        for at in np.flatnonzero(abs(np.log(steps)) > CLEAR_SPLIT):
            size = np.log(steps[at])
            fall = np.log(abs(close[bars[at], column] / close[bars[at + 1], column]))
            if not fall / size > 0.5:  # only the rounding of a small adjusted close
                continue
            splits.append((bars[at + 1], column, steps[at]))
            sides = bars[max(at + 1 - VOLUME_BARS, 0) : at + 1], bars[at + 1 :][:VOLUME_BARS]
            before, after = (np.log(v[v > 0]) for v in (volume[side, column] for side in sides))
            if min(len(before), len(after)) >= VOLUME_BARS // 4:
                evidence += (after.mean() - before.mean() - size / 2) * size
    if evidence >= 0:
        return divisor
    divisor = np.array(divisor, order="F")  # in which each symbol's bars lie together
    for bar, column, step in splits:
        divisor[:bar, column] *= step
    return divisor


def _is_in_cents(prices: Floats) -> Flags:
    """For each symbol. The margin allows for prices that were once 32-bit floats."""
    cents = prices * 100
    is_off: Flags = np.logical_or.reduce(abs(cents - np.round(cents)) > 2e-7 * abs(cents))
    return ~is_off


def _previous(values: Floats) -> Floats:
    """The latest value before each row."""
    return np.vstack([np.full_like(values[:1], np.nan), forward_filled(values)[:-1]])


def _backward_filled(values: Floats) -> Floats:
    return forward_filled(values[::-1])[::-1]
