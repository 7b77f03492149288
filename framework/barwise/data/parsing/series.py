"""The role of each of one symbol's columns, by its name."""

import re
from dataclasses import dataclass, field

import pandas as pd

from barwise.core.errors import DataError
from barwise.data.tables.names import ALSO_EXTRA, ROLE_OF, ROLES, plain
from barwise.data.tables.sheet import Sheet

_NEVER_EXTRA = ("time", "symbol", "adj_close", "dividend", "split", "roll_gap")
# Adjusted prices and their factors depend on later splits and dividends.
_ADJUSTED = re.compile(r"(?=.*adj).*(open|high|low|close|price|vwap|vol(ume)?$|factor|div)|cfac")


@dataclass
class Series:
    """The columns of one symbol, or of every symbol if a column names them."""

    fields: dict[str, int]
    extras: dict[str, int] = field(default_factory=dict)
    symbol: str | None = None


def find_series(
    sheet: Sheet,
    headers: list[str],
    columns: list[int],
    chosen: dict[str, str | None],
    symbol: str | None = None,
) -> Series:
    fields = {
        role: column
        for column in columns
        for role, name in chosen.items()
        if headers[column] == name and role not in ("time", "clock", "symbol")
    }
    free = {c: plain(headers[c]) for c in columns if c not in fields.values()}
    for role, names in ROLES.items():
        best = next((name for name in names if name in free.values()), None)
        if best and role not in (*chosen, "time", "symbol"):
            fields[role], *others = [column for column, name in free.items() if name == best]
            if others:
                both = f"{sheet.label(fields[role])} and {sheet.label(others[0])}"
                remedy = f"Keep one, or choose with `columns: {{{role}: ...}}`."
                raise DataError(f"{sheet.source} has both {both}. {remedy}")
    if "volume" not in (*fields, *chosen):  # such as Volume BTC, before Volume USD
        volumes = [
            c for c, name in free.items() if name.startswith("volume") and name != "volumema"
        ]
        if volumes:
            fields["volume"] = volumes[0]
    if "volume" in fields and "volume" not in chosen and _is_in_money(headers, fields["volume"]):
        fields["money_volume"] = fields.pop("volume")
    ticks = [column for column, name in free.items() if name in ("tickvol", "tickvolume")]
    if (
        ticks
        and "volume" in fields
        and "volume" not in chosen
        and _is_zero(sheet.columns[fields["volume"]])
    ):
        fields["volume"] = ticks[0]  # currencies have no volume but the count of ticks
    if "close" not in fields:
        fields |= _adjusted_only(sheet, free, fields)
    if "close" not in fields:
        raise no_close(sheet)
    if re.search("(?<!un)adj", plain(headers[fields["close"]])):  # never adjust twice
        for role in ("dividend", "split", "roll_gap", "adj_factor", "prev_close", "total_return"):
            fields.pop(role, None)

    extras = {
        headers[column]: column
        for column, name in free.items()
        if column not in fields.values()
        and not _ADJUSTED.match(name)
        and name != "close"
        and ROLE_OF.get(name) not in _NEVER_EXTRA
    }
    extras |= {headers[fields[role]]: fields[role] for role in ALSO_EXTRA if role in fields}
    return Series(fields, extras, symbol)


def _is_in_money(headers: list[str], volume: int) -> bool:
    """Whether a volume's header names a currency, or it is a coin's total beside its market cap."""
    if plain(headers[volume]) == "totalvolume":
        return "marketcap" in map(plain, headers)
    return bool(re.search(r"[$€£¥]|usd|quote|currency", headers[volume].lower()))


def _is_zero(column: pd.Series) -> bool:
    return not pd.to_numeric(column.astype(object), "coerce").fillna(1).any()


def _adjusted_only(sheet: Sheet, free: dict[int, str], fields: dict[str, int]) -> dict[str, int]:
    """With no plain close, the adjusted prices are the prices."""
    if "adj_close" not in fields:
        return {}
    found = {"close": fields.pop("adj_close")}
    for column, name in free.items():
        role = re.sub("^adj(usted)?", "", name)
        if role != name and role in ("open", "high", "low", "volume"):
            found[role] = column
    if "open" in fields and "open" not in found:
        raise DataError(
            f"{sheet.source} has an adjusted close, but no plain close by which to adjust its "
            "open. Do without it: `columns: {open: null, high: null, low: null}`."
        )
    return found


def no_close(sheet: Sheet) -> DataError:
    return DataError(
        f"{sheet.source} has no column that is clearly the close among {quoted(sheet.headers)}. "
        "Name it, as `columns: {close: Last}`."
    )


def quoted(headers: list[str]) -> str:
    return ", ".join(f"{header!r:.40}" for header in headers[:12]) + ", ..." * (len(headers) > 12)
