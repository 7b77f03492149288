"""Symbols whose newest price is in doubt: late, halted, delisted, or after an unlisted split."""

from collections.abc import Collection

import numpy as np

from barwise.config.forward_settings import ForwardSettings
from barwise.core.arrays import Indices
from barwise.core.bars import Bars
from barwise.core.calendar import show_time
from barwise.core.errors import DataError, SettingError, suggest
from barwise.core.wording import listed
from barwise.data.anomalies import SPLITS
from barwise.simulator.listings import settled_delistings
from barwise.simulator.state import AccountState

SPLIT_BARS = 5  # for so long a vendor is given to list a split


def in_use(book: AccountState) -> set[str]:
    """The symbols that are held or ordered."""
    return {*book["positions"], *(order["symbol"] for order in book["orders"])}


def delistings(
    bars: Bars, bar: int, settings: ForwardSettings, waited_for: Collection[str] = ()
) -> Indices:
    """Each symbol's delisting bar: as stated, or inferred if it had long had no price at `bar`.

    None is inferred for the symbols in `waited_for`.
    """
    delisted = np.full(len(bars.symbols), len(bars), np.intp)
    is_settled = settled_delistings(bars.head(bar + 1)) <= bar
    for column in _silent(bars):
        symbol, after = bars.symbols[column], _last_priced(bars, column) + 1
        is_inferred = is_settled[column] and after <= bar
        if symbol in settings.delisted or (
            is_inferred and symbol not in waited_for and symbol not in settings.halted
        ):
            delisted[column] = after
    return delisted


def refuse_unknown_symbols(bars: Bars, settings: ForwardSettings) -> None:
    for key in ("delisted", "halted", "not_split"):
        for symbol in getattr(settings, key):
            if symbol not in bars.symbols:
                problem = f"there is no symbol '{symbol}'. {suggest(symbol, bars.symbols)}"
                raise SettingError(("forward", key), problem)


def silence_notes(bars: Bars, delisted: Indices) -> list[str]:
    """Name the symbols that are listed, and have no price on the newest bar."""
    if not (symbols := [bars.symbols[c] for c in _silent(bars) if delisted[c] == len(bars)]):
        return []
    return [
        f"The newest bar lacks {listed(symbols)}, taken for late or closed: the last price stands."
    ]


def refuse_late_prices(
    bars: Bars, settings: ForwardSettings, symbols: Collection[str], label: str
) -> None:
    waited_for = set(symbols) - {*settings.delisted, *settings.halted}
    if late := [bars.symbols[c] for c in _silent(bars) if bars.symbols[c] in waited_for]:
        raise DataError(
            f"The bar of {show_time(bars.local_time[-1])} has no price for {listed(late)}, which "
            f"'{label}' holds or orders. Nothing was recorded or ordered. Call again once the "
            f"price is there, or say why it is not: `forward: {{delisted: [{late[0]}]}}`, or "
            "`halted`."
        )


def unlisted_splits(
    bars: Bars, first: int, settings: ForwardSettings, symbols: Collection[str]
) -> list[tuple[int, str]]:
    """The recent bars after `first` on which one of the symbols jumps as in a split."""
    doubted, first = set(symbols) - set(settings.not_split), max(first, len(bars) - 1 - SPLIT_BARS)
    columns = [column for column, symbol in enumerate(bars.symbols) if symbol in doubted]
    ratios = np.array([*SPLITS, *(1 / ratio for ratio in SPLITS if ratio >= 2)])
    margins = np.where(ratios == 1.5, 0.02, 0.05)  # a fall of a third is common
    before = bars.last_close[first:-1, columns, np.newaxis]
    with np.errstate(divide="ignore", invalid="ignore"):
        at_open, at_close = (
            abs(table[first + 1 :, columns, np.newaxis] * ratios / before - 1)
            for table in (bars.open, bars.close)
        )
    jumps = np.argwhere((at_open < margins) & (at_close < 2 * margins)).tolist()
    return [(first + 1 + step, bars.symbols[columns[index]]) for step, index, _ in jumps]


def refuse_unlisted_splits(
    bars: Bars, first: int, settings: ForwardSettings, symbols: Collection[str]
) -> None:
    """Booked as a price move, a split would set off stops and stay in the record for good."""
    for bar, symbol in unlisted_splits(bars, first, settings, symbols):
        day = show_time(bars.local_time[bar])
        raise DataError(
            f"{symbol} jumps on {day} as in a split, and the data lists none. Nothing was recorded "
            "or ordered. Call again once the data has the split, or if the move is real with "
            f"--set 'forward.not_split=[{symbol}]'."
        )


def _silent(bars: Bars) -> list[int]:
    columns: list[int] = np.flatnonzero(
        np.isnan(bars.close[-1]) & ~np.isnan(bars.last_close[-1])
    ).tolist()
    return columns


def _last_priced(bars: Bars, column: int) -> int:
    return int(np.flatnonzero(~np.isnan(bars.close[:, column]))[-1])
