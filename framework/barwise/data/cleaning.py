"""Correcting vendors' small errors, and refusing bars that contradict themselves."""

from dataclasses import replace

import numpy as np

from barwise.core.arrays import AnyArray, Flags, Floats
from barwise.data.parsing.rows import Rows, counted

TOLERANCE = 0.02  # how far outside its range, as a share of the price, an open or close may lie
CENT = 0.01
MIN_FLIPS = 4


def cleaned(rows: Rows, tolerance: float | None, notes: list[str]) -> Rows:
    if "open" in rows.fields and (no_open := np.isnan(rows.fields["open"])).any():
        has_opens = np.isin(rows.code, rows.code[~no_open])
        if (no_open := no_open & has_opens & ~np.isnan(rows.fields["close"])).any():
            notes.append(counted("Missing opens were taken from the close", rows, no_open))
    rows = _without_zeros(rows, notes)
    fields = dict(rows.fields)
    if "volume" in fields and (negative := fields["volume"] < 0).any():
        notes.append(counted("Negative volumes count as missing", rows, negative))
        fields["volume"] = np.where(negative, np.nan, fields["volume"])
    if "high" in fields or "low" in fields:
        fields |= _widened_ranges(rows, tolerance, notes)
    return replace(rows, fields=fields)


def _without_zeros(rows: Rows, notes: list[str]) -> Rows:
    """Zero is how vendors write a missing price, unless the symbol's prices go below it too."""
    fields = dict(rows.fields)
    prices = [name for name in ("close", "open", "high", "low") if name in fields]
    if not any((fields[name] <= 0).any() for name in prices):
        return rows
    is_negative = np.logical_or.reduce([fields[name] < 0 for name in prices])
    if is_negative.any():
        _refuse_returns(rows, np.unique(rows.code[is_negative]))
        notes.append(counted("Bars with a negative price were kept", rows, is_negative))
    is_positive = ~np.isin(rows.code, rows.code[is_negative])
    no_close = is_positive & (fields["close"] == 0)
    if no_close.any():
        _refuse_final_zero(rows, no_close)
        notes.append(counted("Bars with a close of zero were left out", rows, no_close))
    for name in prices[1:]:
        if (is_zero := is_positive & (fields[name] == 0) & ~no_close).any():
            notes.append(
                counted(f"Zero {name}s were taken from the rest of the bar", rows, is_zero)
            )
            fields[name] = np.where(is_zero, np.nan, fields[name])
    return replace(rows, fields=fields).kept(~no_close)


def _refuse_returns(rows: Rows, codes: AnyArray) -> None:
    """A price that goes below zero stays there a while. Returns change sign all the time."""
    own = np.flatnonzero(np.isin(rows.code, codes) & (abs(rows.fields["close"]) > 0))
    own = own[np.lexsort((rows.time[own], rows.code[own]))]
    code, is_negative = rows.code[own], rows.fields["close"][own] < 0
    flips = np.bincount(code[1:], (is_negative[1:] != is_negative[:-1]) & (code[1:] == code[:-1]))
    are_returns = (flips >= MIN_FLIPS) & (flips > 0.25 * np.bincount(code[1:]))
    if are_returns.any():
        symbol = are_returns.argmax()
        raise rows.error(
            own[(code == symbol) & is_negative][0],
            f"{rows.symbols[symbol]} changes sign every few rows, so it holds returns or changes, "
            "not prices. Compound returns into prices, as 100 * (1 + returns).cumprod(). To use "
            "them as a signal, put the file under `join`.",
        )


def _refuse_final_zero(rows: Rows, is_zero: Flags) -> None:
    """Leaving out a zero that no price follows could hide a total loss."""
    time = rows.time.view(np.int64)
    never = np.iinfo(np.int64).min
    last_priced = np.full(len(rows.symbols), never)
    is_priced = rows.fields["close"] > 0
    np.maximum.at(last_priced, rows.code[is_priced], time[is_priced])
    last = last_priced[rows.code]
    if (is_final := is_zero & (time > last) & (last > never)).any():
        row = is_final.argmax()
        raise rows.error(
            row,
            f"{rows.symbols[rows.code[row]]} ends with a close of zero. If it became worthless, "
            "write a tiny price such as 0.0001. If the price is only missing, leave it empty.",
        )


def _widened_ranges(rows: Rows, tolerance: float | None, notes: list[str]) -> dict[str, Floats]:
    """A high and a low that take in the open and the close, if any needed it."""
    close = rows.fields["close"]
    open, high, low = (rows.fields.get(name, close) for name in ("open", "high", "low"))
    is_outside = np.zeros(len(rows), np.bool_)
    if "high" in rows.fields:
        is_outside |= (high < open) | (high < close)
    if "low" in rows.fields:
        is_outside |= (low > open) | (low > close)
    if not is_outside.any():
        return {}
    top, bottom = np.fmax(open, close), np.fmin(open, close)
    high, low = rows.fields.get("high", top), rows.fields.get("low", bottom)
    excess = np.fmax(top - high, low - bottom)
    is_outside &= excess > 1e-6 * abs(close)  # less is the rounding of adjusted prices
    if tolerance is not None:
        is_far = is_outside & (excess > tolerance * abs(close))
    else:
        tick = CENT * (abs(close / CENT - np.round(close / CENT)) < 1e-6)
        is_far = excess > np.maximum(TOLERANCE * abs(close), tick) * (1 + 1e-9)
        # A close that is outside on most days belongs to other prices than the range does.
        outside, totals = np.bincount(rows.code, is_outside), np.bincount(rows.code)
        is_far |= is_outside & (outside > np.maximum(totals / 2, 10))[rows.code]
    if is_far.any():
        row = is_far.argmax()
        name, price = "open", open[row]
        if close[row] > high[row] or close[row] < low[row]:
            name, price = "close", close[row]
        raise rows.error(
            row,
            f"the {name} of {rows.symbols[rows.code[row]]}, {price:.10g}, lies outside the range "
            f"from the low {low[row]:.10g} to the high {high[row]:.10g} "
            f"(such rows: {int(is_far.sum()):,}). Correct it, choose another column, as "
            "`columns: {close: Adj Close}`, or raise `tolerance` to have the range widened.",
        )
    if is_outside.any():
        notes.append(counted("Ranges were widened to take in the open and close", rows, is_outside))
    return {"high": np.fmax(high, top), "low": np.fmin(low, bottom)}
